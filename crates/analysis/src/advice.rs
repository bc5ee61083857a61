//! The plain sentences: how the lanes of a line split, and what to try.

use profile::Construct;
use sass::Opcode;

use crate::code::Dependence;
use crate::conditionals::{Counted, Row};
use crate::regroup::splits_by_row;
use crate::{AsSelect, Conditional, Fate, Line, Pattern, Summary, Verdict};

/// A line that wastes less than this share of its kernel's lane slots is left alone.
const CHEAP: f64 = 0.03;
/// Predicated code is left alone up to this many instructions.
const SHORT: usize = 12;
/// An estimate is acted on only beyond this gain, which is about the cost model's error.
const CLEAR_GAIN: f64 = 1.08;

pub struct Adviser<'a> {
    pub counted: &'a Counted<'a>,
    pub rows: &'a [Row],
    /// Complete but for its lines and notes.
    pub summary: &'a Summary,
    pub cooperates: bool,
}

impl Adviser<'_> {
    pub fn advise(&self, line: &Line) -> (Verdict, String) {
        let row = &self.rows[line.conditionals[0]];
        let lead = &row.conditional;
        if let Some(other) = lead.tested_at {
            let file = self.counted.sources.profile.file_of(other).name();
            let sentence = format!(
                "It shares the test at {file}:{}, which is charged with any idle lanes.",
                other.line
            );
            return (Verdict::LeaveAlone, sentence);
        }
        if let Some(sentence) = without_counts(lead) {
            return (Verdict::LeaveAlone, sentence.to_owned());
        }
        let (verdict, remedy) = match self.reason_to_leave(line, row) {
            Some(reason) => (Verdict::LeaveAlone, format!("{reason}leave it alone")),
            None => (Verdict::Try, self.remedy(row)),
        };
        (verdict, format!("{}{}; {remedy}.", how_lanes_split(line, lead), self.unused_side(line)))
    }

    fn unused_side(&self, line: &Line) -> String {
        let all = || line.conditionals.iter().map(|&own| &self.rows[own].conditional);
        let written =
            || all().filter(|own| own.inside.is_none() && own.pattern != Pattern::TripCount);
        let (kernel, profile) = (self.counted.study.kernel, self.counted.sources.profile);
        let has_run = |position| {
            let mut carriers = kernel.instructions.iter().zip(self.counted.counts);
            carriers.any(|(own, counts)| counts.threads_on > 0 && own.source.contains(&position))
        };
        let mut starts = written().filter_map(|own| own.never_ran);
        let named = starts.find_map(|at| {
            let in_file =
                |own: &&profile::Position| line.position.is_some_and(|line| line.file == own.file);
            let position = *kernel.instructions[at].source.iter().rfind(in_file)?;
            (!has_run(position) && !profile.file_of(position).library).then_some(position.line)
        });
        match named {
            Some(line) => format!(", and the side at line {line} never ran"),
            None if written().next().is_some() && written().all(|own| own.never_ran.is_some()) => {
                ", and one side never ran".to_owned()
            }
            None => String::new(),
        }
    }

    fn reason_to_leave(&self, line: &Line, row: &Row) -> Option<String> {
        let lead = &row.conditional;
        let share = line.wasted as f64 / self.summary.totals.slots().max(1) as f64;
        let reason = if self.faster_as_select(lead).is_some() {
            return None;
        } else if lead.fate == Fate::Select {
            "a select idles no lanes, so "
        } else if self.is_bounds_check(row) {
            "it is a bounds check, so "
        } else if lead.fate == Fate::Predicated && (lead.uses.len() <= SHORT || share < CHEAP) {
            "predicating a few instructions costs less than a branch would, so "
        } else if line.wasted == 0 {
            ""
        } else if share < CHEAP {
            return Some(format!(
                "that idles under {:.0}% of the kernel's lane slots, so ",
                100.0 * CHEAP
            ));
        } else if lead.inside.is_some() && !self.is_slow_path(row) {
            "that is how the library works, so "
        } else {
            return None;
        };
        Some(reason.to_owned())
    }

    /// It orders a thread's place in the grid against a limit, and only warps at the edge split.
    fn is_bounds_check(&self, Row { conditional, site }: &Row) -> bool {
        let Some(site) = *site else { return false };
        let code = &self.counted.study.code;
        let comparison = &code.instructions[self.counted.known.sites[site].anchor(code)];
        let orders = ["LT", "LE", "GT", "GE"].iter().any(|own| comparison.has_modifier(own));
        let dependence = self.counted.known.dependences[site];
        let by_place = dependence.has_any(Dependence::BLOCK)
            && dependence.has_any(Dependence::COLUMN | Dependence::ROW)
            && !dependence.has_any(Dependence::DATA);
        let at_edge =
            conditional.split.zip(conditional.evaluated).is_some_and(|(split, evaluated)| {
                split <= self.summary.launches.len() as u64 || 3 * split <= evaluated
            });
        let has_else = self.counted.known.places[site].has_else;
        comparison.opcode == Opcode::ISETP && orders && by_place && at_edge && !has_else
    }

    fn is_slow_path(&self, row: &Row) -> bool {
        row.site.is_some_and(|site| self.counted.known.places[site].is_arithmetic_routine())
    }

    fn faster_as_select(&self, conditional: &Conditional) -> Option<AsSelect> {
        let applies = self.summary.cost.is_some_and(|cost| !cost.memory_bound);
        conditional.as_select.filter(|own| applies && own.speedup >= CLEAR_GAIN)
    }

    fn remedy(&self, row: &Row) -> String {
        let lead = &row.conditional;
        if let Some(Reshaped { block, saving }) =
            self.reshaped().filter(|_| splits_by_row(self.counted, row))
        {
            return format!(
                "use rows of 32 threads, as in a {block} block, for an estimated {saving} fewer instructions"
            );
        }
        let regrouping =
            self.regrouping_saves().map(|own| format!(" (an estimated {own} fewer instructions)"));
        let gain = regrouping.clone().unwrap_or_default();
        let select = self.faster_as_select(lead).map(|AsSelect { speedup, break_even }| {
            let unless =
                break_even.map(|own| format!(" unless more than {} of warps agree", percent(own)));
            format!(
                "compute both sides and select one, an estimated {speedup:.2} times as fast{}",
                unless.unwrap_or_default()
            )
        });
        let grouping = match lead.pattern {
            _ if self.is_slow_path(row) => {
                "some operands take its slow path, so avoid tiny, huge and zero ones, or use a fast intrinsic if its accuracy will do".to_owned()
            }
            _ if lead.split == Some(0) && lead.fate == Fate::Predicated => {
                "every warp still issues the predicated instructions, so move the test out of the hot code".to_owned()
            }
            Pattern::TripCount if regrouping.is_some() => format!("sort the items by how long they take{gain}"),
            Pattern::TripCount => "even out the work, for instance by sharing each long item among a warp's lanes".to_owned(),
            Pattern::ThreadIndex if self.has_one_worker(lead) => "one lane works while the rest wait, so share that work among the warp".to_owned(),
            Pattern::ThreadIndex => format!("assign the work so that 32 consecutive threads go the same way{gain}"),
            _ if lead.fate == Fate::Exit && !self.cooperates => format!("gather the items that need work into a dense list first{gain}"),
            _ if regrouping.is_some() => format!("sort or bin the items by this condition{gain}"),
            _ => "shorten its sides, for instance by moving what they share out of them".to_owned(),
        };
        let keeps = lead.as_select.is_some_and(|own| own.speedup * CLEAR_GAIN <= 1.0);
        match select {
            Some(select) if regrouping.is_some() => format!("{grouping}, or {select}"),
            Some(select) => select,
            None if keeps => format!("keep the branch, which beats a select, and {grouping}"),
            None => grouping,
        }
    }

    /// Whether only one lane of a warp ever goes on past it.
    fn has_one_worker(&self, conditional: &Conditional) -> bool {
        let code = &self.counted.study.code;
        let ways = conditional.uses.iter().flat_map(|&at| code.successors(at));
        let mut counts = ways.map(|&at| &self.counted.counts[at]);
        counts.any(|own| own.executed > 0 && own.threads == own.executed)
    }

    fn saving(&self, executed: u64) -> f64 {
        1.0 - executed as f64 / self.summary.totals.executed.max(1) as f64
    }

    fn regrouping_saves(&self) -> Option<String> {
        let saving = self.saving(self.summary.regroup?.executed);
        (saving >= 1.0 - 1.0 / CLEAR_GAIN).then(|| percent(saving))
    }

    fn reshaped(&self) -> Option<Reshaped> {
        let reshape = self.summary.reshape?;
        Some(Reshaped { block: reshape.block, saving: percent(self.saving(reshape.executed)) })
    }

    /// What concerns the kernel as a whole.
    pub fn notes(&self) -> Vec<String> {
        let Summary { waste, totals, cost, regroup, .. } = self.summary;
        let mut notes = Vec::new();
        let partial = waste.partial_warps as f64 / totals.slots().max(1) as f64;
        if partial >= CHEAP {
            notes.push(format!(
                "{} of the lane slots are idle because blocks end in a partial warp; make the block size a multiple of 32.",
                percent(partial)
            ));
        }
        if let Some(Reshaped { block, saving }) = self.reshaped() {
            let rows = if block.0[0] == 32 { ", with rows of 32," } else { "" };
            notes.push(format!(
                "Blocks of {block}{rows} would issue an estimated {saving} fewer instructions."
            ));
        }
        if let Some((saving, regroup)) = self.regrouping_saves().zip(*regroup) {
            let sectors = regroup.sector_ratio.map(|own| if own < 1.05 { " and touch no more memory sectors".to_owned() } else { format!(" and touch {own:.1} times as many memory sectors, unless the data moves with them") });
            let sample = (regroup.sampled < 1.0).then(|| {
                format!(" (from a sample of {} of the threads)", percent(regroup.sampled))
            });
            notes.push(format!(
                "Threads regrouped by path would issue an estimated {saving} fewer instructions{}{}.",
                sectors.unwrap_or_default(),
                sample.unwrap_or_default()
            ));
        }
        if cost.is_some_and(|own| own.memory_bound) {
            notes.push("It looks memory-bound, so the estimate of cycles does not apply, and fewer instructions may save no time.".to_owned());
        }
        notes
    }
}

