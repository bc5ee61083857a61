//! All that a call of nvcc would read, found without compiling.
//!
//! A list of the files that the last build read cannot show that a search would now end elsewhere.
//! So, as in ccache's preprocessor mode, the tools do their searches again each time. nvcc gives its
//! [`Plan`], the preprocessor runs on each source, and the linker makes a trial link of nothing with
//! the real libraries. The hash covers what they print, and every file and program that they name.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use crate::plan::{Plan, Subcommand, is_options_file};
use crate::tool::output_of;
use crate::{Key, Result, scratch_folder};

/// Larger files, which are tools and libraries, go by their [`Version`] and not their contents.
const MAX_HASHED_BYTES: u64 = 512 << 10;

/// Options and assembler directives that read files which no tool reports.
const OPAQUE_OPTIONS: [&str; 4] =
    ["@", "-fprofile-use", "-fauto-profile", "-fbranch-probabilities"];
const OPAQUE_DIRECTIVES: [&str; 2] = [".incbin", ".include "];

const EMPTY_ARCHIVE: &[u8; 8] = b"!<arch>\n";
/// It only names its members, which can change without it.
const THIN_ARCHIVE: &[u8; 8] = b"!<thin>\n";

pub(crate) struct Inputs {
    pub key: Key,
    /// What the preprocessor read.
    pub sources: BTreeSet<PathBuf>,
    versions: BTreeMap<PathBuf, Version>,
}

/// A file's size, and the times of its last write and its last change of any kind.
type Version = [i64; 5];

/// What the tools told of one subcommand.
#[derive(Default)]
struct Findings {
    text: String,
    sources: BTreeSet<PathBuf>,
    /// Most of these are no file, and are passed over.
    names: Vec<PathBuf>,
}

impl Inputs {
    /// `None` where they cannot be known, as when a source does not preprocess.
    pub fn of(nvcc: &Command) -> Result<Option<Inputs>> {
        let scratch = scratch_folder()?;
        Ok(Plan::of(nvcc, scratch.path()).and_then(|plan| Inputs::of_plan(&plan)))
    }

    /// Whether no file has been written since it was hashed.
    pub fn are_untouched(&self) -> bool {
        self.versions.iter().all(|(file, version)| version_of(file) == Some(*version))
    }

    fn of_plan(plan: &Plan) -> Option<Inputs> {
        let examined = thread::scope(|scope| {
            let threads =
                plan.subcommands.iter().map(|subcommand| scope.spawn(|| examine(plan, subcommand)));
            let threads: Vec<_> = threads.collect();
            threads.into_iter().map(|thread| thread.join().ok()?).collect::<Option<Vec<_>>>()
        })?;
        let libdevice = fs::read_dir(plan.variable("NVVMIR_LIBRARY_DIR"));
        let mut names: BTreeSet<_> = libdevice.ok()?.flatten().map(|file| file.path()).collect();
        names.extend(["as", "ld"].iter().filter_map(|tool| plan.program(tool)));

        let (mut key, mut sources) = (Key::default(), BTreeSet::new());
        for findings in examined {
            key = key.with(findings.text);
            sources.extend(findings.sources);
            names.extend(findings.names);
        }
        if sources.is_empty() {
            return None;
        }
        names.retain(|name| !plan.is_temporary(&name.to_string_lossy()));
        let files = names.iter().chain(&sources);
        let versions: BTreeMap<_, _> =
            files.filter_map(|file| Some((file.clone(), version_of(file)?))).collect();
        let is_source = |file: &Path| sources.contains(file);
        for (file, version) in &versions {
            key = key.with_path(file).with(identity(file, version, is_source(file))?);
        }
        Some(Inputs { key, sources, versions })
    }
}

