//! One wave: which lanes run, which wait, and where they reconverge.
//!
//! The algorithm is minimum-PC scheduling. A branch that splits the wave puts each side's lanes on a
//! sorted list, and the wave goes on at the earliest basic block that any lanes wait at. A
//! construct's merge block is laid out after all its other blocks, so lanes reconverge there.
//!
//! Between blocks, every lane that started is either active or in exactly one entry of the list, and
//! no entry is for an earlier block than the current one. Lanes that have ended wait at the last.

use lanes::{Entry, Lanes, Mask, Simd, WIDTH};

use super::context::Context;
use super::fault::{Fault, FaultKind};
use super::observer::{Observer, Waiting};
use crate::hazard::Hazard;
use crate::ir::{Choice, Op, Value};
use crate::threaded_code::{Action, Block, Edge, Executable, HalfWave};

/// A wave that loops lets the others of its workgroup run this often, in case it waits for them.
const TIME_SLICE: u64 = 1 << 14;

/// The first lane of every quad.
pub(super) const QUADS: u64 = 0x1111_1111_1111_1111;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    /// It has just started, or has used its time slice.
    Ready,
    Barrier,
    Ended,
}

pub(super) struct Wave {
    pub number: u64,
    pub pause: Pause,
    pub halves: Vec<HalfWave>,
    pub active: u64,
    /// Lanes that run only for the sake of their quad's derivatives, and write nothing.
    pub helpers: u64,
    /// Each lane's index among the picture's pixels.
    pub pixels: [usize; 64],
    block: u32,
    /// Where to go on in the block, after a barrier.
    action: usize,
    /// The earliest block is last.
    waiting: Vec<Waiting>,
    last_split: u32,
    issued: u64,
    /// The outermost loop that made a trip in the second half of the allowed instructions.
    suspect: u32,
}

impl Wave {
    pub fn new(executable: &Executable, width: u32) -> Wave {
        Wave {
            number: 0,
            pause: Pause::Ended,
            halves: (0..width as usize / WIDTH).map(|_| executable.new_half()).collect(),
            active: 0,
            helpers: 0,
            pixels: [0; 64],
            block: 0,
            action: 0,
            waiting: Vec::new(),
            last_split: 0,
            issued: 0,
            suspect: 0,
        }
    }

    pub fn start(&mut self, number: u64, lanes: u64) {
        (self.number, self.pause, self.active, self.helpers) = (number, Pause::Ready, lanes, 0);
        (self.block, self.action, self.last_split, self.issued, self.suspect) =
            (0, 0, 0, 0, u32::MAX);
        self.waiting.clear();
    }

    /// Gives the lanes their pixels. Past the picture's edge, only those that fill a quad run.
    pub fn cover(&mut self, [width, height]: [u32; 2], pixels: impl Iterator<Item = [u32; 2]>) {
        for (lane, [x, y]) in pixels.enumerate() {
            self.helpers |= u64::from(x >= width || y >= height) << lane;
            self.pixels[lane] = y as usize * width as usize + x as usize;
        }
        self.active &= !self.spent_quads();
    }

    /// For each lane, whether its triangle misses its pixel.
    pub fn add_helpers(&mut self, is_helper: impl Iterator<Item = bool>) {
        is_helper
            .enumerate()
            .for_each(|(lane, is_helper)| self.helpers |= u64::from(is_helper) << lane);
        self.active &= !self.spent_quads();
    }

    /// The lanes of quads that hold nothing but helpers.
    #[inline(always)]
    fn spent_quads(&self) -> u64 {
        let pairs = self.helpers & self.helpers >> 1;
        (pairs & pairs >> 2 & QUADS) * 0xf
    }

    #[inline(always)]
    pub fn get(&self, register: Value, lane: usize) -> u32 {
        self.halves[lane / WIDTH].registers[register as usize][lane % WIDTH]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Value, lane: usize, word: u32) {
        self.halves[lane / WIDTH].registers[register as usize][lane % WIDTH] = word;
    }

    /// The active lanes among those that `of_half` picks from a register.
    #[inline(always)]
    pub fn lanes_where(&self, register: usize, of_half: impl Fn(&Lanes) -> Mask) -> u64 {
        let mut lanes = 0;
        for (index, half) in self.halves.iter().enumerate() {
            lanes |= u64::from(of_half(&half.registers[register])) << (index * WIDTH);
        }
        lanes & self.active
    }

    #[inline(always)]
    pub fn lanes_equal<S: Simd>(&self, simd: S, register: usize, word: u32) -> u64 {
        self.lanes_where(
            register,
            #[inline(always)]
            |values| {
                simd.mask_where(
                    #[inline(always)]
                    |lane| values[lane] == word,
                )
            },
        )
    }

    #[inline(always)]
    pub fn run<S: Simd, O: Observer>(
        &mut self,
        simd: S,
        slices: u64,
        context: &mut Context<O>,
    ) -> Result<Pause, Fault> {
        let executable = &context.shared.program.executable;
        let end = executable.blocks.len() as u32 - 1;
        let max_steps = context.shared.launch.max_steps;
        let slice_ends = self.issued + slices * TIME_SLICE;
        while self.block != end {
            let at = self.block;
            let block = &executable.blocks[at as usize];
            let resumed = std::mem::take(&mut self.action);
            if resumed == 0 {
                if self.active & self.spent_quads() != 0 && !self.retire_helpers(end) {
                    continue;
                }
                self.issued += block.length;
                context.observer.block(at as usize, self.active, &self.waiting);
            }
            for (index, action) in block.actions.iter().enumerate().skip(resumed) {
                match action {
                    Action::MicroOps(entry) => self.run_micro_ops(executable, *entry, self.active),
                    Action::Effect(inst) if matches!(inst.op, Op::Barrier) => {
                        if let (Some(instruction), [_, ..]) =
                            (inst.origin.instruction, &*self.waiting)
                        {
                            context.observer.hazard(instruction as usize, Hazard::Barrier, 1);
                        }
                        self.action = index + 1;
                        return Ok(Pause::Barrier);
                    }
                    Action::Effect(inst) => self.effect(simd, inst, context)?,
                }
            }
            self.leave(simd, executable, block, &mut context.observer);
            if self.block <= at {
                if self.issued > max_steps / 2 {
                    self.suspect = self.suspect.min(self.block);
                    if self.issued > max_steps {
                        return Err(self.endless(context));
                    }
                }
                if self.issued > slice_ends {
                    return Ok(Pause::Ready);
                }
            }
        }
        Ok(Pause::Ended)
    }

