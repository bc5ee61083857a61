//! Divergence analysis and taint tracking in one: which conditionals can split a wave, and which
//! depend on inputs that were assumed.
//!
//! It is a forward data-flow analysis, repeated until nothing changes. A value depends on:
//! - its operands, and for a load on all that is stored in that variable or buffer;
//! - for a phi, the branches whose sides join there (sync dependence);
//! - where it is used after its loop, the branches that leave the loop (temporal divergence).
//!
//! It errs one way only: a conditional that it calls uniform never splits. Since a construct is a
//! range of blocks, "between a branch and its post-dominator" is a range too.

use std::collections::BTreeMap;
use std::ops::{BitOr, BitOrAssign};

use profile::{AssumedInput, Dependence};

use super::cfg::Cfg;
use crate::bind::Assumption;
use crate::conditionals::Gate;
use crate::ir::{Builtin, Code, Extent, Inst, Op, Space, Value, ValueKind};
use crate::memory::{Memory, buffer_of};
use crate::operations::Alu;

/// A bit for "differs between lanes", and one for each assumption. The last of many share a bit.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Taint(u128);

impl Taint {
    const NONE: Taint = Taint(0);
    const VARYING: Taint = Taint(1);

    fn of_assumption(number: usize) -> Taint {
        Taint(2 << number.min(126))
    }

    fn has(self, other: Taint) -> bool {
        self.0 & other.0 != 0
    }

    fn as_uniform(self) -> Taint {
        Taint(self.0 & !Taint::VARYING.0)
    }
}

impl BitOr for Taint {
    type Output = Taint;

    fn bitor(self, other: Taint) -> Taint {
        Taint(self.0 | other.0)
    }
}

impl BitOrAssign for Taint {
    fn bitor_assign(&mut self, other: Taint) {
        self.0 |= other.0;
    }
}

fn union(taints: impl IntoIterator<Item = Taint>) -> Taint {
    taints.into_iter().fold(Taint::NONE, Taint::bitor)
}

/// It only grows.
#[derive(Clone, PartialEq)]
struct State {
    values: Vec<Taint>,
    variables: Vec<Taint>,
    /// The memory's buffers, then the workgroup's.
    buffers: Vec<Taint>,
    /// For each block, what its branch depends on.
    conditions: Vec<Taint>,
    /// For each block, what decides which lanes reach it.
    control: Vec<Taint>,
    /// For each loop's header, what decides when lanes leave.
    exits: Vec<Taint>,
}

struct Analysis<'a> {
    code: &'a Code,
    cfg: &'a Cfg,
    memory: &'a Memory,
    /// The block that computes each value.
    defined_in: Vec<Option<usize>>,
    state: State,
}

/// The gates must have their probes, and unused code must be gone.
pub(crate) fn analyse(
    code: &Code,
    cfg: &Cfg,
    gates: &[Gate],
    memory: &Memory,
    assumptions: &[Assumption],
) -> Dependence {
    let mut analysis = Analysis::new(code, cfg, memory, assumptions);
    loop {
        let before = analysis.state.clone();
        analysis.sweep();
        if analysis.state == before {
            break;
        }
    }
    // For each conditional's instruction, over all its inlined copies.
    let mut conditionals = BTreeMap::<usize, Taint>::new();
    let mut read = Taint::NONE;
    for (at, block) in code.blocks.iter().enumerate() {
        let mut note = |instruction: usize, condition: Taint| {
            // How often it splits also depends on which lanes get there.
            let reach = analysis.state.control[at].as_uniform();
            let taint = if condition.has(Taint::VARYING) { condition | reach } else { condition };
            *conditionals.entry(instruction).or_default() |= taint;
        };
        if let (Some(_), Some(&branch)) = (block.exit.operand, block.listed.last()) {
            note(branch as usize, analysis.state.conditions[at]);
        }
        read |= analysis.state.conditions[at];
        for inst in &block.insts {
            let operands = analysis.operands(&inst.operands, at);
            read |= operands;
            if let Op::Probe { gate, .. } = inst.op {
                note(gates[gate].instruction, operands);
            }
        }
    }
    let with = |taint: Taint, wanted: bool| {
        let chosen = conditionals.iter().filter(|(_, found)| found.has(taint) == wanted);
        chosen.map(|(&instruction, _)| instruction).collect()
    };
    let mut assumed = Vec::new();
    for (number, assumption) in assumptions.iter().enumerate() {
        let (taint, Assumption { name, value, made_up, .. }) =
            (Taint::of_assumption(number), assumption.clone());
        let input = AssumedInput { name, value, made_up, conditionals: with(taint, true) };
        if (assumption.is_constant || read.has(taint)) && !assumed.contains(&input) {
            assumed.push(input);
        }
    }
    Dependence { assumed, uniform: with(Taint::VARYING, false) }
}

