//! The calls of cuBLAS that take only vectors. An `Ex` call's last argument, the type to compute
//! in, changes nothing.

use std::sync::Arc;

use blas::Reduction::{Norm, PlaceOfLargest, PlaceOfLeast, SumOfMagnitudes};
use blas::{Answer, Element, Factor, Matrix, Reduction, Routine, Types};

use super::handles::Cublas;
use super::{C, D, Int, Result, S, Status, Z};
use crate::ffi::{Bytes, List};

/// Complex vectors with a real factor.
const CS: Types = Types { scale: Element::F32, ..C };
const ZD: Types = Types { scale: Element::F64, ..Z };

type Move = fn([Matrix; 2]) -> Routine;

fn copy([from, to]: [Matrix; 2]) -> Routine {
    Routine::Copy { from, to }
}

fn swap([x, y]: [Matrix; 2]) -> Routine {
    Routine::Swap(x, y)
}

fn common_type(x_type: i32, y_type: i32) -> Result<Element> {
    Ok(if x_type == y_type { Element::of(x_type) } else { Err(blas::Error::NotSupported) }?)
}

fn place_type(cublas: Cublas) -> Element {
    if cublas.call.name().ends_with("_64") { Element::I64 } else { Element::I32 }
}

/// From the address and the increment of each.
fn pair(element: Element, n: Int, vectors: [(u64, Int); 2]) -> [Matrix; 2] {
    vectors.map(|(address, increment)| Matrix::vector(element, address, n, increment))
}

/// Calls that take one vector take it to be empty unless its increment is positive.
fn lone_vector(element: Element, x: u64, n: Int, incx: Int) -> Matrix {
    Matrix::vector(element, x, if incx > 0 { n } else { 0 }, incx)
}

/// A result on the host is there when the call returns.
///
/// # Safety
/// Unless scalars are in device memory, `result` is null or has room for an `element`.
unsafe fn reduce(
    cublas: Cublas,
    x: Matrix,
    reduction: Reduction,
    element: Element,
    result: List<u8>,
) -> Status {
    blas::require(!result.is_null())?;
    let routine = |answer| Routine::Reduce { x, reduction, element, answer };
    if cublas.has_device_scalars() {
        return cublas.enqueue(routine(Answer::InMemory(result.address())));
    }
    let returned = Arc::default();
    cublas.enqueue(routine(Answer::Returned(Arc::clone(&returned))))?;
    cublas.wait()?;
    // SAFETY: the same contract, and the answer is an `element`.
    Ok(unsafe { result.fill(returned.get().into_iter().flatten().copied()) }?)
}

/// # Safety
/// As for [`reduce`].
unsafe fn dot(
    cublas: Cublas,
    [x, y]: [Matrix; 2],
    conjugates: bool,
    element: Element,
    result: List<u8>,
) -> Status {
    let x = if conjugates { x.conjugated() } else { x };
    // SAFETY: the same contract.
    unsafe { reduce(cublas, x, Reduction::Dot(y), element, result) }
}

/// Adds alpha times `x` `onto` a vector, or else puts it in the place of `x`.
///
/// # Safety
/// Alpha is as [`Cublas::factor`] asks, of the type `scale`.
unsafe fn scale(
    cublas: Cublas,
    (scale, alpha): (Element, Bytes),
    x: Matrix,
    onto: Option<Matrix>,
) -> Status {
    // SAFETY: the same contract.
    let scaled = (unsafe { cublas.factor(scale, alpha) }?, x);
    cublas.enqueue(match onto {
        Some(y) => Routine::Sum { terms: vec![scaled, (Factor::ONE, y)], result: y },
        None => Routine::Sum { terms: vec![scaled], result: x },
    })
}

