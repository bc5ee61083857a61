//! Lines, paragraphs and tables that fit a terminal.
//!
//! A [`Screen`] never hands out the stream behind it, and each of its ways to write escapes the text.
//! So no caller has to remember which text is the user's.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
pub use comfy_table::CellAlignment as Align;
use comfy_table::presets::NOTHING;

use crate::escape::{printable, printable_line};
use crate::text::{counted, shortened};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const CALM: Style = AnsiColor::Blue.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Prose is hard to read in longer lines.
const WIDEST_PROSE: usize = 100;
const NARROWEST: usize = 60;
const TERM_WIDTH: usize = 10;
/// Even in a log, a line of generated source should not fill the screen.
const WIDEST_LOG_LINE: usize = 160;

#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    /// `None` for a file or a pipe, where a sentence stays on one line.
    pub columns: Option<usize>,
    pub colour: bool,
    /// Leave nothing out to keep it short.
    pub everything: bool,
}

impl Terminal {
    pub(super) fn at_most(self, limit: usize) -> usize {
        if self.everything { usize::MAX } else { limit }
    }
}

pub struct Screen<'a> {
    pub terminal: Terminal,
    out: &'a mut dyn Write,
    /// What has come through [`Write`] since the last newline. Only whole lines can be escaped.
    unfinished: Vec<u8>,
}

impl<'a> Screen<'a> {
    pub fn new(terminal: Terminal, out: &'a mut dyn Write) -> Screen<'a> {
        Screen { terminal, out, unfinished: Vec::new() }
    }

    /// One line, in parts that touch one another.
    pub fn line(&mut self, parts: &[(Style, impl AsRef<str>)]) -> io::Result<()> {
        let plain: String = parts.iter().map(|(_, text)| text.as_ref()).collect();
        let escaped = printable_line(&plain);
        // A command may span parts, so a line that needs escaping goes out as one, without colour.
        if !self.terminal.colour || escaped != plain {
            return writeln!(self.out, "{escaped}");
        }
        for (style, text) in parts {
            write!(self.out, "{style}{}{style:#}", text.as_ref())?;
        }
        writeln!(self.out)
    }

    pub fn blank(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    /// A workflow command of GitHub Actions, such as `error`, on a line of a file if there is one.
    pub(super) fn annotation(
        &mut self,
        level: &'static str,
        place: Option<(&str, u32)>,
        message: &str,
    ) -> io::Result<()> {
        let encoded = |text: &str| {
            printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
        };
        let place = place.map(|(file, line)| {
            format!("file={},line={line},", encoded(file).replace(':', "%3A").replace(',', "%2C"))
        });
        let (place, message) = (place.unwrap_or_default(), encoded(message));
        writeln!(self.out, "::{level} {place}title=lanescope::{message}")
    }

    pub fn paragraph(&mut self, indent: usize, style: Style, text: &str) -> io::Result<()> {
        self.wrapped(&" ".repeat(indent), style, text)
    }

    /// A term, with its meaning in a column beside it.
    pub fn definition(&mut self, style: Style, term: &str, meaning: &str) -> io::Result<()> {
        self.wrapped(&format!("  {term:TERM_WIDTH$}  "), style, meaning)
    }

    fn wrapped(&mut self, lead: &str, style: Style, text: &str) -> io::Result<()> {
        let columns = self.terminal.columns.map(|width| width.clamp(NARROWEST, WIDEST_PROSE));
        let indent = lead.len();
        let options = textwrap::Options::new(columns.unwrap_or(usize::MAX) - indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        let leads = [lead].into_iter().chain(std::iter::repeat(""));
        for (lead, line) in leads.zip(textwrap::wrap(&printable(text), options)) {
            self.line(&[(PLAIN, format!("{lead:indent$}")), (style, line.into_owned())])?;
        }
        Ok(())
    }

    /// One line, with two spaces between its parts, cut where the screen ends.
    pub fn clipped(&mut self, indent: usize, parts: &[(Style, &str)]) -> io::Result<()> {
        let mut room = self.terminal.columns.map_or(WIDEST_LOG_LINE, |width| width.max(NARROWEST));
        let (mut gap, mut shown) = (indent, Vec::new());
        for (style, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            if room <= gap {
                break;
            }
            let text = shortened(&printable(text), room - gap);
            room -= gap + text.chars().count();
            shown.extend([(PLAIN, " ".repeat(gap)), (*style, text)]);
            gap = 2;
        }
        self.line(&shown)
    }

    pub fn table<const N: usize>(
        &mut self,
        indent: usize,
        head: [(&str, Align); N],
        rows: impl Iterator<Item = [String; N]>,
    ) -> io::Result<()> {
        let mut styles = [DIM].into_iter().chain(std::iter::repeat(PLAIN));
        let mut lines = aligned(head, rows).into_iter().zip(&mut styles);
        lines.try_for_each(|(line, style)| self.clipped(indent, &[(style, &line)]))
    }

    /// Says how many were left out, if any were.
    pub fn more(&mut self, indent: usize, count: usize, noun: &str) -> io::Result<()> {
        if count == 0 {
            return Ok(());
        }
        let more = counted(count, &format!("more {noun}"));
        self.paragraph(indent, DIM, &format!("and {more} (--all lists them)"))
    }
}

/// For text with a layout of its own, such as CSV. Each line must end in a newline.
impl Write for Screen<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            if let Some(line) = self.unfinished.strip_suffix(b"\n") {
                writeln!(self.out, "{}", printable_line(&String::from_utf8_lossy(line)))?;
                self.unfinished.clear();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A table's heading, then a line for each row. A column with only empty cells is left out.
pub fn aligned<const N: usize>(
    head: [(&str, Align); N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = rows.collect();
    let filled: Vec<_> = (0..N).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
    let head: Vec<_> = filled.iter().map(|&at| head[at]).collect();
    let cell = |text: &str| shortened(&printable(text), WIDEST_LOG_LINE);
    let mut table = comfy_table::Table::new();
    table.load_preset(NOTHING).set_header(head.iter().map(|(name, _)| name));
    table.add_rows(rows.iter().map(|row| filled.iter().map(|&at| cell(&row[at]))));
    for (column, (_, align)) in table.column_iter_mut().zip(head) {
        column.set_padding((0, 2)).set_cell_alignment(align);
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}
