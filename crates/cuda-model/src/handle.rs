//! The names of the API's objects.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Result};

/// What the API's opaque pointers hold. No two objects ever share one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Handle(pub u64);

impl Handle {
    pub const NULL: Handle = Handle(0);

    pub fn new() -> Handle {
        static NEXT: AtomicU64 = AtomicU64::new(0x100);
        // Odd, so that none is the address of a kernel's host function, which also is a handle.
        Handle(NEXT.fetch_add(2, Relaxed) | 1)
    }

    pub fn non_null(self) -> Option<Handle> {
        (self != Handle::NULL).then_some(self)
    }
}

pub struct Table<T>(pub BTreeMap<Handle, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(BTreeMap::new())
    }
}

impl<T> Table<T> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = Handle::new();
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        self.0.get(&handle).ok_or(Error::INVALID_HANDLE)
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.0.get_mut(&handle).ok_or(Error::INVALID_HANDLE)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        self.0.remove(&handle).ok_or(Error::INVALID_HANDLE)
    }
}
