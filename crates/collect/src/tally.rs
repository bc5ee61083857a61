//! What is counted for a basic block. Its instructions are always issued together, so counting
//! costs nothing for each of them.

use std::ops::AddAssign;

use profile::InstructionCounts;

/// All but `issues` and `threads` are about its last instruction. Those that every issue adds to lie
/// apart, or the compiler spends more on packing them into a vector than on the sums.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct BasicBlockTally {
    pub issues: u64,
    pub diverged: u64,
    pub threads: u64,
    pub divergent_targets: u64,
    pub threads_on: u64,
    /// Lane slots in which a lane waited because it parted here.
    pub idle: u64,
    /// Issues at which any lane jumped, the diverged ones among them.
    pub jumps: u64,
    /// Issues at which its guard was true for some lanes only, and yet they stayed together.
    pub guard_split: u64,
}

impl BasicBlockTally {
    pub fn taken(&self) -> u64 {
        self.jumps - self.diverged
    }

    pub fn not_taken(&self) -> u64 {
        self.issues - self.jumps
    }

    /// Of an instruction without a guard.
    pub fn counts(&self) -> InstructionCounts {
        InstructionCounts {
            executed: self.issues,
            threads: self.threads,
            threads_on: self.threads,
            ..InstructionCounts::default()
        }
    }

    /// Adds the outcomes to the counts of the flow control that ends it.
    pub fn with_outcomes(&self, counts: InstructionCounts) -> InstructionCounts {
        InstructionCounts {
            taken: Some(self.taken()),
            not_taken: Some(self.not_taken()),
            diverged: Some(self.diverged),
            divergent_targets: self.divergent_targets,
            idle: Some(self.idle),
            ..counts
        }
    }
}

impl AddAssign for BasicBlockTally {
    fn add_assign(&mut self, other: BasicBlockTally) {
        self.issues += other.issues;
        self.threads += other.threads;
        self.threads_on += other.threads_on;
        self.jumps += other.jumps;
        self.diverged += other.diverged;
        self.divergent_targets += other.divergent_targets;
        self.idle += other.idle;
        self.guard_split += other.guard_split;
    }
}
