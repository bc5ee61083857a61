//! Operands in device memory. A vector is a matrix of one column, and a scalar has one row too.

use ndarray::{Array2, ArrayView2, LinalgScalar, ShapeBuilder};
use num_complex::{Complex64, ComplexFloat};

use crate::{Element, Error, Result, require};

/// Each method is false unless all the bytes lie in one allocation.
pub trait Memory {
    fn read(&self, address: u64, into: &mut [u8]) -> bool;
    fn write(&self, address: u64, from: &[u8]) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "an operand of {rows}x{columns} elements at {start:#x} reaches {address:#x}, which is not in \
     device memory"
)]
pub struct OutOfBounds {
    start: u64,
    rows: usize,
    columns: usize,
    address: u64,
}

pub(crate) type Access<T> = std::result::Result<T, OutOfBounds>;

/// What routines compute with: a double, or a pair of them.
pub(crate) trait Number: LinalgScalar + ComplexFloat<Real = f64> + Into<Complex64> {
    fn of(number: Complex64) -> Self;
}

impl Number for f64 {
    fn of(number: Complex64) -> f64 {
        number.re
    }
}

impl Number for Complex64 {
    fn of(number: Complex64) -> Complex64 {
        number
    }
}

/// Where the members of a batch are.
#[derive(Clone, Copy, Debug)]
pub enum Batch {
    /// So many elements apart.
    Strided(i64),
    /// The matrix's address is that of a list of their addresses.
    Listed,
}

#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub(crate) element: Element,
    address: u64,
    /// Rows and columns.
    pub(crate) shape: [usize; 2],
    /// In elements, from one row to the next and from one column to the next.
    strides: [i64; 2],
    is_conjugated: bool,
    batch: Batch,
}

impl Matrix {
    pub fn scalar(element: Element, address: u64) -> Matrix {
        let batch = Batch::Strided(0);
        Matrix { element, address, shape: [1, 1], strides: [1, 1], is_conjugated: false, batch }
    }

    /// As everywhere in BLAS, a negative `increment` starts from the far end.
    pub fn vector(element: Element, address: u64, length: i64, increment: i64) -> Matrix {
        let length = length.max(0);
        let far_end = (1 - length).wrapping_mul(increment.min(0));
        let address = offset(address, far_end, element);
        let (shape, strides) = ([length as usize, 1], [increment, 0]);
        Matrix { shape, strides, ..Matrix::scalar(element, address) }
    }

    /// With columns that start `leading` elements apart.
    pub fn new(element: Element, address: u64, shape: [i64; 2], leading: i64) -> Result<Matrix> {
        require(shape[0] >= 0 && shape[1] >= 0 && leading >= shape[0])?;
        let (shape, strides) = (shape.map(|side| side as usize), [1, leading]);
        Ok(Matrix { shape, strides, ..Matrix::scalar(element, address) })
    }

    /// The operand that has this shape once a `cublasOperation_t` is applied to it.
    pub fn operand(
        element: Element,
        address: u64,
        operation: i32,
        [rows, columns]: [i64; 2],
        leading: i64,
    ) -> Result<Matrix> {
        let stored = if operation == 0 { [rows, columns] } else { [columns, rows] };
        Matrix::new(element, address, stored, leading)?.under(operation)
    }

    /// Applies a `cublasOperation_t`.
    pub fn under(self, operation: i32) -> Result<Matrix> {
        match operation {
            0 => Ok(self),
            1 => Ok(self.transposed()),
            2 => Ok(self.transposed().conjugated()),
            _ => Err(Error::InvalidValue),
        }
    }

