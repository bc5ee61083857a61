//! Taken, not taken and diverged, where a GPU's counts determine them.
//!
//! A GPU says how often a branch parted its warp, but not which way the other issues went. Those
//! follow from the lanes that jumped, or from the issues of the instructions on either side: every
//! group of lanes that reaches an instruction issues it once.

use profile::InstructionCounts;
use sass::{Instruction, Opcode, Operand, Predicate, Section};

use crate::file::{LANES, Measured};

/// Completes the counts of a section. `measured` has an entry for each instruction.
pub fn complete(section: &Section, measured: &[Measured]) -> Vec<InstructionCounts> {
    let counts = section.instructions.iter().zip(measured);
    let counts = counts.map(|(instruction, counts)| by_lanes(instruction, counts));
    let mut solver = Solver { section, counts: counts.collect() };
    let arrivals = solver.arrivals();
    let mut learnt = true;
    while learnt {
        learnt = false;
        for (index, edges) in arrivals.iter().enumerate() {
            learnt |= edges.as_ref().is_some_and(|edges| solver.balance(index, edges));
        }
    }
    for (instruction, counts) in section.instructions.iter().zip(&mut solver.counts) {
        if instruction.guard != Predicate::TRUE && jumps_on_guard_alone(instruction) {
            counts.split = counts.split.or(counts.diverged);
        }
    }
    solver.counts
}

/// What one instruction's own counts determine.
fn by_lanes(instruction: &Instruction, measured: &Measured) -> InstructionCounts {
    let &Measured { executed, threads, threads_on, divergent_targets, uniform, memory } = measured;
    let [sectors, ideal_sectors, wavefronts, ideal_wavefronts, local_sectors] = memory;
    let agreed = threads_on == 0 || threads_on == threads;
    let mut counts = InstructionCounts {
        executed,
        threads,
        threads_on,
        divergent_targets,
        split: (instruction.guard != Predicate::TRUE && agreed).then_some(0),
        sectors,
        ideal_sectors,
        wavefronts,
        ideal_wavefronts,
        local_sectors,
        ..InstructionCounts::default()
    };
    if !instruction.opcode.is_flow() {
        return counts;
    }
    let plain = jumps_on_guard_alone(instruction);
    counts.diverged = match (instruction.opcode, uniform) {
        (Opcode::EXIT, _) => (threads_on == 0 || plain && agreed).then_some(0),
        (_, Some(uniform)) => executed.checked_sub(uniform),
        // Only an indirect jump parts a warp more than two ways.
        (opcode, _) if opcode == Opcode::BRA || divergent_targets <= 1 => Some(divergent_targets),
        _ => (executed == 1).then_some(1),
    };
    let Some(together) = counts.diverged.and_then(|diverged| executed.checked_sub(diverged)) else {
        return counts;
    };
    counts.taken = if together == 0 || threads_on == 0 {
        Some(0)
    } else if plain && threads_on == threads {
        Some(together)
    } else {
        let all_full = together == executed && threads == executed * LANES;
        (plain && all_full).then_some(threads_on / LANES)
    };
    counts.not_taken = counts.taken.and_then(|taken| together.checked_sub(taken));
    counts
}

/// Not so `BRA P1, target` or `BRA.DIV`, which have a second condition.
fn jumps_on_guard_alone(instruction: &Instruction) -> bool {
    let is_predicate = |operand: &Operand| matches!(operand, Operand::Predicate(_));
    !instruction.operands.iter().any(is_predicate)
        && !["DIV", "CONV"].iter().any(|modifier| instruction.has_modifier(modifier))
}

/// A way into an instruction, from the instruction of this index.
#[derive(Clone, Copy)]
enum Edge {
    Jump(usize),
    FallThrough(usize),
}

struct Solver<'a> {
    section: &'a Section,
    counts: Vec<InstructionCounts>,
}

