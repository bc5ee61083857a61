//! The shell commands that nvcc would run, as `nvcc --dryrun` prints them. Options files, the
//! `NVCC_*` variables and `nvcc.profile` have all been applied to them.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::tool::output_of;

/// nvcc's temporary files start with this, and then its process id in eight digits.
const TEMPORARY_PREFIX: &str = "tmpxft_";

pub(crate) struct Plan {
    pub subcommands: Vec<Subcommand>,
    /// What nvcc's caller and nvcc add to the environment.
    variables: BTreeMap<OsString, OsString>,
    /// Where the subcommands keep their temporary files.
    scratch: String,
    temporary_name: String,
}

pub(crate) struct Subcommand {
    pub line: String,
    pub words: Vec<String>,
}

impl Subcommand {
    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|found| found == word)
    }
}

impl Plan {
    /// `None` if nvcc refuses the command, or prints something that cannot be read.
    pub fn of(nvcc: &Command, scratch: &Path) -> Option<Plan> {
        let given = nvcc.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        let mut variables: BTreeMap<OsString, OsString> = given.collect();
        variables.insert("TMPDIR".into(), scratch.into());
        let mut dry_run = Command::new(nvcc.get_program());
        dry_run.args(nvcc.get_args()).args(["--dryrun", "-o"]).arg(scratch.join("product"));
        let printed = output_of(dry_run.env_remove("LD_PRELOAD").envs(&variables)).ok()?.stderr;
        let printed = String::from_utf8(printed).ok()?;

        let mut subcommands = Vec::new();
        for line in printed.lines().filter_map(|line| line.strip_prefix("#$ ")) {
            match line.split_once('=').filter(|(name, _)| !name.contains(' ')) {
                Some((name, value)) => drop(variables.insert(name.into(), value.into())),
                None => subcommands
                    .push(Subcommand { line: line.to_owned(), words: shlex::split(line)? }),
            }
        }
        let temporary_name = printed.get(printed.find(TEMPORARY_PREFIX)?..)?;
        let temporary_name = temporary_name.get(..TEMPORARY_PREFIX.len() + 8)?.to_owned();
        Some(Plan { subcommands, variables, scratch: scratch.to_str()?.to_owned(), temporary_name })
    }

    pub fn is_temporary(&self, word: &str) -> bool {
        word.contains(&self.scratch)
    }

    /// `text` without the names that differ from one call of nvcc to the next.
    pub fn normalised(&self, text: &str) -> String {
        text.replace(&self.scratch, "").replace(&self.temporary_name, "")
    }

    pub fn variable(&self, name: &str) -> OsString {
        let set = self.variables.get(&OsString::from(name)).cloned();
        set.or_else(|| env::var_os(name)).unwrap_or_default()
    }

    /// The file that the shell would run for this word.
    pub fn program(&self, word: &str) -> Option<PathBuf> {
        if let Some((variable, rest)) = word.strip_prefix('$').and_then(|it| it.split_once('/')) {
            return Some(Path::new(&self.variable(variable)).join(rest));
        }
        if word.contains('/') {
            return Some(word.into());
        }
        let folders = self.variable("PATH");
        env::split_paths(&folders).map(|folder| folder.join(word)).find(|file| file.is_file())
    }

    /// Runs a line as nvcc would.
    pub fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).env_remove("LD_PRELOAD").envs(&self.variables);
        shell
    }
}

/// Whether this option makes one of NVIDIA's tools read more options from a file.
pub(crate) fn is_options_file(option: &str) -> bool {
    option.starts_with("-optf") || option.starts_with("--options-file")
}
