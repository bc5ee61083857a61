//! Shaders, whose code still says where its conditionals are.

mod advice;
mod cost;
mod coverage;

use profile::{
    Construct, Form, InstructionCounts, Kernel, KnownConditional, Launch, Profile, Shading,
};

use crate::{Advice, Conditional, Fate, Line, Note, Pattern, Summary, Waste, lines};
pub use advice::{BranchBy, NoSelect, ShaderAdvice, ShaderRemedy};
use cost::Model;
pub use coverage::{Coverage, Unreached};

pub fn estimated_cycles(profile: &Profile, launch: &Launch) -> Option<f64> {
    let counts = profile.counts_of(launch).to_dense(profile.kernel_of(launch).instructions.len());
    let model = Model::new(
        profile.kernel_of(launch),
        launch.shading.as_deref()?,
        &counts,
        profile.compilation_of(launch.kernel),
        launch.wave,
    );
    (!launch.is_partial()).then(|| model.cost().cycles)
}

/// Fills in everything but the counts.
pub fn explain(profile: &Profile, summary: &mut Summary) {
    let launch = &profile.launches[summary.launches[0]];
    let (kernel, shading) = (profile.kernel_of(launch), shading_of(profile, &summary.launches));
    let model = Model::new(
        kernel,
        &shading,
        &summary.instructions,
        profile.compilation_of(launch.kernel),
        launch.wave,
    );

    let mut known: Vec<_> = kernel.conditionals.iter().collect();
    let position =
        |test: &KnownConditional| kernel.instructions[test.instruction].source.first().copied();
    known.sort_by_key(|test| (position(test), test.instruction));
    let on_lines = known.chunk_by(|a, b| position(a) == position(b));
    let mut conditionals: Vec<_> = on_lines
        .flat_map(|line| line.iter().zip(0..))
        .filter(|(test, _)| summary.instructions[test.instruction].executed > 0)
        .map(|(test, site)| Conditional {
            site,
            ..conditional(kernel, test, &summary.instructions[test.instruction], &model)
        })
        .collect();

    summary.coverage = Coverage::new(kernel, &shading);
    let is_doubtful =
        |conditional: &Conditional| summary.coverage.doubts(conditional.uses[0]).next().is_some();
    for conditional in &mut conditionals {
        if shading.dependence.uniform.contains(&conditional.uses[0]) {
            conditional.pattern = Pattern::Uniform;
        }
        if is_doubtful(conditional) {
            conditional.as_select = None;
        }
    }

    let branches = conditionals.iter().map(|test| test.wasted).sum();
    let partial_warps = summary.totals.idle.saturating_sub(branches);
    summary.lines = lines::gather(&conditionals);
    for line in &mut summary.lines {
        line.advice = advice::advise(line, &conditionals, &model, summary.totals.slots());
        if let Advice::Shader(each) = &mut line.advice {
            let doubtful =
                each.iter_mut().filter(|advice| is_doubtful(&conditionals[advice.conditional]));
            doubtful.for_each(|advice| advice.remedy = ShaderRemedy::NoVerdict);
        }
    }
    // Selects idle no lanes, so they rank by what a branch would gain.
    let gain = |line: &Line| {
        let selects = line.conditionals.iter().map(|&index| &conditionals[index]);
        let selects =
            selects.filter(|select| select.fate == Fate::Select && line.advice.is_worth_trying());
        selects.filter_map(|select| model.as_branch(select.uses[0])).fold(0.0, f64::max)
    };
    summary.lines.sort_by(|a, b| b.wasted.cmp(&a.wasted).then(gain(b).total_cmp(&gain(a))));
    summary.cost = Some(model.cost());
    summary.waste = Waste { branches, partial_warps, ..Waste::default() };
    summary.conditionals = conditionals;
    if launch.pixels.is_none() && !launch.block.volume().is_multiple_of(launch.wave.into()) {
        let (invocations, wave) = (launch.block.volume(), launch.wave);
        summary.notes.push(Note::PartialWave { invocations, wave });
    }
    if let Some(draw) = shading.draw {
        let lanes = 4.0 * draw.quads as f64;
        let filled = lanes / (summary.warps as f64 * f64::from(launch.wave));
        summary.notes.push(Note::Quads { helpers: 1.0 - draw.fragments as f64 / lanes, filled });
    }
    summary.notes.push(if model.compilation.is_some() { Note::Compiled } else { Note::AsWritten });
    if summary.launches.iter().any(|&index| profile.launches[index].is_partial()) {
        withhold_verdicts(summary);
    }
}

/// The sum over a pass's frames.
fn shading_of(profile: &Profile, launches: &[usize]) -> Shading {
    let mut each = launches.iter().filter_map(|&index| profile.launches[index].shading.as_deref());
    let mut sum = each.next().cloned().unwrap_or_default();
    each.for_each(|shading| sum.merge(shading));
    sum
}

/// The waves before a fault are no fair sample of the rest.
fn withhold_verdicts(summary: &mut Summary) {
    summary.cost = None;
    summary.conditionals.iter_mut().for_each(|conditional| conditional.as_select = None);
    summary.lines.iter_mut().for_each(|line| line.advice = Advice::Withheld);
}

fn conditional(
    kernel: &Kernel,
    known: &KnownConditional,
    counts: &InstructionCounts,
    model: &Model,
) -> Conditional {
    let instruction = &kernel.instructions[known.instruction];
    let fate = match model.form(known.instruction) {
        _ if model.is_removed(known.instruction) => Fate::Removed,
        _ if instruction.flow.is_none() => Fate::Select,
        // The counts are those of a branch, so a select that could not be counted is not shown.
        Some(Form::Select | Form::Unknown) => Fate::Unknown,
        _ => Fate::Branch,
    };
    Conditional {
        position: instruction.source.first().copied(),
        chain: instruction.source.clone(),
        construct: Some(known.construct),
        fate,
        definition: Some(known.instruction),
        uses: vec![known.instruction],
        evaluated: Some(counts.executed),
        split: Some(counts.diverged.or(counts.split).unwrap_or(0)),
        wasted: counts.idle.unwrap_or(0),
        pattern: if known.construct == Construct::Loop {
            Pattern::TripCount
        } else {
            Pattern::Unknown
        },
        as_select: model.as_select(known.instruction).filter(|_| fate == Fate::Branch),
        ..Conditional::default()
    }
}
