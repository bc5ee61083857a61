//! How a call of cuBLAS enters the library, and the status that it returns.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use cuda_model::error::Error;
use profile::Severity;

use crate::entry::Call;

/// As `export!`, for cuBLAS. Each name is also exported with `_64`, where an `Int` has 64 bits.
///
/// With `NAME = VALUE`, the value is the function's first argument, and no part of the C signature.
/// Next may come `call: Call`, which is not either, or `cublas: Cublas`, which is a handle in C.
macro_rules! export_cublas {
    ($(
        $(#[doc = $doc:literal])*
        #[names($($name:ident $(= $value:expr)?),+ $(,)?)]
        $(unsafe $(@$never:tt)?)? fn $function:ident $parameters:tt -> $status:ident $body:block
    )*) => {$(
        $(#[doc = $doc])*
        $(unsafe $($never)?)? fn $function $parameters -> $status $body
        $(export_cublas!(@name stringify!($name), [$($value)?] $function $parameters);)+
    )*};
    (@name $name:expr, [$value:expr] $function:ident ($_first:ident: $_type:ty, $($rest:tt)*)) => {
        export_cublas!(@call $name, $function($value,) ($($rest)*));
    };
    (@name $name:expr, [] $function:ident $parameters:tt) => {
        export_cublas!(@call $name, $function() $parameters);
    };
    (
        @call $name:expr, $function:ident($($value:expr,)?)
        (call: Call $(, $parameter:ident: $type:ty)* $(,)?)
    ) => {
        export_cublas!(@widths $name, ($($parameter: $type),*), call,
            $function($($value,)? call, $($parameter.into()),*));
    };
    (
        @call $name:expr, $function:ident($($value:expr,)?)
        (cublas: Cublas $(, $parameter:ident: $type:ty)* $(,)?)
    ) => {
        export_cublas!(@widths $name, (handle: cuda_model::Handle, $($parameter: $type),*), call,
            $function($($value,)? Cublas::of(call, handle)?, $($parameter.into()),*));
    };
    (@call $name:expr, $function:ident($($value:expr,)?) ($($parameter:ident: $type:ty),* $(,)?)) => {
        export_cublas!(@widths $name, ($($parameter: $type),*), _,
            $function($($value,)? $($parameter.into()),*));
    };
    (@widths $name:expr, $($rest:tt)*) => {
        export_cublas!(@define $name, i32, $($rest)*);
        export_cublas!(@define concat!($name, "_64"), i64, $($rest)*);
    };
    (@define $symbol:expr, $int:ty, $parameters:tt, $call:tt, $invocation:expr) => {
        const _: () = {
            #[allow(dead_code, reason = "some calls take no size")]
            type Int = $int;

            #[unsafe(export_name = $symbol)]
            #[allow(unused_unsafe, reason = "many of the functions are safe")]
            unsafe extern "C" fn symbol $parameters -> u32 {
                // SAFETY: the program passes what the call's documentation asks for.
                $crate::cublas::entry::enter($symbol, &|$call| unsafe { $invocation })
            }
        };
    };
}

pub enum Failure {
    /// There is no such handle.
    NotInitialized,
    Arguments(blas::Error),
    Cuda(Error),
}

pub type Result<T> = std::result::Result<T, Failure>;
pub type Status = Result<()>;

impl From<blas::Error> for Failure {
    fn from(error: blas::Error) -> Failure {
        Failure::Arguments(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Cuda(error)
    }
}

const NOT_INITIALIZED: u32 = 1;
const INVALID_VALUE: u32 = 7;
const EXECUTION_FAILED: u32 = 13;
const INTERNAL_ERROR: u32 = 14;
const NOT_SUPPORTED: u32 = 15;

/// Each `cublasStatus_t` with its name and its text.
const STATUSES: [(u32, &CStr, &CStr); 10] = [
    (0, c"CUBLAS_STATUS_SUCCESS", c"success"),
    (NOT_INITIALIZED, c"CUBLAS_STATUS_NOT_INITIALIZED", c"the library was not initialized"),
    (3, c"CUBLAS_STATUS_ALLOC_FAILED", c"memory could not be allocated"),
    (INVALID_VALUE, c"CUBLAS_STATUS_INVALID_VALUE", c"an argument is invalid"),
    (8, c"CUBLAS_STATUS_ARCH_MISMATCH", c"the GPU lacks a feature"),
    (11, c"CUBLAS_STATUS_MAPPING_ERROR", c"device memory could not be reached"),
    (EXECUTION_FAILED, c"CUBLAS_STATUS_EXECUTION_FAILED", c"the work failed on the GPU"),
    (INTERNAL_ERROR, c"CUBLAS_STATUS_INTERNAL_ERROR", c"the library failed internally"),
    (NOT_SUPPORTED, c"CUBLAS_STATUS_NOT_SUPPORTED", c"this is not supported"),
    (16, c"CUBLAS_STATUS_LICENSE_ERROR", c"a licence is missing"),
];

pub fn enter(symbol: &'static str, body: &dyn Fn(Call) -> Status) -> u32 {
    let status = Cell::new(INTERNAL_ERROR);
    crate::entry::enter(symbol, &|call| {
        status.set(body(call).map_or_else(|failure| report(call, failure), |()| 0));
        Ok(())
    });
    status.get()
}

fn report(call: Call, failure: Failure) -> u32 {
    let name = super::name_in_source(call);
    match failure {
        Failure::NotInitialized | Failure::Cuda(Error::NOT_INITIALIZED) => NOT_INITIALIZED,
        Failure::Arguments(blas::Error::InvalidValue) | Failure::Cuda(Error::INVALID_VALUE) => {
            // Many programs never look at the status, and cuBLAS says so too.
            call.notify(Severity::Warning, format!("{name} did nothing: an argument is invalid"));
            INVALID_VALUE
        }
        Failure::Arguments(blas::Error::Refused(what)) => {
            call.notify(Severity::Fault, format!("{name}: lanescope does not support {what}"));
            NOT_SUPPORTED
        }
        Failure::Arguments(blas::Error::NotSupported) | Failure::Cuda(Error::NOT_SUPPORTED) => {
            NOT_SUPPORTED
        }
        Failure::Cuda(_) => EXECUTION_FAILED,
    }
}

fn words(status: u32) -> (&'static CStr, &'static CStr) {
    let found = STATUSES.iter().find(|row| row.0 == status);
    found.map_or((c"<unknown>", c"<unknown>"), |&(_, name, text)| (name, text))
}

#[unsafe(export_name = "cublasGetStatusName")]
extern "C" fn status_name(status: u32) -> *const c_char {
    words(status).0.as_ptr()
}

#[unsafe(export_name = "cublasGetStatusString")]
extern "C" fn status_text(status: u32) -> *const c_char {
    words(status).1.as_ptr()
}

#[unsafe(export_name = "cublasLtGetStatusName")]
extern "C" fn lt_status_name(status: u32) -> *const c_char {
    status_name(status)
}

#[unsafe(export_name = "cublasLtGetStatusString")]
extern "C" fn lt_status_text(status: u32) -> *const c_char {
    status_text(status)
}
