//! What cuBLASLt does to a product before it stores it.

use std::f64::consts::FRAC_2_PI;

use ndarray::{Array2, ArrayView2, Axis, arr2};

use crate::matrix::{Access, Number, multiply};
use crate::{Matrix, Memory};

/// The steps, in the order in which they are taken. Only real products have any.
#[derive(Clone, Debug, Default)]
pub(crate) struct Epilogue {
    /// A column to add.
    pub bias: Option<Matrix>,
    pub activation: Option<Activation>,
    /// Gets the sums along the rows of a matrix.
    pub bias_gradient: Option<(Summed, Matrix)>,
    /// Gets the largest magnitude.
    pub largest: Option<Matrix>,
    pub scale: Option<Matrix>,
}

/// The forward pass may keep in an auxiliary matrix what the backward pass needs.
#[derive(Clone, Debug)]
pub(crate) enum Activation {
    /// Keeps a bit for each input that is not negative, with eight rows in a byte.
    Relu(Option<Matrix>),
    /// Keeps the inputs.
    Gelu(Option<Matrix>),
    ReluGradient(Matrix),
    GeluGradient(Matrix),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Summed {
    A,
    TransposedB,
    Result,
}

impl Epilogue {
    /// `input` reads the product's `a` or `b`.
    pub fn apply<T: Number>(
        &self,
        result: &mut Array2<T>,
        memory: &dyn Memory,
        member: usize,
        input: impl Fn(usize) -> Access<Array2<T>>,
    ) -> Access<()> {
        if let Some(bias) = &self.bias {
            let bias = bias.member(memory, member)?.read::<T>(memory)?;
            result.zip_mut_with(&bias, |number, &bias| *number = *number + bias);
        }
        if let Some(activation) = &self.activation {
            let activated = activation.apply(result.mapv(T::re), memory, member)?;
            *result = activated.mapv(|real| T::of(real.into()));
        }
        if let Some((summed, gradient)) = &self.bias_gradient {
            let sums = match summed {
                Summed::A => input(0)?.sum_axis(Axis(1)),
                Summed::TransposedB => input(1)?.sum_axis(Axis(0)),
                Summed::Result => result.sum_axis(Axis(1)),
            };
            gradient.member(memory, member)?.write(memory, sums.insert_axis(Axis(1)).view())?;
        }
        if let Some(largest) = &self.largest {
            let earlier = if member == 0 { 0.0 } else { largest.read(memory)?[[0, 0]] };
            let magnitude = result.fold(earlier, |most: f64, number| most.max(number.abs()));
            largest.write(memory, arr2(&[[magnitude]]).view())?;
        }
        if let Some(scale) = &self.scale {
            multiply(result, &scale.read(memory)?);
        }
        Ok(())
    }
}

impl Activation {
    fn apply(&self, mut x: Array2<f64>, memory: &dyn Memory, member: usize) -> Access<Array2<f64>> {
        match self {
            Activation::Relu(kept) => {
                if let Some(kept) = kept {
                    kept.member(memory, member)?.write(memory, bit_mask(x.view()).view())?;
                }
                x.mapv_inplace(|x| if x < 0.0 { 0.0 } else { x });
            }
            Activation::Gelu(kept) => {
                if let Some(kept) = kept {
                    kept.member(memory, member)?.write(memory, x.view())?;
                }
                x.mapv_inplace(|x| gelu(x).0);
            }
            Activation::ReluGradient(kept) => {
                let bits = kept.member(memory, member)?.read::<f64>(memory)?;
                for ((row, column), gradient) in x.indexed_iter_mut() {
                    if (bits[[row / 8, column]] as u8) >> (row % 8) & 1 == 0 {
                        *gradient = 0.0;
                    }
                }
            }
            Activation::GeluGradient(kept) => {
                let inputs = kept.member(memory, member)?.read::<f64>(memory)?;
                x.zip_mut_with(&inputs, |gradient, &input| *gradient *= gelu(input).1);
            }
        }
        Ok(x)
    }
}

fn bit_mask(x: ArrayView2<f64>) -> Array2<f64> {
    let mut bytes = Array2::zeros([x.nrows().div_ceil(8), x.ncols()]);
    for ((row, column), _) in x.indexed_iter().filter(|(_, x)| **x >= 0.0) {
        bytes[[row / 8, column]] += f64::from(1 << (row % 8));
    }
    bytes
}

/// The approximation by tanh, which is the one that cuBLASLt uses, and its derivative.
fn gelu(x: f64) -> (f64, f64) {
    const CUBIC: f64 = 0.044715;
    let scale = FRAC_2_PI.sqrt();
    let tanh = (scale * (x + CUBIC * x.powi(3))).tanh();
    let slope_of_tanh = (1.0 - tanh * tanh) * scale * (1.0 + 3.0 * CUBIC * x * x);
    (0.5 * x * (1.0 + tanh), 0.5 * (1.0 + tanh + x * slope_of_tanh))
}

#[cfg(test)]
mod tests {
    use super::gelu;

    #[test]
    fn the_derivative_of_gelu_is_its_slope() {
        for x in [-3.0, -0.7, 0.0, 0.4, 2.5] {
            let slope = (gelu(x + 1e-6).0 - gelu(x - 1e-6).0) / 2e-6;
            assert!((gelu(x).1 - slope).abs() < 1e-8, "at {x}");
        }
    }
}
