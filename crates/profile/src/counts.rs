//! A launch's counts, stored as spans of instructions that counted the same.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::is_default;

/// What one instruction counted. `None` is a count that does not apply, or that a GPU cannot tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InstructionCounts {
    /// Times a warp, or a part of one, issued it.
    pub executed: u64,
    /// Active lanes, summed over those issues.
    pub threads: u64,
    /// Those of them whose guard was true.
    pub threads_on: u64,
    /// Issues at which active lanes disagreed on a select's predicate, or else on the guard.
    pub split: Option<u64>,
    /// Selects: the active lanes whose predicate operand was true.
    pub selected: Option<u64>,
    /// Flow control: issues at which all active lanes jumped.
    pub taken: Option<u64>,
    /// Flow control: issues at which none did.
    pub not_taken: Option<u64>,
    /// Flow control: issues at which they parted.
    pub diverged: Option<u64>,
    /// Flow control: one less than the number of ways the warp parted, summed; 0 for `EXIT`.
    pub divergent_targets: u64,
    /// Flow control: slots of later issues in which a lane was inactive for having parted here.
    pub idle: Option<u64>,
    /// Global memory: the 32-byte sectors that each issue asked for, summed.
    pub sectors: Option<u64>,
    /// The sectors that it would have taken with its lanes' data side by side.
    pub ideal_sectors: Option<u64>,
    /// Shared memory: the passes over the banks that each issue took, summed.
    pub wavefronts: Option<u64>,
    /// The passes that it would have taken with no bank conflict.
    pub ideal_wavefronts: Option<u64>,
    /// Local memory: the 32-byte sectors that each issue asked for, summed.
    pub local_sectors: Option<u64>,
}

impl InstructionCounts {
    /// The names of [`InstructionCounts::memory`]'s counts.
    pub const MEMORY: [&str; 5] =
        ["sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts", "local_sectors"];

    pub fn memory(&self) -> [Option<u64>; 5] {
        [
            self.sectors,
            self.ideal_sectors,
            self.wavefronts,
            self.ideal_wavefronts,
            self.local_sectors,
        ]
    }

    /// Each count combined with the same of `other`, which is 0 where `other` lacks it.
    pub fn zip_with(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> InstructionCounts {
        let known =
            |count: Option<u64>, other: Option<u64>| Some(combine(count?, other.unwrap_or(0)));
        InstructionCounts {
            executed: combine(self.executed, other.executed),
            threads: combine(self.threads, other.threads),
            threads_on: combine(self.threads_on, other.threads_on),
            split: known(self.split, other.split),
            selected: known(self.selected, other.selected),
            taken: known(self.taken, other.taken),
            not_taken: known(self.not_taken, other.not_taken),
            diverged: known(self.diverged, other.diverged),
            divergent_targets: combine(self.divergent_targets, other.divergent_targets),
            idle: known(self.idle, other.idle),
            sectors: known(self.sectors, other.sectors),
            ideal_sectors: known(self.ideal_sectors, other.ideal_sectors),
            wavefronts: known(self.wavefronts, other.wavefronts),
            ideal_wavefronts: known(self.ideal_wavefronts, other.ideal_wavefronts),
            local_sectors: known(self.local_sectors, other.local_sectors),
        }
    }

    /// Adds another launch's counts of the same instruction. What either does not know stays so.
    pub fn add(&mut self, other: &InstructionCounts) {
        let first = self.executed == 0;
        let sum =
            |sum: Option<u64>, other: Option<u64>| Some(if first { 0 } else { sum? } + other?);
        if other.executed > 0 {
            *self = InstructionCounts {
                executed: self.executed + other.executed,
                threads: self.threads + other.threads,
                threads_on: self.threads_on + other.threads_on,
                split: sum(self.split, other.split),
                selected: sum(self.selected, other.selected),
                taken: sum(self.taken, other.taken),
                not_taken: sum(self.not_taken, other.not_taken),
                diverged: sum(self.diverged, other.diverged),
                divergent_targets: self.divergent_targets + other.divergent_targets,
                idle: sum(self.idle, other.idle),
                sectors: sum(self.sectors, other.sectors),
                ideal_sectors: sum(self.ideal_sectors, other.ideal_sectors),
                wavefronts: sum(self.wavefronts, other.wavefronts),
                ideal_wavefronts: sum(self.ideal_wavefronts, other.ideal_wavefronts),
                local_sectors: sum(self.local_sectors, other.local_sectors),
            };
        }
    }
}

/// The counts of one launch. Instructions that never ran are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub(crate) rows: Vec<Span>,
    /// Slots in which a lane was idle because its warp started without it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub partial_warp_idle: u64,
}

