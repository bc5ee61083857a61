//! Events. The time between two is the time that the simulation took.

use std::time::Instant;

use crate::capture::CapturePoint;
use crate::command::Command;
use crate::error::{Error, Result, Status, require, require_or};
use crate::handle::Handle;
use crate::session::Session;
use crate::streams::{CommandId, Event, Record, StreamId, StreamKind};
use crate::work::Work;

const DISABLE_TIMING: u32 = 2;
const INTERPROCESS: u32 = 4;

/// Asks for a node in the graph that is being captured, and not for a dependency.
const EXTERNAL: u32 = 1;

impl Session {
    pub fn create_event(&mut self, flags: u32) -> Result<Handle> {
        require(flags < 8 && flags & (INTERPROCESS | DISABLE_TIMING) != INTERPROCESS)?;
        let is_timed = flags & DISABLE_TIMING == 0;
        let event = Event { context: self.current()?, is_timed, last: Record::Never };
        Ok(self.events.add(event))
    }

    pub fn destroy_event(&mut self, event: Handle) -> Status {
        self.events.remove(event).map(drop)
    }

    pub fn check_event(&self, event: Handle) -> Status {
        self.events.get(event).map(drop)
    }

    pub fn record_event(&mut self, event: Handle, stream: Handle, flags: u32) -> Status {
        require(flags <= EXTERNAL)?;
        let owner = self.events.get(event)?.context;
        require_or(owner == self.stream(stream)?.context(), Error::INVALID_HANDLE)?;
        match self.stream(stream)?.capture.clone() {
            Some(point) if flags != EXTERNAL => {
                self.captures.active(point.capture)?;
                self.events.get_mut(event)?.last = Record::InCapture(point);
                Ok(())
            }
            None if flags == EXTERNAL => Err(Error::ILLEGAL_STATE),
            _ => self.queue_or_capture(stream, Work::RecordEvent(event)).map(drop),
        }
    }

    /// The stream waits for the event's latest record, whatever records follow.
    pub fn wait_for_event(&mut self, stream: Handle, event: Handle, flags: u32) -> Status {
        require(flags <= EXTERNAL)?;
        let is_capturing = self.capture_of(stream)?.is_some();
        match &self.events.get(event)?.last {
            _ if flags == EXTERNAL && !is_capturing => Err(Error::ILLEGAL_STATE),
            _ if flags == EXTERNAL => self.capture(stream, Work::WaitEvent(event)),
            Record::InCapture(point) => self.join_capture(stream, point.clone()),
            Record::Queued(..) if is_capturing => {
                Err(self.fail_in(stream, Error::CAPTURE_ISOLATION))
            }
            Record::Queued(..) => self.queue_or_capture(stream, Work::WaitEvent(event)).map(drop),
            Record::Never => Ok(()),
        }
    }

    /// The event happens after all that the context's streams hold.
    pub fn record_context(&mut self, context: Handle, event: Handle) -> Status {
        let context = self.given_or_current(context.non_null().ok_or(Error::INVALID_CONTEXT)?)?;
        require_or(self.events.get(event)?.context == context, Error::INVALID_HANDLE)?;
        self.captures.check_none_in(context)?;
        let after = self.queue.tails(|stream| stream.context == context);
        let stream = StreamId { handle: Handle::new(), context, kind: StreamKind::NonBlocking };
        self.enqueue(stream, Work::RecordEvent(event), after, None).map(drop)
    }

    /// All later work in the context waits for the event.
    pub fn wait_in_context(&mut self, context: Handle, event: Handle) -> Status {
        let context = self.given_or_current(context.non_null().ok_or(Error::INVALID_CONTEXT)?)?;
        let event = self.events.get(event)?;
        if let Record::InCapture(CapturePoint { capture, .. }) = event.last {
            return Err(self.captures.invalidate(capture, Error::CAPTURE_UNSUPPORTED));
        }
        let after = Vec::from_iter(event.command());
        self.captures.check_none_in(context)?;
        let stream = StreamId { handle: context, context, kind: StreamKind::Barrier };
        self.queue.append(stream, Command::MARKER, &after);
        Ok(())
    }

    pub fn synchronize_event(&mut self, event: Handle) -> Status {
        let pending = self.pending_for(event)?;
        self.wait(pending.as_slice())?;
        self.catch_up()
    }

    pub fn query_event(mut self, event: Handle) -> Status {
        let pending = self.pending_for(event)?;
        self.query_and_yield(pending.as_slice())
    }

    fn pending_for(&mut self, event: Handle) -> Result<Option<CommandId>> {
        self.catch_up()?;
        let event = self.events.get(event)?;
        if let Record::InCapture(CapturePoint { capture, .. }) = event.last {
            let error = self.captured_error(capture);
            return Err(self.captures.invalidate(capture, error));
        }
        let command = event.command();
        self.check_uncaptured().map(|()| command)
    }

    pub fn elapsed_milliseconds(&self, start: Handle, end: Handle) -> Result<f32> {
        let (start, end) = self.time_of(start)?.zip(self.time_of(end)?).ok_or(Error::NOT_READY)?;
        // One of the two differences saturates to zero.
        Ok(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    }

    /// `None` until it has happened.
    fn time_of(&self, event: Handle) -> Result<Option<Instant>> {
        let event = self.events.get(event)?;
        match &event.last {
            Record::Queued(_, time) if event.is_timed => Ok(time.get().copied()),
            Record::InCapture(point) => Err(self.captured_error(point.capture)),
            _ => Err(Error::INVALID_HANDLE),
        }
    }

    /// An event that was last recorded in a capture never happens.
    fn captured_error(&self, capture: Handle) -> Error {
        self.captures.0.get(capture).map_or(Error::INVALID_VALUE, |_| Error::CAPTURED_EVENT)
    }
}
