//! The calls of cuBLAS that take matrices. The parameters have the names that its manual gives them.

use blas::{Batch, Element, Factor, Matrix, Product, Routine, Types, require};

use super::handles::Cublas;
use super::{C, D, H, Int, Result, S, Status, Z};
use crate::ffi::Bytes;

const NOT_TRANSPOSED: i32 = 0;
const SIDE_RIGHT: u32 = 1;

/// The types of `gemv`s in 16 bits. T stands for bfloat16.
const HSH: Types = Types { scale: Element::F32, ..H };
const HSS: Types = Types { input: Element::F16, ..S };
const TST: Types = Types { output: Element::BF16, ..TSS };
const TSS: Types = Types { input: Element::BF16, ..S };

/// How many products there are, and where each operand's members lie.
#[derive(Clone, Copy)]
struct Batches(Int, [Batch; 3]);

const SINGLE: Batches = Batches(1, [Batch::Strided(0); 3]);

/// An operand's address, and its leading dimension or increment.
type Operand = (u64, Int);

fn types_of(codes: [i32; 3], compute: i32) -> Result<Types> {
    let [a, b, c] = codes.map(Element::of);
    Ok(Types::of_product([a?, b?, c?], compute)?)
}

/// # Safety
/// Alpha and beta are as [`Cublas::factor`] asks, of the type `types.scale`.
unsafe fn multiply(
    cublas: Cublas,
    types: Types,
    [alpha, beta]: [Bytes; 2],
    operands: [Matrix; 3],
    Batches(count, batches): Batches,
) -> Status {
    // SAFETY: the same contract.
    let [alpha, beta] = [alpha, beta].map(|scalar| unsafe { cublas.factor(types.scale, scalar) });
    let [a, b, c] = [0, 1, 2].map(|index| operands[index].in_batch(batches[index]));
    cublas.enqueue(Product::new(alpha?, [a, b], beta?, c, count)?)
}

/// # Safety
/// As for [`multiply`].
unsafe fn gemm(
    cublas: Cublas,
    types: Types,
    [transa, transb]: [i32; 2],
    [m, n, k]: [Int; 3],
    scalars: [Bytes; 2],
    [(a, lda), (b, ldb), (c, ldc)]: [Operand; 3],
    batches: Batches,
) -> Status {
    let a = Matrix::operand(types.input, a, transa, [m, k], lda)?;
    let b = Matrix::operand(types.input, b, transb, [k, n], ldb)?;
    let c = Matrix::new(types.output, c, [m, n], ldc)?;
    // SAFETY: the same contract.
    unsafe { multiply(cublas, types, scalars, [a, b, c], batches) }
}

/// # Safety
/// As for [`multiply`].
unsafe fn gemv(
    cublas: Cublas,
    types: Types,
    trans: i32,
    [m, n]: [Int; 2],
    scalars: [Bytes; 2],
    [(a, lda), (x, incx), (y, incy)]: [Operand; 3],
    batches: Batches,
) -> Status {
    require(incy != 0)?;
    let a = Matrix::new(types.input, a, [m, n], lda)?.under(trans)?;
    if a.is_empty() {
        // Unlike `gemm`, it does not even scale its result.
        return Ok(());
    }
    let [rows, columns] = if trans == NOT_TRANSPOSED { [m, n] } else { [n, m] };
    let x = Matrix::vector(types.input, x, columns, incx);
    let y = Matrix::vector(types.output, y, rows, incy);
    // SAFETY: the same contract.
    unsafe { multiply(cublas, types, scalars, [a, x, y], batches) }
}

