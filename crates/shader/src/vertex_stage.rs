//! Runs a vertex shader over a mesh. It is not profiled: only the fragments that follow are.

use std::sync::Arc;

use lanes::Path;

use crate::bind::Inputs;
use crate::error::{Error, OrMalformed, usage};
use crate::exec::{Launch, Observer, Shape, Waiting, run};
use crate::hazard::Hazard;
use crate::lower::VERTICES_PER_GROUP;
use crate::module::{Language, Module};
use crate::program::Program;
use crate::raster::{DrawState, Geometry, Mesh, Place, Triangle};

struct Unwatched;

impl Observer for Unwatched {
    fn wave(&mut self, _: u64) {}
    fn block(&mut self, _: usize, _: u64, _: &[Waiting]) {}
    fn branch(&mut self, _: usize, _: u32, _: bool) {}
    fn gate(&mut self, _: usize, _: [u64; 2], _: bool) {}
    fn hazard(&mut self, _: usize, _: Hazard, _: u32) {}
}

/// The `fragment` shader's language says which way y and z run. Of `limits`, the shape is ignored.
pub fn shade_vertices(
    vertex: Module,
    fragment: &Module,
    mesh: Arc<Mesh>,
    inputs: &Inputs,
    state: DrawState,
    limits: Launch,
    path: Path,
) -> Result<Geometry, Error> {
    let (program, memory) = Program::new(vertex, &inputs.for_vertices(mesh.clone()), path)?;
    let shape = Shape::Groups([(mesh.vertices as u32).div_ceil(VERTICES_PER_GROUP), 1, 1]);
    let launch = Launch { shape, wave: VERTICES_PER_GROUP, ..limits };
    if let Some(fault) = run(&program, &memory, &launch, || Unwatched).fault {
        return usage(fault.message(&program, &launch));
    }

    let (written, outputs) = (&memory.buffers[memory.outputs.buffer], &memory.outputs);
    let first = outputs.varyings.iter().position(|varying| varying.place == Place::Position(0));
    let (first, stride) = (first.or_malformed("it gives no position")?, outputs.varyings.len());
    let (upward, y_is_up) = (fragment.upward(), fragment.language != Language::Other);
    let position = |vertex: u32| {
        let word = |at: usize| written.get(vertex as usize * stride + first + at);
        let [x, y, z, w] = [0, 1, 2, 3].map(|at| f64::from(f32::from_bits(word(at))));
        [x, if y_is_up { -y } else { y }, if upward { (z + w) / 2.0 } else { z }, w]
    };
    let set_up = |&corners: &[u32; 3]| Triangle::new(corners, corners.map(position), inputs.size);
    let assumed = program.dependence.assumed.iter();
    Ok(Geometry {
        state,
        size: inputs.size,
        upward,
        triangles: mesh.triangles.iter().map(set_up).collect(),
        vertices: (0..mesh.vertices * stride).map(|word| written.get(word)).collect(),
        varyings: outputs.varyings.clone(),
        taken: outputs.taken.clone(),
        assumed: assumed
            .map(|input| (input.name.clone(), input.value.clone(), input.made_up))
            .collect(),
    })
}
