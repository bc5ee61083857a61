//! Draws a row of progress on the terminal that is standard error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
const ERASE_ROW: &str = "\x1b[2K";
/// Down a row, scrolling if need be, and up again: the cursor is then not on the last row.
const MAKE_ROOM: &str = "\x1bD\x1bM";

/// Whether the cursor's line shows progress.
static IS_INLINE: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
pub enum Placement {
    Inline,
    Footer,
}

pub struct ProgressRow {
    placement: Placement,
    /// The terminal's height when the line was last drawn.
    drawn_rows: Option<u16>,
}

impl ProgressRow {
    pub fn new(placement: Placement) -> ProgressRow {
        ProgressRow { placement, drawn_rows: None }
    }

    pub fn draw(&mut self, text: &str) {
        let size = rustix::termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_row > 2);
        let (rows, columns) = size.map_or((24, 80), |size| (size.ws_row, size.ws_col));
        let printable = text.chars().filter(|character| !character.is_control());
        let text: String = printable.take(columns.saturating_sub(1).into()).collect();
        if self.placement == Placement::Inline {
            IS_INLINE.store(true, Relaxed);
            emit(&format!("\r{ERASE_ROW}{text}"));
        } else {
            if self.drawn_rows != Some(rows) {
                self.clear();
                emit(&format!("{MAKE_ROOM}{SAVE_CURSOR}\x1b[1;{}r{RESTORE_CURSOR}", rows - 1));
            }
            emit(&format!("{SAVE_CURSOR}\x1b[{rows};1H{ERASE_ROW}{text}{RESTORE_CURSOR}"));
        }
        self.drawn_rows = Some(rows);
    }

    pub fn clear(&mut self) {
        match (self.placement, self.drawn_rows.take()) {
            (_, None) => {}
            (Placement::Inline, _) => erase_progress(),
            (Placement::Footer, Some(rows)) => {
                emit(&format!("{SAVE_CURSOR}\x1b[r\x1b[{rows};1H{ERASE_ROW}{RESTORE_CURSOR}"));
            }
        }
    }
}

pub fn erase_progress() {
    if IS_INLINE.swap(false, Relaxed) {
        emit(&format!("\r{ERASE_ROW}"));
    }
}

/// In one write, so that another process's output cannot land in the middle.
pub fn emit(sequence: &str) {
    let _ = io::stderr().write_all(sequence.as_bytes());
}
