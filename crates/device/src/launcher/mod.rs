//! The way from a launch to a record in the journal.
//!
//! A launch has three stages. Its kernel is prepared, once. It takes a [`Ticket`], which fixes its
//! place in the profile and whether it is profiled. Then it runs, perhaps much later and on another
//! thread. Any number may run at once: no lock is held while a kernel does.

mod child_grids;

use std::collections::HashSet;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, SystemTime};

use catalog::{Caller, Catalog};
use collect::{Checkpoints, Collected, Collector, Depth};
use profile::{Journal, NewLaunch, Notice, Severity, Sink};
use sass::Arch;
use sim::{Limits, Memory, Outcome, Outside, Simulator, Textures};
use toolchain::Toolchain;

use crate::fault::Scene;
use crate::kernel::Prepared;
use crate::progress::{LaunchStatus, Progress};
use crate::selection::Selection;
use crate::services::{Conditions, ContextHeap, DeviceRuntime, PrintBuffer, Services};
use crate::{Error, Gpu, Kernel, Options, Output, Result, Settings, Shape, lock};

pub struct Launcher {
    gpu: &'static Gpu,
    options: Options,
    toolchain: OnceLock<Toolchain>,
    simulator: Simulator,
    recorder: Mutex<Recorder>,
    printed: PrintBuffer,
    pub conditions: Conditions,
    progress: Arc<Progress>,
}

struct Recorder {
    selection: Selection,
    journal: Journal,
    catalog: Catalog,
    noted: HashSet<String>,
    last_ticket: SystemTime,
    caller: Arc<Caller>,
}

/// What a launch takes from its context when it is queued.
#[derive(Clone)]
pub struct Environment {
    pub(crate) textures: Textures,
    pub(crate) heap: Arc<ContextHeap>,
    pub(crate) parameter_buffers: Arc<ContextHeap>,
    pub(crate) stack_bytes: u32,
    pub(crate) most_pending: u64,
}

/// A launch's place in the profile.
#[derive(Clone)]
pub struct Ticket {
    /// The profile lists launches in order of this.
    issued: SystemTime,
    choice: Choice,
    caller: Arc<Caller>,
    /// Whether the program had turned profiling off.
    is_paused: bool,
}

#[derive(Clone, Copy)]
enum Choice {
    /// The program has profiling on, and the filter has yet to be asked.
    Undecided,
    Unprofiled,
    /// With its kernel's index in the journal.
    Profiled(usize),
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// [`Launcher::prepare`] has succeeded for it.
    pub kernel: &'a Kernel,
    pub shape: &'a Shape,
    pub parameters: &'a [u8],
    pub environment: &'a Environment,
    pub memory: &'a Memory,
    pub status: &'a Arc<LaunchStatus>,
    /// Asked while the whole launch waits.
    pub outside: &'a (dyn Fn() -> Outside + Sync),
}

impl Ticket {
    fn new(issued: SystemTime, caller: Arc<Caller>, is_paused: bool) -> Ticket {
        let choice = if is_paused { Choice::Unprofiled } else { Choice::Undecided };
        Ticket { issued, choice, caller, is_paused }
    }

    /// A child grid follows its parent in the profile, and the filter is asked about it anew.
    fn for_child(&self) -> Ticket {
        Ticket::new(self.issued, self.caller.clone(), self.is_paused)
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self.choice, Choice::Undecided)
    }
}

impl Launcher {
    pub(crate) fn new(settings: &Settings) -> Result<Launcher> {
        let arch = Arch(settings.options.arch);
        let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Ok(Launcher {
            gpu: Gpu::of(arch).ok_or(Error::UnknownArch(arch))?,
            options: settings.options.clone(),
            toolchain: OnceLock::new(),
            simulator: Simulator::new(settings.options.threads.unwrap_or_else(cores)),
            recorder: Mutex::new(Recorder {
                selection: Selection::new(settings)?,
                journal: Journal::create(&settings.journal)?,
                catalog: Catalog::default(),
                noted: HashSet::new(),
                last_ticket: SystemTime::UNIX_EPOCH,
                caller: Arc::default(),
            }),
            printed: PrintBuffer::default(),
            conditions: Conditions::default(),
            progress: Progress::start(settings)?,
        })
    }

    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// Looked for when first needed, since a listing needs none.
    pub fn toolchain(&self) -> Result<&Toolchain> {
        if let Some(toolchain) = self.toolchain.get() {
            return Ok(toolchain);
        }
        let found = Toolchain::find()?;
        Ok(self.toolchain.get_or_init(|| found))
    }

