//! The file that a hosted process appends to after each launch, so that a crash loses nothing.
//!
//! It holds one JSON record a line, and indices in it are its own. It lasts only until it is merged.
//!
//! No descriptor stays open between records. The hosted program may close any that it does not know,
//! and its next file would then get the same number.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{
    Builder, Cause, Counts, Ending, Error, Kernel, Launch, NewLaunch, Notice, Profile, Sink,
    SourceFile,
};

const SUFFIX: &str = ".journal";

/// Tables are remembered so as not to write them again, but only up to this many rows in all.
const REMEMBERED_ROWS: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
enum Record {
    File(SourceFile),
    Kernel(Kernel),
    Counts(Counts),
    /// A launch of this kernel was queued. A `Launch`, `Faulted` or `Withdrawn` follows if it ends.
    Started(usize),
    Faulted(usize),
    /// It was dropped because of another's fault.
    Withdrawn(usize),
    /// A GPU would not have started a launch of the kernel with this name.
    Refused(String),
    /// With its start in nanoseconds since the Unix epoch.
    Launch(u64, Launch),
    /// The same, of a launch that is still running. It holds until a later record of that launch.
    Checkpoint(u64, Launch, Counts),
    Notice(Notice),
    LibraryCall(String),
    Trial,
}

/// One process's journal.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    /// Encoded records that the next write will carry.
    pending: Vec<u8>,
    /// A write failed part-way, so anything after it would be unreadable.
    broken: bool,
    files: usize,
    kernels: usize,
    tables: usize,
    remembered: HashMap<Counts, usize>,
    remembered_rows: usize,
}

impl Journal {
    /// Starts a journal under a new name in `folder`.
    pub fn create(folder: &Path) -> io::Result<Journal> {
        let (_, path) = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(folder)?.keep()?;
        Ok(Journal {
            path,
            pending: Vec::new(),
            broken: false,
            files: 0,
            kernels: 0,
            tables: 0,
            remembered: HashMap::new(),
            remembered_rows: 0,
        })
    }

    /// Call it before a launch, so that the profile can name the kernel that was cut short.
    pub fn start_launch(&mut self, kernel: usize) -> io::Result<()> {
        self.append(&Record::Started(kernel))
    }

    /// Saves an estimate of a running launch, for the case that it never ends.
    pub fn checkpoint(
        &mut self,
        NewLaunch { launch, counts, started }: NewLaunch,
    ) -> io::Result<()> {
        self.append(&Record::Checkpoint(nanoseconds(started), launch, counts))
    }

    pub fn fail_launch(&mut self, kernel: usize) -> io::Result<()> {
        self.append(&Record::Faulted(kernel))
    }

    pub fn withdraw_launch(&mut self, kernel: usize) -> io::Result<()> {
        self.append(&Record::Withdrawn(kernel))
    }

    pub fn refuse_launch(&mut self, kernel: &str) -> io::Result<()> {
        self.append(&Record::Refused(kernel.to_owned()))
    }

    pub fn add_library_call(&mut self, name: &str) -> io::Result<()> {
        self.append(&Record::LibraryCall(name.to_owned()))
    }

    /// For a launch that an autotuner times, which is not profiled.
    pub fn add_trial(&mut self) -> io::Result<()> {
        self.append(&Record::Trial)
    }

    fn encode(&mut self, record: &Record) -> io::Result<()> {
        serde_json::to_writer(&mut self.pending, record)?;
        self.pending.push(b'\n');
        Ok(())
    }

    fn append(&mut self, record: &Record) -> io::Result<()> {
        self.encode(record)?;
        let written = if self.broken {
            Err(io::Error::other("an earlier write to the journal failed"))
        } else {
            let file = OpenOptions::new().append(true).open(&self.path);
            file.and_then(|mut file| file.write_all(&self.pending))
        };
        self.broken = written.is_err();
        self.pending.clear();
        written
    }

    fn table_of(&mut self, counts: Counts) -> io::Result<usize> {
        if let Some(&index) = self.remembered.get(&counts) {
            return Ok(index);
        }
        if self.remembered_rows > REMEMBERED_ROWS {
            self.remembered.clear();
            self.remembered_rows = 0;
        }
        self.remembered_rows += counts.rows.len();
        self.remembered.insert(counts.clone(), self.tables);
        self.encode(&Record::Counts(counts))?;
        Ok(take_next(&mut self.tables))
    }
}

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

fn take_next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter - 1
}

impl Sink for Journal {
    fn add_file(&mut self, file: SourceFile) -> io::Result<usize> {
        self.encode(&Record::File(file))?;
        Ok(take_next(&mut self.files))
    }

    fn add_kernel(&mut self, kernel: Kernel) -> io::Result<usize> {
        self.encode(&Record::Kernel(kernel))?;
        Ok(take_next(&mut self.kernels))
    }

    fn add_launch(&mut self, NewLaunch { launch, counts, started }: NewLaunch) -> io::Result<()> {
        let counts = self.table_of(counts)?;
        self.append(&Record::Launch(nanoseconds(started), Launch { counts, ..launch }))
    }

    fn add_notice(&mut self, notice: Notice) -> io::Result<()> {
        self.append(&Record::Notice(notice))
    }
}

