//! Capturing the work of streams into a graph.

use crate::capture::{Capture, CapturePoint, Mode};
use crate::error::{Error, Result, Status, require_or};
use crate::handle::Handle;
use crate::session::Session;
use crate::state::State;
use crate::streams::{Stream, StreamId};
use crate::thread;
use crate::work::Work;

/// A capture, as one of its streams sees it.
pub struct CaptureInfo<'a> {
    pub id: Handle,
    /// `None` once the capture is invalidated.
    pub graph: Option<Handle>,
    /// The nodes that the stream's next one will depend on.
    pub dependencies: &'a [Handle],
}

impl Session {
    /// For a call that a graph could not repeat. Fails if a capture forbids this thread to make it.
    pub fn check_uncaptured(&mut self) -> Status {
        let mode = Mode::of(thread::CAPTURE_MODE.get()).unwrap_or(Mode::Global);
        self.captures.check_uncaptured(thread::id(), mode)
    }

    /// The captures that the legacy stream would have to wait for, if this is it.
    fn implicit_captures(&self, stream: StreamId) -> Vec<Handle> {
        if self.captures.0.0.is_empty()
            || !self.streams.get(stream.handle).is_ok_and(Stream::is_legacy)
        {
            return Vec::new();
        }
        let blocking = self.streams.0.values().filter(|other| stream.waits_for(other.id));
        blocking.filter_map(|other| Some(other.capture.as_ref()?.capture)).collect()
    }

    /// The capture that work in this stream goes into. Fails for a stream that can take no work.
    pub(crate) fn capture_of(&mut self, stream: Handle) -> Result<Option<Handle>> {
        let stream = self.stream(stream)?;
        let (id, mut found) = (stream.id, Ok(stream.capture.as_ref().map(|point| point.capture)));
        for capture in self.implicit_captures(id) {
            found = Err(self.captures.invalidate(capture, Error::CAPTURE_IMPLICIT));
        }
        found
    }

    /// For a call that cannot be captured.
    pub fn uncaptured_stream(&mut self, stream: Handle) -> Result<&mut Stream> {
        match self.capture_of(stream)? {
            Some(it) => Err(self.captures.invalidate(it, Error::CAPTURE_UNSUPPORTED)),
            None => self.stream(stream),
        }
    }

    /// For a failure that invalidates the stream's capture, if it has one.
    pub(crate) fn fail_in(&mut self, stream: Handle, error: Error) -> Error {
        match self.stream(stream).ok().and_then(|it| Some(it.capture.as_ref()?.capture)) {
            Some(capture) => self.captures.invalidate(capture, error),
            None => error,
        }
    }

    fn capture_point(&mut self, stream: Handle) -> Result<&mut CapturePoint> {
        self.stream(stream)?.capture.as_mut().ok_or(Error::ILLEGAL_STATE)
    }

    pub(crate) fn capture(&mut self, stream: Handle, mut work: Work) -> Status {
        if let Work::Kernel(call) = &mut work {
            call.attributes.inherit(&self.stream(stream)?.attributes);
        }
        let CapturePoint { capture, frontier } = self.capture_point(stream)?.clone();
        let graph = self.captures.active(capture)?.graph;
        let node = self.graphs.add_node(graph, frontier, work)?;
        self.capture_point(stream)?.frontier = vec![node];
        Ok(())
    }

    /// Makes `stream` wait for an event that was recorded at `joined`.
    pub(crate) fn join_capture(&mut self, stream: Handle, joined: CapturePoint) -> Status {
        if self.captures.active(joined.capture).is_err() {
            return Err(self.fail_in(stream, Error::INVALID_VALUE));
        }
        let joining = self.stream(stream)?;
        if joining.is_legacy() {
            return Err(self.captures.invalidate(joined.capture, Error::CAPTURE_IMPLICIT));
        }
        let point = joining.capture.get_or_insert_with(|| joined.clone());
        if point.capture != joined.capture {
            self.fail_in(stream, Error::CAPTURE_MERGE);
            return Err(self.captures.invalidate(joined.capture, Error::CAPTURE_MERGE));
        }
        point.depend_on(joined.frontier);
        Ok(())
    }

