//! Advice as values. `report` puts them into words.

use profile::Position;

use crate::{Gain, ShaderAdvice, WhatIf};

/// What there is to say of a line.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Advice {
    /// A fault stopped a shader, and the waves before it are no fair sample of the rest.
    #[default]
    Withheld,
    Untested(Untested),
    Judged(Judgement),
    /// One for each of the line's conditionals, first those with something to try.
    Shader(Vec<ShaderAdvice>),
}

impl Advice {
    /// Whether it names a change to make.
    pub fn is_worth_trying(&self) -> bool {
        match self {
            Advice::Withheld | Advice::Untested(_) => false,
            Advice::Judged(judgement) => {
                matches!(judgement.remedy, Remedy::Rewrite(_) | Remedy::Hint(_))
            }
            Advice::Shader(each) => each.iter().any(|advice| advice.remedy.is_worth_trying()),
        }
    }

    pub fn judgement(&self) -> Option<&Judgement> {
        if let Advice::Judged(judgement) = self { Some(judgement) } else { None }
    }
}

/// Why a line has no counts of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untested {
    /// The compiler folded it into the test on another line.
    SharesTest(Position),
    Unrolled,
    /// The outcome was known at compile time.
    Constant,
    NoTrace,
    /// It became a minimum, a maximum or the like.
    Computed,
    /// A loop that jumps back without a test.
    Unconditional,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub remedy: Remedy,
    pub unused: Option<Unused>,
    /// A thread's outcome changes from round to round, so no order of threads helps.
    pub changes_each_round: bool,
    /// The usual cures that would make the kernel clearly slower, the worst first.
    pub losing: Vec<WhatIf>,
    /// For sides that load: what a select would add, as a share of the bytes that the kernel loads.
    pub added_loads: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remedy {
    LeaveAlone(Harmless),
    /// The best of those that are advised.
    Rewrite(WhatIf),
    Hint(Hint),
    /// The split costs time, but no what-if wins enough of it back.
    NonePays,
    /// The split idles many lanes, and the profile lacks what an estimate needs.
    NotEstimated,
}

/// Why a line is not worth a programmer's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harmless {
    Select,
    BoundsCheck,
    NoIdleLanes,
    /// The test is a library's or the compiler's.
    NotWritten,
    /// Lanes idle in a few predicated instructions.
    Predicated,
    /// It idles under [`FEW_SLOTS`](super::FEW_SLOTS) of its kernel's lane slots.
    FewSlots,
    /// Lanes share a loop's items, and only its last round is partly empty.
    LastRound,
    ShortWait,
    /// Something else sets the kernel's time.
    LittleToGain,
}

/// A cure that is known by the shape of the code, and has no what-if.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Some operands take the slow path of a division or a math function.
    SlowPath,
    /// Whole warps issue predicated instructions with every lane off.
    IdlePredication,
    RetriedAtomic,
    OneWorker,
    /// Lanes share a loop whose trips are too few for them.
    FewTrips,
}

/// What no lane ever chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    SideAt { line: u32 },
    Side,
    Value,
}

/// What concerns a kernel as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Note {
    /// Blocks end in a partial warp, which idles this share of the lane slots.
    PartialWarps { share: f64 },
    /// A shader's workgroup ends in a partial wave.
    PartialWave { invocations: u64, wave: u32 },
    /// Of the lanes that a mesh's quads take, this share are helpers. They fill this share of their waves.
    Quads { helpers: f64, filled: f64 },
    /// A shader's figures are not those of a vendor's machine code.
    AsWritten,
    /// A driver gave the fates of a shader's conditionals.
    Compiled,
}

/// One thing worth doing to a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Suggestion {
    pub change: Change,
    /// A rewrite's estimate. For any other change, the most that it could gain.
    pub gain: Gain,
    /// An index into the summary's lines, if it is about a conditional.
    pub line: Option<usize>,
    /// The other lines that the same change cures, such as the rest of an `else if` chain.
    pub also_cures: Vec<usize>,
    /// Other advised cures for the same line, the best first.
    pub alternatives: Vec<WhatIf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Rewrite(WhatIf),
    Hint(Hint),
    /// Make the size of a block a multiple of the warp's.
    WholeWarps,
}
