//! GPU architectures.

use std::{fmt, str::FromStr};

/// A GPU architecture by its number: 90 is sm_90.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch(pub u32);

impl Arch {
    pub const FERMI: Arch = Arch(21);
    pub const HOPPER: Arch = Arch(90);
    pub const SUPPORTED: [Arch; 8] =
        [Arch::FERMI, Arch(75), Arch(80), Arch(86), Arch(89), Arch::HOPPER, Arch(100), Arch(120)];

    pub fn instruction_bytes(self) -> u32 {
        if self == Arch::FERMI { 8 } else { 16 }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a supported architecture; those are {all}",
    all = Arch::SUPPORTED.map(|arch| arch.to_string()).join(", ")
)]
pub struct UnsupportedArch(pub String);

impl FromStr for Arch {
    type Err = UnsupportedArch;

    /// Reads `sm_90`, `sm_90a` or `90`. sm_20 has the instructions of sm_21.
    fn from_str(name: &str) -> Result<Arch, UnsupportedArch> {
        let number = name.strip_prefix("sm_").unwrap_or(name);
        match number.strip_suffix(['a', 'f']).unwrap_or(number).parse().map(Arch) {
            Ok(Arch(20)) => Ok(Arch::FERMI),
            Ok(arch) if Arch::SUPPORTED.contains(&arch) => Ok(arch),
            _ => Err(UnsupportedArch(name.to_owned())),
        }
    }
}
