//! Streams, which are always idle, and the host functions that are put in them.

use std::ops::RangeInclusive;

use crate::capture::Capture;
use crate::contexts;
use crate::error::{Error, Result, Status, require};
use crate::ffi::Out;
use crate::ffi::entry::Call;
use crate::state::{Handle, Objects, context, faulty_context, synchronized_context};
use crate::work::{HostCall, Work, submit};

/// From the greatest to the least.
pub const PRIORITIES: RangeInclusive<i32> = -5..=0;

pub const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);
const NON_BLOCKING: u32 = 1;

thread_local!(static OWN: Handle = Handle::new());

#[derive(Default)]
pub struct Stream {
    flags: u32,
    priority: i32,
    pub capture: Option<Capture>,
}

impl Stream {
    /// Whether it takes turns with the legacy stream.
    pub fn is_blocking(&self) -> bool {
        self.flags & NON_BLOCKING == 0
    }
}

/// The key in the table of streams, for the handles that stand for default streams.
pub fn resolve(handle: Handle) -> Handle {
    match handle {
        Handle::NULL if !Call::current().is_per_thread() => LEGACY,
        Handle::NULL | PER_THREAD => OWN.with(|&own| own),
        _ => handle,
    }
}

impl Objects {
    pub fn stream(&mut self, handle: Handle) -> Result<&mut Stream> {
        match handle {
            Handle::NULL | LEGACY | PER_THREAD => {
                Ok(self.streams.0.entry(resolve(handle)).or_default())
            }
            _ => self.streams.get_mut(handle),
        }
    }
}

/// Captured work never finishes, so waiting for it spoils the capture. `None` is the whole device.
pub fn check_can_wait(objects: &mut Objects, stream: Option<Handle>) -> Status {
    let captured = match stream {
        Some(stream) => {
            objects.is_capturing(stream)?;
            objects.stream(stream)?.capture.as_ref()
        }
        None => objects.streams.0.values().find_map(|stream| stream.capture.as_ref()),
    };
    match captured.map(|capture| capture.graph) {
        Some(graph) => Err(objects.spoil_capture(graph, Error::CAPTURE_UNSUPPORTED)),
        None => Ok(()),
    }
}

export!(
    #[names(cudaStreamCreate)]
    fn create(stream: Out<Handle>) -> Status {
        create_with_priority(stream, 0, 0)
    }

    #[names(cudaStreamCreateWithFlags, cuStreamCreate)]
    fn create_with_flags(stream: Out<Handle>, flags: u32) -> Status {
        create_with_priority(stream, flags, 0)
    }

    #[names(cudaStreamCreateWithPriority, cuStreamCreateWithPriority)]
    fn create_with_priority(stream: Out<Handle>, flags: u32, priority: i32) -> Status {
        require(flags <= NON_BLOCKING)?;
        let priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
        stream.set(context()?.objects.streams.add(Stream { flags, priority, capture: None }))
    }

    #[names(cudaStreamDestroy, cuStreamDestroy, cuStreamDestroy_v2)]
    fn destroy(stream: Handle) -> Status {
        context()?.objects.streams.remove(stream).map(drop)
    }

    #[names(cudaStreamSynchronize, cudaStreamQuery, cuStreamSynchronize, cuStreamQuery)]
    fn synchronize(stream: Handle) -> Status {
        synchronized_context(Some(stream)).map(drop)
    }

    #[names(cudaStreamGetFlags, cuStreamGetFlags)]
    fn get_flags(stream: Handle, flags: Out<u32>) -> Status {
        flags.set(context()?.objects.stream(stream)?.flags)
    }

    #[names(cudaStreamGetPriority, cuStreamGetPriority)]
    fn get_priority(stream: Handle, priority: Out<i32>) -> Status {
        priority.set(context()?.objects.stream(stream)?.priority)
    }

    #[names(cudaStreamGetId, cuStreamGetId)]
    fn get_id(stream: Handle, id: Out<Handle>) -> Status {
        context()?.objects.stream(stream)?;
        id.set(resolve(stream))
    }

    #[names(cudaStreamGetDevice, cuStreamGetDevice)]
    fn get_device(stream: Handle, device: Out<i32>) -> Status {
        context()?.objects.stream(stream)?;
        device.set(0)
    }

    #[names(cuStreamGetCtx)]
    fn get_context(stream: Handle, handle: Out<Handle>) -> Status {
        context()?.objects.stream(stream)?;
        handle.set(contexts::current().unwrap_or(contexts::PRIMARY))
    }

    #[names(cuStreamGetCtx_v2)]
    fn get_contexts(stream: Handle, handle: Out<Handle>, green: Out<Handle>) -> Status {
        green.set_if_wanted(Handle::NULL);
        get_context(stream, handle)
    }

    #[names(cudaLaunchHostFunc, cuLaunchHostFunc)]
    fn call_host(stream: Handle, function: Option<extern "C" fn(u64)>, data: u64) -> Status {
        require(function.is_some())?;
        submit(context()?, stream, Work::Host(HostCall { function, data }))
    }

    /// Unlike a host function, a callback runs after a fault too, and is told of it.
    #[names(cudaStreamAddCallback, cuStreamAddCallback)]
    fn add_callback(
        stream: Handle,
        callback: Option<extern "C" fn(Handle, u32, u64)>,
        data: u64,
        flags: u32,
    ) -> Status {
        require(flags == 0)?;
        let callback = callback.ok_or(Error::INVALID_VALUE)?;
        let mut context = faulty_context()?;
        check_can_wait(&mut context.objects, Some(stream))?;
        context.print_output();
        let status = context.objects.fault.map_or(0, Error::code);
        drop(context);
        callback(stream, status, data);
        Ok(())
    }
);
