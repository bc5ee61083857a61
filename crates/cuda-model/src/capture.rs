//! The stream captures that are under way, and the calls that each forbids.
//!
//! A forbidden call invalidates the capture, which then takes no more work and ends with an error.

use crate::error::{Error, Result, Status, require_or};
use crate::handle::{Handle, Table};

/// `cudaStreamCaptureMode`
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Global,
    ThreadLocal,
    Relaxed,
}

pub struct Capture {
    pub graph: Handle,
    /// The graph was made for it, and not given by the program.
    pub owns_graph: bool,
    /// The stream that began it.
    pub origin: Handle,
    pub context: Handle,
    pub thread: Handle,
    pub mode: Mode,
    pub is_invalidated: bool,
}

#[derive(Default)]
pub struct Captures(pub Table<Capture>);

/// Where a stream or an event stands in a capture.
#[derive(Clone)]
pub struct CapturePoint {
    pub capture: Handle,
    /// The nodes that the next one depends on.
    pub frontier: Vec<Handle>,
}

impl CapturePoint {
    pub fn depend_on(&mut self, nodes: Vec<Handle>) {
        for node in nodes {
            if !self.frontier.contains(&node) {
                self.frontier.push(node);
            }
        }
    }
}

impl Mode {
    pub fn of(number: u32) -> Option<Mode> {
        [Mode::Global, Mode::ThreadLocal, Mode::Relaxed].get(number as usize).copied()
    }
}

impl Captures {
    /// Fails once it has ended or been invalidated.
    pub fn active(&self, capture: Handle) -> Result<&Capture> {
        let capture = self.0.get(capture).map_err(|_| Error::INVALID_VALUE)?;
        require_or(!capture.is_invalidated, Error::CAPTURE_INVALIDATED).map(|()| capture)
    }

    /// Passes on the error that does so.
    pub fn invalidate(&mut self, capture: Handle, error: Error) -> Error {
        if let Ok(capture) = self.0.get_mut(capture) {
            capture.is_invalidated = true;
        }
        error
    }

    pub fn is_building(&self, graph: Handle) -> bool {
        self.0.0.values().any(|capture| capture.graph == graph)
    }

    /// For a wait for a whole context, since captured work never finishes.
    pub fn check_none_in(&mut self, context: Handle) -> Status {
        self.forbid(|capture| capture.context == context)
    }

    /// For a call that the header calls "potentially unsafe", by a thread in this mode.
    pub fn check_uncaptured(&mut self, thread: Handle, mode: Mode) -> Status {
        self.forbid(|capture| match (mode, capture.mode) {
            (Mode::Relaxed, _) | (_, Mode::Relaxed) => false,
            (Mode::Global, Mode::Global) => true,
            _ => capture.thread == thread,
        })
    }

    fn forbid(&mut self, is_against: impl Fn(&Capture) -> bool) -> Status {
        let mut status = Ok(());
        for capture in self.0.0.values_mut().filter(|capture| is_against(capture)) {
            capture.is_invalidated = true;
            status = Err(Error::CAPTURE_UNSUPPORTED);
        }
        status
    }
}
