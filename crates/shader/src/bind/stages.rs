//! What the stages of a draw get besides their bindings, and inputs that are given for each pixel.

use std::sync::Arc;

use rspirv::spirv::{Op, StorageClass};

use super::{Binder, Inputs, Named, Value};
use crate::buffer::Buffer;
use crate::error::{Result, usage};
use crate::raster::{Geometry, Mesh};
use crate::types::Scalar;

impl Inputs {
    /// Inputs with names serve both stages of a draw. The rest are the fragment shader's.
    pub fn for_vertices(&self, mesh: Arc<Mesh>) -> Inputs {
        let named = self.list.iter().filter(|input| input.name.is_some());
        Inputs { list: named.cloned().collect(), mesh: Some(mesh), ..self.clone() }
    }
}

impl<'a> Binder<'a> {
    pub fn mesh(&self) -> Option<&'a Mesh> {
        self.inputs.mesh.as_deref()
    }

    pub fn geometry(&self) -> Option<&'a Geometry> {
        self.inputs.geometry.as_deref()
    }

    /// A vertex shader leaves to the fragment shader what it does not know itself.
    pub fn share_inputs(&mut self) {
        let taken_before = self.geometry().map_or(&[][..], |geometry| &geometry.taken);
        for (input, taken) in self.inputs.list.iter().zip(&mut self.taken) {
            let Some(name) = &input.name else { continue };
            self.memory.outputs.taken.extend(taken.then(|| name.clone()));
            *taken |= self.inputs.mesh.is_some() || taken_before.contains(name);
        }
    }

    /// Adds the buffer of the vertex shader's results, which depend on all that it assumed.
    pub fn add_vertices(&mut self, geometry: &Geometry) -> usize {
        let buffer = self.memory.add(geometry.vertices.iter().copied().collect());
        for (name, value, made_up) in &geometry.assumed {
            self.assume(name, value, *made_up, Some(buffer));
        }
        buffer
    }

    /// For a fragment's input that was given a picture: a buffer of four words for each pixel.
    pub fn per_pixel(&mut self, names: &[String], scalars: &[Scalar]) -> Result<Option<usize>> {
        // A texture of the same name comes first.
        let is_texture = self.module.globals.iter().any(|global| {
            global.op == Op::Variable
                && global.operands.first() == Some(&(StorageClass::UniformConstant as u32))
                && names
                    .iter()
                    .any(|name| name == self.module.annotations.name(global.result, None))
        });
        let given = (!is_texture && self.is_given(names, Named::Texture))
            .then(|| self.named(names, Named::Texture));
        let Some((input, Value::Texture(texture, _))) = given.flatten() else { return Ok(None) };
        let (name, [width, height], [across, down, layers]) =
            (&names[0], self.inputs.size, texture.size);
        if [across, down, layers] != [width, height, 1] {
            return usage(format!(
                "`{name}` takes a value for each of {width}x{height} pixels, but was given \
                 {across}x{down}; set --size to match"
            ));
        } else if scalars.len() > 4 || scalars.iter().any(|scalar| scalar.words() > 1) {
            return usage(format!("`{name}` has more than the four channels of a picture"));
        }
        let is_integer = !scalars.iter().any(|scalar| scalar.is_float());
        let Some(words) = texture.levels[0].words(is_integer) else {
            let kind = if is_integer { "integers" } else { "floats" };
            return usage(format!("`{name}` holds {kind}, but was given none"));
        };
        let mut rows: Vec<_> = words.chunks(4 * width as usize).collect();
        if self.module.upward() {
            rows.reverse();
        }
        let buffer = self.memory.add(rows.concat().into_iter().collect::<Buffer>());
        self.note_stand_in(input, name, Some(buffer));
        Ok(Some(buffer))
    }
}
