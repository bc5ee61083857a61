//! Events.

use cuda_model::Handle;
use cuda_model::error::Status;

use crate::entry::Call;
use crate::ffi::Out;

export!(
    #[names(cudaEventCreate)]
    fn create(call: Call, event: Out<Handle>) -> Status {
        create_with_flags(call, event, 0)
    }

    #[names(cudaEventCreateWithFlags, cuEventCreate)]
    fn create_with_flags(call: Call, event: Out<Handle>, flags: u32) -> Status {
        event.set(call.session()?.create_event(flags)?)
    }

    #[names(cudaEventDestroy, cuEventDestroy, cuEventDestroy_v2)]
    fn destroy(call: Call, event: Handle) -> Status {
        call.session()?.destroy_event(event)
    }

    #[names(cudaEventRecord, cuEventRecord)]
    fn record(call: Call, event: Handle, stream: Handle) -> Status {
        record_with_flags(call, event, stream, 0)
    }

    #[names(cudaEventRecordWithFlags, cuEventRecordWithFlags)]
    fn record_with_flags(call: Call, event: Handle, stream: Handle, flags: u32) -> Status {
        call.session()?.record_event(event, stream, flags)
    }

    #[names(cudaStreamWaitEvent, cuStreamWaitEvent)]
    fn wait(call: Call, stream: Handle, event: Handle, flags: u32) -> Status {
        call.session()?.wait_for_event(stream, event, flags)
    }

    #[names(cuCtxRecordEvent)]
    fn record_context(call: Call, context: Handle, event: Handle) -> Status {
        call.session()?.record_context(context, event)
    }

    #[names(cuCtxWaitEvent)]
    fn wait_in_context(call: Call, context: Handle, event: Handle) -> Status {
        call.session()?.wait_in_context(context, event)
    }

    #[names(cudaEventSynchronize, cuEventSynchronize)]
    fn synchronize(call: Call, event: Handle) -> Status {
        call.session_despite_fault()?.synchronize_event(event)
    }

    #[names(cudaEventQuery, cuEventQuery)]
    fn query(call: Call, event: Handle) -> Status {
        call.session_despite_fault()?.query_event(event)
    }

    #[names(
        cudaEventElapsedTime,
        cudaEventElapsedTime_v2,
        cuEventElapsedTime,
        cuEventElapsedTime_v2
    )]
    fn elapsed(call: Call, milliseconds: Out<f32>, start: Handle, end: Handle) -> Status {
        milliseconds.set(call.session()?.elapsed_milliseconds(start, end)?)
    }
);
