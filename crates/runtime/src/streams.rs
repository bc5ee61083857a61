//! Streams, and the host functions and operations on words that are put in them.

use cuda_model::Handle;
use cuda_model::attributes::{self, Value};
use cuda_model::error::{Error, Result, Status, require, require_or};
use cuda_model::memory::{Comparison, Word, WordOperation};
use cuda_model::work::{HostCall, Work};

use crate::entry::Call;
use crate::ffi::{In, List, Out};

// `CUstreamBatchMemOpType`
const WAIT_32: u32 = 1;
const WRITE_32: u32 = 2;
const FLUSH_REMOTE_WRITES: u32 = 3;
const WAIT_64: u32 = 4;
const WRITE_64: u32 = 5;
const BARRIER: u32 = 6;

const WAIT_AND_FLUSH: u32 = 1 << 30;
const WRITE_WITHOUT_BARRIER: u32 = 1;
const MOST_OPERATIONS: u32 = 256;

/// `CUstreamBatchMemOpParams`
#[derive(Clone, Copy)]
#[repr(C)]
struct BatchOperation {
    kind: u32,
    address: u64,
    value: u64,
    flags: u32,
    unused: [u64; 2],
}

/// `None` for a barrier, which every operation is here. The device cannot flush remote writes.
fn word_operation(
    kind: u32,
    address: u64,
    value: u64,
    flags: u32,
) -> Result<Option<WordOperation>> {
    use Comparison::{And, AtLeast, Equal, Nor};
    let word = Word { address, bytes: if kind < WAIT_64 { 4 } else { 8 } };
    match kind {
        WAIT_32 | WAIT_64 => {
            require_or(flags & WAIT_AND_FLUSH == 0, Error::NOT_SUPPORTED)?;
            let comparison =
                *[AtLeast, Equal, And, Nor].get(flags as usize).ok_or(Error::INVALID_VALUE)?;
            Ok(Some(WordOperation::Wait(word, comparison, value)))
        }
        WRITE_32 | WRITE_64 if flags <= WRITE_WITHOUT_BARRIER => {
            Ok(Some(WordOperation::Write(word, value)))
        }
        FLUSH_REMOTE_WRITES => Err(Error::NOT_SUPPORTED),
        BARRIER => Ok(None),
        _ => Err(Error::INVALID_VALUE),
    }
}

fn operate(call: Call, stream: Handle, operation: Option<WordOperation>) -> Status {
    call.session()?.operate_on_words(stream, Vec::from_iter(operation))
}

