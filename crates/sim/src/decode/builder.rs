//! What decoding accumulates for a whole program: its steps, and the layout of its register file.

use std::collections::HashMap;

use lanes::{Chains, Entry, Path, RelayStep, Step};
use sass::Arch;

use super::shapes::Divide;
use super::wiring::{Role, RunUses, Successors, Uses, wire};
use super::{Flag, Input, Output, Sink};
use crate::instructions::Special;
use crate::program::{Linkage, Probe};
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
    /// What one instruction remembers from the last time that it ran, in any warp.
    Memo {
        instruction: u32,
        part: u8,
        at_first: u32,
    },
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
    /// The open run's steps.
    uses: Vec<Uses>,
    runs: Vec<RunUses>,
    /// One for each step of every run. They wait until it is known what reads each result.
    emitters: Vec<Emitter>,
    /// The slots that the instruction has named so far: all that its steps can reach.
    named: Vec<Slot>,
    /// Temporaries, and what is written to `RZ`.
    scratch: Vec<Slot>,
}

type Emitter = Box<dyn FnOnce(&mut Chains<State>, &Uses)>;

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
            runs: Vec::new(),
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
        self.uses.push(Uses::new(Role::Opaque, MaskSlot::ACTIVE, self.named.clone(), Vec::new()));
        self.emitters.push(Box::new(move |chains, _| chains.push(step)));
    }

    /// For a step that loads `input` and then stores `output`, and touches no other vector. `step`
    /// makes it once the wiring has settled where those are.
    pub fn push_wired<O: Output, I: Input, T: RelayStep<State>>(
        &mut self,
        role: Role,
        on: MaskSlot,
        (mut output, mut input): (O, I),
        step: impl FnOnce(Sink, O, I) -> T + 'static,
    ) {
        let (mut reads, mut results) = (Vec::new(), Vec::new());
        input.each_slot(&mut |slot| reads.push(*slot));
        output.each_slot(&mut |slot| results.push(*slot));
        let relayed = if self.chains.relays() { T::RELAYED } else { 0 };
        self.uses.push(Uses { relayed, ..Uses::new(role, on, reads, results) });
        self.emitters.push(Box::new(move |chains, uses| {
            let mut slots = uses.reads.iter().chain(&uses.results);
            let rewire = &mut |slot: &mut Slot| *slot = *slots.next().expect("one for each");
            input.each_slot(rewire);
            output.each_slot(rewire);
            chains.push_relayed(step(Sink::new(on, &uses.keeps), output, input), uses.sources)
        }));
    }

    /// For a step that touches no vector.
    pub fn push_on_masks(&mut self, step: impl RelayStep<State>) {
        let none = (Flag::DISCARD, Flag::TRUE);
        self.push_wired(Role::Effect, MaskSlot::ACTIVE, none, move |_, _, _| step);
    }

    pub fn immediate_in(&self, slot: Slot) -> Option<u32> {
        self.immediates.get(&slot).copied()
    }

    /// A probe of the open run that holds `flag` as it is now, and the slot of the lanes where it does.
    pub fn probe(&mut self, flag: Flag) -> (Probe, MaskSlot) {
        let find =
            |flag| self.probes.iter().position(|&probe| probe == Some(flag)).map(|at| at as u8);
        let opposite_of = |index: u8| MaskSlot::FIRST_OPPOSITE.checked_add(index).map(MaskSlot);
        if let Some(index) = find(flag.negated())
            && let Some(opposite) = opposite_of(index)
        {
            return (Probe { index, negated: true }, opposite);
        }
        let index = find(flag).unwrap_or(self.probes.len() as u8);
        let into = MaskSlot(MaskSlot::FIRST_PROBE + index);
        if usize::from(index) == self.probes.len() {
            let rest = opposite_of(index).unwrap_or(MaskSlot::DISCARD);
            self.push_on_masks(Divide { lanes: MaskSlot::ACTIVE, flag, into, rest });
            self.probes.push(Some(flag));
        }
        (Probe { index, negated: false }, into)
    }

    pub fn overwrite(&mut self, predicate: MaskSlot) {
        for probe in &mut self.probes {
            probe.take_if(|flag| flag.slot == predicate);
        }
    }

    /// Returns the run's number of probes. A control instruction reads its operands after the steps.
    pub fn close_run(&mut self, successors: Successors, ends_in_control: bool) -> u8 {
        let operands = if ends_in_control { self.named.clone() } else { Vec::new() };
        self.runs.push(RunUses { steps: std::mem::take(&mut self.uses), operands, successors });
        std::mem::take(&mut self.probes).len() as u8
    }

    /// Lays out the steps of all runs, and returns where each run's start.
    pub fn emit(&mut self) -> Vec<Entry> {
        wire(&mut self.runs, &self.scratch, &mut self.layout);
        let mut emitters = self.emitters.drain(..);
        let emit_run = |run: &RunUses| {
            for (uses, emit) in run.steps.iter().zip(&mut emitters) {
                if uses.role != Role::Dropped {
                    emit(&mut self.chains, uses);
                }
            }
            self.chains.close()
        };
        self.runs.iter().map(emit_run).collect()
    }
}
