//! Stands before NVRTC, so that kernels which a program compiles as it runs have source lines.
//!
//! Their source is seldom a file, so a copy goes into the cache and a `#line` names the copy.

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::{fs, ptr};

use toolchain::Cache;

use super::pointers::{List, Text};

const INTERNAL_ERROR: u32 = 11;
const LINE_OPTIONS: [&str; 4] = ["-lineinfo", "--generate-line-info", "-G", "--device-debug"];

type Create = extern "C" fn(*mut c_void, *const c_char, Text, i32, List<Text>, List<Text>) -> u32;
type Compile = extern "C" fn(*mut c_void, i32, *const *const c_char) -> u32;

/// NVRTC's own function, whether the program was linked with it or opened it by hand.
///
/// # Safety
/// `F` is that function's type.
unsafe fn original<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the names end in a NUL, each handle is valid, and the caller vouches for `F`.
    unsafe {
        let opened = [c"libnvrtc.so.13", c"libnvrtc.so.12"]
            .map(|file| libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD));
        let libraries = [libc::RTLD_NEXT].into_iter().chain(opened).filter(|it| !it.is_null());
        let mut found = libraries.map(|library| libc::dlsym(library, name.as_ptr()));
        found.find(|function| !function.is_null()).map(|it| ptr::from_ref(&it).cast::<F>().read())
    }
}

/// `None` leaves the source as it is: it has a file already, or no copy can be made.
fn with_a_file(source: &str, name: &Path) -> Option<CString> {
    // Programs often put definitions before the text that they read from the named file.
    if name.is_file() && fs::read(name).is_ok_and(|text| text == source.as_bytes()) {
        return None;
    }
    let copy = Cache::locate().ok()?.keep_source(name, source).ok()?;
    let copy = copy.to_str().filter(|path| !path.contains(['"', '\\', '\n']))?;
    let (text, ..) = encoding_rs::UTF_8.decode(source.as_bytes());
    CString::new(format!("#line 1 \"{copy}\"\n{text}")).ok()
}

#[unsafe(export_name = "nvrtcCreateProgram")]
extern "C" fn create(
    program: *mut c_void,
    source: Text,
    name: Text,
    header_count: i32,
    headers: List<Text>,
    header_names: List<Text>,
) -> u32 {
    // SAFETY: that is its type in `nvrtc.h`.
    let Some(create) = (unsafe { original::<Create>(c"nvrtcCreateProgram") }) else {
        return INTERNAL_ERROR;
    };
    let file = name.path().unwrap_or(Path::new(""));
    let marked = source.get().ok().and_then(|source| with_a_file(source, file));
    let source = marked.as_deref().map_or(source.as_ptr(), CStr::as_ptr);
    create(program, source, name, header_count, headers, header_names)
}

#[unsafe(export_name = "nvrtcCompileProgram")]
unsafe extern "C" fn compile(program: *mut c_void, count: i32, options: List<Text>) -> u32 {
    // SAFETY: that is its type in `nvrtc.h`.
    let Some(compile) = (unsafe { original::<Compile>(c"nvrtcCompileProgram") }) else {
        return INTERNAL_ERROR;
    };
    let Some(given) =
        // SAFETY: the count is the list's.
        usize::try_from(count).ok().and_then(|count| unsafe { options.to_vec(count) }.ok())
    else {
        // NVRTC has its own answer to bad arguments.
        return compile(program, count, ptr::null());
    };
    let has_lines = given.iter().flat_map(Text::get).any(|option| LINE_OPTIONS.contains(&option));
    let added = (!has_lines).then_some(c"-lineinfo".as_ptr());
    let all: Vec<_> = given.iter().map(|option| option.as_ptr()).chain(added).collect();
    compile(program, all.len() as i32, all.as_ptr())
}
