//! What the page shows. `page/src/data.d.ts` describes the same shapes for the scripts.

use std::collections::HashSet;

use analysis::Summary;
use profile::{Instruction, Severity};
use serde::Serialize;

use super::launches::LaunchRow;
use super::lead::Lead;
use super::view::View;
use super::{FileLine, place};
use crate::Report;
use crate::wording::{self, TimeRow};

#[derive(Serialize)]
pub struct Page<'a> {
    title: String,
    provenance: String,
    /// `None` for a whole run.
    ending: Option<String>,
    shader: bool,
    files: Vec<File<'a>>,
    kernels: Vec<Kernel<'a>>,
    lead: Lead,
    key: Vec<(&'static str, String)>,
    launches: Vec<LaunchRow>,
    notices: Vec<(Severity, &'a str)>,
}

#[derive(Serialize)]
struct File<'a> {
    name: &'a str,
    path: &'a str,
    library: bool,
    text: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Kernel<'a> {
    name: &'a str,
    full_name: &'a str,
    cost: TimeRow,
    /// It is trivial or a library's.
    folded: bool,
    owner: Owner,
    /// Offset, text, and the user's lines that it comes from, innermost first.
    instructions: Vec<(u32, &'a str, Vec<FileLine>)>,
    /// The sum first, then single launches or the other wave width.
    views: Vec<View>,
    machine_code: Option<MachineCode<'a>>,
}

/// What a driver made of a shader.
#[derive(Serialize)]
struct MachineCode<'a> {
    title: String,
    resources: String,
    listing: &'a [String],
}

/// Who wrote a kernel.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Owner {
    User,
    /// A library's, with the user's code inlined into it.
    Both,
    Library,
}

impl Report<'_> {
    pub(super) fn page(&self) -> Page<'_> {
        let profile = self.profile;
        let summaries = self.summaries();
        let (lead, singles) = (self.lead(&summaries), self.single_launches(&summaries));
        let ranks =
            self.time_rows(&summaries, true).into_iter().zip(self.folded(&summaries, &lead));
        let kernels = summaries.iter().zip(&singles).zip(ranks);
        let kernels = kernels.map(|((summary, singles), (cost, folded))| {
            self.page_kernel(summary, singles, cost, folded)
        });
        let files = profile.files.iter().map(|file| File {
            name: file.name(),
            path: &file.path,
            library: file.library,
            text: file.text.as_deref(),
        });
        Page {
            title: profile.command.join(" "),
            provenance: self.provenance(),
            ending: self.cut_short(),
            shader: self.is_shader(),
            files: files.collect(),
            kernels: kernels.collect(),
            lead,
            key: self.key(&Vec::from_iter(&summaries), true),
            launches: self.launch_rows(&summaries, &singles),
            notices: self.notices(),
        }
    }

    /// Each once, with the faults first.
    fn notices(&self) -> Vec<(Severity, &str)> {
        let of_launches = self.launches.iter().flat_map(|&at| &self.profile.launches[at].notices);
        let mut seen = HashSet::new();
        let distinct =
            of_launches.chain(&self.profile.notices).filter(|it| seen.insert(&it.message));
        let mut notices: Vec<_> = distinct.map(|it| (it.severity, it.message.as_str())).collect();
        notices.sort_by_key(|&(severity, _)| severity != Severity::Fault);
        notices
    }

    fn owner(&self, summary: &Summary) -> Owner {
        let mut code = self.kernel(summary).instructions.iter();
        match code.find_map(|instruction| instruction.source.last()) {
            _ if self.is_library(summary) => Owner::Library,
            Some(&outermost) if self.profile.file_of(outermost).library => Owner::Both,
            _ => Owner::User,
        }
    }

    fn page_kernel(
        &self,
        summary: &Summary,
        singles: &[usize],
        cost: TimeRow,
        folded: bool,
    ) -> Kernel<'_> {
        let kernel = self.kernel(summary);
        let mut views = vec![self.view(summary)];
        if summary.launches.len() > 1 {
            views.extend(singles.iter().map(|&index| self.view(&self.analysis.launch(index))));
        }
        if let Some(other) = self.profile.at_other_width() {
            let report = Report::new(&other);
            views.push(report.view(&report.analysis.launch(0)));
        }
        let instructions = kernel.instructions.iter();
        Kernel {
            name: &self.short_names[summary.kernel],
            full_name: &kernel.name,
            cost,
            folded,
            owner: self.owner(summary),
            instructions: instructions
                .map(|instruction| {
                    (instruction.offset, &*instruction.text, self.places(instruction))
                })
                .collect(),
            views,
            machine_code: self.profile.compilation_of(summary.kernel).map(|compiled| MachineCode {
                title: format!("Machine code for {}, from {}", compiled.gpu, compiled.driver),
                resources: wording::shader::resources(compiled),
                listing: &compiled.listing,
            }),
        }
    }

    fn places(&self, instruction: &Instruction) -> Vec<FileLine> {
        let chain = instruction.source.iter().copied();
        let written: Vec<_> = chain.filter(|&at| !self.profile.file_of(at).library).collect();
        let shown = if written.is_empty() {
            Vec::from_iter(self.position_of(instruction))
        } else {
            written
        };
        shown.into_iter().map(place).collect()
    }
}
