//! Numbers and phrases that the terminal and the page word alike.

use analysis::{AsSelect, Fate, Line, Summary, TripBin};
use profile::{Instruction, InstructionCounts, Origin, Position, Profile, Target};

use crate::{Report, wording};

/// The only architecture whose simulated counts were compared with a GPU's.
const CHECKED_ARCH: u32 = 90;

/// `1,234,567`
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// `1 launch`, `2,000 launches`
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// One decimal, which never rounds a part to nothing or to the whole.
pub fn percent(value: f64) -> String {
    match value {
        _ if value > 0.0 && value < 0.05 => "<0.1%".into(),
        _ if (99.95..100.0).contains(&value) => "99.9%".into(),
        _ => format!("{value:.1}%"),
    }
}

pub fn share(part: u64, whole: u64) -> String {
    percent(100.0 * part as f64 / whole.max(1) as f64)
}

/// To three figures: `4.20 µs`, `128 ms`
pub fn duration(microseconds: f64) -> String {
    let (amount, unit) = match microseconds {
        ..999.5 => (microseconds, "µs"),
        ..999_500.0 => (microseconds / 1e3, "ms"),
        _ => (microseconds / 1e6, "s"),
    };
    let decimals = usize::from(amount < 9.995) + usize::from(amount < 99.95);
    format!("{amount:.decimals$} {unit}")
}

pub fn estimated_cycles(summary: &Summary) -> Option<String> {
    Some(match summary.cost?.cycles {
        cycles @ ..10.0 => format!("{cycles:.2}"),
        cycles @ ..100.0 => format!("{cycles:.1}"),
        cycles => grouped(cycles.round() as u64),
    })
}

/// `3,456 instructions issued, an estimated 6.71 cycles of a full GPU`
pub fn cost(summary: &Summary) -> String {
    let issued = format!("{} issued", counted(summary.totals.executed, "instruction"));
    match estimated_cycles(summary) {
        Some(cycles) => format!("{issued}, an estimated {cycles} cycles of a full GPU"),
        None => issued,
    }
}

pub fn place(profile: &Profile, position: Position) -> String {
    format!("{}:{}", profile.file_of(position).name(), position.line)
}

pub fn source(profile: &Profile, position: Option<Position>) -> &str {
    position.and_then(|at| profile.file_of(at).line(at.line)).unwrap_or_default().trim()
}

pub fn offset(instruction: &Instruction) -> String {
    format!("{:#06x}", instruction.offset)
}

pub fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        None => text.to_owned(),
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// `branch`, or `branch in division` for a conditional that the user did not write.
pub fn fate(summary: &Summary, line: &Line) -> String {
    let mut conditionals = line.conditionals.iter().map(|&index| &summary.conditionals[index]);
    match conditionals.next().and_then(|first| first.inside.as_ref()) {
        Some(inside) if conditionals.all(|conditional| conditional.inside.is_some()) => {
            format!("{} in {}", line.fate.name(), inside.name())
        }
        _ => line.fate.name().to_owned(),
    }
}

/// `became a branch`, `was predicated`
pub fn became(summary: &Summary, line: &Line) -> String {
    let fate = fate(summary, line);
    match line.fate {
        Fate::Branch | Fate::Select => format!("became a {fate}"),
        Fate::Exit => format!("became an {fate}"),
        Fate::Predicated | Fate::Removed | Fate::Unknown => format!("was {fate}"),
    }
}

/// The estimate for rewriting the line's costliest branch as a select, where that is safe.
pub fn as_select(summary: &Summary, line: &Line, warp: &str) -> Option<String> {
    let AsSelect { speedup, break_even } = summary.conditionals[line.conditionals[0]].as_select?;
    let flips = break_even
        .map(|share| format!("; the branch wins if over {:.0}% of {warp}s agree", 100.0 * share));
    Some(format!(
        "as a select: an estimated {speedup:.2} times as fast{}",
        flips.unwrap_or_default()
    ))
}

/// `32 of 64`: how often its lanes disagreed, of the times that a warp met it.
pub fn splits(line: &Line) -> Option<String> {
    let evaluated = line.evaluated.filter(|&times| times > 0)?;
    Some(format!("{} of {}", line.split.map_or("?".into(), grouped), grouped(evaluated)))
}

/// `2.5×`: the most that ending a line's divergence could gain.
pub fn at_best(summary: &Summary, line: &Line) -> Option<String> {
    Some(wording::factor(summary.speedup(line.prospect.as_ref()?.most_gain)))
}

/// `8-15`
pub fn trips(&TripBin { least, most, .. }: &TripBin) -> String {
    if least == most { least.to_string() } else { format!("{least}-{most}") }
}