impl<'a> Analysis<'a> {
    fn new(code: &'a Code, cfg: &'a Cfg, memory: &'a Memory, assumptions: &[Assumption]) -> Self {
        let mut defined_in = vec![None; code.kinds.len()];
        for (at, block) in code.blocks.iter().enumerate() {
            let results = block.insts.iter().flat_map(|inst| &inst.results);
            let phis = block.phis.iter().map(|phi| &phi.result);
            results.chain(phis).for_each(|&value| defined_in[value as usize] = Some(at));
        }
        let initial = |kind: &ValueKind| match *kind {
            ValueKind::Builtin(Builtin::Group(_) | Builtin::GroupCount(_) | Builtin::WaveWidth) => {
                Taint::NONE
            }
            ValueKind::Builtin(_) => Taint::VARYING,
            ValueKind::Input { varies, assumption, .. } => {
                let assumed = assumption.map(|number| Taint::of_assumption(number as usize));
                union(assumed.into_iter().chain(varies.then_some(Taint::VARYING)))
            }
            ValueKind::Computed | ValueKind::Constant(_) | ValueKind::Uniform(_) => Taint::NONE,
        };
        let mut buffers = vec![Taint::NONE; memory.buffers.len() + 1];
        for (number, assumption) in assumptions.iter().enumerate() {
            if let Some(buffer) = assumption.buffer {
                buffers[buffer] |= Taint::of_assumption(number);
            }
        }
        let per_block = vec![Taint::NONE; code.blocks.len()];
        let state = State {
            values: code.kinds.iter().map(initial).collect(),
            variables: vec![Taint::NONE; code.variables.len()],
            buffers,
            conditions: per_block.clone(),
            control: per_block.clone(),
            exits: per_block,
        };
        Analysis { code, cfg, memory, defined_in, state }
    }

    fn sweep(&mut self) {
        let (code, cfg) = (self.code, self.cfg);
        // The branches whose sides have not met yet, by the block where they do.
        let mut open = BTreeMap::<usize, Taint>::new();
        for (at, block) in code.blocks.iter().enumerate() {
            open.remove(&at);
            let loops = cfg.loops_around(at).map(|blocks| self.state.exits[*blocks.start()]);
            self.state.control[at] = union(open.values().copied().chain(loops));
            let joined = if block.phis.is_empty() { Taint::NONE } else { self.joined_at(at) };
            for phi in &block.phis {
                let incoming =
                    union(phi.incoming.iter().map(|&(_, value)| self.used_in(value, at)));
                self.state.values[phi.result as usize] |= incoming | joined;
            }
            for inst in &block.insts {
                let taint = self.transfer(inst, at);
                inst.results.iter().for_each(|&result| self.state.values[result as usize] |= taint);
            }
            if let Some(operand) = block.exit.operand {
                let (condition, merge) = (self.used_in(operand, at), self.merge_of(at));
                self.state.conditions[at] = condition;
                *open.entry(merge).or_default() |= condition;
                for left in cfg.loops_around(at).take_while(|blocks| !blocks.contains(&merge)) {
                    self.state.exits[*left.start()] |= condition;
                }
            }
        }
    }