impl Counts {
    /// Adds `len` instructions from `first` on. Call it in order of instruction.
    pub fn push(&mut self, first: usize, len: usize, counts: InstructionCounts) {
        match self.rows.last_mut() {
            _ if counts.executed == 0 => {}
            Some(last) if last.first + last.len == first && last.counts == counts => {
                last.len += len;
            }
            _ => self.rows.push(Span { first, len, counts }),
        }
    }

    /// Each instruction that ran, by its index in the kernel, in order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &InstructionCounts)> {
        self.spans().flat_map(|(range, counts)| range.map(move |index| (index, counts)))
    }

    /// Of all instructions together.
    pub fn executed(&self) -> u64 {
        self.rows.iter().map(|span| span.counts.executed * span.len as u64).sum()
    }

    /// Ranges of instructions that each counted the same, in order.
    pub fn spans(&self) -> impl Iterator<Item = (std::ops::Range<usize>, &InstructionCounts)> {
        self.rows.iter().map(|span| (span.first..span.first + span.len, &span.counts))
    }

    /// One entry for each of a kernel's `len` instructions.
    pub fn to_dense(&self, len: usize) -> Vec<InstructionCounts> {
        let mut dense = vec![InstructionCounts::default(); len];
        for (range, counts) in self.spans() {
            dense[range].fill(*counts);
        }
        dense
    }
}

/// One entry for each instruction, from the first.
impl FromIterator<InstructionCounts> for Counts {
    fn from_iter<I: IntoIterator<Item = InstructionCounts>>(dense: I) -> Counts {
        let mut table = Counts::default();
        for (index, counts) in dense.into_iter().enumerate() {
            table.push(index, 1, counts);
        }
        table
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub first: usize,
    pub len: usize,
    pub counts: InstructionCounts,
}

const COLUMNS: [&str; 17] = [
    "first",
    "len",
    "executed",
    "threads",
    "threads_on",
    "split",
    "selected",
    "taken",
    "not_taken",
    "diverged",
    "divergent_targets",
    "idle",
    "sectors",
    "ideal_sectors",
    "wavefronts",
    "ideal_wavefronts",
    "local_sectors",
];
const REQUIRED_COLUMNS: usize = 5;

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let counts = &self.counts;
        let cells: [_; COLUMNS.len()] = [
            Some(self.first as u64),
            Some(self.len as u64),
            Some(counts.executed),
            Some(counts.threads),
            Some(counts.threads_on),
            counts.split,
            counts.selected,
            counts.taken,
            counts.not_taken,
            counts.diverged,
            (counts.divergent_targets > 0).then_some(counts.divergent_targets),
            counts.idle,
            counts.sectors,
            counts.ideal_sectors,
            counts.wavefronts,
            counts.ideal_wavefronts,
            counts.local_sectors,
        ];
        let used = cells.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        cells[..used].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
        deserializer.deserialize_seq(SpanVisitor)
    }
}

struct SpanVisitor;

impl<'de> Visitor<'de> for SpanVisitor {
    type Value = Span;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "a row of at least {REQUIRED_COLUMNS} counts")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut row: A) -> Result<Span, A::Error> {
        let mut cells = [None; COLUMNS.len()];
        let mut column = 0;
        while let Some(cell) = row.next_element::<Option<u64>>()? {
            // A later release may add columns.
            if let Some(known) = cells.get_mut(column) {
                *known = cell;
            }
            column += 1;
        }
        let required =
            |column: usize| cells[column].ok_or_else(|| de::Error::missing_field(COLUMNS[column]));
        let [earlier @ .., sectors, ideal_sectors, wavefronts, ideal_wavefronts, local_sectors] =
            cells;
        let [.., split, selected, taken, not_taken, diverged, divergent_targets, idle] = earlier;
        Ok(Span {
            first: required(0)? as usize,
            len: required(1)? as usize,
            counts: InstructionCounts {
                executed: required(2)?,
                threads: required(3)?,
                threads_on: required(4)?,
                split,
                selected,
                taken,
                not_taken,
                diverged,
                divergent_targets: divergent_targets.unwrap_or(0),
                idle,
                sectors,
                ideal_sectors,
                wavefronts,
                ideal_wavefronts,
                local_sectors,
            },
        })
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Row".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": format!(
                "The counts of each of `len` instructions from `first` on: [{}]. \
                 Nulls at the end are left out.",
                COLUMNS.join(", ")
            ),
            "type": "array",
            "minItems": REQUIRED_COLUMNS,
            "items": { "type": ["integer", "null"], "minimum": 0 },
        })
    }
}
