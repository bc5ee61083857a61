//! What a kernel would cost if a branch computed both sides and selected one.
//!
//! This is if-conversion, priced and not performed. Every instruction of both sides is issued at
//! each evaluation, the branch and its convergence barrier go, and each register that is written
//! there and live at the join costs a select. A side with a loop or a side effect is refused.

use std::collections::{BTreeMap, BTreeSet};

use profile::InstructionCounts;
use sass::{Class, Instruction, Opcode, Predicate, Register};

use super::{Demand, Model, Workload};
use crate::AsSelect;
use crate::code::Code;

/// How far before a branch the `BSSY` that names its join may be.
const BSSY_DISTANCE: usize = 32;
/// The share of such constants that the compiler keeps in the loop, going by the benchmarks.
const CONSTANTS_KEPT: f64 = 0.5;
const BISECTIONS: usize = 20;

/// One branch made into a select, as far as the code alone tells.
pub struct Flattening {
    branch: usize,
    /// `None` where each side ends the thread.
    join: Option<usize>,
    /// Each instruction of the sides, with what it becomes.
    members: Vec<(usize, Treatment)>,
    /// The `BSSY` and `BSYNC` that only this branch needs.
    convergence: Vec<usize>,
    selects: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    /// It runs at every evaluation.
    Always,
    /// The same, but it only loads a constant in a loop, and may be moved out of that.
    Constant,
    Dropped,
    /// It stays under another branch.
    Under {
        branch: usize,
        is_library: bool,
    },
}

impl Treatment {
    fn share_kept(self) -> f64 {
        match self {
            Treatment::Dropped => 0.0,
            Treatment::Constant => CONSTANTS_KEPT,
            _ => 1.0,
        }
    }
}

impl Flattening {
    /// `None` where it is unsafe. `flattened` holds for the other branches of the same test, and
    /// `is_library` for those of division and the math library, whose slow paths are harmless.
    /// Sides may load and store only `with_memory`; then the caller must see that this is safe.
    pub fn new(
        code: &Code,
        branch: usize,
        with_memory: bool,
        flattened: impl Fn(usize) -> bool,
        is_library: impl Fn(usize) -> bool,
    ) -> Option<Flattening> {
        let region = code.region(branch);
        let join = region.join;
        let is_choice = region.sides.len() == 2 && !region.contains(branch);
        // No library routine stores, so the slow search for those is spared.
        let stores =
            || region.members.iter().any(|&at| code.instructions[at].opcode == Opcode::STG);
        if !is_choice || !with_memory && (join.is_none() || stores()) {
            return None;
        }
        let mut treatments: BTreeMap<_, _> =
            region.members.iter().map(|&at| (at, Treatment::Always)).collect();
        let mut nested: Vec<_> =
            region.members.iter().copied().filter(|&at| code.successors(at).len() > 1).collect();
        nested.retain(|&at| !flattened(at) || is_library(at));
        // The outermost comes last, and so has the last word.
        nested.sort_by_key(|&at| code.region(at).members.len());
        let mut harmless = BTreeSet::new();
        for &inner in &nested {
            let treatment = Treatment::Under { branch: inner, is_library: is_library(inner) };
            for at in &code.region(inner).members {
                treatments.entry(*at).and_modify(|earlier| *earlier = treatment);
            }
            if is_library(inner) {
                harmless.extend(code.region(inner).members.iter().copied());
            }
        }
        // A loop may not end for the lanes that now skip it.
        let is_safe = |&at: &usize| {
            let loops = code.successors(at).len() > 1 && code.region(at).contains(at);
            let instruction = &code.instructions[at];
            let ends_side =
                instruction.opcode == Opcode::EXIT && instruction.guard == Predicate::TRUE;
            let is_allowed = with_memory && (is_access(instruction) || ends_side);
            harmless.contains(&at)
                || is_allowed
                || (!loops && may_run_always(code, at, &is_library))
        };
        if !region.members.iter().all(is_safe) {
            return None;
        }
        for (&at, treatment) in
            treatments.iter_mut().filter(|(_, treatment)| **treatment == Treatment::Always)
        {
            let instruction = &code.instructions[at];
            let is_jump = instruction.opcode == Opcode::BRA && code.successors(at).len() == 1;
            if is_jump || (flattened(at) && !is_library(at)) || instruction.opcode == Opcode::BREAK
            {
                *treatment = Treatment::Dropped;
            } else if code.in_cycle(at) && loads_constant(instruction) {
                *treatment = Treatment::Constant;
            }
        }
        let written =
            region.members.iter().flat_map(|&at| code.instructions[at].written_registers());
        let written: BTreeSet<_> = written
            .filter_map(
                |register| if let Register::General(index) = register { Some(index) } else { None },
            )
            .collect();
        let is_live =
            |&index: &u8| join.is_some_and(|join| code.is_live(join, Register::General(index)));
        let selects = written.into_iter().filter(is_live).count();
        let convergence = join.map_or(Vec::new(), |join| convergence_of(code, branch, join));
        Some(Flattening {
            branch,
            join,
            members: treatments.into_iter().collect(),
            convergence,
            selects,
        })
    }

