//! The ways to show a profile that new and saved ones share, and where the text goes.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use report::{Metric, MetricLayout, Report, Screen, Terminal};

use crate::stream::Stream;
use crate::{files, formats, status};

#[derive(clap::Args)]
pub struct View {
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,

    /// Leave no kernel or line out of the terminal report
    #[arg(long)]
    all: bool,

    /// Print these metrics of nvprof or Nsight Compute for each launch, in place of the report
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub metrics: Vec<String>,

    /// Nsight Compute's CSV page to imitate: a row for each metric, or a column
    #[arg(long, value_enum, default_value_t = Page::Details, requires = "metrics")]
    page: Page,

    /// Send the report or metrics to this file, or to `stdout` or `stderr`
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Page {
    Details,
    Raw,
}

impl View {
    /// Finds a bad path or metric early.
    pub fn check(&self, csv: bool) -> Result<()> {
        Metric::select(&self.metrics)?;
        self.html
            .as_deref()
            .into_iter()
            .chain(self.log_path())
            .try_for_each(files::claim_output)?;
        formats::check_name(self.html.as_deref(), "HTML", &["html", "htm"])?;
        let (format, extension) = if csv { ("CSV", "csv") } else { ("plain text", "txt") };
        formats::check_name(self.log_path(), format, &[extension])
    }

    /// The log file, unless it is a stream's name.
    pub fn log_path(&self) -> Option<&Path> {
        self.log_file.as_deref().filter(|path| Stream::named(path).is_none())
    }

    /// Says that the run was cut short or its inputs were made up, unless the summary is about to
    /// say so in the terminal.
    pub fn warn_of_doubts(&self, report: &Report, summary_follows: bool) {
        if !summary_follows || self.log_path().is_some() {
            report.cut_short().into_iter().chain(report.made_up_inputs()).for_each(status::warning);
        }
    }

    pub fn write_page(&self, report: &Report) -> Result<()> {
        let Some(path) = &self.html else { return Ok(()) };
        Ok(profile::write_atomically(path, |out| report.write_page(out))?)
    }

    /// Prints the metrics if any were asked for, and otherwise the report.
    pub fn print(&self, report: &Report, csv: bool, stream: Stream) -> Result<()> {
        let metrics = Metric::select(&self.metrics)?;
        let layout = match (csv, self.page) {
            (false, _) => MetricLayout::Text,
            (true, Page::Details) => MetricLayout::Csv,
            (true, Page::Raw) => MetricLayout::RawCsv,
        };
        self.emit(stream, |screen| match metrics.is_empty() {
            true => report.write_summary(screen),
            false => report.write_metrics(&metrics, layout, screen),
        })
    }

    /// Lets `write` print, to the log file if there is one.
    pub fn emit(
        &self,
        stream: Stream,
        write: impl FnOnce(&mut Screen) -> io::Result<()>,
    ) -> Result<()> {
        match self.log_file.as_deref().map(|path| Stream::named(path).ok_or(path)) {
            Some(Err(path)) => {
                let terminal = Terminal { everything: self.all, ..Terminal::default() };
                Ok(profile::write_atomically(path, |out| write(&mut Screen::new(terminal, out)))?)
            }
            Some(Ok(named)) => named.print(self.all, write),
            None => stream.print(self.all, write),
        }
    }
}