fn examine(plan: &Plan, subcommand: &Subcommand) -> Option<Findings> {
    let compiles_host_source = subcommand.has("-c")
        && subcommand.has("-x")
        && subcommand.words.iter().filter(|word| plan.is_temporary(word)).count() <= 1;
    let mut findings = if subcommand.has("-E") || compiles_host_source {
        preprocess(plan, subcommand)?
    } else if subcommand.has("-Wl,--start-group") {
        link(plan, subcommand)?
    } else {
        Findings::default()
    };
    let is_opaque = |option: &str| {
        is_options_file(option) || OPAQUE_OPTIONS.iter().any(|start| option.starts_with(start))
    };
    // `--keep` asks for the files in between, which only a build leaves.
    let keeps_files =
        subcommand.has("-E") && !subcommand.words.last().is_some_and(|it| plan.is_temporary(it));
    if keeps_files || subcommand.words.iter().flat_map(|word| word.split(',')).any(is_opaque) {
        return None;
    }
    findings.text += &plan.normalised(&subcommand.line);
    findings.names.extend(plan.program(subcommand.words.first()?));
    findings.names.extend(names_in(&subcommand.words));
    Some(findings)
}

/// With `-v`, the host compiler names its own programs and all options that they get.
fn preprocess(plan: &Plan, subcommand: &Subcommand) -> Option<Findings> {
    let (command, _output) = subcommand.line.rsplit_once(" -o ")?;
    let output = output_of(&mut plan.shell(&format!("{command} -E -v"))).ok()?;
    let (code, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8(output.stderr));
    if OPAQUE_DIRECTIVES.iter().any(|directive| code.contains(directive)) {
        return None;
    }
    let log = plan.normalised(&log.ok()?);
    let line_markers = code.lines().filter(|line| line.starts_with("# "));
    let marked: BTreeSet<_> = line_markers.filter_map(|line| line.split('"').nth(1)).collect();
    Some(Findings {
        sources: marked.into_iter().map(PathBuf::from).filter(|file| file.is_file()).collect(),
        names: names_in_log(&log),
        text: Key::default().with(&output.stdout).with(log).to_string(),
    })
}

fn link(plan: &Plan, subcommand: &Subcommand) -> Option<Findings> {
    for object in subcommand.words.iter().filter(|it| plan.is_temporary(it) && it.ends_with(".o")) {
        fs::write(object, EMPTY_ARCHIVE).ok()?;
    }
    let trial = format!("{} -v -Wl,--trace,--unresolved-symbols=ignore-all", subcommand.line);
    let output = output_of(&mut plan.shell(&trial)).ok()?;
    let opened = plan.normalised(str::from_utf8(&output.stdout).ok()?);
    let mut names = names_in_log(str::from_utf8(&output.stderr).ok()?);
    names.extend(opened.lines().map(PathBuf::from));

    // nvlink reads an archive even where the host's linker takes a shared library instead.
    let with_prefix =
        |prefix| subcommand.words.iter().filter_map(move |word| word.strip_prefix(prefix));
    let library_path = plan.variable("LIBRARY_PATH");
    for folder in with_prefix("-L").map(PathBuf::from).chain(env::split_paths(&library_path)) {
        names.extend(with_prefix("-l").map(|library| folder.join(format!("lib{library}.a"))));
    }
    Some(Findings { text: opened, names, ..Findings::default() })
}

fn names_in_log(log: &str) -> Vec<PathBuf> {
    names_in(&log.lines().filter_map(shlex::split).flatten().collect::<Vec<_>>())
}

/// Words, and values as in `--image3=kind=ptx,file=a.ptx`.
fn names_in(words: &[String]) -> Vec<PathBuf> {
    let names = words.iter().flat_map(|word| word.split(['=', ',']).chain([word.as_str()]));
    names.map(PathBuf::from).collect()
}

fn version_of(path: &Path) -> Option<Version> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some([file.len() as i64, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
}

/// Bytes that differ once the file does.
fn identity(path: &Path, version: &Version, is_source: bool) -> Option<Vec<u8>> {
    let is_hashed = is_source || version[0] as u64 <= MAX_HASHED_BYTES;
    let wanted = if is_hashed { u64::MAX } else { THIN_ARCHIVE.len() as u64 };
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(wanted).read_to_end(&mut bytes).ok()?;
    if !is_hashed {
        bytes.extend(version.iter().flat_map(|number| number.to_le_bytes()));
    }
    (!bytes.starts_with(THIN_ARCHIVE)).then_some(bytes)
}
