//! The few routines that all supported calls come down to.

use std::sync::{Arc, OnceLock};

use ndarray::Array2;
use num_complex::Complex64;

use crate::matrix::{Access, Number, zeros_for};
use crate::{Element, Factor, Matrix, Memory, OutOfBounds, Product};

#[derive(Clone, Debug)]
pub enum Routine {
    Product(Box<Product>),
    /// The terms, each times its factor, have the result's shape.
    Sum {
        terms: Vec<(Factor, Matrix)>,
        result: Matrix,
    },
    /// Bit for bit, as is a swap.
    Copy {
        from: Matrix,
        to: Matrix,
    },
    Swap(Matrix, Matrix),
    Reduce {
        x: Matrix,
        reduction: Reduction,
        element: Element,
        answer: Answer,
    },
}

/// A number that is made of a vector. For complex numbers, BLAS takes |re| + |im| as the magnitude
/// in all but the norm.
#[derive(Clone, Debug)]
pub enum Reduction {
    Dot(Matrix),
    Norm,
    SumOfMagnitudes,
    /// The first such place, counting from 1.
    PlaceOfLargest,
    PlaceOfLeast,
}

/// Where a reduction's result goes.
#[derive(Clone, Debug)]
pub enum Answer {
    InMemory(u64),
    /// To the host, which waits for it.
    Returned(Arc<OnceLock<Vec<u8>>>),
}

impl From<Product> for Routine {
    fn from(product: Product) -> Routine {
        Routine::Product(Box::new(product))
    }
}

impl Routine {
    pub fn run(&self, memory: &dyn Memory) -> Result<(), OutOfBounds> {
        let typical = match self {
            Routine::Product(product) => &product.d,
            Routine::Sum { result: x, .. }
            | Routine::Copy { from: x, .. }
            | Routine::Swap(x, _)
            | Routine::Reduce { x, .. } => x,
        };
        match typical.element.is_complex() {
            true => self.run_with::<Complex64>(memory),
            false => self.run_with::<f64>(memory),
        }
    }

    fn run_with<T: Number>(&self, memory: &dyn Memory) -> Access<()> {
        match self {
            Routine::Product(product) => product.run::<T>(memory),
            Routine::Sum { result, .. } if result.is_empty() => Ok(()),
            Routine::Sum { terms, result } => {
                let mut sum = zeros_for::<T>(result, memory)?;
                for (factor, term) in terms {
                    factor.add_to(&mut sum, memory, 0, || term.read(memory))?;
                }
                result.write(memory, sum.view())
            }
            Routine::Copy { from, to } => to.write_bytes(memory, &from.read_bytes(memory)?),
            Routine::Swap(x, y) => {
                let (of_x, of_y) = (x.read_bytes(memory)?, y.read_bytes(memory)?);
                x.write_bytes(memory, &of_y)?;
                y.write_bytes(memory, &of_x)
            }
            Routine::Reduce { x, reduction, element, answer } => {
                let mut bytes = Vec::new();
                element.encode(reduction.of(&x.read::<T>(memory)?, memory)?, &mut bytes);
                match answer {
                    Answer::InMemory(address) => {
                        return Matrix::scalar(*element, *address).write_bytes(memory, &bytes);
                    }
                    Answer::Returned(slot) => slot.get_or_init(|| bytes),
                };
                Ok(())
            }
        }
    }
}

impl Reduction {
    fn of<T: Number>(&self, x: &Array2<T>, memory: &dyn Memory) -> Access<Complex64> {
        let magnitudes = x.iter().map(T::l1_norm);
        let place_of = |beats: fn(&f64, &f64) -> bool| {
            let places = magnitudes.clone().zip(1_u64..);
            let best =
                places.reduce(|best, next| if beats(&next.0, &best.0) { next } else { best });
            best.map_or(0.0, |(_, place)| place as f64)
        };
        Ok(Complex64::from(match self {
            Reduction::Dot(y) => {
                return Ok(x.column(0).dot(&y.read::<T>(memory)?.column(0)).into());
            }
            // `hypot` neither overflows nor underflows on the way.
            Reduction::Norm => x.fold(0.0, |norm: f64, number| norm.hypot(number.abs())),
            Reduction::SumOfMagnitudes => magnitudes.fold(0.0, |sum, magnitude| sum + magnitude),
            Reduction::PlaceOfLargest => place_of(f64::gt),
            Reduction::PlaceOfLeast => place_of(f64::lt),
        }))
    }
}
