//! The driver's contexts, which differ only in their handles.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::devices::{check_ordinal, set_flags};
use crate::error::{Error, Status, require, require_or};
use crate::ffi::Out;
use crate::state::{Handle, faulty_context};

pub const PRIMARY: Handle = Handle(0x10);

static PRIMARY_USERS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    // Never dropped, since programs call CUDA from the destructors of their statics.
    static STACK: ManuallyDrop<RefCell<Vec<Handle>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn with_stack<T>(action: impl FnOnce(&mut Vec<Handle>) -> T) -> T {
    STACK.with(|stack| action(&mut stack.borrow_mut()))
}

pub fn current() -> Option<Handle> {
    with_stack(|stack| stack.last().copied())
}

/// The runtime does this for a thread that has no context.
pub fn make_primary_current() {
    if current().is_none() {
        PRIMARY_USERS.fetch_add(1, Relaxed);
        with_stack(|stack| stack.push(PRIMARY));
    }
}

export!(
    #[names(cuDevicePrimaryCtxRetain)]
    fn retain_primary(handle: Out<Handle>, device: i32) -> Status {
        check_ordinal(device)?;
        PRIMARY_USERS.fetch_add(1, Relaxed);
        handle.set(PRIMARY)
    }

    #[names(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2)]
    fn release_primary(device: i32) -> Status {
        check_ordinal(device)?;
        let released = PRIMARY_USERS.fetch_update(Relaxed, Relaxed, |users| users.checked_sub(1));
        require_or(released.is_ok(), Error::INVALID_CONTEXT)?;
        faulty_context()?.print_output();
        Ok(())
    }

    #[names(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2)]
    fn set_primary_flags(device: i32, flags: u32) -> Status {
        check_ordinal(device)?;
        set_flags(flags)
    }

    #[names(cuDevicePrimaryCtxGetState)]
    fn primary_state(device: i32, flags: Out<u32>, active: Out<i32>) -> Status {
        check_ordinal(device)?;
        flags.set(faulty_context()?.objects.flags)?;
        active.set((PRIMARY_USERS.load(Relaxed) > 0).into())
    }

    #[names(cuCtxCreate_v2)]
    fn create(handle: Out<Handle>, flags: u32, device: i32) -> Status {
        set_primary_flags(device, flags)?;
        let created = Handle::new();
        handle.set(created)?;
        push(created)
    }

    #[names(cuCtxCreate_v3)]
    fn create_v3(handle: Out<Handle>, _list: u64, _count: i32, flags: u32, device: i32) -> Status {
        create(handle, flags, device)
    }

    #[names(cuCtxCreate_v4)]
    fn create_v4(handle: Out<Handle>, _parameters: u64, flags: u32, device: i32) -> Status {
        create(handle, flags, device)
    }

    #[names(cuCtxDestroy, cuCtxDestroy_v2, cuCtxDetach)]
    fn destroy(handle: Handle) -> Status {
        require(handle != Handle::NULL)?;
        with_stack(|stack| stack.retain(|&other| other != handle));
        let mut context = faulty_context()?;
        context.print_output();
        context.objects.fault = None;
        Ok(())
    }

    #[names(cuCtxPushCurrent, cuCtxPushCurrent_v2)]
    fn push(handle: Handle) -> Status {
        require(handle != Handle::NULL)?;
        with_stack(|stack| stack.push(handle));
        Ok(())
    }

    #[names(cuCtxPopCurrent, cuCtxPopCurrent_v2)]
    fn pop(handle: Out<Handle>) -> Status {
        handle.set_if_wanted(with_stack(Vec::pop).ok_or(Error::INVALID_CONTEXT)?);
        Ok(())
    }

    #[names(cuCtxSetCurrent)]
    fn set_current(handle: Handle) -> Status {
        with_stack(Vec::pop);
        if handle == Handle::NULL { Ok(()) } else { push(handle) }
    }

    #[names(cuCtxGetCurrent)]
    fn get_current(handle: Out<Handle>) -> Status {
        handle.set(current().unwrap_or(Handle::NULL))
    }

    #[names(cuCtxGetDevice)]
    fn device_of_current(device: Out<i32>) -> Status {
        device_of(device, Handle::NULL)
    }

    #[names(cuCtxGetDevice_v2)]
    fn device_of(device: Out<i32>, handle: Handle) -> Status {
        require_or(handle != Handle::NULL || current().is_some(), Error::INVALID_CONTEXT)?;
        device.set(0)
    }

    #[names(cuCtxGetId)]
    fn get_id(handle: Handle, id: Out<Handle>) -> Status {
        let given = Some(handle).filter(|&handle| handle != Handle::NULL);
        id.set(given.or(current()).ok_or(Error::INVALID_CONTEXT)?)
    }

    #[names(cuCtxGetApiVersion)]
    fn api_version(_handle: Handle, version: Out<u32>) -> Status {
        version.set(3020)
    }
);
