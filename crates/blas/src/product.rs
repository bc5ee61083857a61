//! Matrix products.

use ndarray::Array2;

use crate::epilogue::Epilogue;
use crate::matrix::{Access, Number, multiply, zeros_for};
use crate::{Factor, Matrix, Memory, Result, require};

/// `d = alpha a b + beta c`, for each member of a batch.
#[derive(Clone, Debug)]
pub struct Product {
    pub(crate) alpha: Factor,
    pub(crate) beta: Factor,
    pub(crate) inputs: [Matrix; 3],
    /// What each of `a`, `b` and `c` is multiplied by as it is read. FP8 has such scales.
    pub(crate) scales: [Option<Matrix>; 3],
    pub(crate) d: Matrix,
    pub(crate) members: usize,
    pub(crate) epilogue: Epilogue,
}

impl Product {
    /// The result replaces `c`.
    pub fn new(
        alpha: Factor,
        [a, b]: [Matrix; 2],
        beta: Factor,
        c: Matrix,
        members: i64,
    ) -> Result<Product> {
        require(members >= 0 && a.shape[1] == b.shape[0] && c.shape == [a.shape[0], b.shape[1]])?;
        let (inputs, members, epilogue) = ([a, b, c], members as usize, Epilogue::default());
        Ok(Product { alpha, beta, inputs, scales: [None; 3], d: c, members, epilogue })
    }

    pub(crate) fn run<T: Number>(&self, memory: &dyn Memory) -> Access<()> {
        for member in (0..self.members).take_while(|_| !self.d.is_empty()) {
            let input = |index: usize| {
                let mut matrix = self.inputs[index].member(memory, member)?.read::<T>(memory)?;
                if let Some(scale) = &self.scales[index] {
                    multiply(&mut matrix, &scale.read(memory)?);
                }
                Ok::<Array2<T>, _>(matrix)
            };
            let d = self.d.member(memory, member)?;
            let mut sum = zeros_for(&d, memory)?;
            self.alpha.add_to(&mut sum, memory, member, || Ok(input(0)?.dot(&input(1)?)))?;
            self.beta.add_to(&mut sum, memory, member, || input(2))?;
            self.epilogue.apply(&mut sum, memory, member, input)?;
            d.write(memory, sum.view())?;
        }
        Ok(())
    }
}
