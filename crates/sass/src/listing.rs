//! A listing: the code sections of one cubin.

use crate::Instruction;

/// A GPU architecture by its number: 90 is sm_90.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(pub u32);

impl Arch {
    pub const FERMI: Arch = Arch(21);
    pub const HOPPER: Arch = Arch(90);

    pub fn instruction_bytes(self) -> u32 {
        if self == Arch::FERMI { 8 } else { 16 }
    }
}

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
