//! Joins a report's counts with the listings of its kernels.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use catalog::Catalog;
use profile::{Builder, Counts, Launch, NewLaunch, Notice, Origin, Profile, Severity, Sink};
use rayon::prelude::*;
use sass::{Arch, Listing, Section};
use toolchain::{Disassembly, SourceStamps, Toolchain};

use crate::file::{Measured, RecordedLaunch};
use crate::{Problem, Recording, outcomes};

/// A kernel: the index of its cubin, and its symbol.
type Key<'a> = (Option<usize>, &'a str);

fn key(launch: &RecordedLaunch) -> Key<'_> {
    (launch.cubin, &launch.symbol)
}

impl Recording {
    /// A launch whose code cannot be read is left out with a warning, unless all are.
    pub fn to_profile(&self, toolchain: &Toolchain) -> Result<Profile, Problem> {
        let listings = self.listings(toolchain);
        let stamps = self.cubins.iter().map(|cubin| toolchain.source_stamps(&[], cubin, None));
        let stamps: Vec<_> = stamps.map(Result::unwrap_or_default).collect();
        let mut edited_files = BTreeSet::new();
        let mut builder = Builder::default();
        let mut catalog = Catalog::default();
        let mut kernels = HashMap::new();
        let mut unreadable = BTreeMap::new();
        for recorded in &self.launches {
            let name = || catalog::demangle(&recorded.symbol);
            let counted = listings[&key(recorded)].as_ref().map_err(String::clone);
            let counted = counted.and_then(|code| Ok((code, counts(&code.sections, recorded)?)));
            let (listing, counts) = match counted {
                Ok(counted) => counted,
                Err(cause) => {
                    unreadable.insert(name(), cause);
                    continue;
                }
            };
            let kernel = match kernels.get(&key(recorded)) {
                Some(&kernel) => kernel,
                None => {
                    let is_edited = |path: &str| {
                        let stamps = recorded.cubin.map(|cubin| &stamps[cubin]);
                        let edited = stamps.is_some_and(|it| self.is_edited(path, it, recorded));
                        edited_files.extend(edited.then(|| path.to_owned()));
                        edited
                    };
                    let Listing { arch, sections } = listing;
                    catalog.add_kernel(&mut builder, &name(), *arch, sections, is_edited)?
                }
            };
            kernels.insert(key(recorded), kernel);
            let launch = Launch {
                measured_nanoseconds: recorded.nanoseconds_taken,
                ..Launch::new(kernel, recorded.grid, recorded.block)
            };
            let started = UNIX_EPOCH.checked_add(Duration::from_secs(recorded.seconds));
            builder.add_launch(NewLaunch {
                launch,
                counts,
                started: started.unwrap_or(UNIX_EPOCH),
            })?;
        }
        let mut problems =
            unreadable.into_iter().map(|(kernel, cause)| Problem::NoCode { kernel, cause });
        if let Some(problem) = kernels.is_empty().then(|| problems.next()).flatten() {
            return Err(problem);
        }
        let left_out = problems.map(|problem| format!("{problem}; its launches are left out"));
        let uncounted = format!("launches without counts for each instruction: {}", self.uncounted);
        for message in left_out.chain((self.uncounted > 0).then_some(uncounted)) {
            builder.add_notice(Notice {
                severity: Severity::Warning,
                message,
                instruction: None,
            })?;
        }
        self.complete(builder.finish(), &edited_files)
    }

    /// The report's copy of a source dates from the recording, which may be after an edit too.
    fn is_edited(&self, path: &str, stamps: &SourceStamps, launch: &RecordedLaunch) -> bool {
        let file = Path::new(path);
        let Some(copy) = self.sources.get(path) else { return stamps.is_edited(file) };
        let age =
            toolchain::last_written(file).and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let is_this_file = age.is_some_and(|age| age.as_secs() <= launch.seconds);
        is_this_file && stamps.is_edited(file) || !stamps.allows_size(file, copy.len())
    }

