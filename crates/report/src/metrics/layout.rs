//! Metrics as Nsight Compute prints them, so that scripts written for it keep working.

use std::io::{self, Write};

use profile::{Dim3, Target};

use super::Metric;
use crate::escape::printable;
use crate::tables::{inert, into_io};
use crate::{Report, Screen};

const SECTION: &str = "Command line profiler metrics";
const LAUNCH_COLUMNS: [&str; 11] = [
    "ID",
    "Process ID",
    "Process Name",
    "Host Name",
    "Kernel Name",
    "Context",
    "Stream",
    "Block Size",
    "Grid Size",
    "Device",
    "CC",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricLayout {
    Text,
    /// `--csv`: a row for each launch and metric.
    Csv,
    /// `--csv --page raw`: a row for each launch, a column for each metric.
    RawCsv,
}

impl Report<'_> {
    pub fn write_metrics(
        &self,
        metrics: &[Metric],
        layout: MetricLayout,
        out: &mut Screen,
    ) -> io::Result<()> {
        if layout == MetricLayout::Text {
            let mut launches = self.launches.iter();
            return launches.try_for_each(|&index| self.write_text(index, metrics, out));
        }
        let mut csv =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(out);
        let mut row = |head: &[&str], rest: &[&str]| {
            csv.write_record(head.iter().chain(rest)).map_err(into_io)
        };
        let column = |of: fn(&Metric) -> &str| metrics.iter().map(of).collect::<Vec<_>>();
        if layout == MetricLayout::RawCsv {
            row(&LAUNCH_COLUMNS, &column(|metric| &metric.name))?;
            row(&LAUNCH_COLUMNS.map(|_| ""), &column(|metric| metric.unit))?;
        } else {
            row(&LAUNCH_COLUMNS, &["Section Name", "Metric Name", "Metric Unit", "Metric Value"])?;
        }
        for &index in &self.launches {
            let (head, values) = (self.launch_cells(index), self.values(index, metrics));
            let head = head.each_ref().map(String::as_str);
            if layout == MetricLayout::RawCsv {
                row(&head, &values.iter().map(String::as_str).collect::<Vec<_>>())?;
            } else {
                for (metric, value) in metrics.iter().zip(&values) {
                    row(&head, &[SECTION, &metric.name, metric.unit, value])?;
                }
            }
        }
        csv.flush()
    }

    fn write_text(&self, index: usize, metrics: &[Metric], out: &mut Screen) -> io::Result<()> {
        let [.., kernel, context, stream, block, grid, device, cc] = self.launch_cells(index);
        let kernel = printable(&kernel);
        let place = format!("Context {context}, Stream {stream}, Device {device}, CC {cc}");
        writeln!(out, "  {kernel} {grid}x{block}, {place}\n    Section: {SECTION}")?;
        let values = self.values(index, metrics);
        let names = metrics.iter().map(|metric| metric.name.len()).fold(11, usize::max);
        let digits = values.iter().map(String::len).fold(12, usize::max);
        let rule = [names, 11, digits].map(|width| "-".repeat(width));
        let rule = rule.each_ref().map(String::as_str);
        let rows =
            metrics.iter().zip(&values).map(|(metric, value)| [&metric.name, metric.unit, value]);
        let head = [rule, ["Metric Name", "Metric Unit", "Metric Value"], rule];
        for [name, unit, value] in head.into_iter().chain(rows).chain([rule]) {
            writeln!(out, "    {name:names$} {unit:>11} {value:>digits$}")?;
        }
        writeln!(out)
    }

    /// A profile knows no process, context or stream, so those are a one-stream program's usual.
    fn launch_cells(&self, index: usize) -> [String; LAUNCH_COLUMNS.len()] {
        let launch = &self.profile.launches[index];
        let kernel = self.profile.kernel_of(launch);
        let program = self.profile.command.first().and_then(|path| path.rsplit('/').next());
        let size = |Dim3([x, y, z])| format!("({x}, {y}, {z})");
        let capability = match kernel.target {
            Target::Sass(arch) => format!("{}.{}", arch / 10, arch % 10),
            Target::Spirv => "n/a".into(),
        };
        [
            index.to_string(),
            "0".into(),
            inert(program.unwrap_or_default(), "./"),
            "127.0.0.1".into(),
            inert(&kernel.name, "'"),
            "1".into(),
            "7".into(),
            size(launch.block),
            size(launch.grid),
            "0".into(),
            capability,
        ]
    }
}
