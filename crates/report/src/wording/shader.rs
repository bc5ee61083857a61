//! A shader's advice: branch or select.

use std::mem::discriminant;

use analysis::{
    BranchBy, Conditional, Fate, NoSelect, Pattern, ShaderAdvice, ShaderRemedy, Summary,
};
use profile::{Compilation, Construct, Form, Language};

use super::line::rate;
use super::roughly;
use crate::text::{counted, grouped};

/// Conditionals on one line that get a sentence each.
const MAX_SENTENCES: usize = 3;

pub(super) fn advice(summary: &Summary, each: &[ShaderAdvice]) -> String {
    let opening = |advice: &ShaderAdvice, is_named: bool| {
        let conditional = &summary.conditionals[advice.conditional];
        let construct = conditional.construct.filter(|_| is_named);
        let place = construct.map(|construct| format!(" at the `{}`", construct.name()));
        how_waves_split(conditional, &place.unwrap_or_default())
    };
    // Of two that a reader could not tell apart, the first gains more.
    let mut each: Vec<_> = each.iter().collect();
    each.dedup_by_key(|advice| (opening(advice, true), discriminant(&advice.remedy)));
    let sentences = each.iter().take(MAX_SENTENCES).map(|advice| {
        let conditional = &summary.conditionals[advice.conditional];
        let split = opening(advice, each.len() > 1);
        match advice.remedy {
            ShaderRemedy::NoVerdict => {
                format!("{split}; {}.", super::coverage::no_verdict(summary, conditional))
            }
            _ => format!(
                "{split}; {}.{}",
                remedy(advice, conditional),
                occupancy(advice).unwrap_or_default()
            ),
        }
    });
    sentences.collect::<Vec<_>>().join(" ")
}

fn how_waves_split(conditional: &Conditional, place: &str) -> String {
    let (split, evaluated) = (conditional.split.unwrap_or(0), conditional.evaluated.unwrap_or(0));
    match (split, conditional.fate) {
        (0, _) if conditional.pattern == Pattern::Uniform => format!("Lanes cannot split{place}"),
        (0, _) => format!("Lanes did not split{place} on this data"),
        (_, Fate::Select) => format!("Lanes disagreed{place} {}", rate(split, evaluated)),
        _ => format!("Lanes split{place} {}", rate(split, evaluated)),
    }
}

fn remedy(advice: &ShaderAdvice, conditional: &Conditional) -> String {
    let (language, construct) = (advice.language, conditional.construct);
    let gain = |speedup: f64| format!("for an estimated {speedup:.2} times the speed");
    match advice.remedy {
        ShaderRemedy::UseSelect { speedup } => {
            format!("use a select, {}. {}", gain(speedup), how_to_select(language, construct))
        }
        ShaderRemedy::ReplaceMix { speedup } => format!(
            "use a select, which is one operation shorter than `mix`, {}. Write {}",
            gain(speedup),
            select(language)
        ),
        ShaderRemedy::StopNan => {
            format!("its unused side turns the result into NaN, so write {}", select(language))
        }
        ShaderRemedy::UseBranch { speedup, skipping, by, needs_gradients } => format!(
            "it computes a costly side that {} of waves never use, {}, {}{}",
            roughly(skipping),
            how_to_branch(language, construct, by),
            gain(speedup),
            if needs_gradients { gradients(language) } else { "" }
        ),
        ShaderRemedy::Flattened => "leave it, as the driver flattened it".into(),
        ShaderRemedy::FlattenedUncounted => {
            "the driver flattened it, so the lanes that are counted as idle here are not".into()
        }
        ShaderRemedy::Removed(Form::Unrolled) => "the driver unrolled the loop".into(),
        ShaderRemedy::Removed(Form::Decided) => "the driver knows which way it goes".into(),
        ShaderRemedy::Removed(_) => "the driver dropped it, as nothing uses its result".into(),
        ShaderRemedy::DriverFailed => "the driver failed when it was asked about this".into(),
        ShaderRemedy::BranchWins { speedup } => format!(
            "keep the branch, as a select would take an estimated {:.2} times as long",
            speedup.recip()
        ),
        ShaderRemedy::SelectWins => "keep the select, which beats a branch".into(),
        ShaderRemedy::NoDifference { flattened } => {
            let why = if flattened { ", as drivers tend to flatten so short a branch" } else { "" };
            format!("a branch or a select makes no difference{why}")
        }
        ShaderRemedy::MustBranch { reason, costly } => {
            format!("keep the branch, {}", why_not_a_select(reason, costly))
        }
        ShaderRemedy::NoVerdict => "no verdict".into(),
        ShaderRemedy::IdlesNoLanes => "a select idles no lanes".into(),
    }
}

