//! Compiles a shader in a second process of this executable. glslang aborts or faults on some
//! invalid code, and a few macros can take all memory; either must end in a refusal.

use std::env;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, anyhow};
use rustix::process::{Resource, Rlimit, setrlimit};
use shader_source::{Compiled, Options};

/// That process is started under this name, with the options in JSON and then the files.
const NAME: &str = "lanescope-shader-compiler";

/// What it prints, in JSON.
type Answer = Result<Compiled, String>;

pub fn compile(file: &Path, options: &Options) -> Result<Compiled> {
    // JSON cannot hold every path.
    let other_options = serde_json::to_string(&Options { common: None, ..options.clone() })?;
    let mut command = Command::new(env::current_exe()?);
    command.arg0(NAME).arg(other_options).arg(file).args(&options.common).stdin(Stdio::inherit());
    let output = command.output().context("cannot start the shader compiler")?;
    let answer: Answer = serde_json::from_slice(&output.stdout).map_err(|_| {
        let name = if file.extension().is_some_and(|it| it == "wgsl") { "naga" } else { "glslang" };
        anyhow!(
            "{name}, the shader compiler, crashed on this shader. \
             Compile it with another, and give the .spv file"
        )
    })?;
    answer.map_err(anyhow::Error::msg)
}

pub fn is_this_process() -> bool {
    env::args_os().next().is_some_and(|name| name == NAME)
}

pub fn serve() -> Result<ExitCode> {
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let mut words = env::args_os().skip(1);
    let (options, file) = words.next().zip(words.next()).context("expected options and a file")?;
    let mut options: Options = serde_json::from_slice(options.as_encoded_bytes())?;
    options.common = words.next().map(PathBuf::from);
    let answer: Answer = shader_source::compile(file.as_ref(), &options)
        .map_err(|error| format!("{:#}", anyhow!(error)));
    // The newline flushes it. A compiler that was given up may still crash as the process ends.
    let line = serde_json::to_string(&answer)? + "\n";
    io::stdout().write_all(line.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
