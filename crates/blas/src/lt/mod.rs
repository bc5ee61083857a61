//! From cuBLASLt's descriptors to a [`Product`].

mod descriptor;

use descriptor::{Attribute, layout, matmul};
pub use descriptor::{Descriptor, Kind};

use crate::epilogue::{Activation, Epilogue, Summed};
use crate::{Batch, Element, Error, Factor, Matrix, Product, Result, Types, require};

const FILL_FULL: i64 = 2;

/// The bits of a `cublasLtEpilogue_t`.
const RELU: i64 = 2;
const BIAS: i64 = 4;
const DRELU: i64 = 8;
const BGRAD: i64 = 16;
const GELU: i64 = 32;
const DGELU: i64 = 64;
const AUX: i64 = 128;
const BGRADA: i64 = 256;
const BGRADB: i64 = 512;
const EPILOGUES: [i64; 16] = [
    1,
    BIAS,
    RELU,
    RELU | BIAS,
    RELU | AUX,
    RELU | AUX | BIAS,
    GELU,
    GELU | BIAS,
    GELU | AUX,
    GELU | AUX | BIAS,
    DRELU | AUX,
    DRELU | AUX | BGRAD,
    DGELU | AUX,
    DGELU | AUX | BGRAD,
    BGRADA,
    BGRADB,
];

/// The arguments of `cublasLtMatmul` that are descriptors.
pub struct Matmul {
    pub operation: Descriptor,
    /// Of A, B, C and D.
    pub layouts: [Descriptor; 4],
}

impl Matmul {
    /// Whether it describes a product, wherever its operands will be.
    pub fn check(&self) -> Result<()> {
        self.product([0; 2], [0; 4], |_, _| Ok(Factor::ONE)).map(drop)
    }

    /// `on_host` reads alpha (0) or beta (1) as the given type.
    pub fn product(
        &self,
        [alpha, beta]: [u64; 2],
        addresses: [u64; 4],
        on_host: impl Fn(Element, usize) -> Result<Factor>,
    ) -> Result<Product> {
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| matrix(&self.layouts[index], addresses[index]));
        let under = |matrix: Matrix, operation| matrix.under(self.value(operation) as i32);
        let (a, b) = (under(a?, matmul::TRANSA)?, under(b?, matmul::TRANSB)?);
        let (c, d) = (under(c?, matmul::TRANSC)?, d?);
        let counts = self.layouts.each_ref().map(|it| it.value(layout::BATCH_COUNT));
        require(
            c.shape == d.shape && counts.iter().all(|&count| count == 1 || count == counts[3]),
        )?;
        if self.value(matmul::FILL_MODE) != FILL_FULL {
            return Err(Error::Refused("a triangular result".into()));
        }

