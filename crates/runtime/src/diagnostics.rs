//! Calls that concern tools, and change nothing that the program computes.

use std::fs;

use cuda_model::Handle;
use cuda_model::contexts::check_ordinal;
use cuda_model::error::{Error, Status, require};

use crate::entry::Call;
use crate::ffi::{List, Out, Text};

export!(
    #[names(cudaProfilerStart, cuProfilerStart)]
    fn start_profiling(call: Call) -> Status {
        call.session()?.set_profiling(true)
    }

    #[names(cudaProfilerStop, cuProfilerStop)]
    fn stop_profiling(call: Call) -> Status {
        call.session()?.set_profiling(false)
    }

    /// The driver's log stays empty: lanescope's own messages go into the profile.
    #[names(cudaLogsCurrent, cuLogsCurrent)]
    fn end_of_log(position: Out<u32>, flags: u32) -> Status {
        require(flags == 0)?;
        position.set(0)
    }

    #[names(cudaLogsDumpToFile, cuLogsDumpToFile)]
    fn save_log(position: Out<u32>, path: Text, flags: u32) -> Status {
        require(flags == 0)?;
        position.set_if_wanted(0);
        let file = fs::File::options().create(true).append(true).open(path.path()?);
        file.map(drop).map_err(|_| Error::OPERATING_SYSTEM)
    }

    #[names(cudaLogsDumpToMemory, cuLogsDumpToMemory)]
    unsafe fn copy_log(position: Out<u32>, text: List<u8>, size: Out<usize>, flags: u32) -> Status {
        require(flags == 0)?;
        position.set_if_wanted(0);
        // SAFETY: the size is the text's.
        unsafe { text.fill_with_text("", size.get()?) }?;
        size.set(0)
    }

    #[names(cudaLogsRegisterCallback, cuLogsRegisterCallback)]
    fn watch_log(callback: u64, _data: u64, handle: Out<Handle>) -> Status {
        handle.set_if_wanted(Handle::new());
        require(callback != 0)
    }

    #[names(cudaLogsUnregisterCallback, cuLogsUnregisterCallback)]
    fn stop_watching_log(handle: Handle) -> Status {
        require(handle != Handle::NULL)
    }

    /// The only notification is that of a memory budget, which this device does not have.
    #[names(cudaDeviceRegisterAsyncNotification, cuDeviceRegisterAsyncNotification)]
    fn watch_device(device: i32, callback: u64, _data: u64, handle: Out<Handle>) -> Status {
        check_ordinal(device)?;
        require(callback != 0)?;
        handle.set(Handle::new())
    }

    #[names(cudaDeviceUnregisterAsyncNotification, cuDeviceUnregisterAsyncNotification)]
    fn stop_watching_device(device: i32, handle: Handle) -> Status {
        check_ordinal(device)?;
        require(handle != Handle::NULL)
    }
);