/// Makes one profile of every journal in `folder`. A record that was cut short is left out.
pub fn merge_journals(folder: &Path) -> Result<Profile, Error> {
    let unreadable = |path: &Path, source| Error::Read { path: path.to_owned(), source };
    let mut paths = fs::read_dir(folder)
        .and_then(|entries| {
            entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<PathBuf>>>()
        })
        .map_err(|source| unreadable(folder, source))?;
    paths.retain(|path| path.to_string_lossy().ends_with(SUFFIX));
    paths.sort();

    let mut builder = Builder::default();
    let mut lost = Vec::new();
    for path in paths {
        lost.extend(replay(&path, &mut builder).map_err(|source| unreadable(&path, source))?);
    }
    let mut profile = builder.finish();
    profile.validate().map_err(|cause| Error::Inconsistent { path: folder.to_owned(), cause })?;
    drop_minor_partial_launches(&mut profile);
    profile.ending = ending(&profile, lost);
    profile.end_at_fault();
    Ok(profile)
}

/// A launch that is counted only as far as it got leaves its kernel without times and what-ifs. That
/// is too high a price where the kernel's other launches did more.
fn drop_minor_partial_launches(profile: &mut Profile) {
    let Profile { launches, counts, .. } = profile;
    if launches.iter().any(Launch::is_partial) {
        let executed = |launch: &Launch| counts[launch.counts].executed();
        let mut whole = HashMap::<usize, u64>::new();
        for launch in launches.iter().filter(|launch| !launch.is_partial()) {
            *whole.entry(launch.kernel).or_default() += executed(launch);
        }
        launches.retain(|launch| {
            !launch.is_partial() || Some(&executed(launch)) > whole.get(&launch.kernel)
        });
    }
}

/// A launch that is not in the profile, or only as an estimate.
enum Lost {
    Refused(String),
    /// Of the profile's kernel with this index.
    Unfinished(usize),
    Faulted(usize),
}

fn ending(profile: &Profile, lost: Vec<Lost>) -> Ending {
    let name = |kernel: usize| Some(profile.kernels[kernel].name.clone());
    let mut ending = Ending::Finished;
    for launch in lost {
        match launch {
            Lost::Refused(kernel) => ending.cut(Cause::RefusedLaunch, Some(kernel)),
            Lost::Unfinished(kernel) => ending.cut(Cause::AbandonedLaunch, name(kernel)),
            Lost::Faulted(kernel) => ending.cut(Cause::Fault, name(kernel)),
        }
    }
    ending
}

fn replay(path: &Path, builder: &mut Builder) -> io::Result<Vec<Lost>> {
    let (mut lost, mut unfinished) = (Vec::new(), VecDeque::new());
    let (mut files, mut kernels, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    let mut checkpoints = BTreeMap::<u64, NewLaunch>::new();
    let mut reader = BufReader::new(File::open(path)?);
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        match serde_json::from_slice(&line)? {
            Record::File(file) => files.push(builder.add_file(file)?),
            Record::Kernel(mut kernel) => {
                for position in
                    kernel.instructions.iter_mut().flat_map(|instruction| &mut instruction.source)
                {
                    renumber(&mut position.file, &files)?;
                }
                kernels.push(builder.add_kernel(kernel)?);
            }
            Record::Counts(counts) => tables.push(builder.add_counts(counts)),
            Record::Started(mut kernel) => {
                renumber(&mut kernel, &kernels)?;
                unfinished.push_back(kernel);
            }
            Record::Faulted(mut kernel) => {
                renumber(&mut kernel, &kernels)?;
                remove_oldest(&mut unfinished, kernel);
                checkpoints.retain(|_, saved| saved.launch.kernel != kernel);
                lost.push(Lost::Faulted(kernel));
            }
            Record::Withdrawn(mut kernel) => {
                renumber(&mut kernel, &kernels)?;
                remove_oldest(&mut unfinished, kernel);
                checkpoints.retain(|_, saved| saved.launch.kernel != kernel);
            }
            Record::Checkpoint(key, mut launch, counts) => {
                renumber(&mut launch.kernel, &kernels)?;
                let started = SystemTime::UNIX_EPOCH + Duration::from_nanos(key);
                checkpoints.insert(key, NewLaunch { launch, counts, started });
            }
            Record::Refused(kernel) => lost.push(Lost::Refused(kernel)),
            Record::Launch(started, mut launch) => {
                renumber(&mut launch.kernel, &kernels)?;
                remove_oldest(&mut unfinished, launch.kernel);
                checkpoints.remove(&started);
                renumber(&mut launch.counts, &tables)?;
                let started = SystemTime::UNIX_EPOCH + Duration::from_nanos(started);
                builder.add_counted_launch(started, launch);
            }
            Record::Notice(notice) => builder.add_notice(notice)?,
            Record::LibraryCall(name) => {
                *builder.unprofiled.library_calls.entry(name).or_default() += 1
            }
            Record::Trial => builder.unprofiled.trials += 1,
        }
        line.clear();
    }
    checkpoints.into_values().try_for_each(|launch| builder.add_launch(launch))?;
    lost.extend(unfinished.into_iter().map(Lost::Unfinished));
    Ok(lost)
}

fn remove_oldest(launches: &mut VecDeque<usize>, kernel: usize) {
    if let Some(index) = launches.iter().position(|&other| other == kernel) {
        launches.remove(index);
    }
}

fn renumber(index: &mut usize, merged: &[usize]) -> io::Result<()> {
    let missing = || io::Error::other("a record refers to one that is not there");
    *index = *merged.get(*index).ok_or_else(missing)?;
    Ok(())
}
