//! The file that `--list-inputs` prints and `--inputs` reads: one option on each line.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use shader::{Declared, InputKind};

use crate::files;

const MAX_BYTES: u64 = 16 << 20;

const HEAD: &str = "\
# Give this file to --inputs. A line that starts with ? is a guess, and reports call its
# input made up: put in the real value, and remove the mark. One that starts with # is optional.
";

/// An option with its value.
#[derive(Clone, Debug)]
pub struct Setting {
    pub option: String,
    pub value: String,
    pub is_guess: bool,
}

impl Setting {
    pub fn new(option: &str, value: impl fmt::Display) -> Setting {
        Setting { option: option.into(), value: value.to_string(), is_guess: false }
    }

    /// `None` for a line with nothing but a comment.
    fn parse(line: &str) -> Result<Option<Setting>> {
        let ends = |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with(char::is_whitespace);
        let line =
            line[..line.match_indices('#').find(ends).map_or(line.len(), |(at, _)| at)].trim();
        let (is_guess, line) =
            line.strip_prefix('?').map_or((false, line), |rest| (true, rest.trim()));
        let (option, value) = match line.split_at_checked(2) {
            _ if line.is_empty() => return Ok(None),
            Some((option @ ("-D" | "-I"), value)) => (option, value),
            Some(("--", _)) => line
                .split_once([' ', '\t', '='])
                .with_context(|| format!("{line} needs a value"))?,
            _ => bail!("expected an option and its value, as in `--uniform iTime=2`"),
        };
        let value = value.trim();
        let unquoted =
            ['\'', '"'].iter().find_map(|&mark| value.strip_prefix(mark)?.strip_suffix(mark));
        Ok(Some(Setting { is_guess, ..Setting::new(option, unquoted.unwrap_or(value)) }))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mark = if self.is_guess { "? " } else { "" };
        write!(formatter, "{mark}{} {}", self.option, self.value)
    }
}

/// Gives each of the file's settings to `apply`, in order.
pub fn read(path: &Path, mut apply: impl FnMut(Setting) -> Result<()>) -> Result<()> {
    files::claim_input(path)?;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{} is over {} MiB", path.display(), MAX_BYTES >> 20);
    for (line, number) in encoding_rs::UTF_8.decode(&bytes).0.lines().zip(1..) {
        let applied = Setting::parse(line).and_then(|setting| setting.map_or(Ok(()), &mut apply));
        applied.with_context(|| format!("{}:{number}", path.display()))?;
    }
    Ok(())
}

/// The settings that were given, and then a line for each other input.
pub fn listing(given: &[Setting], declared: &[Declared]) -> Vec<String> {
    let mut lines: Vec<_> =
        HEAD.lines().map(String::from).chain(given.iter().map(Setting::to_string)).collect();
    for Declared { kind, name, value, about, is_optional } in declared {
        let option = match kind {
            InputKind::Argument => "--arg",
            InputKind::Uniform => "--uniform",
            InputKind::Texture => "--texture",
        };
        let (mark, equals) =
            (if *is_optional { '#' } else { '?' }, if name.is_empty() { "" } else { "=" });
        // The names are the shader's, and must not start lines of their own.
        let line = format!("{:44}  # {about}", format!("{mark} {option} {name}{equals}{value}"));
        let line = line.replace(char::is_control, " ");
        if *kind == InputKind::Argument || name.is_empty() || !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}