export!(
    #[names(cudaStreamCreate)]
    fn create(call: Call, stream: Out<Handle>) -> Status {
        create_with_priority(call, stream, 0, 0)
    }

    #[names(cudaStreamCreateWithFlags, cuStreamCreate)]
    fn create_with_flags(call: Call, stream: Out<Handle>, flags: u32) -> Status {
        create_with_priority(call, stream, flags, 0)
    }

    #[names(cudaStreamCreateWithPriority, cuStreamCreateWithPriority)]
    fn create_with_priority(call: Call, stream: Out<Handle>, flags: u32, priority: i32) -> Status {
        stream.set(call.session()?.create_stream(flags, priority)?)
    }

    #[names(cudaStreamDestroy, cuStreamDestroy, cuStreamDestroy_v2)]
    fn destroy(call: Call, stream: Handle) -> Status {
        call.session()?.destroy_stream(stream)
    }

    #[names(cudaStreamSynchronize, cuStreamSynchronize)]
    fn synchronize(call: Call, stream: Handle) -> Status {
        call.session_despite_fault()?.synchronize_stream(stream)
    }

    #[names(cudaStreamQuery, cuStreamQuery)]
    fn query(call: Call, stream: Handle) -> Status {
        call.session_despite_fault()?.query_stream(stream)
    }

    #[names(cudaStreamGetFlags, cuStreamGetFlags)]
    fn get_flags(call: Call, stream: Handle, flags: Out<u32>) -> Status {
        flags.set(call.session()?.uncaptured_stream(stream)?.flags())
    }

    #[names(cudaStreamGetPriority, cuStreamGetPriority)]
    fn get_priority(call: Call, stream: Handle, priority: Out<i32>) -> Status {
        priority.set(call.session()?.stream(stream)?.attributes.priority())
    }

    #[names(cudaStreamGetId, cuStreamGetId)]
    fn get_id(call: Call, stream: Handle, id: Out<Handle>) -> Status {
        id.set(call.session()?.uncaptured_stream(stream)?.handle())
    }

    #[names(cudaStreamGetAttribute, cuStreamGetAttribute)]
    fn get_attribute(call: Call, stream: Handle, id: u32, value: Out<Value>) -> Status {
        require(attributes::OF_STREAMS.contains(&id))?;
        value.set(call.session()?.stream(stream)?.attributes.get(id))
    }

    #[names(cudaStreamSetAttribute, cuStreamSetAttribute)]
    fn set_attribute(call: Call, stream: Handle, id: u32, value: In<Value>) -> Status {
        require(attributes::OF_STREAMS.contains(&id))?;
        call.session()?.set_stream_attribute(stream, id, value.get()?)
    }

    #[names(cudaStreamCopyAttributes, cuStreamCopyAttributes)]
    fn copy_attributes(call: Call, target: Handle, source: Handle) -> Status {
        let mut session = call.session()?;
        session.stream(target)?.attributes = session.stream(source)?.attributes.clone();
        Ok(())
    }

    #[names(cudaStreamGetDevice, cuStreamGetDevice)]
    fn get_device(call: Call, stream: Handle, device: Out<i32>) -> Status {
        call.session()?.stream(stream)?;
        device.set(0)
    }

    #[names(cuStreamGetCtx)]
    fn get_context(call: Call, stream: Handle, handle: Out<Handle>) -> Status {
        handle.set(call.session()?.stream(stream)?.context())
    }

    #[names(cuStreamGetCtx_v2)]
    fn get_contexts(call: Call, stream: Handle, handle: Out<Handle>, green: Out<Handle>) -> Status {
        green.set_if_wanted(Handle::NULL);
        get_context(call, stream, handle)
    }

    /// The newer form also says whether to spin or sleep while earlier work runs.
    #[names(cudaLaunchHostFunc, cudaLaunchHostFunc_v2, cuLaunchHostFunc, cuLaunchHostFunc_v2)]
    fn call_host(
        call: Call,
        stream: Handle,
        function: Option<extern "C" fn(u64)>,
        data: u64,
    ) -> Status {
        require(function.is_some())?;
        call.session()?.submit(stream, Work::Host(HostCall { function, data }))
    }

    /// Unlike a host function, a callback runs after a fault too, and is told of it.
    #[names(cudaStreamAddCallback, cuStreamAddCallback)]
    fn add_callback(
        call: Call,
        stream: Handle,
        callback: Option<extern "C" fn(Handle, u32, u64)>,
        data: u64,
        flags: u32,
    ) -> Status {
        require(flags == 0)?;
        let callback = callback.ok_or(Error::INVALID_VALUE)?;
        let tell =
            move |status: Status| callback(stream, status.err().map_or(0, Error::code), data);
        call.session_despite_fault()?.add_callback(stream, tell)
    }

    #[names(cuStreamWaitValue32, cuStreamWaitValue32_v2)]
    fn wait_32(call: Call, stream: Handle, address: u64, value: u32, flags: u32) -> Status {
        operate(call, stream, word_operation(WAIT_32, address, value.into(), flags)?)
    }

    #[names(cuStreamWaitValue64, cuStreamWaitValue64_v2)]
    fn wait_64(call: Call, stream: Handle, address: u64, value: u64, flags: u32) -> Status {
        operate(call, stream, word_operation(WAIT_64, address, value, flags)?)
    }

    #[names(cuStreamWriteValue32, cuStreamWriteValue32_v2)]
    fn write_32(call: Call, stream: Handle, address: u64, value: u32, flags: u32) -> Status {
        operate(call, stream, word_operation(WRITE_32, address, value.into(), flags)?)
    }

    #[names(cuStreamWriteValue64, cuStreamWriteValue64_v2)]
    fn write_64(call: Call, stream: Handle, address: u64, value: u64, flags: u32) -> Status {
        operate(call, stream, word_operation(WRITE_64, address, value, flags)?)
    }

    #[names(cuStreamBatchMemOp, cuStreamBatchMemOp_v2)]
    unsafe fn operate_in_batch(
        call: Call,
        stream: Handle,
        count: u32,
        batch: List<BatchOperation>,
        flags: u32,
    ) -> Status {
        require(flags == 0 && count <= MOST_OPERATIONS)?;
        // SAFETY: the count is the list's.
        let batch = unsafe { batch.to_vec(count as usize) }?.into_iter();
        let operations = batch
            .filter_map(|it| word_operation(it.kind, it.address, it.value, it.flags).transpose());
        call.session()?.operate_on_words(stream, operations.collect::<Result<_>>()?)
    }
);
