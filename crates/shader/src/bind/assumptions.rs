//! The record of the inputs that the user did not give.

use super::{Binder, StandIn};
use crate::types::Scalar;

/// An input that got a value from lanescope, or from the shader's own default.
#[derive(Clone, Debug)]
pub(crate) struct Assumption {
    pub name: String,
    pub value: String,
    /// No real run need ever have this value. Otherwise it is one of many, as the first frame is.
    pub made_up: bool,
    /// The buffer that holds it, for reads that are not resolved before the run.
    pub buffer: Option<usize>,
    /// It is folded into the code, where its uses cannot be traced.
    pub is_constant: bool,
}

/// An input that the shader has and was not given, with a value that it could be given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declared {
    pub kind: InputKind,
    /// Empty for one that is given by its order.
    pub name: String,
    /// As the command line would have it.
    pub value: String,
    /// What it is, in a few words.
    pub about: String,
    /// It has a value even if it is not given.
    pub is_optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Argument,
    Uniform,
    Texture,
}

impl Binder<'_> {
    /// Returns the assumption's number.
    pub(super) fn assume(
        &self,
        name: &str,
        value: &str,
        made_up: bool,
        buffer: Option<usize>,
    ) -> u32 {
        let mut all = self.assumptions.borrow_mut();
        all.push(Assumption {
            name: name.into(),
            value: value.into(),
            made_up,
            buffer,
            is_constant: false,
        });
        all.len() as u32 - 1
    }

    pub fn make_up(&self, name: &str, value: &str, buffer: Option<usize>) -> u32 {
        self.assume(name, value, true, buffer)
    }

    /// Notes the input at this index, if it only stands in for the real one.
    pub(super) fn note_stand_in(
        &self,
        input: usize,
        name: &str,
        buffer: Option<usize>,
    ) -> Option<u32> {
        let StandIn { value, made_up } = self.inputs.list[input].stand_in.as_ref()?;
        Some(self.assume(name, value, *made_up, buffer))
    }

    /// Notes that an assumed value is folded into the code.
    pub fn note_constant(&self, assumption: Option<u32>) {
        if let Some(number) = assumption {
            self.assumptions.borrow_mut()[number as usize].is_constant = true;
        }
    }

    /// Notes that a specialisation constant was not set. Several may share a name and a number.
    pub fn keep_default(&mut self, name: &str, scalar: Scalar, number: f64) {
        let value = match scalar {
            Scalar::Bool => (number != 0.0).to_string(),
            Scalar::F16 | Scalar::F32 => (number as f32).to_string(),
            _ => number.to_string(),
        };
        self.note_constant(Some(self.assume(name, &value, false, None)));
        let about = format!("specialisation constant, {}", scalar.name());
        self.declare(InputKind::Uniform, name, value, about, true);
    }

    pub(super) fn declare(
        &mut self,
        kind: InputKind,
        name: &str,
        value: String,
        about: String,
        is_optional: bool,
    ) {
        self.not_given.push(Declared { kind, name: name.into(), value, about, is_optional });
    }
}

/// `1,0.5,0`
pub(super) fn spelled(numbers: &[f64]) -> String {
    numbers.iter().map(|&number| (number as f32).to_string()).collect::<Vec<_>>().join(",")
}
