//! Capturing the work of streams into a graph.

use std::cell::Cell;

use crate::error::{Error, Result, Status, require, require_or};
use crate::ffi::entry::Call;
use crate::ffi::{List, Out};
use crate::graphs::takes_edge_data;
use crate::registration::is_cuda_12;
use crate::state::{Handle, Objects, context};
use crate::streams::{LEGACY, resolve};
use crate::work::Work;

const REPLACE_DEPENDENCIES: u32 = 1;

/// Where a stream or an event stands in a capture.
#[derive(Clone)]
pub struct Capture {
    pub graph: Handle,
    /// The stream that began it.
    origin: Handle,
    /// The nodes that the next one depends on.
    frontier: Vec<Handle>,
}

impl Objects {
    /// Fails for a stream that cannot take work.
    pub fn is_capturing(&mut self, stream: Handle) -> Result<bool> {
        if resolve(stream) == LEGACY {
            let mut blocking = self.streams.0.values().filter(|other| other.is_blocking());
            if let Some(graph) = blocking.find_map(|other| Some(other.capture.as_ref()?.graph)) {
                return Err(self.spoil_capture(graph, Error::CAPTURE_IMPLICIT));
            }
        }
        Ok(self.stream(stream)?.capture.is_some())
    }

    fn capture_of(&mut self, stream: Handle) -> Result<&mut Capture> {
        self.stream(stream)?.capture.as_mut().ok_or(Error::ILLEGAL_STATE)
    }

    pub fn capture(&mut self, stream: Handle, work: Work) -> Status {
        let Capture { graph, frontier, .. } = self.capture_of(stream)?.clone();
        require_or(!self.graphs.graph(graph)?.is_spoiled, Error::CAPTURE_INVALIDATED)?;
        self.capture_of(stream)?.frontier = vec![self.graphs.add_node(graph, frontier, work)?];
        Ok(())
    }

    pub fn spoil_capture(&mut self, graph: Handle, error: Error) -> Error {
        if let Ok(graph) = self.graphs.graph(graph) {
            graph.is_spoiled = true;
        }
        error
    }

    /// Makes `stream` wait for an event that was recorded at `joined`.
    pub fn join_capture(&mut self, stream: Handle, joined: Capture) -> Status {
        let origin = self.streams.get(joined.origin).ok().and_then(|it| it.capture.as_ref());
        require(origin.is_some_and(|capture| capture.graph == joined.graph))?;
        if resolve(stream) == LEGACY {
            return Err(self.spoil_capture(joined.graph, Error::CAPTURE_IMPLICIT));
        }
        let own = self.stream(stream)?.capture.get_or_insert_with(|| joined.clone());
        require_or(own.graph == joined.graph, Error::CAPTURE_MERGE)?;
        own.depend_on(joined.frontier);
        Ok(())
    }

    /// 0 for no capture, 1 for an active one and 2 for a spoiled one.
    fn capture_status(&mut self, stream: Handle) -> Result<u32> {
        let graph = self.stream(stream)?.capture.as_ref().map(|capture| capture.graph);
        graph.map_or(Ok(0), |graph| Ok(1 + u32::from(self.graphs.graph(graph)?.is_spoiled)))
    }
}

impl Capture {
    fn depend_on(&mut self, nodes: Vec<Handle>) {
        self.frontier.retain(|node| !nodes.contains(node));
        self.frontier.extend(nodes);
    }
}

fn begin_in(objects: &mut Objects, stream: Handle, graph: Handle, frontier: Vec<Handle>) -> Status {
    let origin = resolve(stream);
    require_or(origin != LEGACY, Error::CAPTURE_UNSUPPORTED)?;
    let capture = &mut objects.stream(stream)?.capture;
    require_or(capture.is_none(), Error::ILLEGAL_STATE)?;
    *capture = Some(Capture { graph, origin, frontier });
    Ok(())
}