    pub fn transposed(mut self) -> Matrix {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    pub fn conjugated(self) -> Matrix {
        Matrix { is_conjugated: !self.is_conjugated, ..self }
    }

    pub fn in_batch(self, batch: Batch) -> Matrix {
        Matrix { batch, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// One matrix of the batch.
    pub(crate) fn member(&self, memory: &dyn Memory, index: usize) -> Access<Matrix> {
        let address = match self.batch {
            Batch::Strided(stride) => {
                offset(self.address, stride.wrapping_mul(index as i64), self.element)
            }
            Batch::Listed => {
                let (entry, mut bytes) = (offset(self.address, index as i64, Element::I64), [0; 8]);
                self.check(memory.read(entry, &mut bytes), entry)?;
                u64::from_le_bytes(bytes)
            }
        };
        Ok(Matrix { address, ..*self })
    }

    pub(crate) fn read<T: Number>(&self, memory: &dyn Memory) -> Access<Array2<T>> {
        if self.is_row_major() {
            return Ok(self.transposed().read(memory)?.reversed_axes());
        }
        let bytes = self.read_bytes(memory)?;
        let numbers = bytes.chunks_exact(self.element.size()).map(|bytes| {
            let number = T::of(self.element.decode(bytes));
            if self.is_conjugated { number.conj() } else { number }
        });
        Ok(Array2::from_shape_vec(self.shape.f(), numbers.collect()).expect("all were read"))
    }

    pub(crate) fn write<T: Number>(&self, memory: &dyn Memory, from: ArrayView2<T>) -> Access<()> {
        if self.is_row_major() {
            return self.transposed().write(memory, from.t());
        }
        let mut bytes = Vec::with_capacity(from.len() * self.element.size());
        from.t().iter().for_each(|&number| self.element.encode(number.into(), &mut bytes));
        self.write_bytes(memory, &bytes)
    }

    /// Column after column.
    pub(crate) fn read_bytes(&self, memory: &dyn Memory) -> Access<Vec<u8>> {
        self.check_last(memory)?;
        let mut bytes = vec![0; self.shape[0] * self.shape[1] * self.element.size()];
        for (address, run) in self.runs().zip(bytes.chunks_exact_mut(self.run_bytes())) {
            self.check(memory.read(address, run), address + run.len() as u64 - 1)?;
        }
        Ok(bytes)
    }

    pub(crate) fn write_bytes(&self, memory: &dyn Memory, bytes: &[u8]) -> Access<()> {
        self.runs().zip(bytes.chunks_exact(self.run_bytes())).try_for_each(|(address, run)| {
            self.check(memory.write(address, run), address + run.len() as u64 - 1)
        })
    }

    /// Catches a wrong size before memory is set aside for it.
    pub(crate) fn check_last(&self, memory: &dyn Memory) -> Access<()> {
        let last = self.address_of(self.shape.map(|side| side.saturating_sub(1)));
        self.check(self.is_empty() || memory.read(last, &mut [0]), last)
    }

    fn is_row_major(&self) -> bool {
        self.strides[0] != 1 && self.strides[1] == 1
    }

    /// The elements that lie side by side: a column's, or else just one.
    fn run_length(&self) -> usize {
        if self.strides[0] == 1 { self.shape[0].max(1) } else { 1 }
    }

    fn run_bytes(&self) -> usize {
        self.run_length() * self.element.size()
    }

    fn runs(&self) -> impl Iterator<Item = u64> {
        let rows = (0..self.shape[0]).step_by(self.run_length());
        let of_column = move |column| rows.clone().map(move |row| self.address_of([row, column]));
        (0..self.shape[1]).flat_map(of_column)
    }

    fn address_of(&self, place: [usize; 2]) -> u64 {
        (0..2).fold(self.address, |address, axis| {
            offset(address, self.strides[axis].wrapping_mul(place[axis] as i64), self.element)
        })
    }

    fn check(&self, is_inside: bool, address: u64) -> Access<()> {
        let [rows, columns] = self.shape;
        is_inside.then_some(()).ok_or(OutOfBounds { start: self.address, rows, columns, address })
    }
}

fn offset(address: u64, elements: i64, element: Element) -> u64 {
    address.wrapping_add_signed(elements.wrapping_mul(element.size() as i64))
}

/// What a matrix is multiplied by, element by element.
#[derive(Clone, Copy, Debug)]
pub enum Factor {
    Known(Complex64),
    /// A scalar, or one for each row or for each column. It is read when the routine runs.
    InMemory(Matrix),
}

impl Factor {
    pub const ZERO: Factor = Factor::Known(Complex64::ZERO);
    pub const ONE: Factor = Factor::Known(Complex64::ONE);

    /// Adds this factor times a matrix to `sum`. With a factor of zero the matrix is not even read,
    /// so it may be absent or hold NaNs.
    pub(crate) fn add_to<T: Number>(
        &self,
        sum: &mut Array2<T>,
        memory: &dyn Memory,
        member: usize,
        matrix: impl FnOnce() -> Access<Array2<T>>,
    ) -> Access<()> {
        let factor = self.read::<T>(memory, member)?;
        if !factor.iter().all(T::is_zero) {
            let mut term = matrix()?;
            multiply(&mut term, &factor);
            sum.zip_mut_with(&term, |sum, &term| *sum = *sum + term);
        }
        Ok(())
    }

    pub(crate) fn read<T: Number>(&self, memory: &dyn Memory, member: usize) -> Access<Array2<T>> {
        match self {
            Factor::Known(number) => Ok(Array2::from_elem([1, 1], T::of(*number))),
            Factor::InMemory(matrix) => matrix.member(memory, member)?.read(memory),
        }
    }
}

/// `factor` is broadcast.
pub(crate) fn multiply<T: Number>(matrix: &mut Array2<T>, factor: &Array2<T>) {
    matrix.zip_mut_with(factor, |number, &factor| *number = *number * factor);
}

/// Zeros in the shape of a result.
pub(crate) fn zeros_for<T: Number>(result: &Matrix, memory: &dyn Memory) -> Access<Array2<T>> {
    result.check_last(memory)?;
    Ok(Array2::zeros(result.shape.f()))
}
