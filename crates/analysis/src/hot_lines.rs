//! What each source line costs, with the calls that it makes and its use of memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::iter::Sum;
use std::ops::Add;

use profile::{Position, Profile};
use sass::Opcode;

use crate::source::is_routine;
use crate::study::Study;
use crate::what_if::NOTABLE_EXCESS;
use crate::{Summary, calls};

/// A line only passes its cost on if one call further down has this share of it.
const PASSED_ON: f64 = 0.8;

/// One line of a CUDA kernel, or without line information one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HotLine {
    pub position: Option<Position>,
    /// The first of its instructions that ran.
    pub instruction: usize,
    /// With its calls, so the lines of a function count a second time for the line that calls it.
    pub spent: Spent,
    pub in_calls: Spent,
    /// Spills, arguments on the stack and local arrays, which the code does not tell apart.
    pub in_local_memory: Spent,
    /// Of global memory.
    pub sectors: Transactions,
    /// Of shared memory.
    pub wavefronts: Transactions,
    pub local_sectors: u64,
    /// Most of its cost is that of one calling line further down, which says more.
    pub passes_on: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    /// A share of the kernel's time, launching aside. It is 0 without what-ifs.
    pub time: f64,
    pub instructions: f64,
}

/// The sectors or wavefronts of a line's accesses. They are 0 where they are not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transactions {
    pub made: u64,
    /// Those of the accesses that made notably more than they needed.
    pub wasteful: u64,
    /// What those accesses needed.
    pub needed: u64,
}

impl Transactions {
    /// Those of one instruction.
    pub fn of(made: Option<u64>, ideal: Option<u64>) -> Transactions {
        let mut transactions = Transactions::default();
        transactions.count(made, ideal);
        transactions
    }

    /// How many times what they needed the wasteful accesses made, if there are any.
    pub fn excess(self) -> Option<f64> {
        (self.needed > 0).then(|| self.wasteful as f64 / self.needed as f64)
    }

    fn count(&mut self, made: Option<u64>, ideal: Option<u64>) {
        let Some((made, ideal)) = made.zip(ideal) else { return };
        self.made += made;
        if made as f64 > NOTABLE_EXCESS * ideal as f64 {
            (self.wasteful, self.needed) = (self.wasteful + made, self.needed + ideal);
        }
    }
}

impl Spent {
    pub(crate) fn times(self, factor: f64) -> Spent {
        Spent { time: self.time * factor, instructions: self.instructions * factor }
    }
}

impl Add for Spent {
    type Output = Spent;

    fn add(self, other: Spent) -> Spent {
        Spent { time: self.time + other.time, instructions: self.instructions + other.instructions }
    }
}

impl Sum for Spent {
    fn sum<I: Iterator<Item = Spent>>(each: I) -> Spent {
        each.fold(Spent::default(), Add::add)
    }
}

/// A line, or an instruction without one.
type LineKey = Result<Position, usize>;

/// The hottest first, by time and failing that by instructions.
pub fn of(profile: &Profile, study: &Study, summary: &Summary) -> Vec<HotLine> {
    let (code, counts) = (&study.code, &summary.instructions);
    let spent = counts.iter().enumerate().map(|(at, counts)| Spent {
        time: summary.time_shares.get(at).copied().unwrap_or(0.0),
        instructions: counts.executed as f64,
    });
    let spent: Vec<_> = spent.collect();
    let place_of = |at: usize| place(profile, study, at);

    let mut lines = BTreeMap::<LineKey, HotLine>::new();
    for (at, counts) in counts.iter().enumerate().filter(|(_, counts)| counts.executed > 0) {
        let Some(place) = place_of(at) else { continue };
        let new = HotLine { position: place.ok(), instruction: at, ..HotLine::default() };
        let line = lines.entry(place).or_insert(new);
        line.spent = line.spent + spent[at];
        line.sectors.count(counts.sectors, counts.ideal_sectors);
        line.wavefronts.count(counts.wavefronts, counts.ideal_wavefronts);
        line.local_sectors += counts.local_sectors.unwrap_or(0);
        if counts.local_sectors > Some(0)
            || matches!(code.instructions[at].opcode, Opcode::LDL | Opcode::STL)
        {
            line.in_local_memory = line.in_local_memory + spent[at];
        }
    }

    let calls = calls::charge(study, counts, &spent);
    let placed: Vec<_> = calls.iter().filter_map(|call| Some((place_of(call.at)?, call))).collect();
    let mut onward = HashMap::<usize, BTreeSet<LineKey>>::new();
    for &(place, call) in &placed {
        lines.entry(place).and_modify(|line| line.in_calls = line.in_calls + call.cost);
        if !is_routine(study.kernel, call.callee) {
            onward.entry(code.function(call.at).start).or_default().insert(place);
        }
    }
    for &(place, call) in &placed {
        let further = onward.get(&call.callee).into_iter().flatten();
        let issued = |place: &LineKey| (lines[place].spent + lines[place].in_calls).instructions;
        let most = further.filter(|&&other| other != place).map(issued).fold(0.0, f64::max);
        if most.min(call.cost.instructions) > PASSED_ON * issued(&place) {
            lines.entry(place).and_modify(|line| line.passes_on = true);
        }
    }

    let whole = summary.totals.executed as f64;
    let with_calls = lines.into_values().map(|line| {
        // A function that is written on the line that calls it would count twice.
        let Spent { time, instructions } = line.spent + line.in_calls;
        HotLine {
            spent: Spent { time: time.min(1.0), instructions: instructions.min(whole) },
            ..line
        }
    });
    let mut lines: Vec<_> = with_calls.collect();
    lines.sort_by(|HotLine { spent: a, .. }, HotLine { spent: b, .. }| {
        b.time.total_cmp(&a.time).then(b.instructions.total_cmp(&a.instructions))
    });
    lines
}

/// `None` in a function that the user did not write, which counts only for its callers.
fn place(profile: &Profile, study: &Study, at: usize) -> Option<LineKey> {
    let chain = &study.kernel.instructions[at].source;
    match profile.user_position(chain) {
        _ if is_routine(study.kernel, at) => None,
        Some(position) => Some(Ok(position)),
        None if !chain.is_empty() && study.code.function(at).start > 0 => None,
        None => Some(chain.first().copied().ok_or(at)),
    }
}
