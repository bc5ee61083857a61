//! What cuBLAS and cuBLASLt compute, done on the host. Knows nothing of streams or of the C interface.
//!
//! A [`Routine`] is plain data, so it can wait in a stream or a graph. Running it reads each operand
//! into doubles, computes with `ndarray`, and rounds once as it writes the result. It therefore
//! differs from a GPU's only by being more exact.

#![forbid(unsafe_code)]

mod element;
mod epilogue;
pub mod lt;
mod matrix;
mod product;
mod routine;

pub use element::{Element, Types};
pub use matrix::{Batch, Factor, Matrix, Memory, OutOfBounds};
pub use product::Product;
pub use routine::{Answer, Reduction, Routine};

/// Why a call describes no routine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    InvalidValue,
    /// cuBLAS itself does not support it.
    NotSupported,
    /// cuBLAS may, but lanescope does not support what this names.
    Refused(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Checks an argument.
pub fn require(holds: bool) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidValue) }
}
