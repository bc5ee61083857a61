//! A shader's text as glslang gets it: one string, with `#line` marks and no comments.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use crate::{Error, MAX_SOURCE_BYTES, Options};

/// The name under which code that the user did not write is compiled.
pub(crate) const GENERATED: &str = "<generated>";

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_BRACKET_DEPTH: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Text {
    pub code: String,
    pub files: Vec<(String, String)>,
    /// The files being expanded, and those that said `#pragma once`.
    barred: Vec<PathBuf>,
}

pub(crate) fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("patterns are written in this crate")
}

pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let bytes = crate::read(path, MAX_SOURCE_BYTES)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A path as it can stand in a `#line` directive.
pub(crate) fn name_of(path: &Path) -> String {
    path.display().to_string().replace(['"', '\n'], "_")
}

impl Text {
    pub fn read(path: &Path, options: &Options) -> Result<Text, Error> {
        let mut text = Text::default();
        for path in options.common.as_deref().into_iter().chain([path]) {
            text.append(path, 0)?;
        }
        Ok(text)
    }

    pub fn has(&self, regex: &str) -> bool {
        pattern(regex).is_match(&self.code)
    }

    /// Replaces every match. Neither may span lines.
    pub fn replace(&mut self, regex: &str, with: &str) {
        let regex = pattern(regex);
        let replaced = self.code.split_inclusive('\n').map(|line| {
            if line.starts_with("#line ") { line.into() } else { regex.replace_all(line, with) }
        });
        self.code = replaced.collect();
    }

    /// The text of a line that a compiler's message names.
    pub fn line(&self, file: &str, line: usize) -> Option<&str> {
        let (_, text) = self.files.iter().find(|(name, _)| name == file)?;
        text.lines().nth(line.checked_sub(1)?)
    }

    fn append(&mut self, path: &Path, depth: usize) -> Result<(), Error> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.barred.contains(&identity) {
            return Ok(());
        }
        let (name, text) = (name_of(path), read_text(path)?);
        let code = without_comments(&text);
        check_nesting(&name, &code)?;
        if self.files.iter().all(|(known, _)| *known != name) {
            self.files.push((name.clone(), text));
        }
        self.barred.push(identity.clone());
        self.code += &format!("#line 1 \"{name}\"\n");
        let include = pattern(r#"^\s*#\s*include\s*["<](.+)[">]"#);
        let renumbering = pattern(r"^\s*#\s*line\s");
        for (line, next) in code.lines().zip(2..) {
            let Some(found) = include.captures(line) else {
                // Reports quote the file, so its lines keep their true numbers.
                self.code.extend([if renumbering.is_match(line) { "" } else { line }, "\n"]);
                continue;
            };
            let included = path.with_file_name(&found[1]);
            // The directive may lie in a part that the preprocessor skips, so leave errors to it.
            if depth == MAX_INCLUDE_DEPTH {
                self.code += "#error includes are nested too deeply\n";
            } else if included.is_file() {
                self.append(&included, depth + 1)?;
                self.code += &format!("#line {next} \"{name}\"\n");
            } else {
                self.code += &format!("#error cannot find \"{}\"\n", name_of(&included));
            }
            if self.code.len() as u64 > MAX_SOURCE_BYTES {
                return Err(Error::TooLarge { path: path.into(), limit: MAX_SOURCE_BYTES });
            }
        }
        self.code += "\n";
        if !code.contains("#pragma once") {
            self.barred.retain(|barred| *barred != identity);
        }
        Ok(())
    }
}

fn check_nesting(name: &str, code: &str) -> Result<(), Error> {
    let mut depth = 0;
    for (text, line) in code.lines().zip(1..) {
        for byte in text.bytes() {
            match byte {
                b'(' | b'[' | b'{' if depth == MAX_BRACKET_DEPTH => {
                    let message = format!("{name}:{line}: brackets nest over {depth} deep");
                    return Err(Error::Compile(message));
                }
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
    }
    Ok(())
}

/// Keeps every token on its line. Spaces from a web page become plain ones.
fn without_comments(text: &str) -> String {
    let ignored = pattern(r#""[^"\n]*"|//(?:\\\n|[^\n])*|(?s:/\*.*?\*/)|[\u{a0}\u{200b}\x00]"#);
    let blank = |found: &Captures| {
        let old = &found[0];
        if old.starts_with('"') {
            return old.to_owned();
        }
        // A comment does not end the directive that it lies in.
        let start = found.get(0).map_or(0, |whole| whole.start());
        let line = text[..start].rsplit('\n').next().unwrap_or_default();
        let line_end = if line.trim_start().starts_with("#define") { "\\\n" } else { "\n" };
        format!(" {}", line_end.repeat(old.matches('\n').count()))
    };
    ignored.replace_all(text, blank).into_owned()
}
