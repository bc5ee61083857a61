//! The names and texts of error codes.

use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

use cuda_model::error::{Status, require};

use crate::ffi::Out;

/// The columns of `errors.tsv` after the code. The driver lacks some codes.
#[derive(Clone, Copy)]
enum Column {
    RuntimeName,
    DriverName,
    Text,
}

static WORDS: LazyLock<Vec<(u32, Vec<CString>)>> = LazyLock::new(|| {
    let row = |line: &str| {
        let mut columns = line.split('\t');
        Some((columns.next()?.parse().ok()?, columns.flat_map(CString::new).collect()))
    };
    include_str!("errors.tsv").lines().filter_map(row).collect()
});

fn look_up(code: u32, column: Column) -> Option<&'static CStr> {
    let (_, words) = WORDS.iter().find(|row| row.0 == code)?;
    Some(words[column as usize].as_c_str()).filter(|word| !word.is_empty())
}

fn runtime_word(code: u32, column: Column) -> *const c_char {
    look_up(code, column).unwrap_or(c"unrecognized error code").as_ptr()
}

fn driver_word(code: u32, column: Column, word: Out<*const c_char>) -> Status {
    let found = look_up(code, Column::DriverName).and(look_up(code, column));
    word.set(found.map_or(std::ptr::null(), CStr::as_ptr))?;
    require(found.is_some())
}

#[unsafe(export_name = "cudaGetErrorName")]
extern "C" fn runtime_name(code: u32) -> *const c_char {
    runtime_word(code, Column::RuntimeName)
}

#[unsafe(export_name = "cudaGetErrorString")]
extern "C" fn runtime_text(code: u32) -> *const c_char {
    runtime_word(code, Column::Text)
}

export!(
    #[names(cuGetErrorName)]
    fn driver_name(code: u32, name: Out<*const c_char>) -> Status {
        driver_word(code, Column::DriverName, name)
    }

    #[names(cuGetErrorString)]
    fn driver_text(code: u32, text: Out<*const c_char>) -> Status {
        driver_word(code, Column::Text, text)
    }
);
