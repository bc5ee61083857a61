//! The calls of cuBLAS that copy between host and device. Addresses tell which way.

use blas::require;

use super::{Int, Status};
use crate::entry::Call;
use cuda_model::Handle;
use cuda_model::memory::{Region, Transfer};

/// Each side is an address and a leading dimension.
///
/// # Safety
/// The side that is on the host has these columns.
unsafe fn copy_columns(
    call: Call,
    [rows, columns]: [Int; 2],
    element_bytes: Int,
    sides: [(u64, Int); 2],
    stream: Option<Handle>,
) -> Status {
    require(rows >= 0 && columns >= 0 && element_bytes > 0 && sides.iter().all(|side| side.1 > 0))?;
    let bytes = |elements: Int| elements.saturating_mul(element_bytes) as u64;
    let [source, target] =
        sides.map(|(address, leading)| Region::rows(address, bytes(leading), false));
    let extent = [bytes(rows), columns as u64, 1];
    let (transfer, mut session) = (Transfer { target, source, extent }, call.session()?);
    Ok(match stream {
        Some(stream) => session.copy_in_stream(transfer, stream),
        None => session.copy(transfer),
    }?)
}

export_cublas!(
    #[names(cublasSetVector, cublasGetVector)]
    unsafe fn copy_vector(
        call: Call,
        n: Int,
        size: Int,
        x: u64,
        incx: Int,
        y: u64,
        incy: Int,
    ) -> Status {
        // SAFETY: a vector is a matrix of one row.
        unsafe { copy_columns(call, [1, n], size, [(x, incx), (y, incy)], None) }
    }

    #[names(cublasSetVectorAsync, cublasGetVectorAsync)]
    unsafe fn copy_vector_in_stream(
        call: Call,
        n: Int,
        size: Int,
        x: u64,
        incx: Int,
        y: u64,
        incy: Int,
        stream: Handle,
    ) -> Status {
        // SAFETY: a vector is a matrix of one row.
        unsafe { copy_columns(call, [1, n], size, [(x, incx), (y, incy)], Some(stream)) }
    }

    #[names(cublasSetMatrix, cublasGetMatrix)]
    unsafe fn copy_matrix(
        call: Call,
        rows: Int,
        columns: Int,
        size: Int,
        a: u64,
        lda: Int,
        b: u64,
        ldb: Int,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { copy_columns(call, [rows, columns], size, [(a, lda), (b, ldb)], None) }
    }

    #[names(cublasSetMatrixAsync, cublasGetMatrixAsync)]
    unsafe fn copy_matrix_in_stream(
        call: Call,
        rows: Int,
        columns: Int,
        size: Int,
        a: u64,
        lda: Int,
        b: u64,
        ldb: Int,
        stream: Handle,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { copy_columns(call, [rows, columns], size, [(a, lda), (b, ldb)], Some(stream)) }
    }
);
