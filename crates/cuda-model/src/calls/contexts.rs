//! Starting, ending and waiting for contexts, and their limits.

use device::Gpu;

use crate::contexts::{Context, PRIMARY, current_or_primary};
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;
use crate::session::{Api, Session};
use crate::thread;

const MAP_HOST_FLAG: u32 = 0x08;

// `cudaLimit`
const STACK_LIMIT: u32 = 0;
const HEAP_LIMIT: u32 = 2;
const PENDING_LAUNCH_LIMIT: u32 = 4;

/// Of a `cudaLimit` that means nothing to the simulator: the value at first, and the greatest.
fn inert_limit(gpu: &Gpu, limit: u32) -> Result<(u64, u64)> {
    let persisting = gpu.attribute_named("MaxPersistingL2CacheSize").unwrap_or(0);
    match limit {
        1 => Ok((8_650_752, u64::MAX)),           // printf's buffer
        5 => Ok((64, 128)),                       // L2 fetch granularity
        6 => Ok((11_796_480, persisting as u64)), // persisting L2 size
        _ => Err(Error::UNSUPPORTED_LIMIT),
    }
}

impl Session {
    /// The runtime API uses the primary context, unless the thread has another.
    pub fn start_runtime(&mut self) {
        if thread::context().is_none() {
            thread::push_context(PRIMARY);
        }
        if thread::context() == Some(PRIMARY) {
            self.contexts.retain_for_runtime();
        }
    }

    /// The calling thread's context.
    pub fn current(&self) -> Result<Handle> {
        self.given_or_current(Handle::NULL)
    }

    pub fn given_or_current(&self, given: Handle) -> Result<Handle> {
        let handle = given.non_null().or(thread::context()).ok_or(Error::INVALID_CONTEXT)?;
        match self.contexts.is_live(handle) {
            true => Ok(handle),
            false if self.call.api == Api::Runtime => Err(Error::INVALID_CONTEXT),
            false => Err(Error::CONTEXT_DESTROYED),
        }
    }

    pub fn current_context(&mut self) -> Result<&mut Context> {
        let current = self.current()?;
        self.contexts.get(current)
    }

    pub fn context_flags(&mut self) -> Result<u32> {
        let always_maps = self.call.api == Api::Runtime || self.current()? == PRIMARY;
        Ok(self.current_context()?.flags | if always_maps { MAP_HOST_FLAG } else { 0 })
    }

    /// Waits for its work, and then destroys all that it owns.
    pub fn end_context(&mut self, ended: Handle) -> Status {
        self.wait_for_context(Some(ended))?;
        self.print_output();
        self.destroy_streams_of(ended);
        self.events.0.retain(|_, event| event.context != ended);
        self.destroy_textures_and_arrays_of(ended);
        self.free_all_of(ended);
        self.unload_modules_of(ended);
        self.device.end_context(ended.0);
        self.contexts.remove(ended);
        self.fault.take_if(|(_, faulty)| *faulty == ended);
        Ok(())
    }

    /// `cudaDeviceReset`. A context that the program made itself is left as it is.
    pub fn reset(&mut self) -> Status {
        self.print_output();
        if current_or_primary() == PRIMARY {
            self.end_context(PRIMARY)?;
            self.contexts.release_for_runtime();
        }
        Ok(())
    }

    pub fn release_primary(&mut self) -> Status {
        self.print_output();
        if self.contexts.release_primary()? { self.end_context(PRIMARY) } else { Ok(()) }
    }

    pub fn destroy_context(&mut self, handle: Handle) -> Status {
        require(handle != Handle::NULL)?;
        require_or(handle != PRIMARY && self.contexts.is_live(handle), Error::INVALID_CONTEXT)?;
        if thread::context() == Some(handle) {
            thread::pop_context();
        }
        self.end_context(handle)
    }

    /// Undoes one `cuCtxAttach`, or else destroys the context.
    pub fn detach_context(&mut self, handle: Handle) -> Status {
        if let attachments @ 1.. = &mut self.contexts.get(handle)?.attachments {
            *attachments -= 1;
            return Ok(());
        }
        self.destroy_context(handle)
    }

    /// A null handle is the current context.
    pub fn synchronize_context(&mut self, handle: Handle) -> Status {
        self.catch_up()?;
        let handle = self.given_or_current(handle)?;
        self.captures.check_none_in(handle)?;
        self.wait_for_context(Some(handle))?;
        self.catch_up()
    }

    pub fn set_limit(&mut self, limit: u32, value: u64) -> Status {
        self.check_uncaptured()?;
        let current = self.current()?;
        match limit {
            STACK_LIMIT => require(self.device.context(current.0).set_stack_bytes(value)),
            HEAP_LIMIT => require(self.device.context(current.0).set_heap_bytes(value)),
            PENDING_LAUNCH_LIMIT => {
                self.device.context(current.0).most_pending = value;
                Ok(())
            }
            _ => {
                require(value <= inert_limit(self.gpu(), limit)?.1)?;
                self.current_context()?.inert_limits.insert(limit, value);
                Ok(())
            }
        }
    }

    pub fn limit(&mut self, limit: u32) -> Result<u64> {
        let current = self.current()?;
        Ok(match limit {
            STACK_LIMIT => self.device.context(current.0).stack_bytes().into(),
            HEAP_LIMIT => self.device.context(current.0).heap_bytes(),
            PENDING_LAUNCH_LIMIT => self.device.context(current.0).most_pending,
            _ => {
                let (at_first, _) = inert_limit(self.gpu(), limit)?;
                *self.current_context()?.inert_limits.get(&limit).unwrap_or(&at_first)
            }
        })
    }

    /// As in Nsight Compute, this holds for all threads and contexts of the process.
    pub fn set_profiling(&mut self, is_on: bool) -> Status {
        self.check_uncaptured()?;
        self.current()?;
        self.device.launcher.set_profiling(is_on);
        Ok(())
    }
}