fn occupancy(advice: &ShaderAdvice) -> Option<String> {
    let [now, then] = advice.occupancy.filter(|_| advice.remedy.is_worth_trying())?.map(roughly);
    Some(format!(" That takes occupancy from {now} to {then}, which the estimate leaves out."))
}

/// What gives `a` where `cond` holds and else `b`, and never branches.
fn select(language: Language) -> &'static str {
    match language {
        Language::Glsl => "`mix(b, a, cond)` with a `bool` or a `bvec` for `cond`",
        Language::Hlsl => "`select(cond, a, b)`",
        Language::Wgsl => "`select(b, a, cond)`",
    }
}

fn how_to_select(language: Language, construct: Option<Construct>) -> String {
    match (construct, language) {
        (Some(Construct::And | Construct::Or), Language::Glsl) => {
            "Compute the right side into a `bool` first".into()
        }
        (Some(Construct::And), _) => "Write `&` for `&&`".into(),
        (Some(Construct::Or), _) => "Write `|` for `||`".into(),
        (_, Language::Wgsl) => format!("Compute both sides, then write {}", select(language)),
        _ => format!("`?:` branches too, so compute both sides, then write {}", select(language)),
    }
}

fn how_to_branch(language: Language, construct: Option<Construct>, by: BranchBy) -> String {
    let (flatten, branch) = match language {
        Language::Hlsl => ("`[flatten]`", "`[branch]`"),
        _ => ("`[[flatten]]`", "`[[branch]]` (from GL_EXT_control_flow_attributes)"),
    };
    match by {
        BranchBy::WritingIf => "so use a branch".into(),
        BranchBy::RemovingHint => format!("so remove {flatten}"),
        BranchBy::AddingHint if matches!(construct, Some(Construct::If | Construct::Switch)) => {
            format!("as the driver flattened it. Mark it {branch}")
        }
        BranchBy::AddingHint => {
            format!("as the driver flattened it. Write an `if` marked {branch}")
        }
        BranchBy::Nothing => {
            "as the driver flattened it. WGSL has no way to ask for a branch".into()
        }
    }
}

fn gradients(language: Language) -> &'static str {
    match language {
        Language::Glsl => {
            ". Take `dFdx` and `dFdy` before the branch, and sample with `textureGrad` inside it"
        }
        Language::Hlsl => {
            ". Take `ddx` and `ddy` before the branch, and sample with `SampleGrad` inside it"
        }
        Language::Wgsl => {
            ". Take `dpdx` and `dpdy` before the branch, and sample with `textureSampleGrad` inside it"
        }
    }
}

/// `72 instructions on 8 vector and 128 scalar registers, at 100% occupancy`
pub fn resources(compilation: &Compilation) -> String {
    let instructions = compilation.listing.iter().filter(|line| !line.ends_with(':')).count();
    let scratch = Some(compilation.scratch_bytes).filter(|&bytes| bytes > 0);
    format!(
        "{} on {} vector and {} scalar registers{}{}",
        counted(instructions, "instruction"),
        compilation.vector_registers,
        compilation.scalar_registers,
        scratch
            .map(|bytes| format!(" and {} bytes of scratch memory", grouped(bytes)))
            .unwrap_or_default(),
        compilation
            .occupancy
            .map(|share| format!(", at {} occupancy", roughly(share)))
            .unwrap_or_default(),
    )
}

pub(super) fn compiled(compilation: &Compilation) -> String {
    let Compilation { driver, gpu, product, .. } = compilation;
    format!(
        "{driver} compiles it for {gpu} ({product}) to {}. Another version or driver may give other \
         fates. Counts are of SPIR-V instructions, and AMD times are estimates that were never \
         checked on hardware.",
        resources(compilation)
    )
}

fn why_not_a_select(reason: NoSelect, costly: bool) -> &'static str {
    match reason {
        NoSelect::EndsLoop if costly => {
            "but lanes wait for the longest loop, so cut its worst case"
        }
        NoSelect::EndsLoop => "as no select can end a loop",
        NoSelect::Switch if costly => {
            "but a wave runs its cases in turn, so move what they share out"
        }
        NoSelect::Switch => "as a select would compute every case",
        NoSelect::SideEffect => "as a side stores or involves other lanes",
        NoSelect::GuardedIndex => "as it may guard an index",
        NoSelect::SkipsLoop => "as it skips a loop",
        NoSelect::LeavesEarly if costly => {
            "but lanes that leave early wait for the rest, so cut the worst case"
        }
        NoSelect::LeavesEarly => "as no select can leave early",
    }
}
