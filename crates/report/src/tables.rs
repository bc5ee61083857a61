//! The CSV tables. Their columns are fixed; new ones go at the end.

use std::collections::HashMap;
use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use analysis::{Conditional, WhatIf};
use profile::{Margin, Position};

use crate::{Report, Screen};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    Launches,
    Instructions,
    Conditionals,
    WhatIfs,
}

impl Table {
    fn columns(self) -> &'static str {
        match self {
            Table::Launches => {
                "launch kernel grid block wave executed threads threads_on taken not_taken \
                 diverged branch_efficiency control_flow_efficiency estimated_cycles \
                 executed_if_regrouped estimated_microseconds limit python_file python_line \
                 nvtx_range share_simulated executed_margin control_flow_efficiency_margin"
            }
            Table::Instructions => {
                "launch kernel offset instruction file line executed threads threads_on taken \
                 not_taken diverged divergent_targets function sectors ideal_sectors wavefronts \
                 ideal_wavefronts local_sectors"
            }
            Table::Conditionals => {
                "launch kernel site file line fate evaluated split wasted speedup_as_select \
                 construct inside"
            }
            Table::WhatIfs => "launch kernel file line rewrite speedup advised",
        }
    }
}

impl Report<'_> {
    pub fn write_table(&self, table: Table, screen: &mut Screen) -> io::Result<()> {
        let csv = csv::Writer::from_writer(screen);
        let mut rows = Rows { report: self, csv, cell: String::new() };
        rows.csv.write_record(table.columns().split(' ')).map_err(into_io)?;
        let (mut conditionals, mut what_ifs) = (HashMap::new(), HashMap::new());
        for &index in &self.launches {
            let likeness = || self.analysis.likeness(index);
            match table {
                Table::Launches => rows.launch(index),
                Table::Instructions => rows.instructions(index),
                Table::Conditionals => {
                    let found = conditionals.entry(likeness());
                    rows.conditionals(
                        index,
                        found.or_insert_with(|| self.analysis.launch(index).conditionals),
                    )
                }
                Table::WhatIfs => {
                    let found = what_ifs.entry(likeness());
                    rows.what_ifs(
                        index,
                        found.or_insert_with(|| self.analysis.launch(index).what_ifs),
                    )
                }
            }
            .map_err(into_io)?;
        }
        rows.csv.flush()
    }
}

/// Keeps the kind of an I/O error, which tells a closed pipe from a failure.
pub(crate) fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Users' text, behind `guard` if a spreadsheet would take it for a formula.
pub(crate) fn inert(text: &str, guard: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { guard } else { "" };
    format!("{guard}{text}")
}

struct Rows<'a, 'p, W: Write> {
    report: &'a Report<'p>,
    csv: csv::Writer<W>,
    cell: String,
}

impl<W: Write> Rows<'_, '_, W> {
    fn launch(&mut self, index: usize) -> csv::Result<()> {
        let launch = &self.report.profile.launches[index];
        let figures = self.report.analysis.figures(index);
        let totals = figures.totals;
        self.start(index)?;
        self.cells([launch.grid, launch.block].map(Some))?;
        self.cells([launch.wave.into(), totals.executed, totals.threads].map(Some))?;
        self.cells([Some(totals.threads_on), totals.taken, totals.not_taken, totals.diverged])?;
        let efficiencies = [totals.branch_efficiency(), totals.control_flow_efficiency()];
        self.cells(efficiencies.map(rounded))?;
        self.cells([rounded(figures.estimated_cycles)])?;
        self.cells([figures.executed_if_regrouped])?;
        self.cells([figures.time.map(|time| format!("{:.3}", time.microseconds))])?;
        self.cells([figures.time.map(|time| time.limit.name())])?;
        let python = launch.caller.as_ref().and_then(|caller| caller.python.as_ref());
        self.cells([python.map(|python| inert(&python.path, "./"))])?;
        self.cells([python.map(|python| python.line)])?;
        self.cells([launch.caller.as_ref().map(|it| inert(&it.nvtx_ranges.join("/"), "'"))])?;
        self.cells([Some(launch.share_simulated())])?;
        let margin = launch.estimate.map_or(Some(Margin::default()), |estimate| estimate.margin());
        self.cells(
            [margin.map(|it| it.executed), margin.map(|it| it.control_flow_efficiency)]
                .map(rounded),
        )?;
        self.end()
    }

    fn instructions(&mut self, index: usize) -> csv::Result<()> {
        let profile = self.report.profile;
        let launch = &profile.launches[index];
        let kernel = profile.kernel_of(launch);
        for (at, counts) in profile.counts_of(launch).iter() {
            let instruction = &kernel.instructions[at];
            self.start(index)?;
            self.cells([Some(instruction.offset)])?;
            self.csv.write_field(&instruction.text)?;
            self.position(self.report.position_of(instruction))?;
            self.cells([counts.executed, counts.threads, counts.threads_on].map(Some))?;
            self.cells([counts.taken, counts.not_taken, counts.diverged])?;
            self.cells([Some(counts.divergent_targets)])?;
            self.cells([kernel.function_of(at).map(|function| inert(&function.symbol, "'"))])?;
            self.cells(counts.memory())?;
            self.end()?;
        }
        Ok(())
    }

    fn conditionals(&mut self, index: usize, conditionals: &[Conditional]) -> csv::Result<()> {
        for conditional in conditionals {
            self.start(index)?;
            self.cells([Some(conditional.site)])?;
            self.position(conditional.position)?;
            self.csv.write_field(conditional.fate.name())?;
            self.cells([conditional.evaluated, conditional.split, Some(conditional.wasted)])?;
            self.cells([rounded(conditional.as_select.map(|select| select.speedup))])?;
            self.cells([conditional.construct.map(|construct| construct.name())])?;
            self.cells([conditional.inside.as_ref().map(|inside| inert(inside.name(), "'"))])?;
            self.end()?;
        }
        Ok(())
    }

    fn what_ifs(&mut self, index: usize, what_ifs: &[WhatIf]) -> csv::Result<()> {
        for what_if in what_ifs {
            self.start(index)?;
            self.position(what_if.position)?;
            self.csv.write_field(what_if.rewrite.name())?;
            self.cells([Some(format!("{:.3}", what_if.gain.as_launched))])?;
            self.cells([Some(what_if.advised)])?;
            self.end()?;
        }
        Ok(())
    }

    fn start(&mut self, index: usize) -> csv::Result<()> {
        let profile = self.report.profile;
        self.cells([Some(index)])?;
        self.csv.write_field(inert(&profile.kernel_of(&profile.launches[index]).name, "'"))
    }

    fn position(&mut self, position: Option<Position>) -> csv::Result<()> {
        let profile = self.report.profile;
        self.cells([position.map(|at| inert(&profile.file_of(at).path, "./"))])?;
        self.cells([position.map(|at| at.line)])
    }

    fn cells<const N: usize>(&mut self, values: [Option<impl Display>; N]) -> csv::Result<()> {
        for value in values {
            self.cell.clear();
            if let Some(value) = value {
                write!(self.cell, "{value}").map_err(io::Error::other)?;
            }
            self.csv.write_field(&self.cell)?;
        }
        Ok(())
    }

    fn end(&mut self) -> csv::Result<()> {
        self.csv.write_record(None::<&[u8]>)
    }
}

/// Six decimals at most: enough to take the ratio of two small estimates.
fn rounded(value: Option<f64>) -> Option<f64> {
    value.map(|value| (value * 1e6).round() / 1e6)
}
