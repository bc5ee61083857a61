//! Lines, paragraphs and tables that fit a terminal. All text passes through [`printable`] here.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
pub use comfy_table::CellAlignment as Align;
use comfy_table::presets::NOTHING;

use crate::text::{counted, printable, shortened};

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
}

impl<'a> Screen<'a> {
    pub fn new(terminal: Terminal, out: &'a mut dyn Write) -> Screen<'a> {
        Screen { terminal, out }
    }

    fn shown(&self, style: Style) -> Style {
        if self.terminal.colour { style } else { PLAIN }
    }

    pub fn blank(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    pub fn paragraph(&mut self, indent: usize, style: Style, text: &str) -> io::Result<()> {
        self.wrapped(&" ".repeat(indent), style, text)
    }

    /// A term, with its meaning in a column beside it.
    pub fn definition(&mut self, style: Style, term: &str, meaning: &str) -> io::Result<()> {
        self.wrapped(&format!("  {term:TERM_WIDTH$}  "), style, meaning)
    }

    fn wrapped(&mut self, lead: &str, style: Style, text: &str) -> io::Result<()> {
        let columns = self.terminal.columns.map(|own| own.clamp(NARROWEST, WIDEST_PROSE));
        let indent = lead.len();
        let options = textwrap::Options::new(columns.unwrap_or(usize::MAX) - indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        let style = self.shown(style);
        let leads = [lead].into_iter().chain(std::iter::repeat(""));
        for (lead, line) in leads.zip(textwrap::wrap(&printable(text), options)) {
            writeln!(self.out, "{lead:indent$}{style}{line}{style:#}")?;
        }
        Ok(())
    }

    /// One line, with two spaces between its parts, cut where the screen ends.
    pub fn clipped(&mut self, indent: usize, parts: &[(Style, &str)]) -> io::Result<()> {
        let mut room = self.terminal.columns.map_or(WIDEST_LOG_LINE, |own| own.max(NARROWEST));
        let mut gap = indent;
        for (style, text) in parts.iter().filter(|(_, text)| !text.is_empty()) {
            if room <= gap {
                break;
            }
            let (style, text) = (self.shown(*style), shortened(&printable(text), room - gap));
            write!(self.out, "{:gap$}{style}{text}{style:#}", "")?;
            room -= gap + text.chars().count();
            gap = 2;
        }
        self.blank()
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

/// A table's heading, then a line for each row.
pub fn aligned<const N: usize>(
    head: [(&str, Align); N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let mut table = comfy_table::Table::new();
    table.load_preset(NOTHING).set_header(head.map(|(name, _)| name));
    table.add_rows(rows.map(|row| row.map(|cell| shortened(&printable(&cell), WIDEST_LOG_LINE))));
    for (column, (_, align)) in table.column_iter_mut().zip(head) {
        column.set_padding((0, 2)).set_cell_alignment(align);
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}
