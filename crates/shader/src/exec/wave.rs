//! One wave: which lanes run, which wait, and where they rejoin.

use lanes::{Entry, Lanes, Mask, Simd, WIDTH};

use super::executable::{Action, Block, Edge, Executable};
use super::group::Context;
use super::steps::Half;
use super::{Fault, FaultKind, Hazard, Observer, Waiting};
use crate::ir::{Choice, Op, Value};

/// A wave that loops lets the others of its workgroup run this often, in case it waits for them.
const TURN_STEPS: u64 = 1 << 14;

/// The first lane of every quad.
pub(super) const QUADS: u64 = 0x1111_1111_1111_1111;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    Turn,
    Barrier,
    Ended,
}

pub(super) struct Wave {
    pub number: u64,
    pub pause: Pause,
    pub halves: Vec<Half>,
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
    steps: u64,
    /// The outermost loop that made a trip in the second half of the allowed steps.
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
            steps: 0,
            suspect: 0,
        }
    }

    pub fn start(&mut self, number: u64, lanes: u64) {
        (self.number, self.pause, self.active, self.helpers) = (number, Pause::Turn, lanes, 0);
        (self.block, self.action, self.last_split, self.steps, self.suspect) =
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
        turns: u64,
        context: &mut Context<O>,
    ) -> Result<Pause, Fault> {
        let executable = &context.shared.program.executable;
        let end = executable.blocks.len() as u32 - 1;
        let max_steps = context.shared.launch.max_steps;
        let turn_ends = self.steps + turns * TURN_STEPS;
        while self.block != end {
            let at = self.block;
            let block = &executable.blocks[at as usize];
            let resumed = std::mem::take(&mut self.action);
            if resumed == 0 {
                if self.active & self.spent_quads() != 0 && !self.retire_helpers(end) {
                    continue;
                }
                self.steps += block.length;
                context.observer.block(at as usize, self.active, &self.waiting);
            }
            for (index, action) in block.actions.iter().enumerate().skip(resumed) {
                match action {
                    Action::Chain(entry) => self.run_chain(executable, *entry, self.active),
                    Action::Effect(step) if matches!(step.op, Op::Barrier) => {
                        if let (Some(instruction), [_, ..]) =
                            (step.origin.instruction, &*self.waiting)
                        {
                            context.observer.hazard(instruction as usize, Hazard::Barrier, 1);
                        }
                        self.action = index + 1;
                        return Ok(Pause::Barrier);
                    }
                    Action::Effect(step) => self.effect(simd, step, context)?,
                }
            }
            self.leave(simd, executable, block, &mut context.observer);
            if self.block <= at {
                if self.steps > max_steps / 2 {
                    self.suspect = self.suspect.min(self.block);
                    if self.steps > max_steps {
                        return Err(self.endless(context));
                    }
                }
                if self.steps > turn_ends {
                    return Ok(Pause::Turn);
                }
            }
        }
        Ok(Pause::Ended)
    }

    #[inline(always)]
    fn run_chain(&mut self, executable: &Executable, entry: Entry, mut lanes: u64) {
        for half in &mut self.halves {
            half.active = lanes as Mask;
            if half.active != 0 {
                executable.run_chain(entry, half);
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
            self.run_chain(executable, entry, lanes);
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
        let same = |own: &&mut Waiting| (own.block, own.cause) == (new.block, new.cause);
        match self.waiting.iter_mut().find(same) {
            Some(same) => same.lanes |= new.lanes,
            None => {
                self.waiting.insert(self.waiting.partition_point(|own| own.block >= new.block), new)
            }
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
