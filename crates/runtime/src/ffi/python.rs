//! Reads Python's stacks, if the process has an interpreter.
//!
//! It uses only functions that CPython 3.9 and later export, and runs no bytecode: that would run
//! signal handlers too, and `torch.compile` would try to compile it.
//!
//! It takes the GIL, so the caller must hold no lock. A thread that Python does not know is left
//! alone, since the thread that has the GIL may be waiting for it.

use std::ffi::{CStr, c_char, c_long, c_void};
use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use catalog::python::Frame;

use super::host;

type Raw = *mut c_void;

/// Frames beyond these are not read.
const DEEPEST: usize = 256;

macro_rules! api {
    ($(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "the names are Python's")]
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            fn find() -> Option<Api> {
                Some(Api {$($name: {
                    let address = host::exported_symbol(stringify!($name))? as usize;
                    // SAFETY: that is its type in `Python.h`.
                    unsafe { ptr::from_ref(&address).cast::<unsafe extern "C" fn($($parameter),*) $(-> $result)?>().read() }
                },)*})
            }
        }
    };
}

api! {
    fn Py_IsInitialized() -> i32;
    fn Py_IncRef(Raw);
    fn Py_DecRef(Raw);
    fn PyGILState_GetThisThreadState() -> Raw;
    fn PyGILState_Ensure() -> i32;
    fn PyGILState_Release(i32);
    fn PyErr_Fetch(*mut Raw, *mut Raw, *mut Raw);
    fn PyErr_Restore(Raw, Raw, Raw);
    fn PyErr_Clear();
    fn PyEval_GetFrame() -> Raw;
    fn PySys_GetObject(*const c_char) -> Raw;
    fn PyObject_CallObject(Raw, Raw) -> Raw;
    fn PyObject_GetAttrString(Raw, *const c_char) -> Raw;
    fn PyDict_GetItemString(Raw, *const c_char) -> Raw;
    fn PyDict_Next(Raw, *mut isize, *mut Raw, *mut Raw) -> i32;
    fn PyLong_AsLong(Raw) -> c_long;
    fn PyUnicode_AsUTF8(Raw) -> *const c_char;
}

/// Stands for holding the GIL.
#[derive(Clone, Copy)]
pub struct Python<'gil>(&'gil Api);

/// A counted reference.
struct Object<'gil>(Python<'gil>, NonNull<c_void>);

/// `None` unless this thread is one of a running Python's.
pub fn with_python<T>(read: impl FnOnce(Python) -> T) -> Option<T> {
    static API: LazyLock<Option<Api>> = LazyLock::new(Api::find);
    let api = API.as_ref()?;
    // SAFETY: the first two calls need no GIL, and the rest have it. An exception that is being
    // raised is put back as it was.
    unsafe {
        if (api.Py_IsInitialized)() == 0 || (api.PyGILState_GetThisThreadState)().is_null() {
            return None;
        }
        let gil = (api.PyGILState_Ensure)();
        let [mut kind, mut value, mut traceback] = [ptr::null_mut(); 3];
        (api.PyErr_Fetch)(&mut kind, &mut value, &mut traceback);
        let result = read(Python(api));
        (api.PyErr_Restore)(kind, value, traceback);
        (api.PyGILState_Release)(gil);
        Some(result)
    }
}

impl<'gil> Python<'gil> {
    /// Of this thread, innermost first.
    pub fn stack(self) -> Vec<Frame> {
        // SAFETY: it returns a borrowed reference, or null.
        stack_from(unsafe { self.borrowed((self.0.PyEval_GetFrame)()) })
    }

    /// Of every thread that is running Python.
    pub fn all_stacks(self) -> Vec<Vec<Frame>> {
        let (mut stacks, mut position, mut frame) = (Vec::new(), 0, ptr::null_mut());
        // SAFETY: the function is borrowed, and returns a new dictionary whose values are lent.
        unsafe {
            let function = self.borrowed((self.0.PySys_GetObject)(c"_current_frames".as_ptr()));
            let call =
                |it: Object| self.owned((self.0.PyObject_CallObject)(it.raw(), ptr::null_mut()));
            let Some(frames) = function.and_then(call) else { return stacks };
            while (self.0.PyDict_Next)(frames.raw(), &mut position, ptr::null_mut(), &mut frame)
                != 0
            {
                stacks.push(stack_from(self.borrowed(frame)));
            }
        }
        stacks
    }

    /// # Safety
    /// `raw` is a new reference, or the null of a call that failed.
    unsafe fn owned(self, raw: Raw) -> Option<Object<'gil>> {
        // SAFETY: the GIL is held.
        unsafe { (self.0.PyErr_Clear)() };
        NonNull::new(raw).map(|raw| Object(self, raw))
    }

    /// # Safety
    /// `raw` is a live object, or null.
    unsafe fn borrowed(self, raw: Raw) -> Option<Object<'gil>> {
        // SAFETY: the same contract. `Py_IncRef` takes null too.
        unsafe {
            (self.0.Py_IncRef)(raw);
            self.owned(raw)
        }
    }
}

/// It ends at `None`, which is what the outermost frame's `f_back` holds, and has no code.
fn stack_from(innermost: Option<Object>) -> Vec<Frame> {
    let frames = std::iter::successors(innermost, |frame| frame.attribute(c"f_back"));
    let describe = |frame: Object| {
        let code = frame.attribute(c"f_code")?;
        let module = frame.attribute(c"f_globals")?.item(c"__name__");
        Some(Frame {
            module: module.map(|name| name.text()).unwrap_or_default(),
            function: code.attribute(c"co_name")?.text(),
            path: code.attribute(c"co_filename")?.text(),
            line: frame.attribute(c"f_lineno")?.number(),
        })
    };
    frames.map_while(describe).take(DEEPEST).collect()
}

impl<'gil> Object<'gil> {
    fn raw(&self) -> Raw {
        self.1.as_ptr()
    }

    fn api(&self) -> &'gil Api {
        self.0.0
    }

    fn attribute(&self, name: &CStr) -> Option<Object<'gil>> {
        // SAFETY: it returns a new reference.
        unsafe { self.0.owned((self.api().PyObject_GetAttrString)(self.raw(), name.as_ptr())) }
    }

    fn item(&self, key: &CStr) -> Option<Object<'gil>> {
        // SAFETY: it returns a borrowed reference, or null if this is no dictionary with that key.
        unsafe { self.0.borrowed((self.api().PyDict_GetItemString)(self.raw(), key.as_ptr())) }
    }

    /// Empty if it is no string.
    fn text(&self) -> String {
        // SAFETY: the text ends in a NUL, and lasts as long as the object.
        unsafe {
            let text = (self.api().PyUnicode_AsUTF8)(self.raw());
            (self.api().PyErr_Clear)();
            if text.is_null() {
                String::new()
            } else {
                CStr::from_ptr(text).to_string_lossy().into()
            }
        }
    }

    /// 0 if it is no such number.
    fn number(&self) -> u32 {
        // SAFETY: it takes any object.
        unsafe {
            let number = (self.api().PyLong_AsLong)(self.raw());
            (self.api().PyErr_Clear)();
            number.try_into().unwrap_or(0)
        }
    }
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        // SAFETY: this holds one reference, and the GIL is still held.
        unsafe { (self.api().Py_DecRef)(self.raw()) }
    }
}
