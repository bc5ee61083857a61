//! Putting a profile together, with each file, kernel and table of counts kept once.

use std::collections::HashMap;
use std::hash::Hash;
use std::io;
use std::time::SystemTime;

use crate::{Counts, Kernel, Launch, Notice, Profile, SourceFile, Unprofiled};

/// A finished launch, ready to be recorded.
#[derive(Clone, Debug)]
pub struct NewLaunch {
    /// Its `kernel` is what [`Sink::add_kernel`] returned. The sink sets its `counts`.
    pub launch: Launch,
    pub counts: Counts,
    /// Launches are put in order of this.
    pub started: SystemTime,
}

/// Where records go: a [`Builder`] in memory, or a [`crate::Journal`] on disk.
pub trait Sink {
    /// Returns the index by which positions refer to it.
    fn add_file(&mut self, file: SourceFile) -> io::Result<usize>;
    /// Returns the index by which launches refer to it.
    fn add_kernel(&mut self, kernel: Kernel) -> io::Result<usize>;
    fn add_launch(&mut self, launch: NewLaunch) -> io::Result<()>;
    /// For a notice that belongs to no recorded launch.
    fn add_notice(&mut self, notice: Notice) -> io::Result<()>;
}

/// A profile in the making. Its methods never fail.
#[derive(Debug, Default)]
pub struct Builder {
    files: Distinct<SourceFile>,
    kernels: Distinct<Kernel>,
    counts: Distinct<Counts>,
    launches: Vec<(SystemTime, Launch)>,
    notices: Vec<Notice>,
    pub(crate) unprofiled: Unprofiled,
}

impl Builder {
    pub fn finish(mut self) -> Profile {
        self.launches.sort_by_key(|(started, _)| *started);
        Profile {
            files: self.files.into_vec(),
            kernels: self.kernels.into_vec(),
            counts: self.counts.into_vec(),
            launches: self.launches.into_iter().map(|(_, launch)| launch).collect(),
            notices: self.notices,
            unprofiled: self.unprofiled,
            ..Profile::default()
        }
    }

    pub(crate) fn add_counts(&mut self, counts: Counts) -> usize {
        self.counts.index_of(counts)
    }

    pub(crate) fn add_counted_launch(&mut self, started: SystemTime, launch: Launch) {
        self.launches.push((started, launch));
    }
}

impl Sink for Builder {
    fn add_file(&mut self, file: SourceFile) -> io::Result<usize> {
        Ok(self.files.index_of(file))
    }

    fn add_kernel(&mut self, kernel: Kernel) -> io::Result<usize> {
        Ok(self.kernels.index_of(kernel))
    }

    fn add_launch(&mut self, NewLaunch { launch, counts, started }: NewLaunch) -> io::Result<()> {
        let counts = self.add_counts(counts);
        self.add_counted_launch(started, Launch { counts, ..launch });
        Ok(())
    }

    fn add_notice(&mut self, notice: Notice) -> io::Result<()> {
        self.notices.push(notice);
        Ok(())
    }
}

/// Numbers distinct values in the order they first come.
#[derive(Debug)]
struct Distinct<T>(HashMap<T, usize>);

impl<T> Default for Distinct<T> {
    fn default() -> Self {
        Distinct(HashMap::new())
    }
}

impl<T: Eq + Hash> Distinct<T> {
    fn index_of(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn into_vec(self) -> Vec<T> {
        let mut numbered: Vec<_> = self.0.into_iter().collect();
        numbered.sort_unstable_by_key(|(_, index)| *index);
        numbered.into_iter().map(|(value, _)| value).collect()
    }
}
