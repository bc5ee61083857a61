//! The ways to show a profile that new and saved ones share, and where the text goes.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::{env, iter};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use report::{Metric, MetricLayout, Report, Terminal};

use crate::output::check_writable;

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

/// Where text goes unless the user says otherwise.
#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    /// Under `run`, where standard output is the program's.
    Stderr,
}

impl View {
    /// Finds a bad path or metric early. No output may replace `input`, `profile` or another.
    pub fn check(&self, input: &Path, profile: Option<&Path>) -> Result<()> {
        Metric::select(&self.metrics)?;
        let log = self.log_file.as_deref().filter(|path| Stream::named(path).is_none());
        let mut earlier = Vec::new();
        for path in iter::empty().chain(profile).chain(self.html.as_deref()).chain(log) {
            check_writable(path, input)?;
            let full = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            ensure!(!earlier.contains(&full), "two outputs name the same file, {}", path.display());
            earlier.push(full);
        }
        Ok(())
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
        self.emit(stream, |terminal, out| match metrics.is_empty() {
            true => report.write_summary(terminal, out),
            false => report.write_metrics(&metrics, layout, out),
        })
    }

    /// Lets `write` print, to the log file if there is one.
    pub fn emit(
        &self,
        stream: Stream,
        write: impl FnOnce(Terminal, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        match self.log_file.as_deref().map(|path| Stream::named(path).ok_or(path)) {
            Some(Err(path)) => {
                let terminal = Terminal { everything: self.all, ..Terminal::default() };
                Ok(profile::write_atomically(path, |out| write(terminal, out))?)
            }
            Some(Ok(named)) => named.print(self.all, write),
            None => stream.print(self.all, write),
        }
    }
}

impl Stream {
    fn named(path: &Path) -> Option<Stream> {
        match path.to_str()? {
            "stdout" => Some(Stream::Stdout),
            "stderr" => Some(Stream::Stderr),
            _ => None,
        }
    }

    pub fn print(
        self,
        everything: bool,
        write: impl FnOnce(Terminal, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let (terminal, out): (_, Box<dyn Write>) = match self {
            Stream::Stdout => (terminal_of(io::stdout()), Box::new(io::stdout().lock())),
            Stream::Stderr => (terminal_of(io::stderr()), Box::new(io::stderr().lock())),
        };
        let mut out = io::BufWriter::new(out);
        write(Terminal { everything, ..terminal }, &mut out)?;
        Ok(out.flush()?)
    }
}

fn terminal_of(stream: impl anstream::stream::RawStream + AsFd) -> Terminal {
    let measured = || {
        let size = rustix::termios::tcgetwinsize(&stream).ok().filter(|size| size.ws_col > 0);
        stream.as_fd().is_terminal().then(|| size.map_or(80, |size| size.ws_col.into()))
    };
    Terminal {
        columns: env::var("COLUMNS").ok().and_then(|own| own.parse().ok()).or_else(measured),
        colour: anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never,
        everything: false,
    }
}
