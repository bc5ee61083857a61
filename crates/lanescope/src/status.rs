//! What lanescope says on standard error besides reports: messages, and a line of progress.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use clap::builder::styling::{AnsiColor, Style};

use crate::stream::Stream;
use crate::tty::{Placement, ProgressRow};

/// Work that is over sooner than this shows no progress.
const PATIENCE: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(200);

pub fn error(text: impl Display) {
    message("error", AnsiColor::Red, text);
}

pub fn warning(text: impl Display) {
    message("warning", AnsiColor::Yellow, text);
}

pub fn note(text: impl Display) {
    message("note", AnsiColor::Cyan, text);
}

/// What another program said, such as a compiler's warnings.
pub fn quote(text: &str) {
    say(Style::new(), "", text);
}

fn message(label: &str, colour: AnsiColor, text: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    say(style, &format!("lanescope: {label}: "), &text.to_string());
}

fn say(style: Style, label: &str, text: &str) {
    // There is nowhere else to say that standard error has failed.
    let _ = Stream::Stderr.print(false, |screen| {
        let mut lines = std::iter::once(label).chain(std::iter::repeat("")).zip(text.lines());
        lines.try_for_each(|(label, line)| screen.line(&[(style, label), (Style::new(), line)]))
    });
}

/// Shows on a terminal what a function says of the progress, until it is dropped.
pub struct StatusLine {
    painter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl StatusLine {
    /// On the cursor's line, for work that prints nothing else.
    pub fn inline(describe: impl FnMut() -> Option<String> + Send + 'static) -> StatusLine {
        StatusLine::start(Placement::Inline, describe)
    }

    /// On the terminal's last row, fenced off so that a hosted program's output scrolls above it.
    /// The caller must outlive Ctrl-C, or the fence stays.
    pub fn footer(describe: impl FnMut() -> Option<String> + Send + 'static) -> StatusLine {
        StatusLine::start(Placement::Footer, describe)
    }

    fn start(
        placement: Placement,
        mut describe: impl FnMut() -> Option<String> + Send + 'static,
    ) -> Self {
        if !io::stderr().is_terminal() || std::env::var("TERM").is_ok_and(|term| term == "dumb") {
            return StatusLine { painter: None };
        }
        let (stop, stopped) = mpsc::channel();
        let painter = thread::spawn(move || {
            let started = Instant::now();
            let mut row = ProgressRow::new(placement);
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if let Some(text) = describe().filter(|_| started.elapsed() > PATIENCE) {
                    row.draw(&format!("lanescope: {} s, {text}", started.elapsed().as_secs()));
                }
            }
            row.clear();
        });
        StatusLine { painter: Some((stop, painter)) }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            let _ = painter.join();
        }
    }
}
