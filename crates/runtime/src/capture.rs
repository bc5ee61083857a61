//! Capturing the work of streams into a graph.

use cuda_model::error::{Status, require};
use cuda_model::{CaptureInfo, Handle, thread};

use crate::entry::Call;
use crate::ffi::{List, Out};
use crate::registry::is_cuda_12;

const GLOBAL_MODE: u32 = 0;
const REPLACE_DEPENDENCIES: u32 = 1;

/// `cudaStreamCaptureStatus`: 0 for no capture, 1 for an active one and 2 for one that is invalidated.
fn status_of(info: Option<&CaptureInfo>) -> u32 {
    info.map_or(0, |info| 1 + u32::from(info.graph.is_none()))
}

export!(
    #[names(cudaStreamBeginCapture, cuStreamBeginCapture_v2)]
    fn begin(call: Call, stream: Handle, mode: u32) -> Status {
        call.session()?.begin_capture(stream, Handle::NULL, Vec::new(), mode)
    }

    #[names(cuStreamBeginCapture)]
    fn begin_without_mode(call: Call, stream: Handle) -> Status {
        begin(call, stream, GLOBAL_MODE)
    }

    #[names(cudaStreamBeginCaptureToGraph, cuStreamBeginCaptureToGraph)]
    unsafe fn begin_in_graph(
        call: Call,
        stream: Handle,
        graph: Handle,
        dependencies: List<Handle>,
        _edge_data: u64,
        count: usize,
        mode: u32,
    ) -> Status {
        let mut session = call.session()?;
        session.graphs.graph(graph)?;
        // SAFETY: the count is the list's.
        session.begin_capture(stream, graph, unsafe { dependencies.to_vec(count) }?, mode)
    }

    #[names(cudaStreamEndCapture, cuStreamEndCapture)]
    fn end(call: Call, stream: Handle, result: Out<Handle>) -> Status {
        let graph = call.session()?.end_capture(stream)?;
        result.set_if_wanted(graph.unwrap_or(Handle::NULL));
        graph.map(drop)
    }

    #[names(cudaStreamIsCapturing, cuStreamIsCapturing)]
    fn get_status(call: Call, stream: Handle, status: Out<u32>) -> Status {
        status.set(status_of(call.session()?.capture_info(stream)?.as_ref()))
    }

    #[names(cuStreamGetCaptureInfo)]
    fn get_id(call: Call, stream: Handle, status: Out<u32>, id: Out<Handle>) -> Status {
        let mut session = call.session()?;
        let info = session.capture_info(stream)?;
        status.set(status_of(info.as_ref()))?;
        info.inspect(|info| id.set_if_wanted(info.id));
        Ok(())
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
        call: Call,
        stream: Handle,
        status: Out<u32>,
        id: Out<Handle>,
        graph: Out<Handle>,
        dependencies: Out<*const Handle>,
        sixth: Out<usize>,
        seventh: Out<usize>,
    ) -> Status {
        get_id(call, stream, status, id)?;
        let name = call.name();
        let has_edge_data = name.ends_with("_v3") || !name.ends_with("_v2") && !is_cuda_12();
        if let Some(info @ CaptureInfo { graph: Some(building), .. }) =
            call.session()?.capture_info(stream)?
        {
            graph.set_if_wanted(building);
            dependencies.set_if_wanted(info.dependencies.as_ptr());
            sixth.set_if_wanted(0);
            (if has_edge_data { seventh } else { sixth }).set_if_wanted(info.dependencies.len());
        }
        Ok(())
    }

    #[names(
        cudaStreamUpdateCaptureDependencies,
        cudaStreamUpdateCaptureDependencies_v2,
        cuStreamUpdateCaptureDependencies,
        cuStreamUpdateCaptureDependencies_v2
    )]
    unsafe fn update_dependencies(
        call: Call,
        stream: Handle,
        nodes: List<Handle>,
        third: usize,
        fourth: usize,
        fifth: usize,
    ) -> Status {
        let has_edge_data = call.is_newer_form();
        let (count, flags) = if has_edge_data { (fourth, fifth) } else { (third, fourth) };
        require(flags as u32 <= REPLACE_DEPENDENCIES)?;
        // SAFETY: the count is the list's.
        let nodes = unsafe { nodes.to_vec(count) }?;
        call.session()?.update_capture_dependencies(
            stream,
            nodes,
            flags as u32 == REPLACE_DEPENDENCIES,
        )
    }

    #[names(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode)]
    fn exchange_mode(mode: Out<u32>) -> Status {
        mode.set(thread::exchange_capture_mode(mode.get()?))
    }
);