export_cublas!(
    #[names(cublasSscal_v2 = S, cublasDscal_v2 = D, cublasCscal_v2 = C, cublasZscal_v2 = Z, cublasCsscal_v2 = CS, cublasZdscal_v2 = ZD)]
    unsafe fn scal(
        types: Types,
        cublas: Cublas,
        n: Int,
        alpha: Bytes,
        x: u64,
        incx: Int,
    ) -> Status {
        // SAFETY: these are the call's own arguments.
        unsafe { scale(cublas, (types.scale, alpha), lone_vector(types.input, x, n, incx), None) }
    }

    #[names(cublasScalEx)]
    unsafe fn scal_ex(
        cublas: Cublas,
        n: Int,
        alpha: Bytes,
        alpha_type: i32,
        x: u64,
        x_type: i32,
        incx: Int,
    ) -> Status {
        let x = lone_vector(Element::of(x_type)?, x, n, incx);
        // SAFETY: these are the call's own arguments.
        unsafe { scale(cublas, (Element::of(alpha_type)?, alpha), x, None) }
    }

    #[names(cublasSaxpy_v2 = S, cublasDaxpy_v2 = D, cublasCaxpy_v2 = C, cublasZaxpy_v2 = Z)]
    unsafe fn axpy(
        types: Types,
        cublas: Cublas,
        n: Int,
        alpha: Bytes,
        x: u64,
        incx: Int,
        y: u64,
        incy: Int,
    ) -> Status {
        let [x, y] = pair(types.input, n, [(x, incx), (y, incy)]);
        // SAFETY: these are the call's own arguments.
        unsafe { scale(cublas, (types.scale, alpha), x, Some(y)) }
    }

    #[names(cublasAxpyEx)]
    unsafe fn axpy_ex(
        cublas: Cublas,
        n: Int,
        alpha: Bytes,
        alpha_type: i32,
        x: u64,
        x_type: i32,
        incx: Int,
        y: u64,
        y_type: i32,
        incy: Int,
    ) -> Status {
        let [x, y] = pair(common_type(x_type, y_type)?, n, [(x, incx), (y, incy)]);
        // SAFETY: these are the call's own arguments.
        unsafe { scale(cublas, (Element::of(alpha_type)?, alpha), x, Some(y)) }
    }

    #[names(cublasScopy_v2 = (S, copy), cublasDcopy_v2 = (D, copy), cublasCcopy_v2 = (C, copy), cublasZcopy_v2 = (Z, copy), cublasSswap_v2 = (S, swap), cublasDswap_v2 = (D, swap), cublasCswap_v2 = (C, swap), cublasZswap_v2 = (Z, swap))]
    fn move_elements(
        variant: (Types, Move),
        cublas: Cublas,
        n: Int,
        x: u64,
        incx: Int,
        y: u64,
        incy: Int,
    ) -> Status {
        let (types, routine) = variant;
        cublas.enqueue(routine(pair(types.input, n, [(x, incx), (y, incy)])))
    }

    #[names(cublasCopyEx = copy, cublasSwapEx = swap)]
    fn move_elements_ex(
        routine: Move,
        cublas: Cublas,
        n: Int,
        x: u64,
        x_type: i32,
        incx: Int,
        y: u64,
        y_type: i32,
        incy: Int,
    ) -> Status {
        let vectors = pair(common_type(x_type, y_type)?, n, [(x, incx), (y, incy)]);
        cublas.enqueue(routine(vectors))
    }

    /// The flag says whether `x` is conjugated.
    #[names(cublasSdot_v2 = (S, false), cublasDdot_v2 = (D, false), cublasCdotu_v2 = (C, false), cublasZdotu_v2 = (Z, false), cublasCdotc_v2 = (C, true), cublasZdotc_v2 = (Z, true))]
    unsafe fn dot_typed(
        variant: (Types, bool),
        cublas: Cublas,
        n: Int,
        x: u64,
        incx: Int,
        y: u64,
        incy: Int,
        result: List<u8>,
    ) -> Status {
        let (element, conjugates) = (variant.0.input, variant.1);
        let vectors = pair(element, n, [(x, incx), (y, incy)]);
        // SAFETY: these are the call's own arguments.
        unsafe { dot(cublas, vectors, conjugates, element, result) }
    }

    #[names(cublasDotEx = false, cublasDotcEx = true)]
    unsafe fn dot_ex(
        conjugates: bool,
        cublas: Cublas,
        n: Int,
        x: u64,
        x_type: i32,
        incx: Int,
        y: u64,
        y_type: i32,
        incy: Int,
        result: List<u8>,
        result_type: i32,
    ) -> Status {
        let vectors = pair(common_type(x_type, y_type)?, n, [(x, incx), (y, incy)]);
        // SAFETY: these are the call's own arguments.
        unsafe { dot(cublas, vectors, conjugates, Element::of(result_type)?, result) }
    }

    #[names(
        cublasSnrm2_v2 = (S, Norm), cublasDnrm2_v2 = (D, Norm), cublasScnrm2_v2 = (C, Norm), cublasDznrm2_v2 = (Z, Norm),
        cublasSasum_v2 = (S, SumOfMagnitudes), cublasDasum_v2 = (D, SumOfMagnitudes), cublasScasum_v2 = (C, SumOfMagnitudes), cublasDzasum_v2 = (Z, SumOfMagnitudes)
    )]
    unsafe fn measure(
        variant: (Types, Reduction),
        cublas: Cublas,
        n: Int,
        x: u64,
        incx: Int,
        result: List<u8>,
    ) -> Status {
        let (element, reduction) = (variant.0.input, variant.1);
        // SAFETY: these are the call's own arguments.
        unsafe {
            reduce(cublas, lone_vector(element, x, n, incx), reduction, element.real(), result)
        }
    }

    #[names(cublasNrm2Ex = Norm, cublasAsumEx = SumOfMagnitudes)]
    unsafe fn measure_ex(
        reduction: Reduction,
        cublas: Cublas,
        n: Int,
        x: u64,
        x_type: i32,
        incx: Int,
        result: List<u8>,
        result_type: i32,
    ) -> Status {
        let x = lone_vector(Element::of(x_type)?, x, n, incx);
        // SAFETY: these are the call's own arguments.
        unsafe { reduce(cublas, x, reduction, Element::of(result_type)?.real(), result) }
    }

    #[names(
        cublasIsamax_v2 = (S, PlaceOfLargest), cublasIdamax_v2 = (D, PlaceOfLargest), cublasIcamax_v2 = (C, PlaceOfLargest), cublasIzamax_v2 = (Z, PlaceOfLargest),
        cublasIsamin_v2 = (S, PlaceOfLeast), cublasIdamin_v2 = (D, PlaceOfLeast), cublasIcamin_v2 = (C, PlaceOfLeast), cublasIzamin_v2 = (Z, PlaceOfLeast)
    )]
    unsafe fn find(
        variant: (Types, Reduction),
        cublas: Cublas,
        n: Int,
        x: u64,
        incx: Int,
        result: List<u8>,
    ) -> Status {
        let x = lone_vector(variant.0.input, x, n, incx);
        // SAFETY: these are the call's own arguments.
        unsafe { reduce(cublas, x, variant.1, place_type(cublas), result) }
    }

    #[names(cublasIamaxEx = PlaceOfLargest, cublasIaminEx = PlaceOfLeast)]
    unsafe fn find_ex(
        reduction: Reduction,
        cublas: Cublas,
        n: Int,
        x: u64,
        x_type: i32,
        incx: Int,
        result: List<u8>,
    ) -> Status {
        let x = lone_vector(Element::of(x_type)?, x, n, incx);
        // SAFETY: these are the call's own arguments.
        unsafe { reduce(cublas, x, reduction, place_type(cublas), result) }
    }
);
