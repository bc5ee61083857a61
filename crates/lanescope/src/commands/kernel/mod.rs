//! `lanescope kernel`: launches one kernel, with no host program.

mod code;
mod parameters;
mod types;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use device::{Device, Filter, Kernel, LaunchStatus, Module, Settings, Shape};
use profile::{Dim3, Severity};
use regex::Regex;

use crate::arguments::{Argument, Arguments};
use crate::options::{Compilation, CudaSimulation, parse_size};
use crate::output::{Output, Stream};
use crate::status::StatusLine;
use crate::watchdog;
use code::Code;
use types::Declared;

const EXAMPLES: &str = "\
Examples:
  lanescope kernel collatz.cu --grid 4 --block 256 --arg 'i32[1000]' --arg i32=1000
  lanescope kernel all.ptx --kernel-name saxpy --arg f32=2 --arg x.npy --save-buffers out
  lanescope kernel pasted.sass --arch sm_21 --grid 2 --block 32 --arg 'i32[32]'";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    /// A .cu file, PTX, a cubin, a fatbin, or a SASS listing from nvdisasm or cuobjdump
    file: PathBuf,

    /// Which kernel to launch, if the file has several
    #[arg(long, value_name = "REGEX", help_heading = "Launch")]
    kernel_name: Option<Regex>,

    /// Blocks in the grid
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_size, default_value = "1", help_heading = "Launch")]
    grid: Dim3,

    /// Threads in a block [default: 32, or what the kernel was compiled for]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_size, help_heading = "Launch")]
    block: Option<Dim3>,

    /// Dynamic shared memory for each block [default: 0, or what Triton recorded]
    #[arg(long, value_name = "BYTES", help_heading = "Launch")]
    shared: Option<u32>,

    #[command(flatten)]
    arguments: Arguments,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    compilation: Compilation,

    #[command(flatten)]
    simulation: CudaSimulation,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.output.check(&args.file)?;
    let mut arguments = args.arguments.load_with_pointers()?;
    let in_file = || args.file.display().to_string();
    let (arch, code, declarations) = Code::read(&args.file, &args.compilation)?;

    let scratch = toolchain::scratch_folder()?;
    let journal = scratch.path().to_owned();
    let options = args.simulation.options(arch)?;
    let deadline = options.deadline();
    let mut device = Device::new(&Settings { options, filter: Filter::default(), journal })?;
    let module = match code {
        Code::Image(image) => device.load(&image).with_context(in_file)?,
        Code::Listing(listing) => {
            Module::from_listing(listing, toolchain::last_written(&args.file))
        }
    };
    let kernel = choose(&module, args.kernel_name.as_ref()).with_context(in_file)?;
    let block = args.block.unwrap_or(Dim3(kernel.resources().required_block.unwrap_or([32, 1, 1])));
    let shared_bytes = args.shared.or_else(|| code::triton_shared_bytes(&args.file)).unwrap_or(0);
    let shape = Shape { shared_bytes, ..Shape::new(args.grid, block) };

    let watched = scratch.path().to_owned();
    let progress = StatusLine::inline(move || device::hosting::progress(&watched));
    let (types, status) = (declarations.of(kernel), Arc::<LaunchStatus>::default());
    let mut unfinished = None;
    let (launched, stop) = watchdog::watch(
        deadline,
        // Cancelling a launch takes its estimate out of the journal.
        || {
            unfinished = Some(profile::merge_journals(scratch.path()));
            status.cancel();
        },
        || launch(&mut device, kernel, types.as_deref(), &shape, &mut arguments, &status),
    );
    launched?;
    drop(progress);

    let mut profile = profile::merge_journals(scratch.path())?;
    let is_whole = !profile.launches.is_empty();
    if let Some((stop, unfinished)) =
        stop.as_ref().zip(unfinished).filter(|_| !is_whole && !profile.has_fault())
    {
        profile = unfinished?;
        profile.ending.cut(stop.cause.clone(), None);
    }
    profile.command = vec![in_file()];
    let failed = profile.has_fault();
    let saved = args.output.save(&profile);
    let saved =
        saved.and(if is_whole && !failed { args.arguments.save(&arguments) } else { Ok(()) });
    let printed = pass_on(&device.launcher.take_output());
    saved.and(printed).and(args.output.show(&profile, Stream::Stdout))?;
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// What the kernel printed, unchanged.
fn pass_on(printed: &device::Output) -> Result<()> {
    profile::ignore_closed_pipe(io::stdout().write_all(&printed.stdout))?;
    Ok(profile::ignore_closed_pipe(io::stderr().write_all(&printed.stderr))?)
}

fn choose<'a>(module: &'a Module, pattern: Option<&Regex>) -> Result<&'a Kernel> {
    let all: Vec<&Kernel> = module.kernels().iter().map(|kernel| &**kernel).collect();
    ensure!(!all.is_empty(), "it has no kernel; a template needs an explicit instantiation");
    let matching: Vec<_> =
        all.iter().copied().filter(|kernel| pattern.is_none_or(|it| kernel.is_named(it))).collect();
    // `scan` means `scan`, even beside `scan_blocks`.
    let spelt_out = |kernel: &&Kernel| {
        Some(profile::without_parameters(kernel.name())) == pattern.map(Regex::as_str)
    };
    let exact: Vec<_> = matching.iter().copied().filter(spelt_out).collect();
    match (&exact[..], &matching[..]) {
        ([only], _) | (_, [only]) => Ok(only),
        (_, []) => bail!("no kernel matches --kernel-name; there are:{}", list(&all)),
        _ => bail!("choose one of its kernels with --kernel-name:{}", list(&matching)),
    }
}

fn list(kernels: &[&Kernel]) -> String {
    let mut lines: Vec<_> = kernels.iter().map(|kernel| format!("\n  {}", kernel.name())).collect();
    lines.sort();
    lines.concat()
}

/// Copies the buffers to the device and back. A fault of the kernel goes into the profile.
fn launch(
    device: &mut Device,
    kernel: &Kernel,
    types: Option<&[Declared]>,
    shape: &Shape,
    arguments: &mut [Argument],
    status: &Arc<LaunchStatus>,
) -> Result<()> {
    let mut addresses = Vec::new();
    let parameters = parameters::lay_out(kernel, types, arguments, |bytes| {
        let address = device
            .memory
            .allocate(bytes.len() as u64)
            .context("the buffers do not fit in memory")?;
        ensure!(device.memory.write(address, bytes), "a buffer cannot be copied to the device");
        addresses.push(address);
        Ok(address)
    })?;
    match device.launch(kernel, shape, &parameters, status) {
        Err(device::Error::Fault { message, .. }) => {
            device.launcher.notify(Severity::Fault, message)?
        }
        launched => launched?,
    }
    let buffers = arguments.iter_mut().flat_map(Argument::buffers_mut).map(|it| &mut it.bytes);
    for (bytes, address) in buffers.zip(addresses) {
        ensure!(device.memory.read(address, bytes), "a buffer cannot be copied from the device");
    }
    Ok(())
}