struct Reshaped {
    block: profile::Dim3,
    saving: String,
}

fn without_counts(conditional: &Conditional) -> Option<&'static str> {
    Some(match conditional.fate {
        Fate::Removed if conditional.construct == Some(Construct::Loop) => {
            "The compiler unrolled or removed this loop, so nothing is tested."
        }
        Fate::Removed => "The compiler knew the outcome and removed the test.",
        Fate::Unknown => {
            "It left no test on its own line, so its fate cannot be told; it may have become min, max, abs or part of another test."
        }
        Fate::Select if conditional.definition.is_none() => {
            "It became a minimum, maximum or similar instruction, which idles no lanes; leave it alone."
        }
        _ if conditional.evaluated.is_none() => "It jumps back without a test of its own.",
        _ => return None,
    })
}

fn how_lanes_split(line: &Line, lead: &Conditional) -> String {
    let inside = lead.inside.as_ref().map(|own| format!(" inside {own}")).unwrap_or_default();
    let cause = match lead.pattern {
        Pattern::ThreadIndex => " by thread index",
        Pattern::Data => " by data",
        Pattern::TripCount => " by trip count",
        Pattern::Uniform | Pattern::Unknown => "",
    };
    match line.split.zip(line.evaluated) {
        Some((0, _)) => {
            format!("No warp split{}", if inside.is_empty() { " here" } else { &inside })
        }
        Some((split, evaluated)) if split == evaluated => {
            format!("Lanes split{cause}{inside} every time")
        }
        Some((split, evaluated)) => format!(
            "Lanes split{cause}{inside} {} of the time",
            percent(split as f64 / evaluated as f64)
        ),
        None if lead.pattern == Pattern::Uniform => format!("All lanes agree{inside}"),
        None => format!("Lanes may split{cause}{inside}"),
    }
}

/// Never rounds to 0% or 100% a share that is neither.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        own if 0.0 < own && own < 1.0 => "under 1%".to_owned(),
        own if 99.0 < own && own < 100.0 => "over 99%".to_owned(),
        own => format!("{own:.0}%"),
    }
}
