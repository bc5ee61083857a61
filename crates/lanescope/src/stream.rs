//! Standard output and standard error, as screens for reports and messages.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::Result;
use report::{Screen, Terminal};

use crate::interrupt;

/// Where text goes unless the user says otherwise.
#[derive(Clone, Copy)]
pub enum Stream {
    Stdout,
    /// Under `run`, where standard output is the program's.
    Stderr,
}

impl Stream {
    pub fn named(path: &Path) -> Option<Stream> {
        match path.to_str()? {
            "stdout" => Some(Stream::Stdout),
            "stderr" => Some(Stream::Stderr),
            _ => None,
        }
    }

    /// A reader that leaves early is no error.
    pub fn print(
        self,
        everything: bool,
        write: impl FnOnce(&mut Screen) -> io::Result<()>,
    ) -> Result<()> {
        interrupt::heed();
        let (terminal, out): (_, Box<dyn Write>) = match self {
            Stream::Stdout => (terminal_of(io::stdout()), Box::new(io::stdout().lock())),
            Stream::Stderr => (terminal_of(io::stderr()), Box::new(io::stderr().lock())),
        };
        let mut out = io::BufWriter::new(out);
        let written = write(&mut Screen::new(Terminal { everything, ..terminal }, &mut out));
        Ok(profile::ignore_closed_pipe(written.and_then(|()| out.flush()))?)
    }
}

fn terminal_of(stream: impl anstream::stream::RawStream + AsFd) -> Terminal {
    let measured = || {
        let size = rustix::termios::tcgetwinsize(&stream).ok().filter(|size| size.ws_col > 0);
        stream.as_fd().is_terminal().then(|| size.map_or(80, |size| size.ws_col.into()))
    };
    Terminal {
        columns: env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).or_else(measured),
        colour: anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never,
        everything: false,
    }
}
