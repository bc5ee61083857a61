//! What the library asks of the C library and the dynamic loader.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
}

/// Through C's streams, so that it falls in order with what the program prints.
pub fn print(output: &device::Output) {
    // SAFETY: the C library keeps both streams valid, and each buffer has the length given.
    unsafe {
        for (text, stream) in [(&output.stdout, stdout), (&output.stderr, stderr)] {
            if !text.is_empty() {
                libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
                libc::fflush(stream);
            }
        }
    }
}

/// Skips the program's exit handlers, which would call back into the library.
pub fn end_process(status: i32) -> ! {
    // SAFETY: a null stream means all of them.
    unsafe {
        libc::fflush(ptr::null_mut());
        libc::_exit(status)
    }
}

pub fn run_in_forked_children(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function of this library, which is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// Keeps the program's handlers off this thread, and signals for the threads that wait for them.
pub fn block_signals() {
    let mut signals = MaybeUninit::uninit();
    // SAFETY: `sigfillset` fills in the set before the others use it.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGPIPE] {
            libc::sigdelset(signals.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), ptr::null_mut());
    }
}

pub fn physical_memory_bytes() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

pub fn exported_symbol(name: &str) -> Option<u64> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a NUL.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as u64)
}

/// The executable or shared library that is mapped at `address`.
pub fn file_at(address: u64) -> Option<PathBuf> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and has filled in `info` when it returns other than 0.
    let name = unsafe {
        if libc::dladdr(address as *const c_void, info.as_mut_ptr()) == 0 {
            return None;
        }
        CStr::from_ptr(info.assume_init().dli_fname)
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

/// The executable or shared library that made the current call.
pub fn calling_file() -> Option<PathBuf> {
    let mut frames = [ptr::null_mut(); 32];
    // SAFETY: there is room for as many frames as it is told.
    let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    let mut files = frames[..depth as usize].iter().filter_map(|&frame| file_at(frame as u64));
    let library = files.next()?;
    files.find(|file| *file != library)
}