    pub fn branch(&self) -> usize {
        self.branch
    }

    pub fn covers(&self, instruction: usize) -> bool {
        self.members.binary_search_by_key(&instruction, |(at, _)| *at).is_ok()
    }

    /// The estimate for making all of `rewrites` at once. `now` is the whole kernel's demand.
    pub fn estimate(
        rewrites: &[&Flattening],
        code: &Code,
        model: &Model,
        counts: &[InstructionCounts],
        now: Demand,
    ) -> AsSelect {
        let total = |part: &dyn Fn(&Flattening) -> Demand| {
            rewrites.iter().fold(now, |sum, rewrite| {
                sum + rewrite.as_run(model, counts) * -1.0 + part(rewrite)
            })
        };
        let cycles = |demand| model.cycles(demand).0;
        let as_select = cycles(total(&|rewrite| rewrite.as_select(model, counts)));
        let [split, agreed] = [false, true]
            .map(|agree| total(&|rewrite| rewrite.as_branch(code, model, counts, agree)));
        let branch_wins = |share: f64| cycles(split * (1.0 - share) + agreed * share) < as_select;
        let break_even = (!branch_wins(0.0) && branch_wins(1.0)).then(|| {
            let halve = |(low, high): (f64, f64), _| {
                let middle = low.midpoint(high);
                if branch_wins(middle) { (low, middle) } else { (middle, high) }
            };
            (0..BISECTIONS).fold((0.0, 1.0), halve).1
        });
        AsSelect { speedup: cycles(now) / as_select, break_even }
    }

    /// The instructions that the rewrite replaces.
    fn replaced(&self) -> impl Iterator<Item = usize> {
        self.members
            .iter()
            .map(|(at, _)| *at)
            .chain([self.branch])
            .chain(self.convergence.iter().copied())
    }

    fn as_run(&self, model: &Model, counts: &[InstructionCounts]) -> Demand {
        let each = self.replaced().map(|at| {
            model.demand_of(at) * counts[at].executed as f64
                + Demand::of_divergence() * counts[at].diverged.unwrap_or(0) as f64
        });
        each.sum()
    }

    /// Makes the change in a workload, but for what its loads then fetch. Returns each side's
    /// instructions.
    pub fn apply(
        &self,
        code: &Code,
        counts: &[InstructionCounts],
        workload: &mut Workload,
    ) -> Vec<Vec<usize>> {
        for at in self.convergence.iter().copied().chain([self.branch]) {
            workload.work[at].set_issues(0.0);
        }
        let mut sides = vec![Vec::new()];
        for &(at, treatment) in &self.members {
            if code.predecessors(at) != [at - 1] || treatment == Treatment::Dropped {
                sides.push(Vec::new());
            }
            let issues = self.issues_if_always(at, treatment, counts) * treatment.share_kept();
            let work = &mut workload.work[at];
            (work.jumps, work.splits) =
                [work.jumps, work.splits].map(|count| count * issues / work.issues.max(1.0)).into();
            work.issues = issues;
            sides.last_mut().into_iter().filter(|_| issues > 0.0).for_each(|side| side.push(at));
        }
        let selects = self.selects as f64 * counts[self.branch].executed as f64;
        workload.extra = workload.extra + Demand::of_select() * selects;
        workload.extra_wait += selects;
        sides.retain(|side| !side.is_empty());
        sides
    }

