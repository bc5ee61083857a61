//! Which launches are profiled.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;

use catalog::nvtx::{Pattern, Ranges};
use regex::Regex;

use crate::{Filter, Kernel, Result, Settings, hosting};

/// Its length is the number of launches that have matched, in all processes.
const MATCHED: &str = "matched";

pub struct Selection {
    filter: Filter,
    name: Option<Regex>,
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
    journal: PathBuf,
    /// The length of [`MATCHED`], when this process last looked.
    matched: u64,
    /// The launches that this process has chosen and not ended.
    unfinished: u64,
    /// The program has turned profiling off. Its launches then count towards nothing.
    pub is_paused: bool,
}

impl Selection {
    pub fn new(Settings { filter, journal, .. }: &Settings) -> Result<Selection> {
        let name = filter.kernel_name.as_deref().map(Regex::new).transpose()?;
        let is_paused = filter.wait_for_start;
        // The command line has checked them.
        let parse = |texts: &[String]| texts.iter().flat_map(|text| text.parse()).collect();
        Ok(Selection {
            filter: filter.clone(),
            name,
            included: parse(&filter.nvtx_include),
            excluded: parse(&filter.nvtx_exclude),
            journal: journal.clone(),
            matched: 0,
            unfinished: 0,
            is_paused,
        })
    }

    pub fn matches(&self, kernel: &Kernel) -> bool {
        self.name.as_ref().is_none_or(|name| kernel.is_named(name))
    }

    pub fn allows(&self, ranges: &Ranges) -> bool {
        let matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(ranges));
        (self.included.is_empty() || matches(&self.included)) && !matches(&self.excluded)
    }

    /// Whether a launch could be profiled now, without counting it.
    pub fn may_choose(&self, kernel: &Kernel) -> bool {
        self.matches(kernel) && !self.is_paused && !self.is_done()
    }

    /// Counts one more launch that matches, and says whether to profile it.
    pub fn claim(&mut self) -> io::Result<bool> {
        let is_chosen = self.count_match()?;
        self.unfinished += u64::from(is_chosen);
        Ok(is_chosen)
    }

    fn count_match(&mut self) -> io::Result<bool> {
        if self.filter.launch_skip == 0 && self.filter.launch_count.is_none() {
            return Ok(true);
        }
        if self.is_done() {
            return Ok(false);
        }
        let tally = self.open(MATCHED)?;
        tally.lock()?;
        let number = tally.metadata()?.len();
        tally.set_len(number + 1)?;
        tally.unlock()?;
        self.matched = number + 1;
        let past_skip = number.checked_sub(self.filter.launch_skip);
        Ok(past_skip
            .is_some_and(|index| self.filter.launch_count.is_none_or(|count| index < count)))
    }

    fn is_done(&self) -> bool {
        let Filter { launch_skip, launch_count, .. } = self.filter;
        launch_count.is_some_and(|count| self.matched >= launch_skip.saturating_add(count))
    }

    pub fn wants_to_stop(&self) -> bool {
        self.filter.stop_when_done && self.is_done() && self.unfinished == 0
    }

    /// For a chosen launch that has ended, recorded or not.
    pub fn release(&mut self) {
        self.unfinished -= 1;
    }

    /// Counts one more chosen launch as recorded.
    pub fn finish(&mut self) -> io::Result<()> {
        self.release();
        if self.filter.stop_when_done {
            self.open(hosting::FINISHED)?.write_all(b".")?;
        }
        Ok(())
    }

    /// Anew each time, since the program may have closed a descriptor and reused its number.
    fn open(&self, name: &str) -> io::Result<File> {
        OpenOptions::new().create(true).append(true).open(self.journal.join(name))
    }
}