    /// `graph` is null if the capture is to make its own.
    pub fn begin_capture(
        &mut self,
        stream: Handle,
        graph: Handle,
        frontier: Vec<Handle>,
        mode: u32,
    ) -> Status {
        let mode = Mode::of(mode).ok_or(Error::INVALID_VALUE)?;
        let origin = self.stream(stream)?.handle();
        let State { streams, captures, graphs, .. } = &mut **self;
        let stream = streams.get_mut(origin)?;
        require_or(!stream.is_legacy(), Error::CAPTURE_UNSUPPORTED)?;
        require_or(stream.capture.is_none(), Error::ILLEGAL_STATE)?;
        let capture = captures.0.add(Capture {
            graph: graph.non_null().unwrap_or_else(|| graphs.create()),
            owns_graph: graph == Handle::NULL,
            origin,
            context: stream.context(),
            thread: thread::id(),
            mode,
            is_invalidated: false,
        });
        stream.capture = Some(CapturePoint { capture, frontier });
        Ok(())
    }

    /// The outer error is for a stream that was not capturing at all.
    pub fn end_capture(&mut self, stream: Handle) -> Result<Result<Handle>> {
        let handle = self.capture_of(stream)?.ok_or(Error::ILLEGAL_STATE)?;
        let &Capture { origin, thread, mode, .. } = self.captures.0.get(handle)?;
        if origin != self.stream(stream)?.handle() {
            return Ok(Err(self.captures.invalidate(handle, Error::CAPTURE_UNMATCHED)));
        }
        let may_end = mode == Mode::Relaxed || thread == thread::id();
        Ok(self.close_capture(handle, require_or(may_end, Error::CAPTURE_WRONG_THREAD)))
    }

    /// Takes every stream out of a capture. Its graph is kept only if all went well.
    fn close_capture(&mut self, handle: Handle, verdict: Status) -> Result<Handle> {
        let capture = self.captures.0.remove(handle)?;
        let (mut frontier, mut ends) = (Vec::new(), Vec::new());
        for (&key, stream) in &mut self.streams.0 {
            if let Some(point) = stream.capture.take_if(|it| it.capture == handle) {
                (if key == capture.origin { &mut frontier } else { &mut ends })
                    .extend(point.frontier);
            }
        }
        let joined = self.graphs.with_ancestors(frontier);
        let verdict = verdict
            .and(require_or(!capture.is_invalidated, Error::CAPTURE_INVALIDATED))
            .and(require_or(ends.iter().all(|end| joined.contains(end)), Error::CAPTURE_UNJOINED));
        if verdict.is_err() && capture.owns_graph {
            self.graphs.destroy_graph(capture.graph)?;
        }
        verdict.map(|()| capture.graph)
    }

    /// For a stream that is destroyed.
    pub(crate) fn abandon_capture_from(&mut self, stream: Handle) {
        let begun = self.captures.0.0.iter().find(|(_, capture)| capture.origin == stream);
        if let Some((&capture, _)) = begun {
            self.close_capture(capture, Err(Error::CAPTURE_INVALIDATED)).unwrap_or_default();
        }
    }

    pub fn capture_info(&mut self, stream: Handle) -> Result<Option<CaptureInfo<'_>>> {
        let stream = self.stream(stream)?.id;
        require_or(self.implicit_captures(stream).is_empty(), Error::CAPTURE_IMPLICIT)?;
        Ok(self.streams.get(stream.handle)?.capture.as_ref().map(|point| CaptureInfo {
            id: point.capture,
            graph: self.captures.active(point.capture).ok().map(|capture| capture.graph),
            dependencies: &point.frontier,
        }))
    }

    pub fn update_capture_dependencies(
        &mut self,
        stream: Handle,
        nodes: Vec<Handle>,
        replaces: bool,
    ) -> Status {
        let point = self.capture_point(stream)?;
        if replaces {
            point.frontier.clear();
        }
        point.depend_on(nodes);
        Ok(())
    }
}
