//! Keeps a line in the journal folder on how far this process has come.
//!
//! The line is the target of a symbolic link, which takes no descriptor to write. The program may
//! close and reuse any descriptor while this thread runs.

use std::os::unix::fs::symlink;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, io, thread};

use collect::Forecast;

use crate::{Settings, hosting, lock};

const INTERVAL: Duration = Duration::from_millis(200);

/// What other threads can see of a running launch, and do to it.
#[derive(Default)]
pub struct LaunchStatus {
    pub(crate) progress: sim::Progress,
    pub(crate) is_cancelled: AtomicBool,
}

impl LaunchStatus {
    pub fn blocks_done(&self) -> u64 {
        self.progress.blocks_done.load(Relaxed)
    }

    /// The launch ends soon, and is left out of the profile.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

pub struct Progress {
    has_time_limit: bool,
    /// The one that began last.
    launch: Mutex<Option<Launch>>,
    /// How many kernels have been prepared, and the one that is being so.
    preparing: Mutex<(u64, Option<Arc<str>>)>,
}

struct Launch {
    number: u64,
    /// Those that its status had counted before, for the grid that launched it.
    earlier_blocks: u64,
    kernel: Arc<str>,
    forecast: Forecast,
    status: Arc<LaunchStatus>,
}

impl Progress {
    /// A thread reports until the result is dropped. The run does without it if it fails.
    pub fn start(settings: &Settings) -> io::Result<Arc<Progress>> {
        let has_time_limit = settings.options.deadline.is_some();
        let progress = Arc::new(Progress {
            has_time_limit,
            launch: Mutex::default(),
            preparing: Mutex::default(),
        });
        let watched = Arc::downgrade(&progress);
        let link = hosting::progress_file(&settings.journal);
        let draft = link.with_extension("draft");
        let _ = thread::Builder::new().name("lanescope".into()).spawn(move || -> io::Result<()> {
            let mut written = String::new();
            while let Some(line) = watched.upgrade().map(|progress| progress.line()) {
                if line != written {
                    symlink(&line, &draft)?;
                    fs::rename(&draft, &link)?;
                    written = line;
                }
                thread::sleep(INTERVAL);
            }
            Ok(())
        });
        Ok(progress)
    }

    pub fn begin(&self, kernel: &Arc<str>, blocks: u64, status: &Arc<LaunchStatus>) {
        let mut launch = lock(&self.launch);
        let number = launch.as_ref().map_or(0, |last| last.number + 1);
        let earlier_blocks = status.blocks_done();
        *launch = Some(Launch {
            number,
            earlier_blocks,
            kernel: kernel.clone(),
            forecast: Forecast::new(blocks, self.has_time_limit),
            status: status.clone(),
        });
    }

    pub fn while_preparing<T>(&self, kernel: &Arc<str>, prepare: impl FnOnce() -> T) -> T {
        lock(&self.preparing).1 = Some(kernel.clone());
        let prepared = prepare();
        let preparing = &mut *lock(&self.preparing);
        *preparing = (preparing.0 + 1, None);
        prepared
    }

    fn line(&self) -> String {
        if let (before, Some(kernel)) = &*lock(&self.preparing) {
            return format!("disassembling kernel {}, {}", before + 1, bare_name(kernel));
        }
        let mut launch = lock(&self.launch);
        let Some(Launch { number, earlier_blocks, kernel, forecast, status }) = &mut *launch else {
            return String::new();
        };
        let done = status.blocks_done() - *earlier_blocks;
        let name = bare_name(kernel);
        // Short, so that the advice at the end of the line fits in 80 columns.
        let name: String = name.rsplit("::").next().unwrap_or_default().chars().take(20).collect();
        format!("launch {number}, {name}: {}", forecast.describe(done))
    }
}

fn bare_name(kernel: &str) -> &str {
    let name = profile::without_template_arguments(profile::without_parameters(kernel));
    name.trim_start_matches("void ")
}
