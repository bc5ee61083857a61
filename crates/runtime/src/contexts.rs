//! The driver's contexts, and the runtime API's use of the primary one.

use cuda_model::contexts::{PRIMARY, check_ordinal};
use cuda_model::error::{Error, Status, require};
use cuda_model::{Handle, thread};

use crate::entry::Call;
use crate::ffi::{In, Out};

/// `CUctxCreateParams`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Creation {
    affinities: u64,
    count: i32,
    graphics: u64,
}

export!(
    #[names(cudaSetDevice)]
    fn set_device(call: Call, ordinal: i32) -> Status {
        check_ordinal(ordinal)?;
        set_current(PRIMARY)?;
        call.lock()?.start_runtime();
        Ok(())
    }

    #[names(cudaInitDevice)]
    fn start_device(call: Call, ordinal: i32, device_flags: u32, has_flags: u32) -> Status {
        check_ordinal(ordinal)?;
        require(has_flags <= 1)?;
        let contexts = &mut call.lock()?.contexts;
        if has_flags == 1 {
            contexts.set_flags(PRIMARY, device_flags)?;
        }
        contexts.retain_for_runtime();
        Ok(())
    }

    #[names(cudaDeviceReset, cudaThreadExit)]
    fn reset(call: Call) -> Status {
        call.lock()?.reset()
    }

    #[names(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2)]
    fn reset_primary(call: Call, device: i32) -> Status {
        check_ordinal(device)?;
        call.lock()?.end_context(PRIMARY)
    }

    #[names(cuDevicePrimaryCtxRetain)]
    fn retain_primary(call: Call, handle: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        handle.set(PRIMARY)?;
        call.lock()?.contexts.retain_primary();
        Ok(())
    }

    #[names(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2)]
    fn release_primary(call: Call, device: i32) -> Status {
        check_ordinal(device)?;
        call.lock()?.release_primary()
    }

    #[names(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2)]
    fn set_primary_flags(call: Call, device: i32, flags: u32) -> Status {
        check_ordinal(device)?;
        call.lock()?.contexts.set_flags(PRIMARY, flags)
    }

    #[names(cuDevicePrimaryCtxGetState)]
    fn primary_state(call: Call, device: i32, flags: Out<u32>, active: Out<i32>) -> Status {
        check_ordinal(device)?;
        let contexts = &call.lock()?.contexts;
        flags.set(contexts.primary_flags())?;
        active.set(contexts.is_live(PRIMARY).into())
    }

    #[names(cuCtxCreate_v2)]
    fn create(call: Call, handle: Out<Handle>, flags: u32, device: i32) -> Status {
        check_ordinal(device)?;
        let created = call.lock()?.contexts.create(flags)?;
        handle.set(created)?;
        push(created)
    }

    #[names(cuCtxCreate_v3)]
    fn create_v3(
        call: Call,
        handle: Out<Handle>,
        _list: u64,
        count: i32,
        flags: u32,
        device: i32,
    ) -> Status {
        if count > 0 {
            return Err(call.lock()?.refuse("execution affinity"));
        }
        create(call, handle, flags, device)
    }

    #[names(cuCtxCreate_v4)]
    fn create_v4(
        call: Call,
        handle: Out<Handle>,
        how: In<Creation>,
        flags: u32,
        device: i32,
    ) -> Status {
        let Creation { affinities, count, graphics } = how.get().unwrap_or_default();
        if graphics != 0 {
            return Err(call.lock()?.refuse("contexts that are shared with graphics"));
        }
        create_v3(call, handle, affinities, if affinities == 0 { 0 } else { count }, flags, device)
    }

    #[names(cuCtxDestroy, cuCtxDestroy_v2)]
    fn destroy(call: Call, handle: Handle) -> Status {
        call.lock()?.destroy_context(handle)
    }

    #[names(cuCtxAttach)]
    fn attach(call: Call, handle: Out<Handle>, flags: u32) -> Status {
        require(flags == 0)?;
        let mut session = call.lock()?;
        handle.set(session.current()?)?;
        session.current_context()?.attachments += 1;
        Ok(())
    }

    #[names(cuCtxDetach)]
    fn detach(call: Call, handle: Handle) -> Status {
        call.lock()?.detach_context(handle)
    }

    #[names(cuCtxPushCurrent, cuCtxPushCurrent_v2)]
    fn push(handle: Handle) -> Status {
        handle.non_null().map(thread::push_context).ok_or(Error::INVALID_VALUE)
    }

    #[names(cuCtxPopCurrent, cuCtxPopCurrent_v2)]
    fn pop(handle: Out<Handle>) -> Status {
        handle.set_if_wanted(thread::pop_context().ok_or(Error::INVALID_CONTEXT)?);
        Ok(())
    }

    #[names(cuCtxSetCurrent)]
    fn set_current(handle: Handle) -> Status {
        thread::set_context(handle);
        Ok(())
    }

    #[names(cuCtxGetCurrent)]
    fn get_current(handle: Out<Handle>) -> Status {
        handle.set(thread::context().unwrap_or(Handle::NULL))
    }

    #[names(cudaDeviceSynchronize, cudaThreadSynchronize, cuCtxSynchronize)]
    fn synchronize_current(call: Call) -> Status {
        synchronize(call, Handle::NULL)
    }

    #[names(cuCtxSynchronize_v2)]
    fn synchronize(call: Call, handle: Handle) -> Status {
        call.session_despite_fault()?.synchronize_context(handle)
    }

    #[names(cuCtxGetDevice)]
    fn device_of_current(device: Out<i32>) -> Status {
        device_of(device, Handle::NULL)
    }

    #[names(cuCtxGetDevice_v2)]
    fn device_of(device: Out<i32>, handle: Handle) -> Status {
        handle.non_null().or(thread::context()).ok_or(Error::INVALID_CONTEXT)?;
        device.set(0)
    }

    /// Programs tell by this that the primary context has been reset.
    #[names(cuCtxGetId)]
    fn get_id(call: Call, handle: Handle, id: Out<Handle>) -> Status {
        let mut session = call.lock()?;
        let handle = session.given_or_current(handle)?;
        id.set(*session.contexts.get(handle)?.id.get_or_insert_with(Handle::new))
    }

    #[names(cuCtxGetApiVersion)]
    fn api_version(call: Call, handle: Handle, version: Out<u32>) -> Status {
        call.lock()?.given_or_current(handle).map_err(|_| Error::INVALID_CONTEXT)?;
        version.set(3020)
    }

    #[names(cudaSetDeviceFlags, cuCtxSetFlags)]
    fn set_flags(call: Call, flags: u32) -> Status {
        let mut session = call.session()?;
        let current = session.current()?;
        session.contexts.set_flags(current, flags)
    }

    #[names(cudaGetDeviceFlags, cuCtxGetFlags)]
    fn get_flags(call: Call, flags: Out<u32>) -> Status {
        flags.set(call.session()?.context_flags()?)
    }
);