    /// How often a member would be issued if its side ran at every evaluation.
    fn issues_if_always(
        &self,
        at: usize,
        treatment: Treatment,
        counts: &[InstructionCounts],
    ) -> f64 {
        let evaluated = counts[self.branch].executed as f64;
        match treatment {
            Treatment::Under { branch, .. } if counts[branch].executed > 0 => {
                evaluated * counts[at].executed as f64 / counts[branch].executed as f64
            }
            Treatment::Under { is_library: true, .. } => 0.0,
            _ => evaluated,
        }
    }

    fn as_select(&self, model: &Model, counts: &[InstructionCounts]) -> Demand {
        let selects =
            Demand::of_select() * (self.selects as f64 * counts[self.branch].executed as f64);
        self.members.iter().fold(selects, |sum, &(at, treatment)| {
            sum + model.demand_of(at)
                * (treatment.share_kept() * self.issues_if_always(at, treatment, counts))
        })
    }

    /// The branch as it is, if every warp agreed or every warp split.
    fn as_branch(
        &self,
        code: &Code,
        model: &Model,
        counts: &[InstructionCounts],
        agree: bool,
    ) -> Demand {
        let of_branch = &counts[self.branch];
        let evaluated = of_branch.executed as f64;
        let jumping = of_branch.threads_on as f64 / of_branch.threads.max(1) as f64;
        let sides = &code.region(self.branch).sides;
        let parting = if agree { Demand::default() } else { Demand::of_divergence() };
        let mut demand = (model.demand_of(self.branch) + parting) * evaluated;
        for &at in &self.convergence {
            let arrivals = if Some(at) == self.join && !agree { 2.0 } else { 1.0 };
            demand = demand + model.demand_of(at) * (evaluated * arrivals);
        }
        self.members.iter().fold(demand, |sum, &(at, treatment)| {
            let shares = [1.0 - jumping, jumping].into_iter().zip(sides);
            let share = shares
                .filter(|(_, side)| side.binary_search(&at).is_ok())
                .map(|(share, _)| share)
                .sum();
            sum + model.demand_of(at)
                * (self.issues_if_always(at, treatment, counts) * if agree { share } else { 1.0 })
        })
    }
}

/// An index that the test guards may run past the end of an array, even a constant one.
fn is_access(instruction: &Instruction) -> bool {
    match instruction.opcode.class() {
        Class::Load | Class::Store | Class::Texture => true,
        Class::Constant => !instruction.read_registers().is_empty(),
        _ => false,
    }
}

/// Whether lanes that would have skipped an instruction can run it without harm.
fn may_run_always(code: &Code, at: usize, is_library: impl Fn(usize) -> bool) -> bool {
    let instruction = &code.instructions[at];
    match (instruction.opcode, instruction.opcode.class()) {
        (Opcode::CALL, _) => code.callee(at).is_some_and(is_library),
        (Opcode::BRA, _) => true,
        (Opcode::WARPSYNC | Opcode::BPT | Opcode::VOTEU | Opcode::Unknown, _) => false,
        _ if is_access(instruction) => false,
        (_, class) => !matches!(
            class,
            Class::Flow | Class::Atomic | Class::Warp | Class::Tensor | Class::Synchronization
        ),
    }
}

fn loads_constant(instruction: &Instruction) -> bool {
    instruction.read_registers().is_empty() && !instruction.written_registers().is_empty()
}

fn convergence_of(code: &Code, branch: usize, join: usize) -> Vec<usize> {
    let sync = &code.instructions[join];
    let earlier = (0..branch).rev().take(BSSY_DISTANCE);
    let mut straight = earlier.take_while(|&at| !code.instructions[at].opcode.is_flow());
    let opens = |&at: &usize| {
        let instruction = &code.instructions[at];
        instruction.opcode == Opcode::BSSY && instruction.operands.first() == sync.operands.first()
    };
    let is_sync = sync.opcode == Opcode::BSYNC && sync.guard == Predicate::TRUE;
    straight.find(opens).filter(|_| is_sync).map_or(Vec::new(), |start| vec![start, join])
}
