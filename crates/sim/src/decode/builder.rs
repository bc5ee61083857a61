//! What decoding accumulates for a whole program: its steps, and the layout of its register file.

use std::collections::HashMap;

use lanes::{Chains, Entry, Path, RelayStep, Step};
use sass::Arch;

use super::Flag;
use super::shapes::Probe;
use super::wiring::{Uses, Wiring, wire};
use crate::instructions::Special;
use crate::program::Linkage;
use crate::registers::{Layout, MaskSlot, Slot};
use crate::state::State;

/// What a slot of the register file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    General(u8),
    Uniform(u8),
    /// A word of `Rpc`.
    Spare(u8),
    /// Lives from one step of an instruction to another.
    Temporary(u8),
    /// Takes what is written to `RZ`.
    Discard,
    Immediate(u32),
    Constant {
        bank: u8,
        offset: u32,
    },
    Special(Special),
}

pub(crate) struct Builder<'a> {
    pub arch: Arch,
    pub linkage: &'a Linkage<'a>,
    pub chains: Chains<State>,
    pub layout: Layout,
    /// In order of slot, each with the first instruction that named it.
    pub contents: Vec<(Slot, Content, u32)>,
    /// Index of the instruction being decoded.
    pub instruction: u32,
    pub refusals: Vec<(usize, String)>,
    pub(super) windows: u8,
    slots: HashMap<Content, Slot>,
    immediates: HashMap<Slot, u32>,
    /// The open run's probes; `None` once the predicate has been overwritten.
    probes: Vec<Option<Flag>>,
    /// The open run's steps, which wait until it is known what reads their results.
    uses: Vec<Uses>,
    emitters: Vec<Emitter>,
    /// The slots that the instruction has named so far: all that its steps can reach.
    named: Vec<Slot>,
    /// Temporaries, and what is written to `RZ`.
    scratch: Vec<Slot>,
}

type Emitter = Box<dyn FnOnce(&mut Chains<State>, Wiring)>;

impl<'a> Builder<'a> {
    pub fn new(arch: Arch, linkage: &'a Linkage<'a>, path: Path) -> Self {
        Builder {
            arch,
            linkage,
            chains: Chains::new(path),
            layout: Layout::default(),
            contents: Vec::new(),
            instruction: 0,
            refusals: Vec::new(),
            windows: 0,
            slots: HashMap::new(),
            immediates: HashMap::new(),
            probes: Vec::new(),
            uses: Vec::new(),
            emitters: Vec::new(),
            named: Vec::new(),
            scratch: Vec::new(),
        }
    }

    pub fn start_instruction(&mut self, index: u32) {
        self.instruction = index;
        self.named.clear();
    }

    pub fn slot(&mut self, content: Content) -> Slot {
        let slot = *self.slots.entry(content).or_insert_with(|| {
            let slot = self.layout.add();
            self.contents.push((slot, content, self.instruction));
            match content {
                Content::Immediate(bits) => drop(self.immediates.insert(slot, bits)),
                Content::Temporary(_) | Content::Discard => self.scratch.push(slot),
                _ => {}
            }
            slot
        });
        self.named.push(slot);
        slot
    }

    pub fn push(&mut self, step: impl Step<State>) {
        let reads = self.named.clone();
        self.uses.push(Uses { on: MaskSlot::ACTIVE, reads, relayed: 0, results: None });
        self.emitters.push(Box::new(move |chains, _| chains.push(step)));
    }

    /// `step` is told whether it must store its results.
    pub(super) fn push_relayed<T: RelayStep<State>>(
        &mut self,
        on: MaskSlot,
        (reads, results): (Vec<Slot>, Vec<Slot>),
        step: impl FnOnce(bool) -> T + 'static,
    ) {
        let relayed = if self.chains.relays() { T::RELAYED } else { 0 };
        self.uses.push(Uses { on, reads, relayed, results: Some(results) });
        self.emitters.push(Box::new(move |chains, wiring| {
            chains.push_relayed(step(wiring.stores), wiring.sources)
        }));
    }

    /// For a step that touches no vector.
    pub fn push_on_masks(&mut self, step: impl RelayStep<State>) {
        self.push_relayed(MaskSlot::ACTIVE, Default::default(), move |_| step);
    }

    pub fn immediate_in(&self, slot: Slot) -> Option<u32> {
        self.immediates.get(&slot).copied()
    }

    /// The number, within the open run, of a probe that holds `flag` as it is now.
    pub fn probe(&mut self, flag: Flag) -> u8 {
        let known = self.probes.iter().position(|&probe| probe == Some(flag));
        known.unwrap_or_else(|| {
            self.push_on_masks(Probe {
                into: MaskSlot(MaskSlot::FIRST_PROBE + self.probes.len() as u8),
                within: MaskSlot::ACTIVE,
                flag,
            });
            self.probes.push(Some(flag));
            self.probes.len() - 1
        }) as u8
    }

    pub fn overwrite(&mut self, predicate: MaskSlot) {
        for probe in &mut self.probes {
            probe.take_if(|flag| flag.slot == predicate);
        }
    }

    /// Returns the run's steps and its number of probes.
    pub fn close_run(&mut self) -> (Entry, u8) {
        // A control instruction reads its operands after the steps.
        let dead = self.scratch.iter().copied().filter(|slot| !self.named.contains(slot)).collect();
        let wirings = wire(&std::mem::take(&mut self.uses), dead);
        for (emit, wiring) in self.emitters.drain(..).zip(wirings) {
            emit(&mut self.chains, wiring);
        }
        (self.chains.close(), std::mem::take(&mut self.probes).len() as u8)
    }
}
