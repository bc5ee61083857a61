//! What the page of two profiles shows. `page/src/data.d.ts` describes the same shapes.

use serde::Serialize;

use super::LONGEST_SOURCE;
use super::side_by_side::{FilePair, side_by_side};
use crate::comparison::{Comparison, KernelChange, LineChange, LineFacts, Verdict, change};
use crate::text;

#[derive(Serialize)]
pub struct DiffPage<'a> {
    sides: [Side; 2],
    total: Option<String>,
    tally: String,
    /// Those that differ come first.
    kernels: Vec<Kernel<'a>>,
}

#[derive(Serialize)]
struct Side {
    title: String,
    provenance: String,
    ending: Option<String>,
}

#[derive(Serialize)]
struct Kernel<'a> {
    name: String,
    verdict: &'static str,
    differs: bool,
    figures: Vec<[String; 3]>,
    remarks: Vec<String>,
    /// The conditionals that changed.
    lines: Vec<Line>,
    files: Vec<FilePair<'a>>,
}

#[derive(Serialize)]
struct Line {
    place: String,
    source: String,
    label: &'static str,
    facts: [Option<LineFacts>; 2],
}

impl Comparison<'_> {
    pub(super) fn page(&self) -> DiffPage<'_> {
        let mut kernels = self.kernels();
        kernels.sort_by_key(|kernel| (!kernel.differs(), kernel.verdict != Verdict::Different));
        DiffPage {
            sides: [0, 1].map(|side| Side {
                title: self.reports[side].profile.command.join(" "),
                provenance: self.provenance(side),
                ending: self.reports[side].cut_short(),
            }),
            total: self.total(&kernels),
            tally: self.tally(&kernels),
            kernels: kernels.into_iter().map(|kernel| self.page_kernel(kernel)).collect(),
        }
    }

    fn page_kernel(&self, kernel: KernelChange) -> Kernel<'_> {
        let line = |line: LineChange| Line {
            label: line.label(),
            place: change(line.places),
            source: text::shortened(line.source, LONGEST_SOURCE),
            facts: line.facts,
        };
        Kernel {
            differs: kernel.differs(),
            verdict: match kernel.verdict {
                Verdict::Same => "the same",
                Verdict::WithinMargin => "the same, within the margins",
                Verdict::Different => "different",
                Verdict::Only(side) => ["only before", "only after"][side],
            },
            files: side_by_side(&self.reports, kernel.kernel.summaries.sides()),
            name: kernel.name,
            figures: kernel.figures,
            remarks: kernel.remarks,
            lines: kernel.lines.into_iter().filter(|line| !line.is_same()).map(line).collect(),
        }
    }
}
