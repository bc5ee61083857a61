//! Finding the driver's functions by name.

use std::path::Path;

use cuda_model::error::{Error, Status};
use device::Obstacle;
use profile::Severity;

use crate::entry::Call;
use crate::ffi::{Out, Text, host};
use crate::registry::is_cuda_12;

const PER_THREAD_FLAG: u64 = 2;
const NOT_FOUND: u32 = 1;
const NEWEST: i32 = i32::MAX;

/// Symbols whose arguments differ from those of the one before, with the CUDA version that they
/// came in. Any other `_v2` is older than every program that asks.
const INTRODUCED: [(&str, i32); 24] = [
    ("cuCtxCreate_v3", 11040),
    ("cuCtxCreate_v4", 12050),
    ("cuCtxGetDevice_v2", 13000),
    ("cuCtxSynchronize_v2", 13000),
    ("cuGetProcAddress_v2", 12000),
    ("cuGraphAddDependencies_v2", 12030),
    ("cuGraphAddNode_v2", 12030),
    ("cuGraphAddNode_v3", 13040),
    ("cuGraphExecUpdate_v2", 12000),
    ("cuGraphGetEdges_v2", 12030),
    ("cuGraphNodeGetDependencies_v2", 12030),
    ("cuGraphNodeGetDependentNodes_v2", 12030),
    ("cuGraphNodeSetParams_v2", 13040),
    ("cuGraphRemoveDependencies_v2", 12030),
    ("cuLaunchHostFunc_v2", 13010),
    ("cuMemAdvise_v2", 12020),
    ("cuMemPrefetchAsync_v2", 12020),
    ("cuMemcpyBatchAsync_v2", 13000),
    ("cuMulticastBindAddr_v2", 13010),
    ("cuMulticastBindMem_v2", 13010),
    ("cuStreamGetCaptureInfo_v2", 11030),
    ("cuStreamGetCaptureInfo_v3", 12030),
    ("cuStreamGetCtx_v2", 12050),
    ("cuStreamUpdateCaptureDependencies_v2", 12030),
];

/// These ask for the private tables too, and carry on without them. NVML is `libnvidia-ml`.
const TOLERANT_CALLERS: [&str; 6] =
    ["libnvidia-", "libnvrtc", "libnvJitLink", "libnvvm", "cuda/bindings/", "cuda/core/"];

fn address_of(name: &str, version: i32, flags: u64) -> Option<u64> {
    let stream = if flags == PER_THREAD_FLAG { "_ptsz" } else { "" };
    let symbols = ["_v4", "_v3", "_v2", ""].into_iter().map(|suffix| format!("{name}{suffix}"));
    symbols
        .filter(|symbol| INTRODUCED.iter().all(|&(it, since)| it != symbol || since <= version))
        .find_map(|symbol| host::exported_symbol(&format!("{symbol}{stream}")))
}

/// What it means to the run, given the file that asked for the private tables.
fn obstacle(caller: &Path) -> Option<(Severity, String)> {
    let path = caller.to_string_lossy();
    if path.contains("libcupti") {
        let message = "a profiler that uses CUPTI, such as torch.profiler, sees no kernels here \
                       and may crash; turn it off";
        return Some((Severity::Warning, message.into()));
    }
    let is_tolerant = TOLERANT_CALLERS.iter().any(|part| path.contains(part));
    (!is_tolerant).then(|| (Severity::Fault, Obstacle::of_file(&path).to_string()))
}

export!(
    #[names(cuGetProcAddress_v2, cudaGetDriverEntryPointByVersion)]
    fn find(name: Text, function: Out<u64>, version: i32, flags: u64, status: Out<u32>) -> Status {
        let address = address_of(name.get()?, version, flags);
        status.set_if_wanted(if address.is_some() { 0 } else { NOT_FOUND });
        function.set(address.unwrap_or(0))
    }

    #[names(cudaGetDriverEntryPoint)]
    fn find_newest(name: Text, function: Out<u64>, flags: u64, status: Out<u32>) -> Status {
        let version = if is_cuda_12() { 12000 } else { NEWEST };
        find(name, function, version, flags, status)
    }

    #[names(cuGetProcAddress)]
    fn find_without_status(name: Text, function: Out<u64>, version: i32, flags: u64) -> Status {
        function.set(address_of(name.get()?, version, flags).ok_or(Error::NOT_FOUND)?)
    }

    /// The tables are NVIDIA's private interface, which lanescope does not imitate.
    #[names(cuGetExportTable, cudaGetExportTable)]
    fn get_private_table(call: Call) -> Status {
        if let Some((severity, message)) = host::calling_file().as_deref().and_then(obstacle) {
            call.notify(severity, message);
        }
        Err(Error::NOT_SUPPORTED)
    }
);
