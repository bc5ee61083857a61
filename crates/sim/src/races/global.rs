//! Looks for a steering read of global memory that another warp's write races with.
//!
//! Only instructions whose addresses may lie in one allocation are followed. Blocks are unordered,
//! and a warp's own lanes are in order: their turns do not depend on timing. Blocks that are not
//! checked leave evidence too, if they change what a checked block had read.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use lanes::lanes_of;

use super::cell::{Cell, Record};
use super::findings::Findings;
use super::ordering::WarpOrder;
use super::request::Request;
use super::roles::Roles;
use crate::{AccessKind, Launch, Memory};

/// Places to look at again when the launch has ended.
const MOST_WITNESSES: usize = 4096;

pub(super) struct GlobalShadow {
    followed: FixedBitSet,
    memory: Memory,
    granule: u32,
    /// Through the barrier of a grid or of a cluster.
    blocks_may_be_ordered: bool,
    numbers: HashMap<u64, u32>,
    cells: Vec<Cell>,
    witnesses: Vec<Witness>,
}

/// A place that a checked block read, and what it held when that block ended.
struct Witness {
    read: Record,
    address: u64,
    value: Option<u32>,
}

/// The allocation that each of [`Roles::constants`] points into.
pub(super) struct Pointers(Vec<Option<u64>>);

impl Pointers {
    pub fn new(roles: &Roles, launch: &Launch) -> Pointers {
        let value = |&(bank, offset): &(u8, u32)| {
            let mut bytes = [0; 8];
            if bank == 0 {
                let start = (offset - roles.parameter_base) as usize;
                bytes = *launch.parameters.get(start..)?.first_chunk()?;
            } else {
                let bank = launch.banks.iter().find(|loaded| loaded.number == bank)?;
                launch.memory.read(bank.address + u64::from(offset), &mut bytes).then_some(())?;
            }
            Some(launch.memory.find(u64::from_le_bytes(bytes))?.address)
        };
        Pointers(roles.constants.iter().map(value).collect())
    }

    /// A bit for each constant that is a pointer.
    pub fn mask(&self) -> u64 {
        self.0.iter().rfold(0, |mask, allocation| mask << 1 | u64::from(allocation.is_some()))
    }

    /// A bit for each constant in whose allocation an instruction may reach; all if that is unknown.
    fn reach(&self, roles: &Roles, instruction: u32) -> u64 {
        let named = roles.of[instruction as usize].origin.constants & self.mask();
        let is_named = |allocation: &Option<u64>| {
            (0..self.0.len()).any(|at| named >> at & 1 != 0 && self.0[at] == *allocation)
        };
        if named == 0 {
            !0
        } else {
            self.0.iter().rfold(0, |mask, it| mask << 1 | u64::from(is_named(it)))
        }
    }
}

impl GlobalShadow {
    /// `None` if no steering read can meet a write.
    pub fn new(roles: &Roles, launch: &Launch) -> Option<GlobalShadow> {
        let pointers = Pointers::new(roles, launch);
        let reach = |instruction: &u32| pointers.reach(roles, *instruction);
        let mut followed = FixedBitSet::with_capacity(roles.of.len());
        let (readers, writers) = (&roles.global_readers, &roles.global_writers);
        for (these, those) in [(readers, writers), (writers, readers)] {
            let theirs = those.iter().map(reach).fold(0, |all, more| all | more);
            followed
                .extend(these.iter().filter(|it| reach(it) & theirs != 0).map(|&it| it as usize));
        }
        (!followed.is_clear()).then(|| GlobalShadow {
            followed,
            memory: launch.memory.clone(),
            granule: roles.global_granule,
            blocks_may_be_ordered: launch.cooperative || roles.has_cluster_barrier,
            numbers: HashMap::new(),
            cells: Vec::new(),
            witnesses: Vec::new(),
        })
    }

    pub fn follows(&self, instruction: usize) -> bool {
        self.followed[instruction]
    }

    /// Returns how many cells it visited.
    pub fn access(
        &mut self,
        roles: &Roles,
        order: &mut WarpOrder,
        findings: &mut Findings,
        request: &Request,
    ) -> u64 {
        let role = &roles.of[request.first.instruction as usize];
        let (now, size, mut visited, mut last) = (order.clock.tick(), self.granule, 0, None);
        for lane in lanes_of(request.lanes) {
            let (record, start) = (request.record(lane, now), request.addresses[lane]);
            if last.replace(start) == Some(start) {
                continue;
            }
            let has_seen = |other: &Record| match other.block == record.block {
                true => {
                    other.warp() == record.warp()
                        || order.clock.has_seen(lane, other.thread.into(), other.time)
                }
                false => other.time == 0 || self.blocks_may_be_ordered,
            };
            let tell = &mut |conflict| findings.note_dependence(roles, conflict);
            for offset in (0..request.bytes).step_by(size as usize) {
                let address = start.wrapping_add(offset.into()) & !u64::from(size - 1);
                let number = *self.numbers.entry(address).or_insert(self.cells.len() as u32);
                if number as usize == self.cells.len() {
                    self.cells.push(Cell::default());
                    if role.steers && self.witnesses.len() < MOST_WITNESSES {
                        self.witnesses.push(Witness { read: record, address, value: None });
                    }
                }
                let cell = &mut self.cells[number as usize];
                match request.kind {
                    AccessKind::Load => cell.load(record, &has_seen, tell),
                    AccessKind::Store => {
                        cell.value = read(&self.memory, address, size);
                        cell.store(record, request.value(lane, offset, size), &has_seen, tell);
                    }
                    AccessKind::Atomic => cell.atomic(record, &has_seen, tell),
                }
                visited += 1;
            }
        }
        visited
    }

    pub fn end_block(&mut self, block: u16) {
        let since_it_began =
            self.witnesses.iter_mut().rev().take_while(|it| it.read.block >= block);
        for witness in since_it_began.filter(|witness| witness.read.block == block) {
            witness.value = read(&self.memory, witness.address, self.granule);
        }
    }

    /// The instructions that read what another block changed later.
    pub fn overwritten_reads(&self) -> impl Iterator<Item = u32> {
        let has_changed = |witness: &&Witness| {
            !self.blocks_may_be_ordered
                && witness.value.is_some()
                && witness.value != read(&self.memory, witness.address, self.granule)
        };
        self.witnesses.iter().filter(has_changed).map(|witness| witness.read.instruction)
    }
}

fn read(memory: &Memory, address: u64, bytes: u32) -> Option<u32> {
    let mut word = [0; 4];
    memory.read(address, &mut word[..bytes as usize]).then(|| u32::from_le_bytes(word))
}