    /// Disassembles and decodes the kernel, unless that is done. It may take seconds.
    pub fn prepare(&self, kernel: &Kernel) -> Result<()> {
        self.progress.while_preparing(kernel.name(), || kernel.prepare(|| self.toolchain()))
    }

    /// The next place in the profile.
    pub fn ticket(&self) -> Ticket {
        let recorder = &mut *lock(&self.recorder);
        // The system's clock orders the launches of several processes, but may step back.
        let issued = SystemTime::now().max(recorder.last_ticket + Duration::from_nanos(1));
        recorder.last_ticket = issued;
        Ticket::new(issued, recorder.caller.clone(), recorder.selection.is_paused)
    }

    /// Asks the filter now, and not when the launch runs. A chosen launch goes into the journal at
    /// once, so that the profile can tell if the process ends before it does.
    pub fn choose(&self, kernel: &Kernel, ticket: &mut Ticket) -> Result<()> {
        if !ticket.is_undecided() {
            return Ok(());
        }
        let Recorder { selection, journal, catalog, .. } = &mut *lock(&self.recorder);
        let Prepared { program, matches_filter, journal_index, .. } = kernel.prepared();
        ticket.choice = Choice::Unprofiled;
        let is_named = *matches_filter.get_or_init(|| selection.matches(kernel));
        if !(is_named && selection.allows(&ticket.caller.ranges)) {
            return Ok(());
        }
        if ticket.caller.is_trial {
            return Ok(journal.add_trial()?);
        }
        if !selection.claim()? {
            return Ok(());
        }
        let index = match journal_index.get() {
            Some(&index) => index,
            None => {
                let (arch, sections) = (program.arch(), program.sections());
                let is_edited = |source: &str| kernel.is_edited(source);
                let index =
                    catalog.add_kernel(journal, kernel.name(), arch, sections, is_edited)?;
                *journal_index.get_or_init(|| index)
            }
        };
        ticket.choice = Choice::Profiled(index);
        Ok(journal.start_launch(index)?)
    }

    /// For a launch that will not run, because another has faulted.
    pub fn withdraw(&self, ticket: &Ticket) -> Result<()> {
        if let Choice::Profiled(index) = ticket.choice {
            let recorder = &mut *lock(&self.recorder);
            recorder.selection.release();
            recorder.journal.withdraw_launch(index)?;
        }
        Ok(())
    }

    /// Runs a kernel and its child grids, and records each that the filter chooses. A launch that
    /// faults is not recorded: pass the error's text to [`Launcher::notify`].
    pub fn run(&self, launch: &Launch, ticket: Ticket) -> Result<()> {
        match launch.kernel.may_launch_kernels() {
            true => self.run_with_children(launch, ticket),
            false => self.run_grid(launch, ticket, None),
        }
    }

    fn run_grid(
        &self,
        launch: &Launch,
        mut ticket: Ticket,
        runtime: Option<&DeviceRuntime>,
    ) -> Result<()> {
        let &Launch { kernel, shape, status, .. } = launch;
        self.choose(kernel, &mut ticket)?;
        self.progress.begin(kernel.name(), shape.grid.volume(), status);
        let index = if let Choice::Profiled(index) = ticket.choice { Some(index) } else { None };
        let services =
            Services::new(&launch.environment.heap, &self.printed, &self.conditions, runtime);
        let (record, fault, warnings) = self.simulate(launch, index, &ticket, &services);
        let lost_output = services.finish(ticket.issued);
        if status.is_cancelled() {
            return self.withdraw(&ticket);
        }

        let Prepared { program, warned, .. } = kernel.prepared();
        let scene = Scene { kernel, program, block: shape.block };
        let fresh = warnings.iter().filter(|warning| lock(warned).insert(warning.instruction));
        let mut notices: Vec<_> = fresh.map(|warning| scene.warning(warning)).collect();
        notices.extend(lost_output.map(|message| notice(Severity::Warning, message)));

        let recorder = &mut *lock(&self.recorder);
        match record.filter(|_| fault.is_none()) {
            Some(mut record) => {
                (record.started, record.launch.notices) = (ticket.issued, notices);
                record.launch.caller = ticket.caller.for_profile();
                recorder.journal.add_launch(record)?;
                recorder.selection.finish()?;
            }
            None => {
                notices.into_iter().try_for_each(|it| recorder.notify(it.severity, it.message))?;
                if let Some(index) = index {
                    recorder.selection.release();
                    recorder.journal.fail_launch(index)?;
                }
            }
        }
        fault.map_or(Ok(()), |fault| Err(scene.error(&fault)))
    }

