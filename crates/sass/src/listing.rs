//! A listing: the code sections of one cubin.

use crate::{Arch, Instruction};

#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub arch: Arch,
    pub sections: Vec<Section>,
}

/// The code of one kernel or separately compiled function, with the subroutines placed after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    /// The mangled name of the function at offset 0.
    pub name: String,
    pub is_kernel: bool,
    /// In order of offset, without gaps.
    pub instructions: Vec<Instruction>,
    /// Every function that starts in this section, in order of offset.
    pub functions: Vec<Function>,
    /// Offsets that the listing labels: the places an indirect jump may reach.
    pub labels: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    pub name: String,
    pub offset: u32,
}
