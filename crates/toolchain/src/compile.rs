//! Builds a source file with nvcc, unless nothing that the last build read has changed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{env, fs};

use crate::cache::Partial;
use crate::tool::output_of;
use crate::{IoContext, Key, Result, Tool, Toolchain, scratch_folder};

const SHELF: &str = "builds";

/// Holds a hash of the inputs' contents, then their paths, a line each.
const INPUTS: &str = ".inputs";

/// Variables that change what nvcc or the host compiler makes.
const COMPILER_VARIABLES: [&str; 6] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
];

/// What nvcc made, in the cache.
pub struct Build {
    pub path: PathBuf,
    /// What nvcc printed. Empty if it did not have to run.
    pub warnings: String,
}

impl Toolchain {
    /// Builds a program, optimised and with line information, for the shared CUDA runtime.
    pub fn build_program(&self, source: &Path, arch: u32, flags: &[OsString]) -> Result<Build> {
        let libraries = self.library_folder()?;
        let mut nvcc = self.nvcc(source, arch, flags);
        nvcc.arg("-cudart=shared").arg("-L").arg(&libraries).arg("-L").arg(libraries.join("stubs"));
        nvcc.env("LD_RUN_PATH", &libraries);
        self.compile(nvcc, Path::new(source.file_stem().unwrap_or_default()))
    }

    /// Builds only the device code, optimised and with line information.
    pub fn build_cubin(&self, source: &Path, arch: u32, flags: &[OsString]) -> Result<Build> {
        let mut nvcc = self.nvcc(source, arch, flags);
        nvcc.arg("-cubin");
        self.compile(nvcc, Path::new("kernels.cubin"))
    }

    /// nvcc warns of an option that is given twice, so a default is left out if `flags` has it.
    fn nvcc(&self, source: &Path, arch: u32, flags: &[OsString]) -> Command {
        let defaults = [
            ("-O2".to_owned(), &["-O", "--optimize"][..]),
            ("-lineinfo".to_owned(), &["-G", "--device-debug"]),
            (format!("-arch=sm_{arch}"), &["-arch", "--gpu-arch", "-gencode", "--generate-code"]),
        ];
        let given =
            |prefix: &&str| flags.iter().any(|flag| flag.to_string_lossy().starts_with(prefix));
        let mut nvcc = self.command(Tool::Nvcc);
        nvcc.args(
            defaults.iter().filter(|(_, rivals)| !rivals.iter().any(given)).map(|(flag, _)| flag),
        );
        nvcc.arg(source).args(flags);
        nvcc
    }

    /// Which headers a build reads is known only afterwards. So each command has one entry, which
    /// lists the files that it read and is good for as long as their contents stay the same.
    fn compile(&self, mut nvcc: Command, name: &Path) -> Result<Build> {
        let key = self.key_of_command(&nvcc)?;
        let entry = self.cache.path(SHELF, &key);
        let path = entry.join(name);
        let _lock = self.cache.lock(SHELF, &key)?;
        let record = fs::read_to_string(entry.join(INPUTS)).unwrap_or_default();
        if path.exists() && record == record_of(record.lines().skip(1)) {
            return Ok(Build { path, warnings: String::new() });
        }

        let mut inputs = files_named_by(&nvcc);
        let (partial, scratch) = (Partial::beside(&entry)?, scratch_folder()?);
        let rules = scratch.path().join("headers.d");
        // GCC appends the headers of every source to this file. nvcc's -MD keeps only the last's.
        nvcc.env("SUNPRO_DEPENDENCIES", &rules).env("TMPDIR", scratch.path());
        let started = SystemTime::now();
        let output = output_of(nvcc.arg("-o").arg(partial.0.join(name)))?;
        let headers = fs::read_to_string(&rules).map(|rules| prerequisites(&rules));
        drop(scratch);

        fs::create_dir_all(&entry).at(&entry)?;
        fs::write(entry.join(INPUTS), "").at(&entry)?;
        fs::rename(partial.0.join(name), &path).at(&path)?;
        // Without a list of headers, or after an edit during the build, the next run builds again.
        if let Ok(headers) = headers {
            inputs.extend(headers.into_iter().filter(|header| Path::new(header).is_file()));
            let during_build = started..SystemTime::now();
            let modified = |input| fs::metadata(input).and_then(|file| file.modified());
            if !inputs.iter().flat_map(modified).any(|time| during_build.contains(&time)) {
                let record = record_of(inputs.iter().map(String::as_str));
                fs::write(entry.join(INPUTS), record).at(&entry)?;
            }
        }
        let warnings =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok(Build { path, warnings })
    }

    fn key_of_command(&self, nvcc: &Command) -> Result<Key> {
        let variables = COMPILER_VARIABLES.map(|name| env::var_os(name).unwrap_or_default());
        let words = nvcc.get_args().chain(variables.iter().map(OsString::as_os_str));
        let key = self.key_of(Tool::Nvcc)?.with_path(&env::current_dir().at(Path::new("."))?);
        Ok(words.fold(key, |key, word| key.with(word.as_encoded_bytes())))
    }
}

fn record_of<'a>(inputs: impl Iterator<Item = &'a str> + Clone) -> String {
    let contents =
        inputs.clone().map(|path| fs::read(path).unwrap_or_else(|_| b"\0missing".into()));
    let hash = contents.fold(Key::default(), Key::with).to_string();
    inputs.fold(hash, |record, path| record + "\n" + path)
}

/// The sources, objects and static libraries on a command line.
fn files_named_by(command: &Command) -> BTreeSet<String> {
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    let with_prefix = |prefix| words.iter().filter_map(move |word| word.strip_prefix(prefix));
    let archives = with_prefix("-L").chain(words.iter().map(|word| &**word)).flat_map(|folder| {
        with_prefix("-l").map(move |library| format!("{folder}/lib{library}.a"))
    });
    let values = words.iter().flat_map(|word| word.rsplit_once('=')).map(|(_, value)| value.into());
    let candidates = words.iter().map(|word| word.to_string()).chain(values).chain(archives);
    candidates.filter(|path| Path::new(path).is_file()).collect()
}

/// The words of make rules as GCC writes them. Targets end in a colon, and so name no file.
fn prerequisites(rules: &str) -> BTreeSet<String> {
    let protected = rules.replace("\\\n", " ").replace("\\ ", "\0");
    let unescape = |word: &str| word.replace('\0', " ").replace("\\#", "#").replace("$$", "$");
    protected.split_ascii_whitespace().map(unescape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_keep_spaces_and_signs_in_names() {
        let words = prerequisites("a.o: my\\ é.h \\\n /usr/c\\#.h $$x.h\n");
        assert_eq!(Vec::from_iter(words), ["$x.h", "/usr/c#.h", "a.o:", "my é.h"]);
    }
}