    #[inline(always)]
    fn run_micro_ops(&mut self, executable: &Executable, entry: Entry, mut lanes: u64) {
        for half in &mut self.halves {
            half.active = lanes as Mask;
            if half.active != 0 {
                executable.run_micro_ops(entry, half);
            }
            lanes >>= WIDTH;
        }
    }

    #[inline(always)]
    fn leave<S: Simd>(
        &mut self,
        simd: S,
        executable: &Executable,
        block: &Block,
        observer: &mut impl Observer,
    ) {
        let at = self.block as usize;
        match &block.choice {
            Choice::Jump => self.go_to(block.edges[0].target),
            Choice::Branch => {
                let yes = self.lanes_where(
                    block.operand,
                    #[inline(always)]
                    |values| simd.signs(values),
                );
                let no = self.active & !yes;
                observer.branch(at, u32::from(yes != 0) + u32::from(no != 0), yes != 0);
                if yes == 0 || no == 0 {
                    let edge = &block.edges[usize::from(yes == 0)];
                    self.cross(executable, edge, self.active);
                    self.go_to(edge.target);
                } else {
                    self.part(executable, &block.edges, &[yes, no]);
                }
            }
            Choice::Switch(cases) => {
                let mut lanes = vec![0; block.edges.len()];
                let mut rest = self.active;
                for &(literal, edge) in cases {
                    let matching = rest & self.lanes_equal(simd, block.operand, literal);
                    lanes[edge] |= matching;
                    rest &= !matching;
                }
                lanes[0] |= rest;
                let ways = lanes.iter().filter(|&&lanes| lanes != 0).count() as u32;
                observer.branch(at, ways, true);
                if let Some(only) = lanes.iter().position(|&lanes| lanes == self.active) {
                    self.cross(executable, &block.edges[only], self.active);
                    self.go_to(block.edges[only].target);
                } else {
                    self.part(executable, &block.edges, &lanes);
                }
            }
        }
    }

    #[inline(always)]
    fn cross(&mut self, executable: &Executable, edge: &Edge, lanes: u64) {
        for &entry in &edge.moves {
            self.run_micro_ops(executable, entry, lanes);
        }
    }

    fn part(&mut self, executable: &Executable, edges: &[Edge], lanes: &[u64]) {
        self.last_split = self.block;
        for (edge, &lanes) in edges.iter().zip(lanes).filter(|(_, lanes)| **lanes != 0) {
            self.cross(executable, edge, lanes);
            self.wait(Waiting { lanes, cause: self.block, block: edge.target });
        }
        self.active = 0;
        self.resume();
    }

    /// Lanes that pass waiting ones must wait in turn, for the reason that those did.
    #[inline(always)]
    fn go_to(&mut self, block: u32) {
        self.block = block;
        if let Some(&next) = self.waiting.last().filter(|next| next.block <= block) {
            if next.block < block {
                let lanes = std::mem::take(&mut self.active);
                self.wait(Waiting { lanes, cause: next.cause, block });
            }
            self.resume();
        }
    }

    fn wait(&mut self, new: Waiting) {
        let same = |other: &&mut Waiting| (other.block, other.cause) == (new.block, new.cause);
        match self.waiting.iter_mut().find(same) {
            Some(same) => same.lanes |= new.lanes,
            None => self
                .waiting
                .insert(self.waiting.partition_point(|other| other.block >= new.block), new),
        }
    }

    /// Goes on at the earliest block that lanes wait at, with all of them.
    fn resume(&mut self) {
        self.block = self.waiting.last().expect("some lanes wait").block;
        while let Some(joined) = self.waiting.pop_if(|next| next.block == self.block) {
            self.active |= joined.lanes;
        }
    }

    /// Ends the quads whose every pixel is discarded. Returns whether any lane is still active.
    #[cold]
    fn retire_helpers(&mut self, end: u32) -> bool {
        let lanes = self.active & self.spent_quads();
        self.active &= !lanes;
        self.wait(Waiting { lanes, cause: self.last_split, block: end });
        let any_left = self.active != 0;
        if !any_left {
            self.resume();
        }
        any_left
    }

    #[cold]
    fn endless<O>(&self, context: &Context<O>) -> Fault {
        let header = &context.shared.program.blocks[self.suspect as usize];
        let instruction =
            header.branch.as_ref().filter(|branch| branch.construct == profile::Construct::Loop);
        let instruction = instruction.map(|branch| branch.instruction);
        Fault {
            kind: FaultKind::Endless,
            instruction: instruction.or(header.instructions.first().map(|&first| first as usize)),
            wave: self.number,
            lane: self.active.trailing_zeros(),
        }
    }
}

/// The lanes of a wave's mask, lowest first.
#[inline(always)]
pub(super) fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline(always)]
pub(super) fn halves_of(lanes: u64) -> [Mask; 2] {
    [lanes as Mask, (lanes >> WIDTH) as Mask]
}
