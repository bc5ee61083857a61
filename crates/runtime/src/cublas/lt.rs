//! cuBLASLt's matrix product and its descriptors.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use blas::Error::InvalidValue;
use blas::lt::{Descriptor, Kind, Matmul};
use blas::{Element, Factor, require};

use super::handles::Cublas;
use super::{Result, Status, enqueue};
use crate::ffi::{Bytes, List, Out};
use cuda_model::Handle;

/// `cublasLtMatmulHeuristicResult_t`. All zeros is an algorithm that works and needs no workspace.
type Choice = [u64; 12];

/// One that the program holds in its own memory has its address for a handle.
fn descriptors() -> MutexGuard<'static, BTreeMap<Handle, Descriptor>> {
    static DESCRIPTORS: Mutex<BTreeMap<Handle, Descriptor>> = Mutex::new(BTreeMap::new());
    DESCRIPTORS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn create(handle: Out<Handle>, descriptor: Descriptor) -> Status {
    let new = Handle::new();
    handle.set(new)?;
    initialize(new, descriptor)
}

fn initialize(handle: Handle, descriptor: Descriptor) -> Status {
    require(handle != Handle::NULL)?;
    descriptors().insert(handle, descriptor);
    Ok(())
}

fn descriptor(kind: Kind, handle: Handle) -> Result<Descriptor> {
    let found = descriptors().get(&handle).filter(|found| found.kind() == kind).cloned();
    Ok(found.ok_or(InvalidValue)?)
}

fn matmul(operation: Handle, layouts: [Handle; 4]) -> Result<Matmul> {
    let [a, b, c, d] = layouts.map(|layout| descriptor(Kind::Layout, layout));
    Ok(Matmul { operation: descriptor(Kind::Matmul, operation)?, layouts: [a?, b?, c?, d?] })
}

export_cublas!(
    #[names(cublasLtMatrixLayoutCreate)]
    fn create_layout(
        handle: Out<Handle>,
        element: i32,
        rows: i64,
        columns: i64,
        ld: i64,
    ) -> Status {
        create(handle, Descriptor::layout(element, rows, columns, ld))
    }

    #[names(cublasLtMatrixLayoutInit_internal)]
    fn initialize_layout(
        handle: Handle,
        _size: usize,
        element: i32,
        rows: i64,
        columns: i64,
        ld: i64,
    ) -> Status {
        initialize(handle, Descriptor::layout(element, rows, columns, ld))
    }

    #[names(cublasLtMatmulDescCreate)]
    fn create_operation(handle: Out<Handle>, compute: i32, scale: i32) -> Status {
        create(handle, Descriptor::matmul(compute, scale))
    }

    #[names(cublasLtMatmulDescInit_internal)]
    fn initialize_operation(handle: Handle, _size: usize, compute: i32, scale: i32) -> Status {
        initialize(handle, Descriptor::matmul(compute, scale))
    }

    #[names(cublasLtMatmulPreferenceCreate)]
    fn create_preference(handle: Out<Handle>) -> Status {
        create(handle, Descriptor::preference())
    }

    #[names(cublasLtMatmulPreferenceInit_internal)]
    fn initialize_preference(handle: Handle, _size: usize) -> Status {
        initialize(handle, Descriptor::preference())
    }

    #[names(
        cublasLtMatrixLayoutDestroy,
        cublasLtMatmulDescDestroy,
        cublasLtMatmulPreferenceDestroy
    )]
    fn destroy(handle: Handle) -> Status {
        descriptors().remove(&handle);
        Ok(())
    }

    #[names(cublasLtMatrixLayoutSetAttribute = Kind::Layout, cublasLtMatmulDescSetAttribute = Kind::Matmul, cublasLtMatmulPreferenceSetAttribute = Kind::Preference)]
    unsafe fn set_attribute(
        kind: Kind,
        handle: Handle,
        number: u32,
        value: Bytes,
        size: usize,
    ) -> Status {
        let mut changed = descriptor(kind, handle)?;
        // SAFETY: the size is the value's.
        changed.set(number, unsafe { value.first(size) }?)?;
        initialize(handle, changed)
    }

    /// A size of 0 asks only for the size.
    #[names(cublasLtMatrixLayoutGetAttribute = Kind::Layout, cublasLtMatmulDescGetAttribute = Kind::Matmul, cublasLtMatmulPreferenceGetAttribute = Kind::Preference)]
    unsafe fn get_attribute(
        kind: Kind,
        handle: Handle,
        number: u32,
        value: List<u8>,
        size: usize,
        written: Out<usize>,
    ) -> Status {
        let bytes = descriptor(kind, handle)?.get(number)?;
        if size == 0 {
            return Ok(written.set(bytes.len())?);
        }
        require(size == bytes.len())?;
        written.set_if_wanted(size);
        // SAFETY: the size is the value's.
        Ok(unsafe { value.fill(bytes) }?)
    }

    /// There is one algorithm.
    #[names(cublasLtMatmulAlgoGetHeuristic)]
    fn choose_algorithms(
        handle: Handle,
        operation: Handle,
        a: Handle,
        b: Handle,
        c: Handle,
        d: Handle,
        _preference: Handle,
        wanted: i32,
        first: Out<Choice>,
        count: Out<i32>,
    ) -> Status {
        count.set(0)?;
        require(wanted > 0)?;
        check_algorithm(handle, operation, a, b, c, d, 0, first)?;
        Ok(count.set(1)?)
    }

    #[names(cublasLtMatmulAlgoCheck)]
    fn check_algorithm(
        _handle: Handle,
        operation: Handle,
        a: Handle,
        b: Handle,
        c: Handle,
        d: Handle,
        _algorithm: u64,
        choice: Out<Choice>,
    ) -> Status {
        matmul(operation, [a, b, c, d])?.check()?;
        Ok(choice.set(Choice::default())?)
    }

    #[names(cublasLtMatmul)]
    unsafe fn multiply(
        cublas: Cublas,
        operation: Handle,
        alpha: Bytes,
        a: u64,
        a_layout: Handle,
        b: u64,
        b_layout: Handle,
        beta: Bytes,
        c: u64,
        c_layout: Handle,
        d: u64,
        d_layout: Handle,
        _algorithm: u64,
        _workspace: u64,
        _workspace_bytes: usize,
        stream: Handle,
    ) -> Status {
        let matmul = matmul(operation, [a_layout, b_layout, c_layout, d_layout])?;
        let on_host = |element: Element, which: usize| {
            let scalar = [alpha, beta][which];
            // SAFETY: the operation says that it is on the host, and gives its type.
            let bytes = unsafe { scalar.first(element.size()) }.map_err(|_| InvalidValue)?;
            Ok(Factor::Known(element.decode(bytes)))
        };
        enqueue(
            cublas.call,
            stream,
            matmul.product([alpha.address(), beta.address()], [a, b, c, d], on_host)?,
        )
    }
);
