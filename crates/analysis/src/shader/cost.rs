//! A shader's time, from the throughput of a GPU's schedulers and units: an AMD GPU's if its driver
//! compiled the shader, and otherwise a Hopper GPU's.

use profile::{
    Compilation, Construct, Form, Hint, InstructionCounts, Kernel, KnownConditional, Language,
    Shading, Sides, Work,
};

use crate::cost::Gpu;
use crate::{AsSelect, Cost, Known, Limit};

/// Issue slots for a branch that a wave takes as one, and the further ones if it splits.
const BRANCH_SLOTS: f64 = 4.0;
const SPLIT_SLOTS: f64 = 3.0;
/// A loop's test needs no marks for where lanes rejoin.
const LOOP_SLOTS: f64 = 1.0;
/// On Hopper, the slots for which an operation holds the special-function unit, and the texture unit.
const NVIDIA_SPECIAL_SLOTS: f64 = 8.0;
const NVIDIA_SAMPLE_SLOTS: f64 = 32.0;
/// AMD's transcendentals run at a quarter of the rate, and 64 lanes share 4 texture filters.
const AMD_SPECIAL_SLOTS: f64 = 4.0;
const AMD_SAMPLE_SLOTS: f64 = 16.0;

pub(super) struct Model<'a> {
    kernel: &'a Kernel,
    shading: &'a Shading,
    counts: &'a [InstructionCounts],
    pub compilation: Option<&'a Compilation>,
    wave: u32,
    /// With the slots that branches take.
    whole: Work,
}

fn slots(operations: f64) -> Work {
    Work { operations, ..Work::default() }
}

fn both([first, second]: [Work; 2]) -> Work {
    first + second
}

