//! What the command line gives a shader.

use std::sync::Arc;

use crate::error::{Result, usage};
use crate::raster::{Geometry, Mesh};
use crate::texture::{Sampler, Texture};
use crate::types::Scalar;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Those without names are taken in the order of the shader's bindings.
    pub list: Vec<Input>,
    /// The picture's width and height.
    pub size: [u32; 2],
    /// Names that the compiler has used already, so that the shader need not have them.
    pub compiled_in: Vec<String>,
    /// Buffers that are plain bytes in the source, whatever type SPIR-V gives them.
    pub untyped: Vec<String>,
    /// An image of the picture's size that takes a fragment shader's colour as floats, with what it
    /// holds beforehand. [`crate::Memory::target`] reads it back.
    pub target: Option<Texture>,
    /// For a vertex shader.
    pub mesh: Option<Arc<Mesh>>,
    /// For a fragment shader that is drawn on a mesh.
    pub geometry: Option<Arc<Geometry>>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: Option<String>,
    pub value: Value,
    /// Unless the user gave it.
    pub stand_in: Option<StandIn>,
}

/// How reports describe an input that only stands in for the real one.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// Such as "noise".
    pub value: String,
    /// No real run need ever have this value.
    pub made_up: bool,
}

impl Input {
    pub fn named(name: &str, value: Value) -> Input {
        Input { name: Some(name.into()), value, stand_in: None }
    }
}

#[derive(Clone, Debug)]
pub enum Value {
    Numbers(Vec<f64>),
    /// For a fragment's input: (u, v, 0, 1), with u and v from 0 to 1 across the picture.
    Position,
    /// It never has a name.
    Array(Array),
    Texture(Texture, Sampler),
}

#[derive(Clone, Debug)]
pub struct Array {
    pub bytes: Vec<u8>,
    /// The last side varies fastest.
    pub shape: Vec<usize>,
    /// One for plain numbers, several for records, and none for raw bytes.
    pub elements: Vec<ElementType>,
}

/// Types go by NumPy's names, such as `float32`.
#[derive(Clone, Debug)]
pub struct ElementType {
    pub name: String,
    /// The types as which the array's numbers mean the same.
    pub reads_as: Vec<String>,
}

impl Array {
    /// Refuses numbers that would be misread as each of the scalars that their `taker` holds.
    pub(super) fn check_type(&self, taker: &str, held: &[Scalar]) -> Result<()> {
        let names: Vec<_> = held.iter().map(|scalar| scalar.numpy_name()).collect();
        // Blocks of quantised numbers have no type but bytes outside the shader.
        let is_packed = held.len() > 1 && held.iter().any(|scalar| scalar.is_narrow());
        let fits = |given: &ElementType| {
            is_packed && given.name == "uint8"
                || given.reads_as.iter().any(|name| names.contains(&&**name))
        };
        let Some(ElementType { name: given, .. }) = self.elements.iter().find(|given| !fits(given))
        else {
            return Ok(());
        };
        let alike = held.iter().find(|scalar| scalar.is_float() == given.starts_with("float"));
        let Some(wanted) = alike.or(held.first()) else { return Ok(()) };
        let (numpy, short) = (wanted.numpy_name(), wanted.name());
        let advice = match self.elements.len() {
            1 => format!(
                "Save the array as array.astype('{numpy}'), or write it as '{short}[N]'. \
                 If its bytes are packed on purpose, save array.view('{numpy}')."
            ),
            _ => format!("Make those fields of its records {numpy}."),
        };
        usage(format!("{taker} holds {}, but was given {given}\n  {advice}", names.join(" and ")))
    }
}