export!(
    #[names(cudaStreamBeginCapture, cuStreamBeginCapture, cuStreamBeginCapture_v2)]
    fn begin(stream: Handle) -> Status {
        let objects = &mut context()?.objects;
        let graph = objects.graphs.create();
        begin_in(objects, stream, graph, Vec::new())
    }

    #[names(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph)]
    fn begin_in_graph(
        stream: Handle,
        graph: Handle,
        dependencies: List<Handle>,
        _edge_data: u64,
        count: usize,
    ) -> Status {
        let objects = &mut context()?.objects;
        objects.graphs.graph(graph)?;
        begin_in(objects, stream, graph, dependencies.to_vec(count)?)
    }

    #[names(cudaStreamEndCapture, cuStreamEndCapture)]
    fn end(stream: Handle, result: Out<Handle>) -> Status {
        let objects = &mut context()?.objects;
        let Capture { graph, origin, frontier } = objects.capture_of(stream)?.clone();
        result.set_if_wanted(Handle::NULL);
        if origin != resolve(stream) {
            return Err(objects.spoil_capture(graph, Error::CAPTURE_UNMATCHED));
        }
        let streams = objects.streams.0.values_mut();
        let ended = streams.filter_map(|it| it.capture.take_if(|capture| capture.graph == graph));
        let ends: Vec<_> = ended.flat_map(|capture| capture.frontier).collect();
        require_or(!objects.graphs.graph(graph)?.is_spoiled, Error::CAPTURE_INVALIDATED)?;
        let joined = objects.graphs.with_ancestors(frontier);
        require_or(ends.iter().all(|node| joined.contains(node)), Error::CAPTURE_UNJOINED)?;
        result.set_if_wanted(graph);
        Ok(())
    }

    #[names(cudaStreamIsCapturing, cuStreamIsCapturing)]
    fn get_status(stream: Handle, status: Out<u32>) -> Status {
        status.set(context()?.objects.capture_status(stream)?)
    }

    /// The newest form has edge data before the count.
    #[names(
        cudaStreamGetCaptureInfo,
        cudaStreamGetCaptureInfo_v2,
        cudaStreamGetCaptureInfo_v3,
        cuStreamGetCaptureInfo_v2,
        cuStreamGetCaptureInfo_v3
    )]
    fn get_info(
        stream: Handle,
        status: Out<u32>,
        id: Out<Handle>,
        graph: Out<Handle>,
        dependencies: Out<*const Handle>,
        sixth: Out<usize>,
        seventh: Out<usize>,
    ) -> Status {
        get_status(stream, status)?;
        let name = Call::current().name();
        let has_edge_data = name.ends_with("_v3") || !name.ends_with("_v2") && !is_cuda_12();
        if let Some(capture) = &context()?.objects.stream(stream)?.capture {
            id.set_if_wanted(capture.graph);
            graph.set_if_wanted(capture.graph);
            dependencies.set_if_wanted(capture.frontier.as_ptr());
            sixth.set_if_wanted(0);
            (if has_edge_data { seventh } else { sixth }).set_if_wanted(capture.frontier.len());
        }
        Ok(())
    }

    #[names(
        cudaStreamUpdateCaptureDependencies,
        cudaStreamUpdateCaptureDependencies_v2,
        cuStreamUpdateCaptureDependencies,
        cuStreamUpdateCaptureDependencies_v2
    )]
    fn update_dependencies(
        stream: Handle,
        nodes: List<Handle>,
        third: usize,
        fourth: usize,
        fifth: usize,
    ) -> Status {
        let (count, flags) = if takes_edge_data() { (fourth, fifth) } else { (third, fourth) };
        let nodes = nodes.to_vec(count)?;
        let objects = &mut context()?.objects;
        let capture = objects.capture_of(stream)?;
        if flags as u32 == REPLACE_DEPENDENCIES {
            capture.frontier.clear();
        }
        capture.depend_on(nodes);
        Ok(())
    }

    /// The mode forbids calls that are harmless here, so it is only remembered.
    #[names(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode)]
    fn exchange_mode(mode: Out<u32>) -> Status {
        thread_local!(static MODE: Cell<u32> = const { Cell::new(0) });
        mode.set(MODE.replace(mode.get()?))
    }
);
