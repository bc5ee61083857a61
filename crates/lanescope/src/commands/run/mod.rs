//! `lanescope run`: profiles a program and every process that it starts.

mod target;

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
use clap::{ArgAction, ValueHint};
use device::Filter;
use profile::{Ending, Profile, Unprofiled};
use regex::Regex;

use crate::hosting::{self, Hosted, Linkage};
use crate::options::{Compilation, CudaSimulation};
use crate::output::{Output, Stream};
use crate::{files, status};

const EXAMPLES: &str = "\
Examples:
  lanescope run program.cu                       Build a CUDA program, run it and report
  lanescope run --html page.html program.cu 100  Write a page too; 100 goes to the program
  lanescope run -o profile.json ./app            Profile a program that is already built
  lanescope run python script.py                 ...or any command, such as ctest
  lanescope run --device gpu python train.py     Take the counts from a real GPU
  lanescope run --time-limit 20 program.cu       Estimate what would take too long
  lanescope run --kernel-name reduce --launch-count 1 --stop-when-done ./app";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES, override_usage = "lanescope run [OPTIONS] TARGET [ARG]...")]
pub struct Args {
    /// A .cu file with a main(), or a command; then its arguments. lanescope's options go first
    #[arg(value_name = "TARGET", required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    words: Vec<OsString>,

    /// Where the counts come from: the simulator, or this machine's GPU through Nsight Compute
    #[arg(long, value_enum, default_value_t = Device::Sim)]
    device: Device,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    choice: LaunchChoice,

    #[command(flatten)]
    compilation: Compilation,

    #[command(flatten)]
    simulation: CudaSimulation,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Device {
    Sim,
    Gpu,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing launches (the others still run)")]
struct LaunchChoice {
    /// Profile only the kernels whose names contain a match
    #[arg(long, value_name = "REGEX")]
    kernel_name: Option<Regex>,

    /// Profile only the launches inside an NVTX range, given as to Nsight Compute; repeatable
    #[arg(long, value_name = "RANGE", value_parser = check_ranges)]
    nvtx_include: Vec<String>,

    /// Leave out the launches inside an NVTX range; repeatable
    #[arg(long, value_name = "RANGE", value_parser = check_ranges)]
    nvtx_exclude: Vec<String>,

    /// Leave out the first N matching launches
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    launch_skip: u64,

    /// Profile no more than N launches
    #[arg(long, value_name = "N")]
    launch_count: Option<NonZeroU64>,

    /// End the program once --launch-count launches are profiled
    #[arg(long, requires = "launch_count")]
    stop_when_done: bool,

    /// With `off`, profile nothing until the program calls cudaProfilerStart
    #[arg(long, value_name = "on|off", default_value = "on", hide_possible_values = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    profile_from_start: bool,
}

fn check_ranges(text: &str) -> Result<String, String> {
    text.parse::<catalog::nvtx::Pattern>().map(|_| text.to_owned())
}

impl LaunchChoice {
    fn filter(&self) -> Filter {
        Filter {
            kernel_name: self.kernel_name.as_ref().map(Regex::to_string),
            nvtx_include: self.nvtx_include.clone(),
            nvtx_exclude: self.nvtx_exclude.clone(),
            launch_skip: self.launch_skip,
            launch_count: self.launch_count.map(NonZeroU64::get),
            stop_when_done: self.stop_when_done,
            wait_for_start: !self.profile_from_start,
        }
    }
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    if args.device == Device::Gpu {
        let is_unlimited = args.simulation.simulation.time_limit.is_none();
        ensure!(is_unlimited, "--time-limit is for the simulator; on a GPU, use --launch-count");
        args.compilation.gpu.arch =
            args.compilation.gpu.arch.or_else(|| nsight::gpu_arch().map(Into::into));
    }
    let (target, arguments) = (Path::new(&args.words[0]), &args.words[1..]);
    let arch = args.compilation.gpu.compiled_arch()?;
    args.words
        .iter()
        .chain(&args.compilation.nvcc_flags)
        .try_for_each(|word| files::claim_inputs_in(word))?;
    args.output.check(target)?;
    let toolchain = args.compilation.gpu.fetch.toolchain()?;
    let (command, program) = target::command_for(target, arguments, &args.compilation, &toolchain)?;
    files::claim_input(&program)?;
    let linkage = Linkage::of(&program);
    let filter = args.choice.filter();
    let hosted = match args.device {
        Device::Sim => {
            linkage.check(&target.to_string_lossy())?;
            hosting::host(command, &linkage, &toolchain, args.simulation.options(arch)?, filter)?
        }
        Device::Gpu => hosting::measure(&command, &toolchain, &filter)?,
    };
    let Hosted { mut profile, exit, stopped } = hosted;
    profile.command = args.words.iter().map(|word| word.display().to_string()).collect();
    let saved = args.output.save(&profile);
    let was_ended = exit.was_ended;
    let program_status = exit.into_status();
    let shown = args.output.show(&profile, Stream::Stderr);
    explain_ending(&profile, &args.choice.filter());
    let unexplained = !program_status.success() && !was_ended && !profile.has_fault();
    if let Some(obstacle) =
        linkage.closed_library().filter(|_| unexplained && args.device == Device::Sim)
    {
        status::note(obstacle);
    }
    saved.and(shown)?;

    if profile.ending.is_out_of_time() {
        return Ok(ExitCode::SUCCESS);
    }
    let failed = profile.has_fault() || profile.is_void();
    Ok(match (program_status.success(), failed) {
        (true, true) => ExitCode::FAILURE,
        (_, false) if stopped => ExitCode::SUCCESS,
        _ => hosting::exit_code(program_status),
    })
}

fn explain_ending(profile: &Profile, filter: &Filter) {
    if profile.ending == Ending::Stopped {
        status::note("the program was stopped, since the chosen launches were done");
    } else if profile.launches.is_empty() && !profile.is_void() {
        status::warning(match *filter == Filter::default() {
            true if profile.unprofiled != Unprofiled::default() => "no kernel was profiled",
            true => "the program launched no kernel, or only after cudaProfilerStop",
            false if filter.wait_for_start => "no launch was chosen after a cudaProfilerStart",
            false if filter.has_ranges() => "no launch was chosen by --nvtx-include and the others",
            false => "no launch was chosen by --kernel-name and --launch-skip",
        });
    }
}
