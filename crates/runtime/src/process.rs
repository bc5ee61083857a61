//! The one driver of a process, and all that its model needs from the process.

use std::fs::File;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{LazyLock, OnceLock};
use std::{env, ptr, slice};

use cuda_model::error::{Error, Result, Status, require_or};
use cuda_model::{Driver, Handle, Host, Symbol};
use device::{Device, Gpu, Image, Module, Output, Settings};
use sass::Arch;
use sim::Memory;

use crate::ffi::host;
use crate::ffi::pages::{map_pages, unmap_pages};
use crate::registry::{self, registry};

static SETTINGS: LazyLock<Option<Settings>> = LazyLock::new(Settings::from_environment);

/// As on a GPU, a child that was forked after the device came into use cannot use it.
static FORKED: AtomicBool = AtomicBool::new(false);

static DRIVER: OnceLock<Driver> = OnceLock::new();

fn settings() -> &'static Settings {
    SETTINGS.as_ref().unwrap_or_else(|| {
        give_up(&"this CUDA library works only in programs that `lanescope run` starts")
    })
}

/// For when nothing can be recorded, not even the failure.
fn give_up(reason: &dyn std::fmt::Display) -> ! {
    eprintln!("lanescope: {reason}");
    host::end_process(1)
}

pub fn gpu() -> &'static Gpu {
    Gpu::of(Arch(settings().options.arch)).unwrap_or_else(|| give_up(&"unknown architecture"))
}

/// Device memory is the host's, so there is no more of it than that.
pub fn memory_bytes() -> u64 {
    static BYTES: LazyLock<u64> =
        LazyLock::new(|| (gpu().memory_mib << 20).min(host::physical_memory_bytes()));
    *BYTES
}

/// The first use starts it.
pub fn driver() -> Result<&'static Driver> {
    extern "C" fn note_fork() {
        FORKED.store(true, Relaxed);
    }
    require_or(!FORKED.load(Relaxed), Error::NOT_INITIALIZED)?;
    Ok(DRIVER.get_or_init(|| {
        host::run_in_forked_children(note_fork);
        let device = Device::new(settings()).unwrap_or_else(|error| give_up(&error));
        let is_blocking = env::var_os("CUDA_LAUNCH_BLOCKING").is_some_and(|value| value == "1");
        Driver::new(device, &Process, memory_bytes(), is_blocking)
    }))
}

/// Runs the launches that are still queued. A forked child has none of the threads for that.
pub fn finish() {
    if let Some(driver) = DRIVER.get().filter(|_| !FORKED.load(Relaxed)) {
        driver.finish();
    }
}

/// Only the model gets one. Every `unsafe` below rests on what [`Host`] says that the model passes.
struct Process;

impl Host for Process {
    fn copy(&self, to: u64, from: u64, bytes: u64) {
        // SAFETY: both ranges are live.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes as usize) }
    }

    fn read(&self, from: u64, into: &mut [u8]) {
        self.copy(into.as_mut_ptr() as u64, from, into.len() as u64);
    }

    fn write(&self, to: u64, from: &[u8]) {
        self.copy(to, from.as_ptr() as u64, from.len() as u64);
    }

    fn fill(&self, to: u64, bytes: u64, element: &[u8]) {
        // SAFETY: the range is live, and the API has the program keep other work off it meanwhile.
        let row = unsafe { slice::from_raw_parts_mut(to as *mut u8, bytes as usize) };
        match *element {
            [a, b, c, d] => row.as_chunks_mut().0.fill([a, b, c, d]),
            [a, b] => row.as_chunks_mut().0.fill([a, b]),
            _ => row.fill(element[0]),
        }
    }

    fn load(&self, from: u64, bytes: u32) -> u64 {
        // SAFETY: the word is live and aligned.
        unsafe {
            match bytes {
                4 => AtomicU32::from_ptr(from as _).load(Acquire).into(),
                _ => AtomicU64::from_ptr(from as _).load(Acquire),
            }
        }
    }

    fn store(&self, to: u64, bytes: u32, value: u64) {
        // SAFETY: the word is live and aligned.
        unsafe {
            match bytes {
                4 => AtomicU32::from_ptr(to as _).store(value as u32, Release),
                _ => AtomicU64::from_ptr(to as _).store(value, Release),
            }
        }
    }

    fn expose(&self, memory: &mut Memory, range: Range<u64>) -> bool {
        // SAFETY: the memory stays until it is unregistered or unmapped, and both wait for kernels.
        unsafe { memory.register(range.start as _, range.end - range.start) }
    }

    fn reserve_addresses(&self, bytes: u64, alignment: u64) -> Result<u64> {
        let padded = bytes.saturating_add(alignment);
        // SAFETY: the system chooses the place, and only the padding is given back.
        unsafe {
            let unaligned = map_pages(None, padded, None)?;
            let start = unaligned.next_multiple_of(alignment);
            unmap_pages(unaligned..start);
            unmap_pages(start + bytes..unaligned + padded);
            Ok(start)
        }
    }

    fn release_addresses(&self, range: Range<u64>) {
        // SAFETY: it is a whole reservation, with nothing mapped in it.
        unsafe { unmap_pages(range) }
    }

    fn map(&self, range: Range<u64>, file: Option<&File>) -> Status {
        // SAFETY: the range lies in a reservation.
        unsafe { map_pages(Some(range.start), range.end - range.start, file) }.map(drop)
    }

    fn registered_kernel(&self, address: u64) -> Option<Symbol> {
        registry().kernels.get(&address).cloned()
    }

    fn registered_variable(&self, address: u64) -> Option<Symbol> {
        registry().variables.get(&address).cloned()
    }

    fn registered_image(&self, fatbin: Handle) -> Result<Image> {
        registry().fatbins.get(fatbin)?.image()
    }

    fn publish_managed(&self, fatbin: Handle, code: &Module) -> Status {
        registry().fatbins.get(fatbin)?.publish_managed(code)
    }

    fn is_cuda_12(&self) -> bool {
        registry::is_cuda_12()
    }

    fn print(&self, output: &Output) {
        host::print(output);
    }

    fn enter_thread(&self) {
        host::block_signals();
    }

    fn end_process(&self, reason: Option<&str>) -> ! {
        match reason {
            Some(reason) => give_up(&reason),
            None => host::end_process(0),
        }
    }
}
