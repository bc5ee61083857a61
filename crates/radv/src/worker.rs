//! The processes that hold the driver. Each is this same program under another name, and answers
//! a line of JSON on its standard input with one on its standard output.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::code::Code;
use crate::module::Module;
use crate::pipeline::Pipeline;
use crate::vulkan::{Device, Identity};
use crate::{Error, Gpu};

const WORKER_NAME: &str = "lanescope-radv";
/// It stands in for the kernel's driver. Mesa 26 has no other way to compile without a GPU.
const SHIM: &str = "libamdgpu_noop_drm_shim.so";
/// For one compilation.
const PATIENCE: Duration = Duration::from_secs(300);
/// Marks a reply, as a driver may print too.
const REPLY: &str = "reply ";

/// RADV, set up to compile for one GPU.
pub struct Driver {
    pub(crate) gpu: &'static Gpu,
    pub(crate) identity: Identity,
    setup: Setup,
    /// Started when it is needed, and again after a crash.
    worker: Option<Worker>,
}

#[derive(Clone, Copy)]
struct Setup {
    family: &'static str,
    uses_shim: bool,
    wave: Option<u32>,
}

impl Driver {
    /// `wave` is the width that shaders will ask for, if any.
    pub fn open(gpu: &'static Gpu, wave: Option<u32>) -> Result<Driver, Error> {
        Driver::find(gpu, wave, &[false, true]).ok_or_else(|| {
            match Driver::find(Gpu::COMMON, None, &[false, true]) {
                Some(other) => Error::UnknownGpu { driver: other.identity.driver, gpu: gpu.name },
                None => Error::NoDriver,
            }
        })
    }

    /// Whether it can compile for another GPU too.
    pub fn knows(&self, gpu: &'static Gpu) -> bool {
        gpu.name == self.gpu.name || Driver::find(gpu, None, &[self.setup.uses_shim]).is_some()
    }

    fn find(gpu: &'static Gpu, wave: Option<u32>, with_shim: &[bool]) -> Option<Driver> {
        let setups = |&uses_shim| gpu.names().map(|family| Setup { family, uses_shim, wave });
        with_shim.iter().flat_map(setups).find_map(|setup| {
            let (worker, identity) = Worker::start(setup).ok()?;
            // A driver that ignores the request finds the machine's own GPU.
            let device = identity.device.to_lowercase();
            let is_right = gpu.names().iter().any(|name| device.contains(name));
            is_right.then(|| Driver { gpu, identity, setup, worker: Some(worker) })
        })
    }

    /// With its version.
    pub fn name(&self) -> &str {
        &self.identity.driver
    }

    pub(crate) fn another(&self) -> Driver {
        Driver { identity: self.identity.clone(), worker: None, ..*self }
    }

    pub(crate) fn compile(&mut self, pipeline: &Pipeline, module: &Module) -> Result<Code, Error> {
        let worker = self.worker.take().map_or_else(|| Ok(Worker::start(self.setup)?.0), Ok);
        let compiled = worker.and_then(|mut worker: Worker| {
            worker.send(&(pipeline, module.words()));
            let code = worker.receive()?;
            self.worker = Some(worker);
            Ok(code)
        });
        compiled.map_err(|reason| Error::Compile { driver: self.name().into(), reason })
    }
}

struct Worker {
    child: Child,
    replies: Receiver<String>,
}

impl Worker {
    fn start(setup: Setup) -> Result<(Worker, Identity), String> {
        let mut command = Command::new(env::current_exe().map_err(|error| error.to_string())?);
        command
            .arg0(WORKER_NAME)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        // These would change the code behind the cache's back.
        for variable in
            ["RADV_DEBUG", "RADV_PERFTEST", "RADV_FORCE_FAMILY", "ACO_DEBUG", "NIR_DEBUG"]
        {
            command.env_remove(variable);
        }
        command.envs([
            ("MESA_SHADER_CACHE_DISABLE", "true"),
            ("VK_LOADER_DRIVERS_SELECT", "*radeon*"),
            ("VK_LOADER_LAYERS_DISABLE", "~implicit~"),
        ]);
        if setup.uses_shim {
            let mut preloaded = env::var_os("LD_PRELOAD").unwrap_or_default();
            preloaded.push(format!(" {SHIM}"));
            command.env("LD_PRELOAD", preloaded).env("AMDGPU_GPU_ID", setup.family);
        } else {
            command.env("RADV_FORCE_FAMILY", setup.family);
        }
        // Before Mesa 23, Vulkan's own way to ask for a width serves only compute shaders.
        command.envs((setup.wave == Some(32)).then_some(("RADV_PERFTEST", "pswave32")));
        let mut child = command.spawn().map_err(|error| error.to_string())?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let lines = output.lines().map_while(Result::ok);
            let mut replies = lines.filter_map(|line| Some(line.strip_prefix(REPLY)?.to_owned()));
            replies.try_for_each(|reply| sender.send(reply))
        });
        let mut worker = Worker { child, replies };
        let identity = worker.receive()?;
        Ok((worker, identity))
    }

    /// If it has stopped reading, the lack of a reply says why.
    fn send(&mut self, request: &impl Serialize) {
        let line = serde_json::to_string(request).expect("these are plain data") + "\n";
        let _ = self.child.stdin.as_mut().expect("it is piped").write_all(line.as_bytes());
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Result<T, String> {
        match self.replies.recv_timeout(PATIENCE) {
            Ok(reply) => serde_json::from_str(&reply).map_err(|error| error.to_string())?,
            Err(RecvTimeoutError::Timeout) => Err(format!("it took over {} s", PATIENCE.as_secs())),
            Err(RecvTimeoutError::Disconnected) => Err(match self.child.wait() {
                Ok(status) => format!("it crashed ({status})"),
                Err(error) => error.to_string(),
            }),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Either fails only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A program that opens a [`Driver`] calls this first, and exits if it returns a status.
pub fn serve_if_worker() -> Option<ExitCode> {
    let is_worker = env::args_os().next().is_some_and(|name| name == WORKER_NAME);
    is_worker.then(|| if serve().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn serve() -> io::Result<()> {
    fn reply<T: Serialize>(result: Result<&T, &String>) -> io::Result<()> {
        writeln!(io::stdout(), "\n{REPLY}{}", serde_json::to_string(&result)?)
    }
    let device = Device::open();
    reply(device.as_ref().map(|device| &device.identity))?;
    let Ok(device) = device else { return Ok(()) };
    io::stdin().lines().try_for_each(|request| {
        let (pipeline, words): (Pipeline, Vec<u32>) = serde_json::from_str(&request?)?;
        reply(device.compile(&pipeline, &words).as_ref())
    })
}
