//! The self-contained page: the files in `page/`, with the profile's figures as JSON between them.

mod costs;
mod data;
mod lead;
mod samples;

use std::io::{self, Write};

use profile::Position;

use crate::Report;

const MARKUP: &str = include_str!("../../page/page.html");
const STYLE: &str = include_str!("../../page/page.css");
const SCRIPTS: [&str; 10] = [
    include_str!("../../page/src/dom.js"),
    include_str!("../../page/src/list.js"),
    include_str!("../../page/src/charts.js"),
    include_str!("../../page/src/code.js"),
    include_str!("../../page/src/timeline.js"),
    include_str!("../../page/src/map.js"),
    include_str!("../../page/src/tables.js"),
    include_str!("../../page/src/costs.js"),
    include_str!("../../page/src/lead.js"),
    include_str!("../../page/src/main.js"),
];
/// Of a line that is quoted in a table.
const LONGEST_SOURCE: usize = 160;

/// File and line.
type FileLine = (usize, u32);

fn place(position: Position) -> FileLine {
    (position.file, position.line)
}

impl Report<'_> {
    pub fn write_page(&self, mut out: impl Write) -> io::Result<()> {
        // Without a `<`, no text of the user's can end the script element or start a comment.
        let data = serde_json::to_string(&self.page())?.replace('<', "\\u003c");
        let markup = MARKUP.replace("<style></style>", &format!("<style>\n{STYLE}</style>"));
        writeln!(out, "{markup}<script id=\"data\" type=\"application/json\">{data}</script>")?;
        writeln!(out, "<script>\n\"use strict\";\n{}</script>", SCRIPTS.join("\n"))
    }
}
