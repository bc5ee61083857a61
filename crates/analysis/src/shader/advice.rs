//! Keep the branch, use a select, use a branch, or it makes no difference.

use profile::{Construct, Form, Hint, Language, Obstacle};

use super::cost::Model;
use crate::{Advice, Conditional, FEW_SLOTS, Fate, Line};

/// An estimate is acted on only beyond this gain, which is about the cost model's error.
const CLEAR_GAIN: f64 = 1.08;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShaderAdvice {
    /// An index into the summary's conditionals.
    pub conditional: usize,
    pub remedy: ShaderRemedy,
    pub language: Language,
    /// Now and in the other form, where a driver says that they differ.
    pub occupancy: Option<[f64; 2]>,
}

/// Each `speedup` is an estimate for the whole shader, with the conditional in its other form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ShaderRemedy {
    UseSelect {
        speedup: f64,
    },
    /// A select is one operation shorter than a `mix` that only chooses.
    ReplaceMix {
        speedup: f64,
    },
    /// The share `skipping` of the waves never use the select's costly side.
    UseBranch {
        speedup: f64,
        skipping: f64,
        by: BranchBy,
        /// A side has derivatives, which are undefined under a branch.
        needs_gradients: bool,
    },
    /// A `mix` lets a NaN through from its unused side.
    StopNan,
    /// The driver made a select of a branch, and a branch would gain little.
    Flattened,
    /// The driver flattened it, but it is counted as the branch that was written.
    FlattenedUncounted,
    /// The driver left no test.
    Removed(Form),
    DriverFailed,
    BranchWins {
        speedup: f64,
    },
    SelectWins,
    /// `flattened` says that the branch is so short that drivers tend to make it a select.
    NoDifference {
        flattened: bool,
    },
    /// No select can replace the branch. It is `costly` if it idles many lanes.
    MustBranch {
        reason: NoSelect,
        costly: bool,
    },
    /// A select whose sides are not known.
    IdlesNoLanes,
    /// It depends on an input that was assumed.
    NoVerdict,
}

/// How a select becomes a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchBy {
    WritingIf,
    RemovingHint,
    /// It is a branch in the source already.
    AddingHint,
    /// The language has no such hint.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSelect {
    EndsLoop,
    Switch,
    SideEffect,
    GuardedIndex,
    SkipsLoop,
    LeavesEarly,
}

impl ShaderRemedy {
    fn gain(self) -> f64 {
        match self {
            ShaderRemedy::UseSelect { speedup }
            | ShaderRemedy::ReplaceMix { speedup }
            | ShaderRemedy::UseBranch { speedup, .. } => speedup,
            _ => 1.0,
        }
    }

    pub fn is_worth_trying(self) -> bool {
        use BranchBy::{AddingHint, RemovingHint, WritingIf};
        use NoSelect::{EndsLoop, LeavesEarly, Switch};
        matches!(
            self,
            ShaderRemedy::UseSelect { .. }
                | ShaderRemedy::ReplaceMix { .. }
                | ShaderRemedy::UseBranch { by: WritingIf | RemovingHint | AddingHint, .. }
                | ShaderRemedy::StopNan
                | ShaderRemedy::MustBranch {
                    reason: EndsLoop | Switch | LeavesEarly,
                    costly: true
                }
        )
    }
}

pub(super) fn advise(
    line: &Line,
    conditionals: &[Conditional],
    model: &Model,
    slots: u64,
) -> Advice {
    let each = line.conditionals.iter().map(|&conditional| ShaderAdvice {
        conditional,
        remedy: remedy(&conditionals[conditional], model, slots),
        language: model.language(),
        occupancy: occupancy(conditionals[conditional].uses[0], model),
    });
    let mut each: Vec<_> = each.collect();
    each.sort_by(|a, b| {
        let [a, b] = [a.remedy, b.remedy];
        b.is_worth_trying().cmp(&a.is_worth_trying()).then(b.gain().total_cmp(&a.gain()))
    });
    Advice::Shader(each)
}

