//! Counts summed over a kernel's instructions, and the efficiencies that follow from them.

use profile::{Flow, InstructionCounts, Kernel, Launch, Profile};

/// `None` is a count that a real GPU could not tell for some instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    pub wave: u32,
    pub executed: u64,
    pub threads: u64,
    pub threads_on: u64,
    pub taken: Option<u64>,
    pub not_taken: Option<u64>,
    pub diverged: Option<u64>,
    /// Issues of flow control, `EXIT` included: taken + not_taken + diverged.
    pub flow: u64,
    /// Issues of flow control other than `EXIT` at which the warp did not part.
    pub uniform_branches: u64,
    pub divergent_targets: u64,
    /// Slots whose lane was inactive or, outside flow control, predicated off.
    pub idle: u64,
}

impl Totals {
    pub fn of_launch(profile: &Profile, launch: &Launch) -> Totals {
        Totals::of(profile.kernel_of(launch), launch.wave, profile.counts_of(launch).iter())
    }

    pub fn of<'a>(
        kernel: &Kernel,
        wave: u32,
        counts: impl IntoIterator<Item = (usize, &'a InstructionCounts)>,
    ) -> Totals {
        let mut totals = Totals {
            wave,
            executed: 0,
            threads: 0,
            threads_on: 0,
            taken: Some(0),
            not_taken: Some(0),
            diverged: Some(0),
            flow: 0,
            uniform_branches: 0,
            divergent_targets: 0,
            idle: 0,
        };
        for (index, counts) in counts.into_iter().filter(|(_, counts)| counts.executed > 0) {
            let instruction = &kernel.instructions[index];
            totals.add(instruction.flow, counts);
            // It parts lanes by their masks, and Nsight Compute counts it among the branches.
            if instruction.text.contains("WARPSYNC.EXCLUSIVE") {
                let parted = counts.split.unwrap_or(counts.divergent_targets);
                totals.uniform_branches += counts.executed.saturating_sub(parted);
            }
        }
        totals
    }

    fn add(&mut self, flow: Option<Flow>, counts: &InstructionCounts) {
        self.executed += counts.executed;
        self.threads += counts.threads;
        self.threads_on += counts.threads_on;

        self.divergent_targets += counts.divergent_targets;
        self.idle += idle_slots(flow, counts, self.wave);
        if let Some(flow) = flow {
            let sum = |known: Option<u64>, more: Option<u64>| Some(known? + more?);
            self.taken = sum(self.taken, counts.taken);
            self.not_taken = sum(self.not_taken, counts.not_taken);
            self.diverged = sum(self.diverged, counts.diverged);
            self.flow += counts.executed;
            if flow != Flow::Exit {
                let parted = counts.diverged.unwrap_or(counts.divergent_targets);
                self.uniform_branches += counts.executed.saturating_sub(parted);
            }
        }
    }

    /// Lane slots issued: executed × wave width.
    pub fn slots(&self) -> u64 {
        self.executed * u64::from(self.wave)
    }

    /// Nsight Compute's `smsp__sass_branch_targets`.
    pub fn branch_targets(&self) -> u64 {
        self.uniform_branches + self.divergent_targets
    }

    /// In percent, as Nsight Compute defines it; `None` without branches.
    pub fn branch_efficiency(&self) -> Option<f64> {
        percent(self.uniform_branches, self.branch_targets())
    }

    /// threads_on / slots, in percent; `None` where nothing ran.
    pub fn control_flow_efficiency(&self) -> Option<f64> {
        percent(self.threads_on, self.slots())
    }
}

/// The idle lane slots in one instruction's own issues.
pub fn idle_slots(flow: Option<Flow>, counts: &InstructionCounts, wave: u32) -> u64 {
    let busy = if flow.is_some() { counts.threads } else { counts.threads_on };
    counts.executed * u64::from(wave) - busy
}

fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
