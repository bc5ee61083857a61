//! Streams and events. The work in them is in the queue.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use crate::attributes::Attributes;
use crate::capture::CapturePoint;
use crate::handle::Handle;

pub(crate) const NON_BLOCKING: u32 = 1;

/// Commands are numbered in the order in which they are queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CommandId(pub u64);

/// How a stream's work is ordered with that of the other streams of its context.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StreamKind {
    /// Takes turns with every blocking stream.
    Legacy,
    Blocking,
    NonBlocking,
    /// Holds what `cuCtxWaitEvent` makes all later work wait for.
    Barrier,
}

/// All that the queue knows of a stream, whose work may outlast it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StreamId {
    pub handle: Handle,
    pub context: Handle,
    pub kind: StreamKind,
}

pub struct Stream {
    pub(crate) id: StreamId,
    pub attributes: Attributes,
    pub(crate) capture: Option<CapturePoint>,
}

pub struct Event {
    pub(crate) context: Handle,
    pub(crate) is_timed: bool,
    pub(crate) last: Record,
}

/// The latest call that recorded an event.
pub(crate) enum Record {
    Never,
    /// The command sets the time when its turn comes.
    Queued(CommandId, Arc<OnceLock<Instant>>),
    InCapture(CapturePoint),
}

impl StreamId {
    /// Whether new work in this stream comes after all that `other` holds.
    pub fn waits_for(self, other: StreamId) -> bool {
        use StreamKind::{Barrier, Blocking, Legacy};
        let is_implicit = matches!(
            (self.kind, other.kind),
            (Legacy, Blocking) | (Blocking, Legacy) | (_, Barrier)
        );
        self.handle == other.handle || self.context == other.context && is_implicit
    }
}

impl Stream {
    pub(crate) fn new(context: Handle, kind: StreamKind) -> Stream {
        let id = StreamId { handle: Handle::new(), context, kind };
        Stream { id, attributes: Attributes::default(), capture: None }
    }

    /// Also for a default stream, which the program names otherwise.
    pub fn handle(&self) -> Handle {
        self.id.handle
    }

    pub fn context(&self) -> Handle {
        self.id.context
    }

    pub fn flags(&self) -> u32 {
        if self.id.kind == StreamKind::NonBlocking { NON_BLOCKING } else { 0 }
    }

    pub(crate) fn is_legacy(&self) -> bool {
        self.id.kind == StreamKind::Legacy
    }
}

impl Event {
    /// The command that must end before the event has happened.
    pub(crate) fn command(&self) -> Option<CommandId> {
        if let Record::Queued(command, _) = self.last { Some(command) } else { None }
    }
}
