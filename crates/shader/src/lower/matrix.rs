//! Matrices, which are lists of scalars, column after column.

use rspirv::spirv::{GlslStd450Op, Op};

use super::{Lowering, Num, Parts, dot};
use crate::error::{Result, malformed};
use crate::module::Instruction;

#[derive(Clone)]
struct Matrix<'a> {
    columns: Vec<Vec<Num<'a>>>,
}

impl<'a> Matrix<'a> {
    fn transposed(&self) -> Matrix<'a> {
        let row = |row| self.columns.iter().map(|column| column[row]).collect();
        Matrix { columns: (0..self.columns[0].len()).map(row).collect() }
    }

    fn times(&self, vector: &[Num<'a>]) -> Vec<Num<'a>> {
        self.transposed().columns.iter().map(|row| dot(row, vector)).collect()
    }

    /// The signed determinant of what is left without one column and one row.
    fn cofactor(&self, column: usize, row: usize) -> Num<'a> {
        let mut minor = self.clone();
        minor.columns.remove(column);
        for column in &mut minor.columns {
            column.remove(row);
        }
        if (column + row).is_multiple_of(2) { minor.determinant() } else { -minor.determinant() }
    }

    fn determinant(&self) -> Num<'a> {
        match self.columns[0].as_slice() {
            [only] => *only,
            first => {
                dot(first, &(0..first.len()).map(|row| self.cofactor(0, row)).collect::<Vec<_>>())
            }
        }
    }

    fn inverse(&self) -> Vec<Num<'a>> {
        let (side, scale) = (self.columns.len(), 1.0 / self.determinant());
        (0..side * side).map(|index| self.cofactor(index % side, index / side) * scale).collect()
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn matrix(&self, instruction: &Instruction) -> Parts<'a> {
        let vector = |index| self.short_vector(instruction, index);
        let matrix = |index| self.matrix_operand(instruction, index);
        let square = || match matrix(2)? {
            square if square.columns.len() == square.columns[0].len() => Ok(square),
            _ => malformed(format!("{instruction} needs a square matrix")),
        };
        Ok(Some(match (instruction.op, instruction.extended()) {
            (Op::Transpose, _) => matrix(0)?.transposed().columns.concat(),
            (Op::MatrixTimesVector, _) => matrix(0)?.times(vector(1)?),
            (Op::VectorTimesMatrix, _) => matrix(1)?.transposed().times(vector(0)?),
            (Op::MatrixTimesMatrix, _) => {
                let left = matrix(0)?;
                matrix(1)?.columns.iter().flat_map(|column| left.times(column)).collect()
            }
            (Op::OuterProduct, _) => {
                let down = vector(0)?;
                vector(1)?
                    .iter()
                    .flat_map(|&across| down.iter().map(move |&down| down * across))
                    .collect()
            }
            (_, Some(GlslStd450Op::Determinant)) => vec![square()?.determinant()],
            (_, Some(GlslStd450Op::MatrixInverse)) => square()?.inverse(),
            _ => return Ok(None),
        }))
    }

    fn short_vector(&self, instruction: &Instruction, index: usize) -> Result<&[Num<'a>]> {
        let vector = self.vector(instruction, index)?;
        if vector.len() <= 4 {
            Ok(vector)
        } else {
            malformed(format!("{instruction} needs a vector"))
        }
    }

    fn matrix_operand(&self, instruction: &Instruction, index: usize) -> Result<Matrix<'a>> {
        let (parts, rows) =
            (self.vector(instruction, index)?, self.operand(instruction, index)?.of.rows());
        if !(2..=4).contains(&rows) || !parts.len().is_multiple_of(rows) || parts.len() > 4 * rows {
            return malformed(format!("{instruction} needs a matrix"));
        }
        Ok(Matrix { columns: parts.chunks(rows).map(<[_]>::to_vec).collect() })
    }
}