    /// For each kernel: its own section, then those of the functions that it called.
    fn listings(&self, toolchain: &Toolchain) -> HashMap<Key<'_>, Result<Listing, String>> {
        let mut ran = HashMap::<Option<usize>, BTreeMap<&str, BTreeSet<&String>>>::new();
        for launch in &self.launches {
            let of_kernel = ran.entry(launch.cubin).or_default().entry(&launch.symbol).or_default();
            of_kernel.extend(launch.functions.keys());
        }
        let open = |cubin: Option<usize>, kernels: Vec<&str>| -> Result<_, String> {
            let cubin = cubin.ok_or("the report was made with `--import-sass no`")?;
            let read = || {
                let disassembly = Disassembly::new(self.cubins[cubin].clone())?;
                // One call serves them all. A kernel that it fails for is named below.
                drop(disassembly.kernels(toolchain, &kernels));
                Ok((disassembly.functions(toolchain)?.concat(), disassembly))
            };
            read().map_err(|error: toolchain::Error| error.to_string())
        };
        let read = |(functions, disassembly): &(String, Disassembly),
                    symbol: &str,
                    ran: BTreeSet<&String>| {
            let text =
                disassembly.kernels(toolchain, &[symbol]).map_err(|error| error.to_string())?;
            let listing = Listing::parse(&(text.concat() + functions), Arch::HOPPER);
            let mut listing = listing.map_err(|error| error.to_string())?;
            listing.sections.retain(|section| {
                let inner = section.functions.iter().map(|function| &function.name);
                section.name == symbol
                    || inner.chain([&section.name]).any(|name| ran.contains(name))
            });
            listing.sections.sort_by_key(|section| section.name != symbol);
            Ok(listing)
        };
        let of_cubins = ran.into_par_iter().flat_map_iter(|(cubin, kernels)| {
            let opened = open(cubin, kernels.keys().copied().collect());
            kernels.into_iter().map(move |(symbol, ran)| {
                let opened = opened.as_ref().map_err(String::clone);
                ((cubin, symbol), opened.and_then(|opened| read(opened, symbol, ran)))
            })
        });
        of_cubins.collect()
    }

    fn complete(
        &self,
        mut profile: Profile,
        edited: &BTreeSet<String>,
    ) -> Result<Profile, Problem> {
        // The file at that path here may be another, or edited since.
        for file in
            profile.files.iter_mut().filter(|file| !file.library && !edited.contains(&file.path))
        {
            if let Some(saved) = self.sources.get(&file.path) {
                file.text = Some(encoding_rs::UTF_8.decode(saved).0.into_owned());
            }
        }
        let or =
            |text: String, otherwise: &str| if text.is_empty() { otherwise.into() } else { text };
        profile.command = self.program.iter().cloned().collect();
        profile.origin = Origin::Measured {
            device: or(self.devices.join(" and "), "a GPU"),
            profiler: or(self.profiler.clone(), "Nsight Compute"),
        };
        profile.validate().map_err(Problem::Inconsistent)?;
        Ok(profile)
    }
}

fn counts(sections: &[Section], launch: &RecordedLaunch) -> Result<Counts, String> {
    let blank = |section: &Section| vec![Measured::default(); section.instructions.len()];
    let mut measured: Vec<_> = sections.iter().map(blank).collect();
    for (symbol, counted) in &launch.functions {
        let (section, start) = locate(sections, symbol).ok_or(format!("{symbol} is missing"))?;
        for &(offset, counts) in counted {
            let offset = offset.saturating_add(start.into());
            let instructions = &sections[section].instructions;
            let index = instructions.binary_search_by_key(&offset, |code| code.offset.into());
            let index = index.map_err(|_| "it ran code that lies outside its cubin")?;
            measured[section][index] = counts;
        }
    }
    let sections = sections.iter().zip(&measured);
    Ok(sections.flat_map(|(section, measured)| outcomes::complete(section, measured)).collect())
}

/// A function's section, and its offset there.
fn locate(sections: &[Section], symbol: &str) -> Option<(usize, u32)> {
    sections.iter().enumerate().find_map(|(index, section)| {
        let inner = section.functions.iter().find(|function| function.name == symbol);
        let start = (section.name == symbol).then_some(0).or(inner.map(|function| function.offset));
        Some((index, start?))
    })
}