    fn merge_of(&self, branch: usize) -> usize {
        self.cfg.post_dominator[branch]
            .filter(|&merge| merge > branch)
            .unwrap_or(self.code.blocks.len())
    }

    /// What decides the edge by which a lane comes to a block.
    fn joined_at(&self, at: usize) -> Taint {
        // The lanes at a loop's header have all just entered, or have all made a trip.
        if self.cfg.loop_end[at].is_some() && self.cfg.predecessors[at].len() <= 2 {
            return Taint::NONE;
        }
        let branches =
            self.cfg.dominator[at].unwrap_or(0)..self.cfg.loop_end[at].map_or(at, |end| end + 1);
        let still_apart = branches.filter(|&branch| self.merge_of(branch) >= at);
        union(still_apart.map(|branch| self.state.conditions[branch]))
    }

    fn used_in(&self, value: Value, block: usize) -> Taint {
        let loops = self.defined_in[value as usize]
            .into_iter()
            .flat_map(|home| self.cfg.loops_around(home));
        let left = loops.take_while(|blocks| !blocks.contains(&block));
        self.state.values[value as usize]
            | union(left.map(|blocks| self.state.exits[*blocks.start()]))
    }

    fn operands(&self, operands: &[Value], block: usize) -> Taint {
        union(operands.iter().map(|&operand| self.used_in(operand, block)))
    }

    /// The buffers that an access to a buffer or an image may touch.
    fn buffers_of(&self, inst: &Inst) -> Vec<usize> {
        let (images, workgroup) = (&self.memory.images, self.memory.buffers.len());
        let is_image = matches!(inst.op, Op::Sample { .. } | Op::Fetch | Op::Write);
        match (self.code.kinds[inst.operands[0] as usize].word(), is_image) {
            (Some(image), true) => {
                images.get(image as usize).map(|image| image.buffer).into_iter().collect()
            }
            (None, true) => images.iter().map(|image| image.buffer).collect(),
            (Some(buffer), false) => vec![workgroup.min(buffer as usize)],
            (None, false) => {
                self.memory.arrays.iter().map(|array| buffer_of(array.input)).collect()
            }
        }
    }

    /// Notes what the inst stores, and returns what its results depend on.
    fn transfer(&mut self, inst: &Inst, at: usize) -> Taint {
        let (operands, control) = (self.operands(&inst.operands, at), self.state.control[at]);
        let kind = |operand: usize| self.code.kinds[inst.operands[operand] as usize];
        match inst.op {
            // These give an invocation's place along a side of 1, and its wave's number.
            Op::Alu(Alu::UMod) if kind(1) == ValueKind::Constant(1) => Taint::NONE,
            Op::Alu(Alu::UDiv)
                if [kind(0), kind(1)]
                    == [Builtin::LocalIndex, Builtin::WaveWidth].map(ValueKind::Builtin) =>
            {
                Taint::NONE
            }
            Op::Load { space: Space::Private(variable), .. } => {
                operands | self.state.variables[variable]
            }
            Op::Store { space: Space::Private(variable), .. } => {
                self.state.variables[variable] |= operands | control;
                Taint::NONE
            }
            Op::LoadBuffer(_) | Op::Sample { .. } | Op::Fetch => {
                operands
                    | union(
                        self.buffers_of(inst).into_iter().map(|buffer| self.state.buffers[buffer]),
                    )
            }
            Op::StoreBuffer(_) | Op::Write | Op::Atomic { .. } => {
                let mut old = Taint::VARYING;
                for buffer in self.buffers_of(inst) {
                    self.state.buffers[buffer] |= (operands | control).as_uniform();
                    old |= self.state.buffers[buffer];
                }
                old
            }
            Op::Ballot | Op::Reduce { extent: Extent::Cluster(64), .. } => {
                (operands | control).as_uniform()
            }
            Op::Reduce { .. } | Op::IsHelper => operands | control | Taint::VARYING,
            Op::Shuffle if !self.used_in(inst.operands[0], at).has(Taint::VARYING) => {
                operands.as_uniform()
            }
            _ => operands,
        }
    }
}