    /// Returns the counts if the kernel's index in the journal is given, a fault, and warnings.
    fn simulate(
        &self,
        launch: &Launch,
        index: Option<usize>,
        ticket: &Ticket,
        services: &Services,
    ) -> (Option<NewLaunch>, Option<sim::Fault>, Vec<sim::Fault>) {
        let &Launch { kernel, shape, parameters, environment, memory, status, outside } = launch;
        let (resources, parameters) = (kernel.resources(), kernel.placed(parameters));
        let launch = sim::Launch {
            static_shared_bytes: kernel.static_shared_end(),
            dynamic_shared_bytes: shape.shared_bytes,
            stack_bytes: (environment.stack_bytes)
                .max(resources.stack_bytes.unwrap_or(resources.frame_bytes)),
            banks: &kernel.banks,
            textures: environment.textures.clone(),
            externals: services,
            cooperative: shape.cooperative,
            cluster: kernel.cluster_in(self.gpu, shape).map(|cluster| cluster.0),
            multiprocessors: self.gpu.multiprocessors,
            resident_blocks: kernel.resident_blocks(self.gpu, shape),
            limits: Limits {
                max_steps: self.options.max_steps.unwrap_or(Limits::default().max_steps),
                tolerate_overruns: self.options.tolerate_overruns,
            },
            progress: Some(&status.progress),
            outside,
            cancel: Some(&status.is_cancelled),
            ..sim::Launch::new(shape.grid.0, shape.block.0, &parameters, memory)
        };
        let Prepared { program, collectors, .. } = kernel.prepared();
        let Some(index) = index else {
            let Outcome { fault, warnings, .. } = self.simulator.launch(program, &launch, || ());
            return (None, fault, warnings);
        };
        let depth = if self.options.counts_only { Depth::CountsOnly } else { Depth::Full };
        let spare = lock(collectors).pop();
        let mut collector = spare.unwrap_or_else(|| Collector::new(program, index, depth));
        // If the journal cannot be written, the launch's own record will say so.
        let save = |mut estimate: NewLaunch| {
            (estimate.started, estimate.launch.caller) =
                (ticket.issued, ticket.caller.for_profile());
            drop(lock(&self.recorder).journal.checkpoint(estimate));
        };
        let checkpoints = Checkpoints { deadline: self.options.deadline(), save: &save };
        let Collected { record, fault, warnings } =
            collector.launch(&self.simulator, program, &launch, &checkpoints);
        lock(collectors).push(collector);
        (Some(record), fault, warnings)
    }

    /// Records that a launch did not start. If it would have been profiled, the run is not whole.
    pub fn refuse_launch(&self, kernel: &Kernel, reason: impl Display) -> Result<()> {
        let recorder = &mut *lock(&self.recorder);
        if recorder.selection.may_choose(kernel) {
            recorder.journal.refuse_launch(kernel.name())?;
        }
        recorder.notify(Severity::Warning, format!("{} was not launched: {reason}", kernel.name()))
    }

    /// Puts a message in the profile, unless it is there already.
    pub fn notify(&self, severity: Severity, message: String) -> Result<()> {
        lock(&self.recorder).notify(severity, message)
    }

    /// As `cudaProfilerStart` and `cudaProfilerStop` ask. It holds for the tickets that follow.
    pub fn set_profiling(&self, is_on: bool) {
        lock(&self.recorder).selection.is_paused = !is_on;
    }

    /// It holds for the tickets that follow.
    pub fn set_caller(&self, caller: Arc<Caller>) {
        lock(&self.recorder).caller = caller;
    }

    /// Counts a function of a library that the host has computed.
    pub fn note_library_call(&self, name: &str) -> Result<()> {
        Ok(lock(&self.recorder).journal.add_library_call(name)?)
    }

    /// Whether the chosen launches are done, and the program is to end there.
    pub fn wants_to_stop(&self) -> bool {
        lock(&self.recorder).selection.wants_to_stop()
    }

    /// What the launches that have ended printed, since the last call.
    pub fn take_output(&self) -> Output {
        self.printed.take(|_| true)
    }

    /// The same, but what later launches printed is dropped.
    pub fn take_output_queued_before(&self, time: SystemTime) -> Output {
        self.printed.take(|queued| queued < time)
    }
}

impl Recorder {
    fn notify(&mut self, severity: Severity, message: String) -> Result<()> {
        if self.noted.insert(message.clone()) {
            self.journal.add_notice(notice(severity, message))?;
        }
        Ok(())
    }
}

fn notice(severity: Severity, message: String) -> Notice {
    Notice { severity, message, instruction: None }
}