impl<'a> Model<'a> {
    pub fn new(
        kernel: &'a Kernel,
        shading: &'a Shading,
        counts: &'a [InstructionCounts],
        compilation: Option<&'a Compilation>,
        wave: u32,
    ) -> Model<'a> {
        let mut model = Model { kernel, shading, counts, compilation, wave, whole: shading.work };
        for &KnownConditional { instruction, construct, flattened, .. } in &kernel.conditionals {
            let InstructionCounts { executed, diverged, .. } = counts[instruction];
            model.whole += slots(match diverged {
                _ if model.is_removed(instruction) => 0.0,
                Some(_) if construct == Construct::Loop => LOOP_SLOTS * executed as f64,
                Some(split) if !model.is_short(instruction) => model.branching(instruction, split),
                // A select that was written as one is among the operations already.
                None if !flattened => 0.0,
                _ => model.choosing(instruction),
            });
            if let Some(sides) = model.sides(instruction).filter(|_| diverged.is_some()) {
                model.whole += model.under_branch(sides) + both(sides.when_needed) * -1.0;
            }
        }
        model
    }

    pub fn known(&self, instruction: usize) -> Option<&'a KnownConditional> {
        let all = &self.kernel.conditionals;
        all.binary_search_by_key(&instruction, |known| known.instruction).ok().map(|at| &all[at])
    }

    pub fn language(&self) -> Language {
        self.shading.language
    }

    pub fn form(&self, instruction: usize) -> Option<Form> {
        self.compilation?.form_of(instruction)
    }

    /// A loop that lanes leave at different trips may be unrolled, but its test stays.
    pub fn is_removed(&self, instruction: usize) -> bool {
        match self.form(instruction) {
            Some(Form::Unrolled) => self.counts[instruction].diverged.unwrap_or(0) == 0,
            form => matches!(form, Some(Form::Decided | Form::Unused)),
        }
    }

    /// Whether a driver would make a select of it however it was written, as far as is known.
    pub fn is_short(&self, instruction: usize) -> bool {
        let each_time = (self.counts[instruction].executed as f64).recip();
        let is_short = |sides: &Sides| (both(sides.always) * each_time).is_short();
        self.form(instruction).is_none()
            && self.known(instruction).is_none_or(|known| known.hint != Some(Hint::Branch))
            && self
                .sides(instruction)
                .is_some_and(|sides| sides.obstacle.is_none() && is_short(sides))
    }

    /// From the driver's listings of both forms: the vector instructions that one copy gains as a
    /// select, and the scalar ones that it gains as a branch.
    fn listed(&self, instruction: usize) -> Option<[f64; 2]> {
        let compiled = self.compilation?.of(instruction)?;
        let (other, copies) = (compiled.other?, compiled.copies.filter(|&copies| copies > 0)?);
        let towards_select = if compiled.form == Form::Select { -1.0 } else { 1.0 };
        let gained = [other.vector_instructions as f64, -(other.scalar_instructions as f64)];
        Some(gained.map(|count| towards_select * count / copies as f64))
    }

    /// The slots that a conditional takes as a select, besides those of its sides.
    fn choosing(&self, instruction: usize) -> f64 {
        match self.listed(instruction) {
            Some([vector, _]) => vector * self.counts[instruction].executed as f64,
            None => self.sides(instruction).map_or(0.0, |sides| sides.choices as f64),
        }
    }

    /// The same as a branch, if it splits this many times.
    fn branching(&self, instruction: usize, split: u64) -> f64 {
        let evaluated = self.counts[instruction].executed as f64;
        if self.compilation.is_none() {
            return BRANCH_SLOTS * evaluated + SPLIT_SLOTS * split as f64;
        }
        // AMD masks lanes with the same scalar instructions, whether they split or not.
        self.listed(instruction).map_or(BRANCH_SLOTS, |[_, scalar]| scalar.max(0.0)) * evaluated
    }

    /// The work of the sides under a branch. The driver leaves out a jump over a short side.
    fn under_branch(&self, sides: &Sides) -> Work {
        let other = self.compilation.and_then(|compiled| compiled.of(sides.instruction)?.other);
        let only_masks = other.is_some_and(|other| other.jumps == 0);
        both(if only_masks { sides.always } else { sides.when_needed })
    }

    /// The busiest unit, and the slots for which it is busy.
    fn limit(&self, work: Work) -> (Limit, f64) {
        let transcendental = work.special - work.conversions;
        let (issue, special, texture) = match self.compilation {
            None => (work.operations, NVIDIA_SPECIAL_SLOTS * work.special, NVIDIA_SAMPLE_SLOTS),
            // GCN's transcendentals hold up all other arithmetic.
            Some(Compilation { simd_lanes: ..32, .. }) => (
                work.operations + (AMD_SPECIAL_SLOTS - 1.0) * transcendental,
                0.0,
                AMD_SAMPLE_SLOTS,
            ),
            Some(_) => (work.operations, AMD_SPECIAL_SLOTS * transcendental, AMD_SAMPLE_SLOTS),
        };
        let units = [
            (Limit::Texture, texture * work.samples),
            (Limit::Special, special),
            (Limit::Issue, issue.max(1.0)),
        ];
        units.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are units")
    }

    pub fn cost(&self) -> Cost {
        let lanes_per_cycle = match self.compilation {
            Some(compilation) => f64::from(compilation.simds) * f64::from(compilation.simd_lanes),
            None => 32.0 * Gpu::of(sass::Arch::HOPPER.0).schedulers(),
        };
        let (limit, slots) = self.limit(self.whole);
        let cycles = slots * f64::from(self.wave) / lanes_per_cycle;
        Cost { cycles, limit, arithmetic: cycles, traffic: Known::Not }
    }

    pub fn sides(&self, instruction: usize) -> Option<&'a Sides> {
        let found =
            self.shading.sides.binary_search_by_key(&instruction, |sides| sides.instruction);
        found.ok().map(|index| &self.shading.sides[index])
    }

    /// The time now, over the time with some work added and some taken away.
    fn speedup(&self, added: Work, removed: Work) -> f64 {
        self.limit(self.whole).1 / self.limit(self.whole + added + removed * -1.0).1
    }

    pub fn as_select(&self, instruction: usize) -> Option<AsSelect> {
        let sides = self.sides(instruction).filter(|sides| sides.obstacle.is_none())?;
        if self.is_short(instruction) {
            return Some(AsSelect { speedup: 1.0, break_even: None });
        }
        let counts = &self.counts[instruction];
        let branching = |split| self.branching(instruction, split);
        let select = both(sides.always) + slots(self.choosing(instruction));
        let speedup =
            self.speedup(select, self.under_branch(sides) + slots(branching(counts.diverged?)));

        // Waves that agree are taken to choose their side as those that were seen did.
        let (taken, not_taken) = (counts.taken? as f64, counts.not_taken? as f64);
        let first = if taken + not_taken > 0.0 { taken / (taken + not_taken) } else { 0.5 };
        let [yes, no] = sides.always.map(|side| side.operations);
        let all_agree = first * yes + (1.0 - first) * no + branching(0);
        let none_agree = yes + no + branching(counts.executed);
        let share = (none_agree - select.operations) / (none_agree - all_agree);
        Some(AsSelect { speedup, break_even: (0.0 < share && share < 1.0).then_some(share) })
    }

    /// For a `mix` of two cheap sides: the speedup if a select chose in one operation, not two.
    pub fn without_mix(&self, instruction: usize) -> Option<f64> {
        let sides = self.sides(instruction).filter(|_| self.is_short(instruction))?;
        Some(self.speedup(Work::default(), slots(sides.choices as f64)))
    }

    /// For a select or a `mix`: the speedup if a branch skipped the sides that waves do not use.
    pub fn as_branch(&self, instruction: usize) -> Option<f64> {
        let sides = self.sides(instruction).filter(|sides| sides.obstacle.is_none())?;
        if self.is_short(instruction) {
            return Some(1.0);
        }
        // Derivatives have to stay outside the branch.
        let kept = both(sides.always).derivatives - both(sides.when_needed).derivatives;
        let branching = self.branching(instruction, self.counts[instruction].split?);
        let was_flattened = self.known(instruction).is_some_and(|known| known.flattened);
        let choosing = if was_flattened { self.choosing(instruction) } else { 0.0 };
        Some(self.speedup(
            self.under_branch(sides) + slots(branching + kept),
            both(sides.always) + slots(choosing),
        ))
    }
}
