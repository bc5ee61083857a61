//! cuBLAS and cuBLASLt, as their published headers describe them.
//!
//! Each call becomes a [`blas::Routine`] in its stream. The program's own copy of the libraries may
//! be loaded, but the loader finds these functions first.

#[macro_use]
mod entry;

mod handles;
mod lt;
mod products;
mod refusals;
mod transfers;
mod vectors;

use std::sync::Arc;

use blas::{Element, Routine, Types};
use cuda_model::Handle;
use cuda_model::error::{self, Error};
use cuda_model::work::{Computation, Work};

use crate::entry::Call;
use entry::{Failure, Result, Status};

/// The letters that start the names of typed calls.
const H: Types = Types::all(Element::F16);
const S: Types = Types::all(Element::F32);
const D: Types = Types::all(Element::F64);
const C: Types = Types::all(Element::C32);
const Z: Types = Types::all(Element::C64);

/// A size or an increment. It has 32 bits in C, unless the call's name ends in `_64`.
type Int = i64;

struct DeviceMemory<'a>(&'a sim::Memory);

impl blas::Memory for DeviceMemory<'_> {
    fn read(&self, address: u64, into: &mut [u8]) -> bool {
        self.0.read(address, into)
    }

    fn write(&self, address: u64, from: &[u8]) -> bool {
        self.0.write(address, from)
    }
}

fn enqueue(call: Call, stream: Handle, routine: impl Into<Routine>) -> Status {
    let (name, routine) = (name_in_source(call), routine.into());
    let run = Arc::new(move |memory: &sim::Memory| {
        routine.run(&DeviceMemory(memory)).map_err(|cause| error::Failure {
            error: Error::ILLEGAL_ADDRESS,
            message: format!("illegal address in {name}: {cause}"),
        })
    });
    Ok(call.session()?.submit(stream, Work::Compute(Computation { name, run }))?)
}

/// The header adds `_v2`.
fn name_in_source(call: Call) -> &'static str {
    call.name().trim_end_matches("_64").trim_end_matches("_v2")
}
