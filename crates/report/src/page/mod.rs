//! The self-contained pages, of one profile or of two: the files in `page/`, with the figures as
//! JSON between them.

mod costs;
mod data;
mod diff;
mod launches;
mod lead;
mod samples;
mod side_by_side;
mod view;

use std::io::{self, Write};

use profile::Position;
use serde::Serialize;

use crate::{Comparison, Report};

macro_rules! scripts {
    ($($name:literal),*) => {
        concat!($(include_str!(concat!("../../page/src/", $name, ".js"))),*)
    };
}

const FRAME: &str = include_str!("../../page/frame.html");
const STYLE: &str = include_str!("../../page/page.css");
const COMMON_SCRIPTS: &str = scripts!("dom", "figures", "theme");
/// Of a line that is quoted in a table.
const LONGEST_SOURCE: usize = 160;

/// File and line.
type FileLine = (usize, u32);

fn place(position: Position) -> FileLine {
    (position.file, position.line)
}

impl Report<'_> {
    pub fn write_page(&self, out: impl Write) -> io::Result<()> {
        let scripts = scripts!(
            "profile", "address", "list", "charts", "code", "timeline", "layouts", "map",
            "pictures", "tables", "costs", "lead", "main"
        );
        write(out, include_str!("../../page/page.html"), &self.page(), scripts)
    }
}

impl Comparison<'_> {
    pub fn write_page(&self, out: impl Write) -> io::Result<()> {
        write(out, include_str!("../../page/diff.html"), &self.page(), scripts!("diff"))
    }
}

fn write(mut out: impl Write, body: &str, data: &impl Serialize, scripts: &str) -> io::Result<()> {
    // Without a `<`, no text of the user's can end the script element or start a comment.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    let frame = FRAME.replace("<style></style>", &format!("<style>\n{STYLE}</style>"));
    writeln!(out, "{frame}{body}<script id=\"data\" type=\"application/json\">{data}</script>")?;
    writeln!(out, "<script>\n\"use strict\";\n{COMMON_SCRIPTS}{scripts}</script>")
}
