//! The interface of a draw: a vertex shader's attributes and outputs, and a fragment shader's
//! interpolated inputs and results. All of them pass through buffers, at no cost to the shader.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op as SpirvOp};

use super::{Lowering, Num, Pointer};
use crate::buffer::Buffer;
use crate::error::{Error, Result, unsupported};
use crate::ir::{Builtin, Field, Op};
use crate::module::{Id, Instruction};
use crate::operations::Alu;
use crate::raster::{Geometry, Interpolation, Mesh, PLANE_WORDS, Place, RESULT_WORDS, Varying};
use crate::types::{Kind, Scalar, Type};

pub(crate) const VERTICES_PER_GROUP: u32 = 32;
/// In one vertex's outputs, as on a GPU with room to spare.
const MAX_VARYINGS: u32 = 256;
/// A triangle's record has its planes, then its vertices, then whether it is a front face.
const TRIANGLE_WORDS: usize = PLANE_WORDS + 4;

/// What each lane knows of its triangle.
#[derive(Clone, Copy)]
pub(super) struct Fragment<'a> {
    /// The buffer of the vertex shader's results, and the triangle's three vertices there.
    buffer: usize,
    vertices: [Num<'a>; 3],
    /// Of each vertex: with perspective, and without.
    weights: [[Num<'a>; 3]; 2],
    depth: Num<'a>,
    inverse_w: Num<'a>,
    is_front: Num<'a>,
}

impl<'a> Lowering<'a> {
    /// Some of the words of a record in a buffer of records.
    fn read_record(
        &self,
        buffer: usize,
        record: Num<'a>,
        stride: usize,
        words: &[usize],
    ) -> Vec<Num<'a>> {
        let fields = words.iter().map(|&word| Field { offset: 4 * word as u32, size: 4 });
        let place =
            [self.builder.word(buffer as u32), record.with_word(Alu::IMul, 4 * stride as u32)];
        self.builder.emit(Op::LoadBuffer(fields.collect()), &place, words.len())
    }

    fn write_record(&self, buffer: usize, record: Num<'a>, words: &[Num<'a>]) {
        let fields = (0..words.len() as u32).map(|word| Field { offset: 4 * word, size: 4 });
        let place =
            [self.builder.word(buffer as u32), record.with_word(Alu::IMul, 4 * words.len() as u32)];
        self.builder.emit(Op::StoreBuffer(fields.collect()), &[&place, words].concat(), 0);
    }

    /// The lane's number in the whole launch, where a group is one wave.
    fn lane_number(&self) -> Num<'a> {
        let [group, width, lane] = [Builtin::Group(0), Builtin::WaveWidth, Builtin::LocalIndex]
            .map(|builtin| self.builder.builtin(builtin));
        group.with(Alu::IMul, width).with(Alu::IAdd, lane)
    }

    /// Spare lanes repeat the last vertex.
    fn vertex(&self, mesh: &Mesh) -> Num<'a> {
        self.lane_number().with_word(Alu::UMin, mesh.vertices as u32 - 1)
    }

    /// One for each of a variable's scalars.
    fn varyings_of(&self, id: Id, of: &Type) -> Result<Vec<Varying>> {
        if of.count > MAX_VARYINGS || of.scalars().iter().any(|scalar| scalar.words() > 1) {
            return unsupported(format!("a varying of 64 bits, or of over {MAX_VARYINGS} scalars"));
        }
        let annotations = &self.module.annotations;
        let global = |id| self.module.globals.iter().find(|global| global.result == id);
        let structure =
            global(id).and_then(|variable| global(variable.result_type)?.operands.get(1));
        let whole = annotations.name(id, None).rsplit('.').next().unwrap_or_default();
        let parts: Vec<(&str, &Type, _)> = match (&of.kind, structure) {
            (Kind::Struct(members), Some(&structure)) => members
                .iter()
                .zip(0..)
                .map(|(member, at)| (&*member.name, &*member.of, Some((structure, at))))
                .collect(),
            _ => vec![(whole, of, None)],
        };
        let (mut all, mut location) =
            (Vec::new(), self.decoration(id, Decoration::Location).unwrap_or(0));
        for (name, of, member) in parts {
            let of_member =
                |which| member.and_then(|(id, at)| annotations.decoration(id, Some(at), which));
            let decoration = |which| of_member(which).or(self.decoration(id, which));
            location = of_member(Decoration::Location).unwrap_or(location);
            let mut components = Vec::new();
            lay_out(
                of,
                &mut location,
                decoration(Decoration::Component).unwrap_or(0),
                &mut components,
            );
            for (index, (component, (_, scalar))) in
                components.into_iter().zip(of.leaves()).enumerate()
            {
                let place = match decoration(Decoration::BuiltIn).and_then(BuiltIn::from_u32) {
                    Some(BuiltIn::Position) => Place::Position(index),
                    Some(_) => Place::Other,
                    None => Place::Component(component),
                };
                let interpolation = match decoration(Decoration::NoPerspective) {
                    _ if decoration(Decoration::Flat).is_some() || !scalar.is_float() => {
                        Interpolation::Flat
                    }
                    Some(_) => Interpolation::Linear,
                    None => Interpolation::Perspective,
                };
                all.push(Varying { name: (name.into(), index), place, interpolation });
            }
        }
        Ok(all)
    }

    /// The value of an input, if a vertex shader, a mesh or a picture gives it one. A vertex shader's
    /// output comes before any option, since a uniform or a texture may share its name.
    pub(super) fn fed_input(
        &mut self,
        variable: &Instruction,
        of: &Type,
    ) -> Result<Option<Vec<Num<'a>>>> {
        let (id, builder) = (variable.result, self.builder);
        let whole = self.module.annotations.name(id, None);
        let name = whole.rsplit('.').next().unwrap_or(whole);
        let scalars: Vec<_> = of.leaves().into_iter().map(|(_, scalar)| scalar).collect();
        let words = if let Some(words) = self.interpolated(id, of)? {
            words
        } else if self.binder.has_uniform(name) || self.binder.has_uniform(whole) {
            return Ok(None);
        } else if let Some(mesh) = self.binder.mesh() {
            let Some(buffer) = self.attribute(mesh, id, name, &scalars) else {
                return self.zeros(of).map(Some);
            };
            self.read_record(buffer, self.vertex(mesh), 4, &Vec::from_iter(0..scalars.len()))
        } else if let Some(buffer) =
            self.binder.per_pixel(&[name.into(), whole.into()], &scalars)?
        {
            builder.for_free(|| self.read_pixel(buffer, scalars.len()))
        } else if self.binder.geometry().is_some() {
            let advice = format!(
                "input `{name}`: the vertex shader has no such output; give it with --uniform"
            );
            self.bindings.missing.insert(id, advice);
            return self.zeros(of).map(Some);
        } else {
            return Ok(None);
        };
        let each = words.iter().zip(scalars).map(|(word, scalar)| word.narrowed(scalar));
        Ok(Some(builder.for_free(|| each.collect())))
    }

    /// Helpers past the picture's edge read the nearest pixel.
    fn read_pixel(&self, buffer: usize, channels: usize) -> Vec<Num<'a>> {
        let size = self.binder.picture_size();
        let [x, y] = [0, 1].map(|axis| {
            let along = self.builder.builtin(Builtin::Pixel(axis)).map(Alu::FToU);
            along.with_word(Alu::UMin, size[axis] - 1)
        });
        let pixel = y.with_word(Alu::IMul, size[0]).with(Alu::IAdd, x);
        self.read_record(buffer, pixel, 4, &Vec::from_iter(0..channels))
    }

    /// `None` unless a vertex shader gives all of the input.
    fn interpolated(&mut self, id: Id, of: &Type) -> Result<Option<Vec<Num<'a>>>> {
        let Some(geometry) = self.binder.geometry() else { return Ok(None) };
        let inputs = self.varyings_of(id, of)?;
        let words: Option<Vec<_>> = inputs.iter().map(|input| linked(geometry, input)).collect();
        let fragment = self.fragment(geometry);
        Ok(words.map(|words| {
            self.builder.for_free(|| self.interpolate(geometry, fragment, &inputs, &words))
        }))
    }

    /// Adds the buffer for a vertex shader's input, or notes that the mesh has none.
    fn attribute(&mut self, mesh: &Mesh, id: Id, name: &str, scalars: &[Scalar]) -> Option<usize> {
        let location = self.decoration(id, Decoration::Location).unwrap_or(0);
        let fits = scalars.len() <= 4 && scalars.iter().all(|scalar| scalar.words() == 1);
        let Some(values) = mesh.attribute_for(name, location).filter(|_| fits) else {
            let known: Vec<_> = mesh.attributes.keys().map(String::as_str).collect();
            let input = if name.is_empty() { location.to_string() } else { name.into() };
            let advice = format!(
                "vertex input `{input}`: give it one value with --uniform {input}=..., or one of {} with \
                 --attribute {input}=...",
                known.join(", ")
            );
            self.bindings.missing.insert(id, advice);
            return None;
        };
        let is_float = scalars.iter().any(|scalar| scalar.is_float());
        let word = |&number: &f32| if is_float { number.to_bits() } else { number as i64 as u32 };
        Some(self.binder.memory.add(values.as_flattened().iter().map(word).collect()))
    }

    fn fragment(&mut self, geometry: &Geometry) -> Fragment<'a> {
        if let Some(known) = self.fragment {
            return known;
        }
        let records = geometry.triangles.iter().flat_map(|triangle| {
            let is_front = u32::from(triangle.is_front(geometry.upward)).wrapping_neg();
            triangle.planes().chain(triangle.vertices).chain([is_front])
        });
        let triangles = self.binder.memory.add(records.collect());
        let (buffer, builder) = (self.binder.add_vertices(geometry), self.builder);
        let fragment = builder.for_free(|| {
            let all: Vec<_> = (0..TRIANGLE_WORDS).collect();
            let record = self.read_record(
                triangles,
                builder.builtin(Builtin::Triangle),
                TRIANGLE_WORDS,
                &all,
            );
            let [x, y] = [0, 1].map(|axis| builder.builtin(Builtin::Pixel(axis)) - record[axis]);
            let plane = |index: usize| {
                let factors = &record[2 + 3 * index..];
                factors[0] * x + factors[1] * y + factors[2]
            };
            let over_w = [0, 1, 2].map(plane);
            let inverse_w = over_w[0] + over_w[1] + over_w[2];
            let linear = [0, 1, 2].map(|corner| over_w[corner] * record[PLANE_WORDS - 3 + corner]);
            Fragment {
                buffer,
                vertices: [0, 1, 2].map(|corner| record[PLANE_WORDS + corner]),
                weights: [over_w.map(|weight| weight / inverse_w), linear],
                depth: plane(3).clamp(0.0, 1.0),
                inverse_w,
                is_front: record[TRIANGLE_WORDS - 1],
            }
        });
        *self.fragment.insert(fragment)
    }

    fn interpolate(
        &self,
        geometry: &Geometry,
        fragment: Fragment<'a>,
        inputs: &[Varying],
        words: &[usize],
    ) -> Vec<Num<'a>> {
        let stride = geometry.varyings.len();
        let corners = fragment
            .vertices
            .map(|vertex| self.read_record(fragment.buffer, vertex, stride, words));
        let value = |(at, input): (usize, &Varying)| {
            let [a, b, c] = corners.each_ref().map(|corner| corner[at]);
            let weights =
                fragment.weights[usize::from(input.interpolation == Interpolation::Linear)];
            match input.interpolation {
                // OpenGL's provoking vertex is the last.
                Interpolation::Flat if geometry.upward => c,
                Interpolation::Flat => a,
                // In this form, equal corners give exactly their value.
                _ => a + (b - a) * weights[1] + (c - a) * weights[2],
            }
        };
        inputs.iter().enumerate().map(value).collect()
    }

    /// The built-ins that only a draw gives.
    pub(super) fn drawn_builtin(&mut self, which: BuiltIn) -> Option<Vec<Num<'a>>> {
        use BuiltIn::*;
        if let Some(mesh) = self.binder.mesh() {
            return match which {
                VertexIndex | VertexId => Some(vec![self.vertex(mesh)]),
                InstanceIndex | InstanceId | BaseVertex | BaseInstance | DrawIndex | PointSize => {
                    Some(vec![self.builder.word(0)])
                }
                Position => Some(vec![self.builder.word(0); 4]),
                _ => None,
            };
        }
        let fragment = self.fragment(self.binder.geometry()?);
        match which {
            FragCoord => {
                let [x, y] = self.builder.for_free(|| self.pixel());
                Some(vec![x, y, fragment.depth, fragment.inverse_w])
            }
            FrontFacing => Some(vec![fragment.is_front]),
            PrimitiveId => Some(vec![self.builder.builtin(Builtin::Triangle)]),
            _ => None,
        }
    }

    /// The variables that the shader writes for the next stage.
    fn output_variables(&self) -> impl Iterator<Item = (Id, &Pointer<'a>)> {
        const OUTPUT: u32 = rspirv::spirv::StorageClass::Output as u32;
        let globals = self.module.globals.iter();
        let outputs = globals.filter(|global| {
            global.op == SpirvOp::Variable && global.operands.first() == Some(&OUTPUT)
        });
        outputs.filter_map(|global| Some((global.result, self.variables.get(&global.result)?)))
    }

    pub(super) fn write_vertex(&mut self, mesh: &Mesh) -> Result<()> {
        let clips = [Capability::ClipDistance, Capability::CullDistance].map(|clip| [clip as u32]);
        let mut capabilities =
            self.module.globals.iter().filter(|global| global.op == SpirvOp::Capability);
        if capabilities.any(|capability| clips.iter().any(|clip| capability.operands == clip)) {
            return unsupported("a clip or cull distance");
        }
        let (mut varyings, mut words) = (Vec::new(), Vec::new());
        // A module's other entry points have outputs too.
        let used = self.module.used_ids();
        for (id, pointer) in self.output_variables().filter(|(id, _)| used.contains(id)) {
            varyings.extend(self.varyings_of(id, &pointer.of)?);
            words.extend(self.load(pointer)?);
        }
        if words.len().saturating_mul(mesh.vertices) > 1 << 28 {
            return Err(Error::TooLarge("the vertex shader's results are over 1 GiB".into()));
        }
        let memory = &mut self.binder.memory;
        memory.outputs.buffer = memory.add(Buffer::zeroed(words.len() * mesh.vertices));
        memory.outputs.varyings = varyings;
        self.write_record(self.binder.memory.outputs.buffer, self.vertex(mesh), &words);
        Ok(())
    }

    /// Leaves a fragment's result for the depth test, and notes whether that may come first instead.
    pub(super) fn write_fragment(
        &mut self,
        geometry: &Geometry,
        colour: Num<'a>,
        may_discard: bool,
    ) -> Result<()> {
        let is_depth =
            |id| self.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::FragDepth as u32);
        let written = self.output_variables().find(|&(id, _)| is_depth(id));
        let written = written.map(|(_, pointer)| self.load(pointer)).transpose()?;
        let has_effects =
            self.builder.code.borrow().blocks.iter().flat_map(|block| &block.insts).any(|inst| {
                matches!(inst.op, Op::Demote | Op::StoreBuffer(_) | Op::Atomic { .. } | Op::Write)
            });
        let is_early = self.module.entry.mode(ExecutionMode::EarlyFragmentTests).is_some()
            || !(may_discard || has_effects || written.is_some());
        let depth = written
            .and_then(|parts| parts.first().copied())
            .unwrap_or(self.fragment(geometry).depth);
        let memory = &mut self.binder.memory;
        (memory.outputs.buffer, memory.outputs.is_early) =
            (memory.add(Buffer::default()), is_early);
        let result: [_; RESULT_WORDS] = [self.builder.word(1), colour, depth];
        self.builder.for_free(|| {
            self.write_record(self.binder.memory.outputs.buffer, self.lane_number(), &result)
        });
        Ok(())
    }
}

/// Gives each scalar its component, and moves `location` past the value.
fn lay_out(of: &Type, location: &mut u32, first: u32, components: &mut Vec<u32>) {
    match &of.kind {
        Kind::Sequence { element, length, .. } if !matches!(element.kind, Kind::Scalar(_)) => {
            (0..*length).for_each(|_| lay_out(element, location, first, components));
        }
        Kind::Struct(members) => {
            members.iter().for_each(|member| lay_out(&member.of, location, first, components));
        }
        _ => {
            let start = location.wrapping_mul(4).wrapping_add(first);
            components.extend((0..of.count).map(|index| start.wrapping_add(index)));
            *location = location.wrapping_add(of.count.div_ceil(4));
        }
    }
}

/// The index of the vertex shader's output that feeds an input. OpenGL needs no locations, and then
/// goes by names.
fn linked(geometry: &Geometry, input: &Varying) -> Option<usize> {
    let outputs = || geometry.varyings.iter();
    let by_name = outputs().position(|output| geometry.upward && output.name == input.name);
    by_name.or(outputs().position(|output| output.place == input.place))
}