        let scale = self.scale_type([a, b, c, d].map(|matrix| matrix.element))?;
        let scalar = |address| Factor::InMemory(Matrix::scalar(scale, address));
        let for_each_row = |address| {
            let batch = Batch::Strided(self.value(matmul::ALPHA_VECTOR_BATCH_STRIDE));
            Factor::InMemory(column(scale, address, d.shape[0]).in_batch(batch))
        };
        let (alpha, beta) = match self.value(matmul::POINTER_MODE) {
            0 => (on_host(scale, 0)?, on_host(scale, 1)?),
            1 => (scalar(alpha), scalar(beta)),
            2 => (for_each_row(alpha), for_each_row(beta)),
            3 => (for_each_row(alpha), Factor::ZERO),
            4 => (for_each_row(alpha), on_host(scale, 1)?),
            _ => return Err(Error::InvalidValue),
        };
        let scales = [
            self.scale(matmul::A_SCALE_POINTER, matmul::A_SCALE_MODE, d.shape[0])?,
            self.scale(matmul::B_SCALE_POINTER, matmul::B_SCALE_MODE, d.shape[1])?
                .map(Matrix::transposed),
            self.float_at(matmul::C_SCALE_POINTER),
        ];
        let epilogue = self.epilogue(a.element, scale, &d)?;
        Ok(Product { d, scales, epilogue, ..Product::new(alpha, [a, b], beta, c, counts[3])? })
    }

    fn value(&self, attribute: Attribute) -> i64 {
        self.operation.value(attribute)
    }

    /// Checks the types too. Besides those of `cublasGemmEx`, there are products of FP8 and into bytes.
    fn scale_type(&self, [a, b, c, d]: [Element; 4]) -> Result<Element> {
        let scale = Element::of(self.value(matmul::SCALE_TYPE) as i32)?;
        let compute = self.value(matmul::COMPUTE_TYPE) as i32;
        let suits = if a.is_fp8() && b.is_fp8() {
            scale == Element::F32 && !c.is_fp8() && c.real() == c && (c == d || d.is_fp8())
        } else if [a, b, c, d] == [Element::I8; 4] {
            scale == Element::F32
        } else {
            c == d && Types::of_product([a, b, c], compute)?.scale == scale
        };
        suits.then_some(scale).ok_or(Error::NotSupported)
    }

    fn float_at(&self, pointer: Attribute) -> Option<Matrix> {
        let address = self.value(pointer) as u64;
        (address != 0).then(|| Matrix::scalar(Element::F32, address))
    }

    /// One for all of an input, or one for each of its `vectors` that are multiplied.
    fn scale(&self, pointer: Attribute, mode: Attribute, vectors: usize) -> Result<Option<Matrix>> {
        match self.value(mode) {
            0 => Ok(self.float_at(pointer)),
            3 => Ok(Some(column(Element::F32, self.value(pointer) as u64, vectors))),
            mode => Err(Error::Refused(format!("the cublasLtMatmulMatrixScale_t {mode}"))),
        }
    }

    fn epilogue(&self, input: Element, scale: Element, d: &Matrix) -> Result<Epilogue> {
        let code = self.value(matmul::EPILOGUE);
        if !EPILOGUES.contains(&code) {
            return Err(Error::Refused(format!("the cublasLtEpilogue_t {code}")));
        }
        let is_by_rows = self.layouts[3].value(layout::ORDER) != 0;
        if code != EPILOGUES[0] && (d.element.is_complex() || is_by_rows) {
            return Err(Error::NotSupported);
        }
        let has = |bits| code & bits != 0;
        let type_or = |attribute, default| match self.value(attribute) {
            -1 => Ok(default),
            code => Element::of(code as i32),
        };
        let bias_type = match d.element {
            Element::I8 => scale,
            Element::F32 if input.is_fp8() => Element::BF16,
            fp8 if fp8.is_fp8() => Element::of(self.layouts[2].value(layout::TYPE) as i32)?,
            other => other,
        };
        let bias_type = type_or(matmul::BIAS_DATA_TYPE, bias_type)?;
        let bias = |axis: usize| {
            let batch = Batch::Strided(self.value(matmul::BIAS_BATCH_STRIDE));
            column(bias_type, self.value(matmul::BIAS_POINTER) as u64, d.shape[axis])
                .in_batch(batch)
        };
        let auxiliary = |element, per_element: u64| {
            let [rows, leading, stride] = [
                d.shape[0] as i64,
                self.value(matmul::AUX_LD),
                self.value(matmul::AUX_BATCH_STRIDE),
            ]
            .map(|count| (count as u64).div_ceil(per_element) as i64);
            let address = self.value(matmul::AUX_POINTER) as u64;
            let matrix = Matrix::new(element, address, [rows, d.shape[1] as i64], leading)?;
            Ok(matrix.in_batch(Batch::Strided(stride)))
        };
        let bits = || auxiliary(Element::U8, 8);
        let inputs = || auxiliary(type_or(matmul::AUX_DATA_TYPE, d.element)?, 1);
        Ok(Epilogue {
            bias: has(BIAS).then(|| bias(0)),
            activation: match code & (RELU | GELU | DRELU | DGELU) {
                RELU => Some(Activation::Relu(has(AUX).then(bits).transpose()?)),
                GELU => Some(Activation::Gelu(has(AUX).then(inputs).transpose()?)),
                DRELU => Some(Activation::ReluGradient(bits()?)),
                DGELU => Some(Activation::GeluGradient(inputs()?)),
                _ => None,
            },
            bias_gradient: match code & (BGRAD | BGRADA | BGRADB) {
                BGRAD => Some((Summed::Result, bias(0))),
                BGRADA => Some((Summed::A, bias(0))),
                BGRADB => Some((Summed::TransposedB, bias(1))),
                _ => None,
            },
            largest: self.float_at(matmul::AMAX_D_POINTER),
            scale: self.float_at(matmul::D_SCALE_POINTER).filter(|_| d.element.is_fp8()),
        })
    }
}

fn column(element: Element, address: u64, length: usize) -> Matrix {
    Matrix::vector(element, address, length as i64, 1)
}

fn matrix(of: &Descriptor, address: u64) -> Result<Matrix> {
    use layout::*;
    let element = Element::of(of.value(TYPE) as i32)?;
    let [rows, columns, leading] = [ROWS, COLS, LD].map(|attribute| of.value(attribute));
    let matrix = match of.value(ORDER) {
        0 => Matrix::new(element, address, [rows, columns], leading)?,
        1 => Matrix::new(element, address, [columns, rows], leading)?.transposed(),
        order => return Err(Error::Refused(format!("the cublasLtOrder_t {order}"))),
    };
    Ok(matrix.in_batch(match of.value(BATCH_MODE) {
        0 if of.value(BATCH_COUNT) == 1 => Batch::Strided(0),
        0 => Batch::Strided(of.value(STRIDED_BATCH_OFFSET)),
        1 => Batch::Listed,
        mode => return Err(Error::Refused(format!("the cublasLtBatchMode_t {mode}"))),
    }))
}
