//! Events. The time between two is the time that the simulation took.

use std::time::Instant;

use crate::capture::Capture;
use crate::error::{Error, Result, Status, require};
use crate::ffi::Out;
use crate::state::{Handle, context, faulty_context};
use crate::work::{Work, submit};

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;
/// Asks for a node in the graph that is being captured, and not for a dependency.
const EXTERNAL: u32 = 1;

pub struct Event {
    flags: u32,
    last: Record,
}

enum Record {
    Never,
    At(Instant),
    InCapture(Capture),
}

impl Event {
    pub fn happen(&mut self, now: Instant) {
        self.last = Record::At(now);
    }

    fn time(&self) -> Result<Instant> {
        match self.last {
            Record::At(time) if self.flags & DISABLE_TIMING == 0 => Ok(time),
            Record::InCapture(_) => Err(Error::CAPTURED_EVENT),
            _ => Err(Error::INVALID_HANDLE),
        }
    }
}

export!(
    #[names(cudaEventCreate)]
    fn create(event: Out<Handle>) -> Status {
        create_with_flags(event, 0)
    }

    #[names(cudaEventCreateWithFlags, cuEventCreate)]
    fn create_with_flags(event: Out<Handle>, flags: u32) -> Status {
        require(flags < 8 && flags & (INTERPROCESS | DISABLE_TIMING) != INTERPROCESS)?;
        event.set(context()?.objects.events.add(Event { flags, last: Record::Never }))
    }

    #[names(cudaEventDestroy, cuEventDestroy, cuEventDestroy_v2)]
    fn destroy(event: Handle) -> Status {
        context()?.objects.events.remove(event).map(drop)
    }

    #[names(cudaEventRecord, cuEventRecord)]
    pub fn record(event: Handle, stream: Handle) -> Status {
        record_with_flags(event, stream, 0)
    }

    #[names(cudaEventRecordWithFlags, cuEventRecordWithFlags)]
    fn record_with_flags(event: Handle, stream: Handle, flags: u32) -> Status {
        let mut context = context()?;
        context.objects.events.get(event)?;
        match context.objects.stream(stream)?.capture.clone() {
            Some(capture) if flags != EXTERNAL => {
                context.objects.events.get_mut(event)?.last = Record::InCapture(capture);
                Ok(())
            }
            _ => submit(context, stream, Work::RecordEvent(event)),
        }
    }

    #[names(cudaStreamWaitEvent, cuStreamWaitEvent)]
    fn wait(stream: Handle, event: Handle, flags: u32) -> Status {
        let mut context = context()?;
        context.objects.stream(stream)?;
        match &context.objects.events.get(event)?.last {
            _ if flags == EXTERNAL => submit(context, stream, Work::WaitEvent(event)),
            Record::InCapture(capture) => {
                let capture = capture.clone();
                context.objects.join_capture(stream, capture)
            }
            _ => Ok(()),
        }
    }

    #[names(cudaEventSynchronize, cudaEventQuery, cuEventSynchronize, cuEventQuery)]
    fn synchronize(event: Handle) -> Status {
        faulty_context()?.print_output();
        match context()?.objects.events.get(event)?.last {
            Record::InCapture(_) => Err(Error::CAPTURED_EVENT),
            _ => Ok(()),
        }
    }

    #[names(
        cudaEventElapsedTime,
        cudaEventElapsedTime_v2,
        cuEventElapsedTime,
        cuEventElapsedTime_v2
    )]
    fn elapsed(milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
        let events = &context()?.objects.events;
        let (start, end) = (events.get(start)?.time()?, events.get(end)?.time()?);
        // One of the two differences saturates to zero.
        milliseconds.set(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    }
);
