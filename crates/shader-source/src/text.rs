//! The files of a shader, and the compilers' complaints about them.

use std::path::Path;

use regex::Regex;

use crate::{Error, MAX_SOURCE_BYTES};

/// The name under which code that the user did not write is compiled.
pub(crate) const GENERATED: &str = "<generated>";

const MAX_COMPLAINTS: usize = 5;
/// Characters of a line. A minified shader has only one.
const MAX_QUOTED: usize = 200;
const MAX_BRACKET_DEPTH: usize = 256;

pub(crate) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("patterns are written in this crate")
}

pub(crate) fn has(code: &str, regex: &str) -> bool {
    pattern(regex).is_match(code)
}

/// A path as it can stand in a `#line` directive.
pub(crate) fn name_of(path: &Path) -> String {
    path.display().to_string().replace(['"', '\n', '\\'], "_")
}

/// The name and text of each file that has been read.
#[derive(Debug, Default)]
pub(crate) struct Files(pub Vec<(String, String)>);

/// An error that a compiler found.
#[derive(Debug)]
pub(crate) struct Complaint<'a> {
    pub file: &'a str,
    pub line: usize,
    pub message: &'a str,
}

impl Files {
    /// Returns the text as a compiler can take it: spaces from a web page become plain ones, and
    /// `#line` is dropped, since reports quote the file by its true numbers.
    pub fn read(&mut self, path: &Path) -> Result<String, Error> {
        let name = name_of(path);
        if self.text(&name).is_none() {
            let bytes = crate::read(path, MAX_SOURCE_BYTES)?;
            self.add(path, &encoding_rs::UTF_8.decode(&bytes).0);
        }
        if self.0.iter().map(|(_, text)| text.len() as u64).sum::<u64>() > MAX_SOURCE_BYTES {
            return Err(Error::TooLarge { path: path.into(), limit: MAX_SOURCE_BYTES });
        }
        let text = self.text(&name).unwrap_or_default().replace(['\u{a0}', '\u{200b}', '\0'], " ");
        Ok(pattern(r"(?m)^[ \t]*#[ \t]*line[ \t][^/\n]*").replace_all(&text, "").into_owned())
    }

    /// Makes a text known under a path, which need not be a file's.
    pub fn add(&mut self, path: &Path, text: &str) {
        self.0.push((name_of(path), text.replace("\r\n", "\n").replace('\r', "\n")));
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, text)| text.as_str())
    }

    pub fn mention(&self, regex: &str) -> bool {
        self.0.iter().any(|(_, text)| has(text, regex))
    }

    /// Quotes the line of each complaint. Without any, the compiler's whole `log` has to do.
    pub fn refusal(&self, complaints: Vec<Complaint>, log: &str) -> Error {
        let quote = |Complaint { file, line, message }| match self
            .text(file)
            .and_then(|text| text.lines().nth(line.checked_sub(1)?))
        {
            Some(source) => {
                format!("{file}:{line}: {message}\n{line:>5} | {:.MAX_QUOTED$}", source.trim_end())
            }
            None if file == GENERATED => format!("at the end of the file: {message}"),
            None if line == 0 => message.into(),
            None => format!("{file}:{line}: {message}"),
        };
        let quoted: Vec<_> = complaints.into_iter().take(MAX_COMPLAINTS).map(quote).collect();
        Error::Compile(if quoted.is_empty() { log.trim().into() } else { quoted.join("\n") })
    }
}

/// Takes preprocessed code, which starts in the file called `name`.
pub(crate) fn check_nesting(name: &str, code: &str) -> Result<(), String> {
    let mark = pattern(r#"^#line (\d+) "(.*)""#);
    let (mut place, mut depth) = ((name, None), 0);
    for text in code.lines() {
        if let Some((_, [line, file])) = mark.captures(text).map(|found| found.extract()) {
            place = (file, line.parse::<usize>().ok());
            continue;
        }
        for byte in text.bytes() {
            match byte {
                b'(' | b'[' | b'{' if depth == MAX_BRACKET_DEPTH => {
                    let line = place.1.map_or(String::new(), |line| format!(":{line}"));
                    return Err(format!("{}{line}: brackets nest over {depth} deep", place.0));
                }
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        place.1 = place.1.map(|line| line + 1);
    }
    Ok(())
}
