//! What the analysis finds, for reports to show.

use profile::{Basis, Construct, Estimate, InstructionCounts, Margin, Position};

use crate::{Advice, HotLine, Note, Prospect, Suggestion, Totals, WhatIf};

/// One launch, or the launches of one kernel summed.
#[derive(Clone, Debug)]
pub struct Summary {
    /// An index into the profile's kernels.
    pub kernel: usize,
    /// Indices into the profile's launches; never empty.
    pub launches: Vec<usize>,
    pub warps: u64,
    /// Some launch's counts depend on timing.
    pub timing_dependent: bool,
    /// Some launch was still running when the run ended.
    pub estimate: Option<Estimate>,
    pub totals: Totals,
    /// One entry for each of the kernel's instructions.
    pub instructions: Vec<InstructionCounts>,
    /// Those that ran, in order of file, line and site.
    pub conditionals: Vec<Conditional>,
    /// The same, gathered by source line, first those whose divergence costs most time.
    pub lines: Vec<Line>,
    pub waste: Waste,
    pub cost: Option<Cost>,
    /// `None` for a shader, and for a profile that was saved without its memory traffic.
    pub time: Option<Time>,
    /// For each instruction, the share of that time that it answers for, launching aside. A wait
    /// counts for the instruction that is waited for. Empty without a time.
    pub time_shares: Vec<f64>,
    /// Those that are advised come first, and then the greatest gains.
    pub what_ifs: Vec<WhatIf>,
    /// The things worth doing, each counted once.
    pub suggestions: Vec<Suggestion>,
    /// Every line that ran, the hottest first. Empty for a shader.
    pub hot_lines: Vec<HotLine>,
    pub notes: Vec<Note>,
    /// Empty but for a shader.
    pub coverage: crate::Coverage,
}

impl Summary {
    /// All zero where the counts are exact, or where no margin can be told.
    pub fn margin(&self) -> Margin {
        self.estimate.and_then(|estimate| estimate.margin()).unwrap_or_default()
    }

    /// Whether some launch is counted only as far as it got.
    pub fn is_partial(&self) -> bool {
        self.estimate.is_some_and(|estimate| estimate.basis == Basis::Unscaled)
    }
}

/// A predicate's definition, with the instructions that use it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditional {
    /// The user's line that it is charged to. `None` without line information.
    pub position: Option<Position>,
    /// Tells apart those on one line, from 0. It is the same in every launch of a kernel.
    pub site: u32,
    /// Those with the same number are unrolled or inlined copies of one test of the source.
    pub test: Option<usize>,
    /// The defining comparison's line, then each line that it was inlined at.
    pub chain: Vec<Position>,
    /// What the source has on that line, where the source is known.
    pub construct: Option<Construct>,
    /// What it is part of, if the user did not write it.
    pub inside: Option<Inside>,
    pub fate: Fate,
    /// The instruction that defines the predicate.
    pub definition: Option<usize>,
    /// The instructions that it guards or steers, in order.
    pub uses: Vec<usize>,
    /// The line whose conditional it shares a predicate with, if it has none of its own.
    pub tested_at: Option<Position>,
    /// The use that gives its fate and its counts.
    pub met_at: Option<usize>,
    /// Warps that met it. `None` where it left no instruction to count.
    pub evaluated: Option<u64>,
    /// Those whose lanes disagreed. `None` also where a real GPU cannot tell.
    pub split: Option<u64>,
    /// Idle lane slots charged to it.
    pub wasted: u64,
    pub pattern: Pattern,
    /// The first instruction of a side that no lane ever took.
    pub never_ran: Option<usize>,
    /// `None` where that rewrite is unsafe or already made.
    pub as_select: Option<AsSelect>,
}

/// What the compiler made of a conditional. Where several apply, the first counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fate {
    Branch,
    Exit,
    Predicated,
    Select,
    Removed,
    #[default]
    Unknown,
}

impl Fate {
    /// As the `conditionals` table spells it.
    pub fn name(self) -> &'static str {
        match self {
            Fate::Branch => "branch",
            Fate::Exit => "exit",
            Fate::Predicated => "predicated",
            Fate::Select => "select",
            Fate::Removed => "removed",
            Fate::Unknown => "unknown",
        }
    }
}

/// Code that has conditionals which the user did not write.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inside {
    Division,
    MathLibrary,
    /// A debug build's test for stack overflow.
    StackCheck,
    /// An instruction that is never on, which the compiler adds for timing.
    Filler,
    /// A library's header, by its file name.
    Header(String),
}

impl Inside {
    /// As the `conditionals` table spells it.
    pub fn name(&self) -> &str {
        match self {
            Inside::Division => "division",
            Inside::MathLibrary => "the math library",
            Inside::StackCheck => "a stack check",
            Inside::Filler => "compiler filler",
            Inside::Header(name) => name,
        }
    }
}

