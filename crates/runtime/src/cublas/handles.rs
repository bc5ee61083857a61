//! `cublasHandle_t` and its settings.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use blas::{Element, Factor, Matrix, Routine, require};

use super::{Failure, Result, Status};
use crate::entry::Call;
use crate::ffi::{Bytes, Out};
use crate::registry::is_cuda_12;
use cuda_model::Handle;

#[derive(Clone, Copy, Default)]
struct Settings {
    stream: Handle,
    /// Whether alpha, beta and results are in device memory.
    has_device_scalars: bool,
    /// These only guide the choice of a kernel.
    hints: [i32; 4],
}

/// A call, with the settings of the handle that it was given.
#[derive(Clone, Copy)]
pub struct Cublas {
    pub call: Call,
    settings: Settings,
}

#[derive(Clone, Copy)]
enum Hint {
    MathMode,
    AtomicsMode,
    SmCountTarget,
    EmulationStrategy,
}

fn handles() -> MutexGuard<'static, BTreeMap<Handle, Settings>> {
    static HANDLES: Mutex<BTreeMap<Handle, Settings>> = Mutex::new(BTreeMap::new());
    HANDLES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn change(handle: Handle, how: impl FnOnce(&mut Settings)) -> Status {
    handles().get_mut(&handle).map(how).ok_or(Failure::NotInitialized)
}

impl Cublas {
    pub fn of(call: Call, handle: Handle) -> Result<Cublas> {
        Ok(Cublas { call, settings: *handles().get(&handle).ok_or(Failure::NotInitialized)? })
    }

    pub fn has_device_scalars(&self) -> bool {
        self.settings.has_device_scalars
    }

    /// Alpha or beta.
    ///
    /// # Safety
    /// Unless scalars are in device memory, `scalar` is null or points to an `element`.
    pub unsafe fn factor(&self, element: Element, scalar: Bytes) -> Result<Factor> {
        require(scalar.address() != 0)?;
        Ok(match self.has_device_scalars() {
            true => Factor::InMemory(Matrix::scalar(element, scalar.address())),
            // SAFETY: the same contract.
            false => Factor::Known(element.decode(unsafe { scalar.first(element.size()) }?)),
        })
    }

    pub fn enqueue(&self, routine: impl Into<Routine>) -> Status {
        super::enqueue(self.call, self.settings.stream, routine)
    }

    pub fn wait(&self) -> Status {
        Ok(self.call.session()?.synchronize_stream(self.settings.stream)?)
    }
}

/// Major, minor and patch.
fn version() -> [i32; 3] {
    if is_cuda_12() { [12, 9, 0] } else { [13, 1, 0] }
}

#[unsafe(export_name = "cublasLtGetVersion")]
extern "C" fn version_number() -> usize {
    version().iter().fold(0, |number, &part| 100 * number + part as usize)
}

#[unsafe(export_name = "cublasGetCudartVersion")]
extern "C" fn runtime_version() -> usize {
    1000 * version()[0] as usize
}

#[unsafe(export_name = "cublasLtGetCudartVersion")]
extern "C" fn lt_runtime_version() -> usize {
    runtime_version()
}

export_cublas!(
    /// A `cublasHandle_t` serves as a `cublasLtHandle_t` too.
    #[names(cublasCreate_v2, cublasLtCreate)]
    fn create(call: Call, handle: Out<Handle>) -> Status {
        drop(call.session()?);
        let new = Handle::new();
        handle.set(new)?;
        handles().insert(new, Settings::default());
        Ok(())
    }

    #[names(cublasDestroy_v2, cublasLtDestroy)]
    fn destroy(handle: Handle) -> Status {
        handles().remove(&handle).map(drop).ok_or(Failure::NotInitialized)
    }

    #[names(cublasGetVersion_v2)]
    fn get_version(_handle: Handle, number: Out<i32>) -> Status {
        Ok(number.set(version_number() as i32)?)
    }

    #[names(cublasGetProperty, cublasLtGetProperty)]
    fn get_property(part: u32, value: Out<i32>) -> Status {
        Ok(value.set(*version().get(part as usize).ok_or(blas::Error::InvalidValue)?)?)
    }

    #[names(cublasSetStream_v2)]
    fn set_stream(handle: Handle, stream: Handle) -> Status {
        change(handle, |settings| settings.stream = stream)
    }

    #[names(cublasGetStream_v2)]
    fn get_stream(cublas: Cublas, stream: Out<Handle>) -> Status {
        Ok(stream.set(cublas.settings.stream)?)
    }

    #[names(cublasSetPointerMode_v2)]
    fn set_pointer_mode(handle: Handle, mode: u32) -> Status {
        require(mode <= 1)?;
        change(handle, |settings| settings.has_device_scalars = mode == 1)
    }

    #[names(cublasGetPointerMode_v2)]
    fn get_pointer_mode(cublas: Cublas, mode: Out<u32>) -> Status {
        Ok(mode.set(cublas.settings.has_device_scalars.into())?)
    }

    /// The host needs no workspace.
    #[names(cublasSetWorkspace_v2)]
    fn set_workspace(_handle: Handle, address: u64, _bytes: usize) -> Status {
        Ok(require(address.is_multiple_of(256))?)
    }

    #[names(
        cublasSetMathMode = Hint::MathMode,
        cublasSetAtomicsMode = Hint::AtomicsMode,
        cublasSetSmCountTarget = Hint::SmCountTarget,
        cublasSetEmulationStrategy = Hint::EmulationStrategy
    )]
    fn set_hint(hint: Hint, handle: Handle, value: i32) -> Status {
        require(value >= 0)?;
        change(handle, |settings| settings.hints[hint as usize] = value)
    }

    #[names(
        cublasGetMathMode = Hint::MathMode,
        cublasGetAtomicsMode = Hint::AtomicsMode,
        cublasGetSmCountTarget = Hint::SmCountTarget,
        cublasGetEmulationStrategy = Hint::EmulationStrategy
    )]
    fn get_hint(hint: Hint, cublas: Cublas, value: Out<i32>) -> Status {
        Ok(value.set(cublas.settings.hints[hint as usize])?)
    }

    /// The log stays empty, as the driver's does, and there is no choice of kernels to remember.
    #[names(
        cublasLoggerConfigure,
        cublasSetLoggerCallback,
        cublasLtLoggerForceDisable,
        cublasLtLoggerOpenFile,
        cublasLtLoggerSetCallback,
        cublasLtLoggerSetFile,
        cublasLtLoggerSetLevel,
        cublasLtLoggerSetMask,
        cublasLtHeuristicsCacheSetCapacity
    )]
    fn changes_nothing() -> Status {
        Ok(())
    }
);