fn occupancy(instruction: usize, model: &Model) -> Option<[f64; 2]> {
    let compilation = model.compilation?;
    let [now, other] = [compilation.occupancy?, compilation.of(instruction)?.other?.occupancy?];
    (now != other).then_some([now, other])
}

fn remedy(conditional: &Conditional, model: &Model, slots: u64) -> ShaderRemedy {
    let branch = conditional.uses[0];
    match (conditional.fate, model.form(branch)) {
        (Fate::Select, _) => return for_select(conditional, model),
        (Fate::Removed, Some(form)) => return ShaderRemedy::Removed(form),
        (_, Some(Form::Select)) => return ShaderRemedy::FlattenedUncounted,
        (_, Some(Form::Unknown)) => return ShaderRemedy::DriverFailed,
        _ => {}
    }
    match conditional.as_select.map(|select| select.speedup) {
        Some(speedup) if speedup >= CLEAR_GAIN => ShaderRemedy::UseSelect { speedup },
        Some(speedup) if speedup * CLEAR_GAIN <= 1.0 => ShaderRemedy::BranchWins { speedup },
        Some(_) => ShaderRemedy::NoDifference { flattened: model.is_short(branch) },
        None => {
            let obstacle = model.sides(branch).and_then(|sides| sides.obstacle);
            let reason = match (conditional.construct, obstacle) {
                (Some(Construct::Loop), _) => NoSelect::EndsLoop,
                (Some(Construct::Switch), _) => NoSelect::Switch,
                (_, Some(Obstacle::SideEffect)) => NoSelect::SideEffect,
                (_, Some(Obstacle::GuardedIndex)) => NoSelect::GuardedIndex,
                (_, Some(Obstacle::UnseenLoop)) => NoSelect::SkipsLoop,
                _ => NoSelect::LeavesEarly,
            };
            let costly = conditional.wasted as f64 >= FEW_SLOTS * slots as f64;
            ShaderRemedy::MustBranch { reason, costly }
        }
    }
}

fn for_select(conditional: &Conditional, model: &Model) -> ShaderRemedy {
    let instruction = conditional.uses[0];
    let Some((speedup, sides)) = model.as_branch(instruction).zip(model.sides(instruction)) else {
        return ShaderRemedy::IdlesNoLanes;
    };
    let unused = |side: usize| sides.always[side].operations - sides.when_needed[side].operations;
    let needed = sides.needed_by[usize::from(unused(1) > unused(0))];
    let skipping = 1.0 - needed as f64 / conditional.evaluated.unwrap_or(1) as f64;
    let is_mix = conditional.construct == Some(Construct::Mix);
    let flattened = model.known(instruction).filter(|known| known.flattened);
    let by = match flattened.map(|known| known.hint) {
        None => BranchBy::WritingIf,
        Some(Some(Hint::Flatten)) => BranchBy::RemovingHint,
        Some(_) if model.language() == Language::Wgsl => BranchBy::Nothing,
        Some(_) => BranchBy::AddingHint,
    };
    let needs_gradients = sides.always.iter().any(|side| side.derivatives > 0.0);
    match model.without_mix(instruction) {
        // A branch stops the NaN too.
        _ if speedup >= CLEAR_GAIN => {
            ShaderRemedy::UseBranch { speedup, skipping, by, needs_gradients }
        }
        _ if sides.leaks_nan => ShaderRemedy::StopNan,
        Some(speedup) if is_mix && speedup >= CLEAR_GAIN => ShaderRemedy::ReplaceMix { speedup },
        _ if model.form(instruction) == Some(Form::Select) => ShaderRemedy::Flattened,
        _ if speedup * CLEAR_GAIN <= 1.0 => ShaderRemedy::SelectWins,
        _ => ShaderRemedy::NoDifference {
            flattened: flattened.is_some() && model.is_short(instruction),
        },
    }
}