/// What a conditional's outcome depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pattern {
    /// Nothing that differs between the lanes of a warp.
    Uniform,
    ThreadIndex,
    Data,
    /// Values that differ because lanes took different ways to get there.
    EarlierPath,
    /// It ends a loop.
    TripCount,
    #[default]
    Unknown,
}

/// The estimate for computing both sides and selecting one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AsSelect {
    /// The whole kernel's time now, over its time after the rewrite.
    pub speedup: f64,
    /// The branch wins when more than this share of warps agree, from 0 to 1. `None` where one
    /// form wins at any share.
    pub break_even: Option<f64>,
}

/// The conditionals of one source line: a loop's several tests, or unrolled and inlined copies.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// `None` for a lone conditional without line information.
    pub position: Option<Position>,
    /// Indices into the summary's conditionals; never empty. The advice is about the first.
    pub conditionals: Vec<usize>,
    /// The first that applies to any of them that the user wrote.
    pub fate: Fate,
    pub evaluated: Option<u64>,
    pub split: Option<u64>,
    pub wasted: u64,
    /// For the lines of a timed kernel that leave most lanes idle.
    pub prospect: Option<Prospect>,
    pub advice: Advice,
}

/// Idle lane slots by cause. The parts add up to [`Totals::idle`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waste {
    /// Lanes waiting while the other side of a branch ran.
    pub branches: u64,
    /// Lanes whose guard was false.
    pub predication: u64,
    /// Lanes that had left the kernel earlier. They are charged to the conditional that they left by.
    pub exits: u64,
    /// Lanes that their warp never had.
    pub partial_warps: u64,
    /// The split between causes is worked out from plain counts, not followed lane by lane.
    pub estimated: bool,
}

impl Waste {
    pub fn total(&self) -> u64 {
        self.branches + self.predication + self.exits + self.partial_warps
    }
}

/// An estimate for a GPU that is kept full, where other warps hide every wait.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    pub cycles: f64,
    pub limit: Limit,
    /// The cycles if memory were free, and how much is known of what it does cost.
    pub arithmetic: f64,
    pub traffic: Known,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Known {
    Not,
    Counted,
    /// Counted, and with a sample of what the caches made of it.
    Sampled,
}

impl Cost {
    /// The cycles of both, leaving memory out unless it is equally well known for each.
    pub fn comparable(self, other: Cost) -> [f64; 2] {
        [self, other]
            .map(|cost| if self.traffic == other.traffic { cost.cycles } else { cost.arithmetic })
    }
}

/// How long launches take as they were launched, each from cold caches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Time {
    pub microseconds: f64,
    /// It is a real GPU's own, and no estimate. The limit is an estimate still.
    pub is_measured: bool,
    pub limit: Limit,
    /// The grid does not fill the GPU, or launching it takes much of the time.
    pub is_small: bool,
}

/// What bounds a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// The schedulers, which issue one instruction a cycle.
    Issue,
    /// The pipes for integer arithmetic, logic and half precision.
    Integer,
    Double,
    /// The pipe for roots, sines, conversions and their like.
    Special,
    Tensor,
    Barriers,
    /// The cycles of the L1 cache and shared memory.
    L1,
    Texture,
    Constant,
    L2,
    Dram,
    /// Atomics or stores that meet at one address.
    Contention,
    /// The rate at which a GPU starts blocks.
    Blocks,
    /// Code too long for the instruction caches.
    Code,
    /// Too few warps to hide their waits for loads.
    LoadLatency,
    /// Too few warps to hide their waits for their own results.
    InstructionLatency,
    SlowestWarp,
    /// The fixed cost of a launch.
    Launch,
}

impl Limit {
    /// As the `launches` table spells it.
    pub fn name(self) -> &'static str {
        match self {
            Limit::Issue => "issue",
            Limit::Integer => "integer",
            Limit::Double => "double",
            Limit::Special => "special_functions",
            Limit::Tensor => "tensor",
            Limit::Barriers => "barriers",
            Limit::L1 => "l1",
            Limit::Texture => "texture",
            Limit::Constant => "constant",
            Limit::L2 => "l2",
            Limit::Dram => "dram",
            Limit::Contention => "atomics",
            Limit::Blocks => "blocks",
            Limit::Code => "code_size",
            Limit::LoadLatency => "load_latency",
            Limit::InstructionLatency => "instruction_latency",
            Limit::SlowestWarp => "slowest_warp",
            Limit::Launch => "launch",
        }
    }
}

/// One row of the `launches` table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaunchFigures {
    pub totals: Totals,
    pub estimated_cycles: Option<f64>,
    pub executed_if_regrouped: Option<u64>,
    pub time: Option<Time>,
}
