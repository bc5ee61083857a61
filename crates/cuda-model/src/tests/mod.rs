//! The model without the C interface. Computations stand in for kernels, so no toolkit is needed.

mod graphs;
mod harness;
mod memory;
mod streams;