/// The share of the threads in a bin of trips.
pub fn trip_share(&TripBin { share, .. }: &TripBin) -> String {
    if share < 0.005 { "<1%".into() } else { format!("{:.0}%", 100.0 * share) }
}

impl Report<'_> {
    /// Where the counts come from, and how far to trust them.
    pub(crate) fn provenance(&self) -> String {
        let shadings = self.profile.launches.iter().filter_map(|launch| launch.shading.as_deref());
        let made_up =
            shadings.flat_map(|shading| &shading.dependence.assumed).any(|input| input.made_up);
        self.method() + if made_up { ", with inputs that were made up" } else { "" }
    }

    fn method(&self) -> String {
        let target = self.profile.kernels.first().map(|kernel| kernel.target);
        match (&self.profile.origin, target) {
            (Origin::Measured { device, profiler }, _) => {
                format!("measured on {device} by {profiler}")
            }
            (_, Some(Target::Spirv)) => match self.profile.compilations.first() {
                Some(compiled) => {
                    format!("simulated for {}, with fates from {}", compiled.gpu, compiled.driver)
                }
                None => "simulated as written, not as a driver compiles it".into(),
            },
            (_, Some(Target::Sass(CHECKED_ARCH))) => format!("simulated on sm_{CHECKED_ARCH}"),
            (_, Some(Target::Sass(arch))) => format!(
                "simulated on sm_{arch} (only sm_{CHECKED_ARCH} counts were checked on hardware)"
            ),
            (_, None) => "simulated".into(),
        }
    }

    /// Whether some of the kernel's warps are not in its counts.
    pub(crate) fn is_partial(&self, summary: &Summary) -> bool {
        summary.launches.iter().any(|&index| self.profile.launches[index].is_partial())
    }

    /// How a kernel was launched: `3 launches, grid 4x1x1, block 256x1x1, 96 warps`.
    pub(crate) fn shape(&self, summary: &Summary) -> String {
        let first = &self.profile.launches[summary.launches[0]];
        let some = if self.is_partial(summary) { "some of " } else { "" };
        let warps = format!("{some}{}", counted(summary.warps, self.warp()));
        if let Some(pixels) = &first.pixels {
            let ([width, height], [across, down]) = (pixels.size, pixels.tile);
            let wave = first.wave;
            let frames = match summary.launches.len() {
                1 => String::new(),
                count => format!("{count} frames of "),
            };
            return format!(
                "{frames}{width}x{height} pixels, {warps} of {wave} lanes in tiles of {across}x{down}"
            );
        }
        if let Some(draw) = first.shading.as_ref().and_then(|shading| shading.draw) {
            let [width, height] = draw.size;
            let (triangles, fragments) =
                (counted(draw.triangles, "triangle"), counted(draw.fragments, "fragment"));
            return format!(
                "{width}x{height} pixels, {triangles}, {fragments}, {warps} of {} lanes",
                first.wave
            );
        }
        let (grid, block) = (first.grid, first.block);
        if self.is_shader() {
            return format!("{grid} workgroups of {block}, {warps} of {} lanes", first.wave);
        }
        let launches = summary.launches.iter().map(|&index| &self.profile.launches[index]);
        let count = counted(launches.len(), "launch");
        if launches.clone().all(|launch| (launch.grid, launch.block) == (grid, block)) {
            format!("{count}, grid {grid}, block {block}, {warps}")
        } else {
            format!("{count} of different shapes, {warps}")
        }
    }

    /// The bars of the Branch Statistics chart. What a GPU could not tell gets a bar of its own.
    pub(crate) fn outcomes(&self, summary: &Summary) -> Vec<(&'static str, u64)> {
        let sum = |count: fn(&InstructionCounts) -> Option<u64>| {
            summary.instructions.iter().filter_map(count).sum::<u64>()
        };
        let mut bars = vec![
            ("taken", sum(|counts| counts.taken)),
            ("not taken", sum(|counts| counts.not_taken)),
            ("diverged", sum(|counts| counts.diverged)),
        ];
        let unknown = summary.totals.flow.saturating_sub(bars.iter().map(|bar| bar.1).sum());
        bars.extend((unknown > 0).then_some(("unknown", unknown)));
        bars
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_naturally() {
        assert_eq!(grouped(1_002_030), "1,002,030");
        assert_eq!([counted(1, "launch"), counted(2, "launch")], ["1 launch", "2 launches"]);
        let shares = [0, 1, 99_999, 100_000].map(|part| share(part, 100_000));
        assert_eq!(shares, ["0.0%", "<0.1%", "99.9%", "100.0%"]);
        let durations = [4.2, 99.96, 999.7, 2.5e6].map(duration);
        assert_eq!(durations, ["4.20 µs", "100 µs", "1.00 ms", "2.50 s"]);
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!([shortened("größer", 6), shortened("größer", 4)], ["größer", "grö…"]);
    }
}
