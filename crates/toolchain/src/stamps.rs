//! Tells whether a source file is still the one that device code was compiled from.
//!
//! ptxas writes each source's time and size into the cubin's line table. PTX has no such stamps, so
//! there a source counts as edited if it is newer than the file that holds the code. A file can get
//! a new time and keep its text, so the cache remembers which text it has seen under which stamp.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt, fs, io};

use gimli::{DebugLine, DebugLineOffset};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use crate::{Cache, Key, Result, Toolchain};

const SHELF: &str = "stamps";

/// ptxas writes zeros for a file that it cannot find, and replaces zeros that it is given.
const NO_STAMP: Stamp = Stamp { seconds: 1, bytes: 1 };

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    seconds: u64,
    bytes: u64,
}

pub fn last_written(file: &Path) -> Option<SystemTime> {
    fs::metadata(file).and_then(|file| file.modified()).ok()
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Stamp> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Stamp { seconds: seconds(file.modified().ok()?), bytes: file.len() })
    }

    pub fn parse(text: &str) -> Option<Stamp> {
        let (seconds, bytes) = text.split_once(", ")?;
        Some(Stamp { seconds: seconds.parse().ok()?, bytes: bytes.parse().ok()? })
    }
}

/// As in PTX's `.file`.
impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {}", self.seconds, self.bytes)
    }
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// What is known of the sources of some device code.
#[derive(Debug, Default)]
pub struct SourceStamps {
    /// Linked code has a stamp from each object that uses the file.
    stamps: HashMap<PathBuf, Vec<Stamp>>,
    written: Option<SystemTime>,
    cache: Option<Cache>,
    vouched_for: Mutex<HashSet<PathBuf>>,
}

impl Toolchain {
    /// For the `cubin` that was made of `image`, whose file, if it has one, was `written` then.
    pub fn source_stamps(
        &self,
        image: &[u8],
        cubin: &[u8],
        written: Option<SystemTime>,
    ) -> Result<SourceStamps> {
        let mut stamps = line_table_stamps(cubin);
        if stamps.is_empty() && !line_tables(cubin).is_empty() {
            stamps = line_table_stamps(&self.newest_cubin(image)?.unwrap_or_default());
        }
        Ok(SourceStamps { stamps, cache: Some(self.cache.clone()), ..SourceStamps::at(written) })
    }
}

impl SourceStamps {
    /// For code that has no stamps.
    pub fn at(written: Option<SystemTime>) -> SourceStamps {
        SourceStamps { written, ..SourceStamps::default() }
    }

    /// Whether the file's lines may no longer be those that the code names.
    pub fn is_edited(&self, path: &Path) -> bool {
        let Some(current) = Stamp::of(path) else { return false };
        let (Some(compiled), Some(cache)) = (self.stamps.get(path), &self.cache) else {
            let since = self.written.map(|time| seconds(time) + 1..=seconds(SystemTime::now()));
            return since.is_some_and(|since| since.contains(&current.seconds));
        };
        let mut vouched_for = self.vouched_for.lock().unwrap_or_else(PoisonError::into_inner);
        if compiled.contains(&current) && vouched_for.insert(path.to_owned()) {
            // Failing that, the file is merely not quoted once it gets a new time.
            cache.vouch_for(path, current).unwrap_or_default();
        }
        let is_vouched_for = |stamp| cache.voucher(path, stamp).is_ok_and(|file| file.exists());
        compiled.iter().any(|&stamp| stamp != current && !is_vouched_for(stamp))
    }

    /// Whether a copy of the file could be what was compiled.
    pub fn allows_size(&self, path: &Path, bytes: usize) -> bool {
        self.stamps.get(path).into_iter().flatten().all(|stamp| stamp.bytes == bytes as u64)
    }
}

impl Cache {
    /// Notes that the file had its present text when it had this stamp.
    pub(crate) fn vouch_for(&self, path: &Path, stamp: Stamp) -> io::Result<()> {
        fs::create_dir_all(self.root().join(SHELF))?;
        fs::write(self.voucher(path, stamp)?, "")
    }

    /// An empty file, whose name says all.
    fn voucher(&self, path: &Path, stamp: Stamp) -> io::Result<PathBuf> {
        let key = Key::default().with(stamp.to_string()).with_path(&path.canonicalize()?);
        Ok(self.path(SHELF, &key.with(fs::read(path)?)))
    }
}

/// ptxas would stamp each file as it is now, which says nothing of when this PTX was made.
pub(crate) fn without_stamping(ptx: &str) -> String {
    let version = ptx.lines().find_map(|line| line.trim_start().strip_prefix(".version"));
    let version = version.and_then(|rest| rest.split_whitespace().next()?.parse::<f32>().ok());
    // Older PTX has no place for a stamp.
    let takes_stamps = version.is_none_or(|version| version >= 3.2);
    let mut result = String::with_capacity(ptx.len());
    for line in ptx.lines() {
        result += line;
        if takes_stamps && line.trim_start().starts_with(".file") && line.trim_end().ends_with('"')
        {
            result += &format!(", {NO_STAMP}");
        }
        result.push('\n');
    }
    result
}

fn line_tables(cubin: &[u8]) -> &[u8] {
    let elf = ElfFile64::<LittleEndian>::parse(cubin).ok();
    elf.and_then(|elf| elf.section_by_name(".debug_line")?.data().ok()).unwrap_or_default()
}

fn line_table_stamps(cubin: &[u8]) -> HashMap<PathBuf, Vec<Stamp>> {
    let tables = DebugLine::new(line_tables(cubin), gimli::LittleEndian);
    let (mut stamps, mut offset) = (HashMap::<_, Vec<_>>::new(), 0);
    while let Ok(table) = tables.program(DebugLineOffset(offset), 8, None, None) {
        let header = table.header();
        offset += usize::from(header.format().initial_length_size()) + header.unit_length();
        for file in header.file_names() {
            let parts = file.directory(header).into_iter().chain([file.path_name()]);
            let path = parts.filter_map(|part| match part {
                gimli::AttributeValue::String(part) => Some(OsStr::from_bytes(part.slice())),
                _ => None,
            });
            let stamp = Stamp { seconds: file.timestamp(), bytes: file.size() };
            if stamp != NO_STAMP && stamp != Stamp::default() {
                stamps.entry(path.collect()).or_default().push(stamp);
            }
        }
    }
    stamps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ptx_that_has_stamps_is_given_one() {
        for (version, is_changed) in [("1.4", false), ("3.1", false), ("3.2", true), ("9.0", true)]
        {
            let ptx = format!("\t.version {version}\n\t.file 1 \"k.cu\"\n");
            assert_eq!(without_stamping(&ptx) != ptx, is_changed, "{version}");
        }
    }
}