export_cublas!(
    #[names(cublasHgemm = H, cublasSgemm_v2 = S, cublasDgemm_v2 = D, cublasCgemm_v2 = C, cublasZgemm_v2 = Z, cublasCgemm3m = C, cublasZgemm3m = Z)]
    unsafe fn gemm_typed(
        types: Types,
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        b: u64,
        ldb: Int,
        beta: Bytes,
        c: u64,
        ldc: Int,
    ) -> Status {
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        // SAFETY: these are the call's own arguments.
        unsafe { gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, SINGLE) }
    }

    #[names(cublasHgemmBatched = H, cublasSgemmBatched = S, cublasDgemmBatched = D, cublasCgemmBatched = C, cublasZgemmBatched = Z, cublasCgemm3mBatched = C)]
    unsafe fn gemm_listed(
        types: Types,
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        b: u64,
        ldb: Int,
        beta: Bytes,
        c: u64,
        ldc: Int,
        count: Int,
    ) -> Status {
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        let batches = Batches(count, [Batch::Listed; 3]);
        // SAFETY: these are the call's own arguments.
        unsafe {
            gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, batches)
        }
    }

    #[names(cublasHgemmStridedBatched = H, cublasSgemmStridedBatched = S, cublasDgemmStridedBatched = D, cublasCgemmStridedBatched = C, cublasZgemmStridedBatched = Z, cublasCgemm3mStridedBatched = C)]
    unsafe fn gemm_strided(
        types: Types,
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        stride_a: i64,
        b: u64,
        ldb: Int,
        stride_b: i64,
        beta: Bytes,
        c: u64,
        ldc: Int,
        stride_c: i64,
        count: Int,
    ) -> Status {
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        let batches = Batches(count, [stride_a, stride_b, stride_c].map(Batch::Strided));
        // SAFETY: these are the call's own arguments.
        unsafe {
            gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, batches)
        }
    }

    /// The last argument of each `Ex` call, which chooses an algorithm, changes nothing.
    #[names(cublasGemmEx)]
    unsafe fn gemm_ex(
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        a_type: i32,
        lda: Int,
        b: u64,
        b_type: i32,
        ldb: Int,
        beta: Bytes,
        c: u64,
        c_type: i32,
        ldc: Int,
        compute: i32,
    ) -> Status {
        let types = types_of([a_type, b_type, c_type], compute)?;
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        // SAFETY: these are the call's own arguments.
        unsafe { gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, SINGLE) }
    }

    #[names(cublasGemmBatchedEx)]
    unsafe fn gemm_listed_ex(
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        a_type: i32,
        lda: Int,
        b: u64,
        b_type: i32,
        ldb: Int,
        beta: Bytes,
        c: u64,
        c_type: i32,
        ldc: Int,
        count: Int,
        compute: i32,
    ) -> Status {
        let types = types_of([a_type, b_type, c_type], compute)?;
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        let batches = Batches(count, [Batch::Listed; 3]);
        // SAFETY: these are the call's own arguments.
        unsafe {
            gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, batches)
        }
    }

    #[names(cublasGemmStridedBatchedEx)]
    unsafe fn gemm_strided_ex(
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        a_type: i32,
        lda: Int,
        stride_a: i64,
        b: u64,
        b_type: i32,
        ldb: Int,
        stride_b: i64,
        beta: Bytes,
        c: u64,
        c_type: i32,
        ldc: Int,
        stride_c: i64,
        count: Int,
        compute: i32,
    ) -> Status {
        let types = types_of([a_type, b_type, c_type], compute)?;
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        let batches = Batches(count, [stride_a, stride_b, stride_c].map(Batch::Strided));
        // SAFETY: these are the call's own arguments.
        unsafe {
            gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, batches)
        }
    }

    #[names(cublasSgemmEx, cublasCgemmEx, cublasCgemm3mEx)]
    unsafe fn gemm_in_single_precision(
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        k: Int,
        alpha: Bytes,
        a: u64,
        a_type: i32,
        lda: Int,
        b: u64,
        b_type: i32,
        ldb: Int,
        beta: Bytes,
        c: u64,
        c_type: i32,
        ldc: Int,
    ) -> Status {
        const COMPUTE_32F: i32 = 68;
        let types = types_of([a_type, b_type, c_type], COMPUTE_32F)?;
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        // SAFETY: these are the call's own arguments.
        unsafe { gemm(cublas, types, [transa, transb], [m, n, k], [alpha, beta], operands, SINGLE) }
    }

    #[names(cublasSgemv_v2 = S, cublasDgemv_v2 = D, cublasCgemv_v2 = C, cublasZgemv_v2 = Z)]
    unsafe fn gemv_typed(
        types: Types,
        cublas: Cublas,
        trans: i32,
        m: Int,
        n: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        x: u64,
        incx: Int,
        beta: Bytes,
        y: u64,
        incy: Int,
    ) -> Status {
        let operands = [(a, lda), (x, incx), (y, incy)];
        // SAFETY: these are the call's own arguments.
        unsafe { gemv(cublas, types, trans, [m, n], [alpha, beta], operands, SINGLE) }
    }

    #[names(cublasSgemvBatched = S, cublasDgemvBatched = D, cublasCgemvBatched = C, cublasZgemvBatched = Z, cublasHSHgemvBatched = HSH, cublasHSSgemvBatched = HSS, cublasTSTgemvBatched = TST, cublasTSSgemvBatched = TSS)]
    unsafe fn gemv_listed(
        types: Types,
        cublas: Cublas,
        trans: i32,
        m: Int,
        n: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        x: u64,
        incx: Int,
        beta: Bytes,
        y: u64,
        incy: Int,
        count: Int,
    ) -> Status {
        let operands = [(a, lda), (x, incx), (y, incy)];
        let batches = Batches(count, [Batch::Listed; 3]);
        // SAFETY: these are the call's own arguments.
        unsafe { gemv(cublas, types, trans, [m, n], [alpha, beta], operands, batches) }
    }

    #[names(cublasSgemvStridedBatched = S, cublasDgemvStridedBatched = D, cublasCgemvStridedBatched = C, cublasZgemvStridedBatched = Z, cublasHSHgemvStridedBatched = HSH, cublasHSSgemvStridedBatched = HSS, cublasTSTgemvStridedBatched = TST, cublasTSSgemvStridedBatched = TSS)]
    unsafe fn gemv_strided(
        types: Types,
        cublas: Cublas,
        trans: i32,
        m: Int,
        n: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        stride_a: i64,
        x: u64,
        incx: Int,
        stride_x: i64,
        beta: Bytes,
        y: u64,
        incy: Int,
        stride_y: i64,
        count: Int,
    ) -> Status {
        let operands = [(a, lda), (x, incx), (y, incy)];
        let batches = Batches(count, [stride_a, stride_x, stride_y].map(Batch::Strided));
        // SAFETY: these are the call's own arguments.
        unsafe { gemv(cublas, types, trans, [m, n], [alpha, beta], operands, batches) }
    }

    /// The flag says whether `y` is conjugated.
    #[names(cublasSger_v2 = (S, false), cublasDger_v2 = (D, false), cublasCgeru_v2 = (C, false), cublasZgeru_v2 = (Z, false), cublasCgerc_v2 = (C, true), cublasZgerc_v2 = (Z, true))]
    unsafe fn add_outer_product(
        variant: (Types, bool),
        cublas: Cublas,
        m: Int,
        n: Int,
        alpha: Bytes,
        x: u64,
        incx: Int,
        y: u64,
        incy: Int,
        a: u64,
        lda: Int,
    ) -> Status {
        let element = variant.0.input;
        require(incx != 0 && incy != 0)?;
        let x = Matrix::vector(element, x, m, incx);
        let y = Matrix::vector(element, y, n, incy).transposed();
        let y = if variant.1 { y.conjugated() } else { y };
        let a = Matrix::new(element, a, [m, n], lda)?;
        // SAFETY: alpha has the call's type.
        let alpha = unsafe { cublas.factor(element, alpha) }?;
        cublas.enqueue(Product::new(alpha, [x, y], Factor::ONE, a, 1)?)
    }

    #[names(cublasSgeam = S, cublasDgeam = D, cublasCgeam = C, cublasZgeam = Z)]
    unsafe fn add_matrices(
        types: Types,
        cublas: Cublas,
        transa: i32,
        transb: i32,
        m: Int,
        n: Int,
        alpha: Bytes,
        a: u64,
        lda: Int,
        beta: Bytes,
        b: u64,
        ldb: Int,
        c: u64,
        ldc: Int,
    ) -> Status {
        let element = types.input;
        let a = Matrix::operand(element, a, transa, [m, n], lda)?;
        let b = Matrix::operand(element, b, transb, [m, n], ldb)?;
        let result = Matrix::new(element, c, [m, n], ldc)?;
        // SAFETY: both have the call's type.
        let [alpha, beta] = [alpha, beta].map(|scalar| unsafe { cublas.factor(element, scalar) });
        cublas.enqueue(Routine::Sum { terms: vec![(alpha?, a), (beta?, b)], result })
    }

    #[names(cublasSdgmm = S, cublasDdgmm = D, cublasCdgmm = C, cublasZdgmm = Z)]
    fn multiply_by_diagonal(
        types: Types,
        cublas: Cublas,
        side: u32,
        m: Int,
        n: Int,
        a: u64,
        lda: Int,
        x: u64,
        incx: Int,
        c: u64,
        ldc: Int,
    ) -> Status {
        let element = types.input;
        require(side <= SIDE_RIGHT)?;
        let diagonal = match side {
            SIDE_RIGHT => Matrix::vector(element, x, n, incx).transposed(),
            _ => Matrix::vector(element, x, m, incx),
        };
        let terms = vec![(Factor::InMemory(diagonal), Matrix::new(element, a, [m, n], lda)?)];
        cublas.enqueue(Routine::Sum { terms, result: Matrix::new(element, c, [m, n], ldc)? })
    }
);
