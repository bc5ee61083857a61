//! Options that several commands share.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use profile::Dim3;
use sass::Arch;
use toolchain::{Build, LICENCE_URL, Slang, Toolchain};

use crate::status::{self, StatusLine};

const MAX_THREADS: usize = 1024;
const UNLIMITED_STEPS: u64 = 1 << 56;
const MAX_SECONDS: f64 = 1e9;

#[derive(clap::Args)]
pub struct Fetch {
    /// Install NVIDIA's pinned toolchain into the cache with pip, and prefer it from now on.
    /// Downloading it accepts NVIDIA's licence
    #[arg(long)]
    pub fetch_toolchain: bool,

    /// As --fetch-toolchain, and add cuBLAS to it, for programs that include its headers (400 MB)
    #[arg(long)]
    fetch_cublas: bool,
}

impl Fetch {
    pub fn toolchain(&self) -> Result<Toolchain> {
        let announce = |what| {
            status::note(format_args!(
                "fetching {what} from PyPI, under its licence: {LICENCE_URL}"
            ));
        };
        if self.fetch_toolchain || self.fetch_cublas {
            let fetched = Toolchain::fetch(|| announce("NVIDIA's toolchain"))?;
            if self.fetch_cublas {
                fetched.fetch_cublas(|| announce("cuBLAS"))?;
            }
        }
        Ok(Toolchain::find()?)
    }
}

pub fn fetch_slang() -> Result<()> {
    Slang::fetch(|| status::note("fetching Slang's compiler from PyPI"))?;
    Ok(())
}

/// Which GPU, and with which tools.
#[derive(clap::Args)]
#[command(next_help_heading = "Compiling")]
pub struct Gpu {
    /// The GPU to compile for and simulate [default: sm_90]
    #[arg(long, value_name = "sm_NN")]
    pub arch: Option<Target>,

    #[command(flatten)]
    pub fetch: Fetch,
}

/// An architecture as `--arch` names it.
#[derive(Clone, Copy)]
pub struct Target {
    arch: Arch,
    /// The `a` of `sm_90a`, or an `f`, which allows instructions that later GPUs lack.
    suffix: Option<char>,
}

impl From<Arch> for Target {
    fn from(arch: Arch) -> Target {
        Target { arch, suffix: None }
    }
}

impl std::str::FromStr for Target {
    type Err = <Arch as std::str::FromStr>::Err;

    fn from_str(name: &str) -> std::result::Result<Target, Self::Err> {
        let suffix = name.chars().last().filter(char::is_ascii_alphabetic);
        Ok(Target { arch: name.parse()?, suffix })
    }
}

impl Gpu {
    pub fn asked_arch(&self) -> Option<Arch> {
        self.arch.map(|target| target.arch)
    }

    /// The architecture, which must be one that nvcc still compiles for.
    pub fn compiled_arch(&self) -> Result<Arch> {
        let arch = self.asked_arch().unwrap_or(Arch::HOPPER);
        ensure!(arch != Arch::FERMI, "{arch} is only for SASS listings, with `lanescope kernel`");
        Ok(arch)
    }
}

/// How CUDA source becomes machine code.
#[derive(clap::Args)]
pub struct Compilation {
    #[command(flatten)]
    pub gpu: Gpu,

    /// Pass a flag to nvcc, as in --nvcc-flag=-DN=4; repeatable
    #[arg(long = "nvcc-flag", value_name = "FLAG", allow_hyphen_values = true)]
    pub nvcc_flags: Vec<OsString>,
}

