//! Pointer arguments.
//!
//! These types have no constructors: a value comes from a C caller, whose side of the API's contract
//! is that it is null or points to what its type says. The safe methods need no more than that. Those
//! that take a length, an offset or another type are unsafe, since only the call's documentation
//! tells how much lies there.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;

use cuda_model::error::{Error, Result, Status, require};

/// Points to one value to read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub fn get(self) -> Result<T> {
        // SAFETY: it is not null, so it points to a `T`.
        (!self.0.is_null()).then(|| unsafe { self.0.read_unaligned() }).ok_or(Error::INVALID_VALUE)
    }

    /// For what lies this many bytes on, where the caller's structure is longer than `T`.
    ///
    /// # Safety
    /// Unless this is null, a `U` lies there.
    pub unsafe fn after<U>(self, bytes: usize) -> In<U> {
        In(self.0.wrapping_byte_add(if self.0.is_null() { 0 } else { bytes }).cast())
    }
}

/// Points to one value to write.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub fn set(self, value: T) -> Status {
        self.set_if_wanted(value);
        require(!self.0.is_null())
    }

    pub fn set_if_wanted(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: it is not null, so there is room for a `T`.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    /// For an argument that is read as well as written.
    pub fn get(self) -> Result<T> {
        self.as_input().get()
    }

    pub fn as_input(self) -> In<T> {
        In(self.0)
    }

    /// For a `void*` whose type another argument decides.
    ///
    /// # Safety
    /// Unless this is null, it points to a `U`.
    pub unsafe fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

/// Points to an array whose length is known from elsewhere.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct List<T>(*mut T);

impl<T: Copy> List<T> {
    pub const NULL: List<T> = List(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// # Safety
    /// Unless it is null, the list has this element.
    pub unsafe fn element(self, index: usize) -> Out<T> {
        Out(self.0.wrapping_add(if self.is_null() { 0 } else { index }))
    }

    /// # Safety
    /// As for `element`.
    pub unsafe fn at(self, index: usize) -> Result<T> {
        // SAFETY: the same contract.
        unsafe { self.element(index) }.get()
    }

    /// # Safety
    /// Unless it is null, the list is this long.
    pub unsafe fn to_vec(self, length: usize) -> Result<Vec<T>> {
        // SAFETY: each index is below the length.
        (0..length).map(|index| unsafe { self.at(index) }).collect()
    }

    /// # Safety
    /// Unless it is null, the list has room for all the values.
    pub unsafe fn fill(self, values: impl IntoIterator<Item = T>) -> Status {
        // SAFETY: each index is that of a value.
        (0..).zip(values).try_for_each(|(index, value)| unsafe { self.element(index) }.set(value))
    }

    /// CUDA's way to return a list: `count` holds the room in it, and gets the number written. A
    /// null list asks only for the number.
    ///
    /// # Safety
    /// `count` is this list's.
    pub unsafe fn answer(self, count: Out<usize>, values: &[T], blank: T) -> Status {
        if self.is_null() {
            return count.set(values.len());
        }
        let room = count.get()?;
        // SAFETY: no more are written than there is room for.
        unsafe { self.fill(values.iter().copied().chain(std::iter::repeat(blank)).take(room)) }?;
        count.set(values.len().min(room))
    }
}

impl List<u8> {
    /// Writes as much of `text` as fits, and a NUL.
    ///
    /// # Safety
    /// Unless it is null, the list has this much room.
    pub unsafe fn fill_with_text(self, text: &str, room: usize) -> Status {
        require(room > 0)?;
        // SAFETY: no more are written than there is room for.
        unsafe { self.fill(text.bytes().take(room - 1).chain([0])) }
    }
}

/// Points to bytes to read.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Bytes(*const u8);

// SAFETY: the bytes are only read, and belong to no thread.
unsafe impl Send for Bytes {}

impl Bytes {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// # Safety
    /// Unless this is null, there are that many.
    pub unsafe fn first(&self, length: usize) -> Result<&[u8]> {
        require(!self.0.is_null())?;
        // SAFETY: it is not null, and the caller vouches for the length.
        Ok(unsafe { slice::from_raw_parts(self.0, length) })
    }

    /// # Safety
    /// Unless this is null, it points to a `T`.
    pub unsafe fn cast<T>(self) -> In<T> {
        In(self.0.cast())
    }

    /// # Safety
    /// Unless this is null, a NUL ends the bytes.
    pub unsafe fn as_text(self) -> Text {
        Text(self.0.cast())
    }
}

/// Points to a C string.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn as_ptr(self) -> *const c_char {
        self.0
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        require(!self.0.is_null())?;
        // SAFETY: it is not null, so it ends in a NUL.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn get(&self) -> Result<&str> {
        str::from_utf8(self.bytes()?).map_err(|_| Error::INVALID_VALUE)
    }

    pub fn path(&self) -> Result<&Path> {
        Ok(Path::new(OsStr::from_bytes(self.bytes()?)))
    }
}
