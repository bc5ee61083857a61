//! How a C call enters the library.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cuda_model::error::{Error, Result, Status};
use cuda_model::{Api, CallInfo, Session};
use profile::Severity;

use crate::registry::is_cuda_12;
use crate::{caller, process};

/// Defines functions, and exports each under every name in its `#[names(...)]`. A first parameter
/// `call: Call` is not the C function's: it says by which name the program came.
///
/// The headers add `_ptsz` or `_ptds` to many names when each thread has its own default stream,
/// so all names are exported with those too. A function is `unsafe` if it follows an address that
/// comes as a number, or one argument says how much another points to: its C caller vouches for that.
macro_rules! export {
    ($(
        $(#[doc = $doc:literal])*
        #[names($($name:ident),+ $(,)?)]
        $visibility:vis $(unsafe $(@$never:tt)?)? fn $function:ident $parameters:tt -> $status:ident $body:block
    )*) => {$(
        $(#[doc = $doc])*
        $visibility $(unsafe $($never)?)? fn $function $parameters -> $status $body
        $(export!(@name $name $function $parameters);)+
    )*};
    (@name $name:ident $function:ident $parameters:tt) => {
        export!(@symbol stringify!($name), $function $parameters);
        export!(@symbol concat!(stringify!($name), "_ptsz"), $function $parameters);
        export!(@symbol concat!(stringify!($name), "_ptds"), $function $parameters);
    };
    (@symbol $symbol:expr, $function:ident (call: Call $(, $parameter:ident: $type:ty)* $(,)?)) => {
        export!(@define $symbol, ($($parameter: $type),*), call, $function(call $(, $parameter)*));
    };
    (@symbol $symbol:expr, $function:ident ($($parameter:ident: $type:ty),* $(,)?)) => {
        export!(@define $symbol, ($($parameter: $type),*), _, $function($($parameter),*));
    };
    (@define $symbol:expr, $parameters:tt, $call:tt, $invocation:expr) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            #[allow(unused_unsafe, reason = "most of the functions are safe")]
            unsafe extern "C" fn symbol $parameters -> u32 {
                // SAFETY: the program passes what the call's documentation asks for.
                $crate::entry::enter($symbol, &|$call| unsafe { $invocation })
            }
        };
    };
}

thread_local! {
    static LAST_ERROR: Cell<Option<Error>> = const { Cell::new(None) };
    static IS_IN_LIBRARY: Cell<bool> = const { Cell::new(false) };
}

/// An API call, by the symbol through which it came.
#[derive(Clone, Copy)]
pub struct Call(&'static str);

impl Call {
    pub fn name(self) -> &'static str {
        self.0.trim_end_matches("_ptsz").trim_end_matches("_ptds")
    }

    /// As against the driver API. cuBLAS is built on the runtime.
    pub fn is_runtime(self) -> bool {
        self.0.trim_start_matches('_').starts_with("cuda") || self.0.starts_with("cublas")
    }

    /// Of a call whose arguments changed in CUDA 12: whether it has the newer ones. That form took
    /// over the plain name in the runtime API of CUDA 13.
    pub fn is_newer_form(self) -> bool {
        let name = self.name();
        name.ends_with("_v2") || name.ends_with("_v3") || self.is_runtime() && !is_cuda_12()
    }

    /// The state, without the start of a context that most calls of the runtime API bring.
    pub fn lock(self) -> Result<Session> {
        let (name, api) = (self.name(), if self.is_runtime() { Api::Runtime } else { Api::Driver });
        let info = CallInfo { name, api, is_per_thread: name.len() < self.0.len() };
        Ok(Session::new(process::driver()?, info))
    }

    pub fn session_despite_fault(self) -> Result<Session> {
        let mut session = self.lock()?;
        if self.is_runtime() {
            session.start_runtime();
        }
        Ok(session)
    }

    /// Fails once a kernel has.
    pub fn session(self) -> Result<Session> {
        let session = self.session_despite_fault()?;
        session.check_fault().map(|()| session)
    }

    /// For a call that launches kernels, whose records say where the program was.
    pub fn launching_session(self) -> Result<Session> {
        let caller = caller::current();
        let mut session = self.session()?;
        session.caller = Some(caller);
        Ok(session)
    }

    /// For a call that a graph could not repeat, and that a capture may therefore forbid.
    pub fn uncaptured_session(self) -> Result<Session> {
        let mut session = self.session()?;
        session.check_uncaptured().map(|()| session)
    }

    /// Puts a message in the profile. This thread must have no session.
    pub fn notify(self, severity: Severity, message: String) {
        if let Ok(session) = self.lock() {
            session.notify(severity, message);
        }
    }
}

pub fn enter(symbol: &'static str, body: &dyn Fn(Call) -> Status) -> u32 {
    let call = Call(symbol);
    let was_in_library = IS_IN_LIBRARY.replace(true);
    let status = catch_unwind(AssertUnwindSafe(|| body(call))).unwrap_or_else(|_| {
        let message =
            format!("lanescope failed inside {}; this is a bug in lanescope", call.name());
        call.notify(Severity::Fault, message);
        Err(Error::UNKNOWN)
    });
    IS_IN_LIBRARY.set(was_in_library);
    let Err(error) = status else { return 0 };
    if call.is_runtime() && error != Error::NOT_READY {
        LAST_ERROR.set(Some(error));
    }
    error.code()
}

/// The loader calls it after the program's exit handlers and destructors, any of which may still
/// launch or release a kernel.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        // A signal's handler may exit in the middle of a call, which then can never go on.
        if !IS_IN_LIBRARY.get() {
            process::finish();
        }
    }
    at_exit
};

#[unsafe(export_name = "cudaGetLastError")]
extern "C" fn take_last_error() -> u32 {
    LAST_ERROR.take().map_or(0, Error::code)
}

#[unsafe(export_name = "cudaPeekAtLastError")]
extern "C" fn peek_at_last_error() -> u32 {
    LAST_ERROR.get().map_or(0, Error::code)
}