impl Compilation {
    /// Builds `source` with [`Toolchain::build_program`] or its like, and shows nvcc's warnings.
    pub fn build(
        &self,
        toolchain: &Toolchain,
        source: &Path,
        how: fn(&Toolchain, &Path, u32, &[OsString]) -> toolchain::Result<Build>,
    ) -> Result<PathBuf> {
        let whole =
            source.canonicalize().with_context(|| format!("cannot read {}", source.display()))?;
        // nvcc hands paths to a shell, in double quotes.
        let is_safe = |path: &Path| !path.to_string_lossy().contains(['$', '`', '"', '\\']);
        ensure!(
            is_safe(source) && is_safe(&whole),
            "nvcc cannot compile {}: its path has one of $ ` \" \\",
            whole.display()
        );
        let doing = format!("compiling {}", source.display());
        let status = StatusLine::inline(move || Some(doing.clone()));
        let mut flags = self.nvcc_flags.clone();
        if let Some(Target { arch: Arch(number), suffix: Some(suffix) }) = self.gpu.arch {
            // -arch=sm_90a would also compile for plain sm_90, which has no wgmma.
            flags.push(
                format!("-gencode=arch=compute_{number}{suffix},code=sm_{number}{suffix}").into(),
            );
        }
        let build = how(toolchain, source, self.gpu.compiled_arch()?.0, &flags)?;
        drop(status);
        status::quote(&build.warnings);
        Ok(build.path)
    }
}

/// How kernels and shaders are run.
#[derive(clap::Args)]
#[command(next_help_heading = "Simulating")]
pub struct Simulation {
    /// Threads to simulate with [default: all cores]
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    pub threads: Option<NonZeroUsize>,

    /// Instructions that one warp may run before it counts as endless
    #[arg(long, value_name = "N")]
    pub max_steps: Option<NonZeroU64>,

    /// End the run after this long, and estimate the launch in flight from the blocks that ran
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub time_limit: Option<Duration>,

    /// Only count: skip what-ifs and traces
    #[arg(long)]
    pub counts_only: bool,
}

impl Simulation {
    /// `None` leaves it to the simulator. Under a time limit, a long warp is not taken for endless.
    pub fn max_steps(&self) -> Option<u64> {
        self.max_steps.map(NonZeroU64::get).or(self.time_limit.map(|_| UNLIMITED_STEPS))
    }
}

/// How CUDA kernels are run.
#[derive(clap::Args)]
pub struct CudaSimulation {
    #[command(flatten)]
    pub simulation: Simulation,

    /// Let a kernel that slightly overruns a buffer go on, with a warning
    #[arg(long, help_heading = "Simulating")]
    tolerate_overruns: bool,
}

impl CudaSimulation {
    /// The time limit runs from now.
    pub fn options(&self, arch: Arch) -> Result<device::Options> {
        // A hosted process could report a bad choice only at its first launch.
        lanes::Path::chosen()?;
        Ok(device::Options {
            arch: arch.0,
            threads: self.simulation.threads.map(NonZeroUsize::get),
            max_steps: self.simulation.max_steps(),
            counts_only: self.simulation.counts_only,
            tolerate_overruns: self.tolerate_overruns,
            deadline: self.simulation.time_limit.map(|limit| SystemTime::now() + limit),
        })
    }
}

fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text.parse().ok().filter(|&seconds| 0.0 < seconds && seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).context("expected a number of seconds above 0, such as 20")
}

fn parse_threads(text: &str) -> Result<NonZeroUsize> {
    let threads = text.parse().ok().filter(|threads: &NonZeroUsize| threads.get() <= MAX_THREADS);
    threads.with_context(|| format!("expected a number from 1 to {MAX_THREADS}"))
}

/// Reads `X[,Y[,Z]]`, or `4x2x1` as the reports print it.
pub fn parse_size(text: &str) -> Result<Dim3> {
    let sides: Vec<_> = text.split([',', 'x']).collect();
    ensure!(sides.len() <= 3, "there are only three dimensions");
    let mut size = [1; 3];
    for (side, text) in size.iter_mut().zip(sides) {
        *side = text
            .trim()
            .parse()
            .ok()
            .filter(|&side| side > 0)
            .context("expected numbers from 1 up")?;
    }
    Ok(Dim3(size))
}