impl Solver<'_> {
    /// The ways into each instruction, or `None` where groups may also come some other way.
    fn arrivals(&self) -> Vec<Option<Vec<Edge>>> {
        let instructions = &self.section.instructions;
        let at = |offset: u32| instructions.binary_search_by_key(&offset, |code| code.offset).ok();
        let mut arrivals = vec![Vec::new(); instructions.len() + 1];
        let mut open: Vec<u32> =
            self.section.functions.iter().map(|function| function.offset).collect();
        let ran = instructions.iter().enumerate().filter(|entry| self.counts[entry.0].executed > 0);
        for (index, instruction) in ran {
            let target = instruction.target();
            match instruction.opcode {
                Opcode::BRA => {
                    if let Some(target) = target.and_then(at) {
                        arrivals[target].push(Edge::Jump(index));
                    }
                }
                Opcode::BSSY | Opcode::EXIT | Opcode::RET => {}
                Opcode::CALL => open.extend(target),
                opcode if opcode.is_flow() => open.extend(&self.section.labels),
                _ => open.extend(target),
            }
            if regroups_lanes(instruction.opcode) {
                open.extend(instructions.get(index + 1).map(|next| next.offset));
            }
            arrivals[index + 1].push(Edge::FallThrough(index));
        }
        let mut arrivals: Vec<_> =
            arrivals.into_iter().take(instructions.len()).map(Some).collect();
        for index in open.into_iter().chain([0]).filter_map(at) {
            arrivals[index] = None;
        }
        arrivals
    }

    /// How many groups of lanes went this way.
    fn groups(&self, edge: Edge) -> Option<u64> {
        match edge {
            Edge::Jump(from) => Some(self.counts[from].taken? + self.counts[from].diverged?),
            Edge::FallThrough(from) => {
                let counts = &self.counts[from];
                if self.is_two_way(from) {
                    counts.executed.checked_sub(counts.taken?)
                } else if self.section.instructions[from].opcode.is_flow() {
                    (counts.threads_on == counts.threads).then_some(0)
                } else {
                    Some(counts.executed)
                }
            }
        }
    }

    fn is_two_way(&self, index: usize) -> bool {
        matches!(self.section.instructions[index].opcode, Opcode::BRA | Opcode::EXIT)
    }

    /// Settles the one unknown way into an instruction. Says whether there was one to settle.
    fn balance(&mut self, index: usize, edges: &[Edge]) -> bool {
        let mut unknown = edges.iter().filter(|&&edge| self.groups(edge).is_none());
        let (Some(&edge), None) = (unknown.next(), unknown.next()) else { return false };
        let known = edges.iter().filter_map(|&edge| self.groups(edge)).sum();
        let groups = self.counts[index].executed.checked_sub(known);
        groups.and_then(|groups| self.settle(edge, groups)).is_some()
    }

    /// `None`, with nothing changed, if the other counts rule this many groups out.
    fn settle(&mut self, edge: Edge, groups: u64) -> Option<()> {
        let (Edge::Jump(from) | Edge::FallThrough(from)) = edge;
        let counts = self.counts[from];
        if counts.taken.is_some() || !self.is_two_way(from) {
            return None;
        }
        let taken = match edge {
            Edge::Jump(_) => groups.checked_sub(counts.diverged?)?,
            Edge::FallThrough(_) => counts.executed.checked_sub(groups)?,
        };
        let stayed = counts.executed.checked_sub(taken)?;
        let plain = jumps_on_guard_alone(&self.section.instructions[from]);
        let diverged = counts.diverged.or_else(|| partial_exits(&counts, taken).filter(|_| plain));
        let not_taken = match diverged {
            Some(diverged) => Some(stayed.checked_sub(diverged)?),
            None => None,
        };
        self.counts[from] = InstructionCounts { taken: Some(taken), not_taken, diverged, ..counts };
        Some(())
    }
}

/// Whether more or fewer groups may leave an instruction than issued it.
fn regroups_lanes(opcode: Opcode) -> bool {
    use Opcode::{BAR, BPT, BSYNC, CALL, ENDCOLLECTIVE, NANOSLEEP, Unknown, WARPSYNC, YIELD};
    matches!(
        opcode,
        BAR | BPT | BSYNC | CALL | ENDCOLLECTIVE | NANOSLEEP | WARPSYNC | YIELD | Unknown
    )
}

/// How many issues of an `EXIT` lost some but not all lanes, if only one number fits its lanes.
fn partial_exits(counts: &InstructionCounts, taken: u64) -> Option<u64> {
    let stayed = counts.executed - taken;
    // Each takes at least one lane and leaves at least one; a whole exit takes 1 to 32.
    let fewest = counts.threads_on.saturating_sub(taken * LANES).div_ceil(LANES - 1);
    let in_whole_exits = taken.max(counts.threads.saturating_sub(stayed * LANES));
    let gaps = (stayed * LANES).checked_sub(counts.threads - counts.threads_on)?;
    let most = stayed.min(counts.threads_on.checked_sub(in_whole_exits)?).min(gaps);
    (fewest == most).then_some(most)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// From each issue's active lanes and those of them that left.
    fn derived_and_true(issues: &[(u64, u64)]) -> (Option<u64>, u64) {
        let counts = InstructionCounts {
            executed: issues.len() as u64,
            threads: issues.iter().map(|issue| issue.0).sum(),
            threads_on: issues.iter().map(|issue| issue.1).sum(),
            ..InstructionCounts::default()
        };
        let taken = issues.iter().filter(|(active, left)| active == left).count();
        let parted = issues.iter().filter(|(active, left)| (1..*active).contains(left)).count();
        (partial_exits(&counts, taken as u64), parted as u64)
    }

    #[test]
    fn partial_exits_are_known_where_one_number_fits() {
        assert_eq!(derived_and_true(&[(32, 32), (32, 0), (32, 0)]), (Some(0), 0));
        assert_eq!(derived_and_true(&[(32, 32), (32, 1), (32, 0)]), (Some(1), 1));
        assert_eq!(derived_and_true(&[(32, 20), (32, 20)]), (Some(2), 2));
        assert_eq!(derived_and_true(&[(32, 20), (32, 0)]), (None, 1));
    }

    fn issue() -> impl Strategy<Value = (u64, u64)> {
        let active = prop_oneof![Just(LANES), 1..=LANES];
        active
            .prop_flat_map(|active| (Just(active), prop_oneof![Just(0), Just(active), 0..=active]))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn partial_exits_are_never_guessed(issues in prop::collection::vec(issue(), 1..5)) {
            let (derived, truth) = derived_and_true(&issues);
            prop_assert_eq!(derived.unwrap_or(truth), truth);
        }
    }
}
