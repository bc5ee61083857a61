//! The device and the host, as calls about memory name them.

use crate::contexts::check_ordinal;
use crate::error::{Error, Result, require};

/// The ordinal that stands for neither the device nor the host.
pub const NO_DEVICE: i32 = -2;

/// `cudaMemLocation`
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

/// `cudaMemAccessDesc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    pub location: Location,
    pub flags: u32,
}

impl Location {
    pub const DEVICE: Location = Location { kind: 1, id: 0 };
    pub const HOST: Location = Location { kind: 2, id: -1 };

    /// In one form for each place. The host has one NUMA node.
    pub fn checked(self) -> Result<Location> {
        match self.kind {
            1 => check_ordinal(self.id).map(|()| Location::DEVICE),
            2 => Ok(Location::HOST),
            3 => require(self.id == 0).map(|()| self),
            4 => Ok(Location { kind: 3, id: 0 }),
            _ => Err(Error::INVALID_VALUE),
        }
    }
}
