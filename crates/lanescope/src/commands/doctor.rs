//! `lanescope doctor`: what lanescope found on this machine.

use std::io::Write;
use std::process::{Command, ExitCode};
use std::thread;

use anyhow::Result;
use toolchain::{Cache, Slang, Tool};

use crate::options::{Fetch, fetch_slang};
use crate::status;
use crate::stream::Stream;

const EXAMPLES: &str = "\
Examples:
  lanescope doctor                    Check this machine
  lanescope doctor --fetch-toolchain  Install NVIDIA's compiler and Slang's first
  lanescope doctor --fetch-slang      Install only Slang's, for HLSL and Slang shaders";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    fetch: Fetch,

    /// Install Slang's pinned compiler into the cache with pip, and check only what shaders need
    #[arg(long)]
    fetch_slang: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let say = |topic: &str, finding: &str| {
        Stream::Stdout.print(true, |screen| writeln!(screen, "{topic:<14}{finding}"))
    };
    say("lanescope", env!("CARGO_PKG_VERSION"))?;
    let threads = thread::available_parallelism()?;
    say("processor", &format!("{threads} threads, {} path", lanes::Path::chosen()?.name()))?;
    say("cache", &Cache::locate()?.root().display().to_string())?;

    if args.fetch_slang {
        fetch_slang()?;
    }
    let is_for_shaders = args.fetch_slang && !args.fetch.fetch_toolchain;
    let toolchain = (!is_for_shaders).then(|| args.fetch.toolchain());
    // CUDA does not need Slang, so here a failure to get it is no error.
    if args.fetch.fetch_toolchain
        && let Err(error) = fetch_slang()
    {
        status::warning(error);
    }
    let slang = Slang::find();
    let finding = match &slang {
        Ok(Slang { program, origin, version }) => {
            format!("{version}, {} ({origin})", program.display())
        }
        Err(_) => {
            "not found; HLSL and Slang shaders need it (lanescope doctor --fetch-slang)".into()
        }
    };
    say("Slang", &finding)?;
    #[cfg(feature = "shader")]
    say("AMD driver", &amd_driver())?;
    let Some(toolchain) = toolchain else { return Ok(slang.map(|_| ExitCode::SUCCESS)?) };

    let compiler = first_line_of("g++");
    let advice = "not found; nvcc needs it to build a .cu file (on Debian: apt install g++)";
    say("host compiler", compiler.as_deref().unwrap_or(advice))?;

    let toolchain = toolchain?;
    say("CUDA toolkit", &format!("{} ({})", toolchain.root().display(), toolchain.origin()))?;
    for tool in Tool::ALL {
        say(&format!("  {}", tool.name()), &toolchain.version_of(tool)?)?;
    }
    Ok(if compiler.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[cfg(feature = "shader")]
fn amd_driver() -> String {
    let Ok(driver) = radv::Driver::open(radv::Gpu::COMMON, None) else {
        return format!("not found; `shader --arch` needs it ({})", radv::HOW_TO_INSTALL);
    };
    let known = radv::GPUS.iter().filter(|gpu| driver.knows(gpu)).map(|gpu| gpu.name);
    format!("{}, for {}", driver.name(), known.collect::<Vec<_>>().join(", "))
}

fn first_line_of(program: &str) -> Option<String> {
    let output = Command::new(program).arg("--version").output().ok()?;
    String::from_utf8_lossy(&output.stdout).lines().next().map(String::from)
}
