//! What a shader gets from the pipeline, and gives back.

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode};

use super::{Lowering, Num, packing};
use crate::bind::Varying;
use crate::error::{Error, Result};
use crate::ir::{Builtin, Op, ValueKind};
use crate::module::{Instruction, Stage};
use crate::operations::Alu;
use crate::types::{Kind, Scalar, Type};

impl<'a> Lowering<'a> {
    /// Inputs are private variables. They get their values once the workgroup's size is known.
    pub(super) fn input(&mut self, variable: &Instruction) -> Result<()> {
        let id = variable.result;
        let pointer = self.variable(variable)?;
        if self.decoration(id, Decoration::BuiltIn).is_none() {
            let is_flat = self.decoration(id, Decoration::Flat).is_some();
            let parts = match self.fed_input(variable, &pointer.of)? {
                Some(parts) => parts,
                None => {
                    self.varying(self.module.annotations.name(id, None), &pointer.of, is_flat)?
                }
            };
            self.store(&pointer, &parts)?;
        }
        Ok(())
    }

    pub(super) fn fill_builtins(&mut self) -> Result<()> {
        for global in &self.module.globals {
            let id = global.result;
            let builtin = self.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
            let (Some(builtin), Some(pointer)) = (builtin, self.variables.get(&id).cloned()) else {
                continue;
            };
            let drawn = self.drawn_builtin(builtin);
            match drawn.or_else(|| self.builder.for_free(|| self.builtin(builtin))) {
                Some(parts) => {
                    self.store(&pointer, &parts[..parts.len().min(pointer.of.count as usize)])?
                }
                None if builtin == BuiltIn::FragDepth => {}
                None => {
                    self.items.remove(&id);
                    self.unusable
                        .insert(id, Error::Unsupported(format!("the built-in {builtin:?}")));
                }
            }
        }
        Ok(())
    }

    /// A word that stands for an input which would differ between pixels.
    fn stand_in(&self, word: u32, assumption: Option<u32>) -> Num<'a> {
        self.builder.known(ValueKind::Input { word, varies: true, assumption })
    }

    /// (u, v, 0, 1), where u and v run from 0 to 1.
    fn place_in_picture(&self, assumption: Option<u32>) -> [Num<'a>; 4] {
        let (float, size) =
            (|number: f32| self.stand_in(number.to_bits(), assumption), self.binder.picture_size());
        let across = |axis| self.builder.builtin(Builtin::Pixel(axis)) / float(size[axis] as f32);
        [across(0), across(1), float(0.0), float(1.0)]
    }

    /// A built-in value that only a real draw would give.
    fn made_up(&self, name: &str, value: &str, word: u32) -> Num<'a> {
        self.stand_in(word, Some(self.binder.make_up(name, value, None)))
    }

    /// With no vertex shader, an input is the pixel's place in the picture, unless it is given.
    /// A flat one has the value of the first corner everywhere.
    fn varying(&mut self, name: &str, of: &Type, is_flat: bool) -> Result<Vec<Num<'a>>> {
        if let Kind::Struct(members) = &of.kind
            && !self.binder.has_uniform(name)
        {
            let mut parts = Vec::new();
            for member in members {
                let name = format!("{name}.{}", member.name);
                parts.extend(self.varying(&name, &member.of, is_flat || member.is_flat)?);
            }
            return Ok(parts);
        }
        let builder = self.builder;
        let scalars: Vec<_> = of.leaves().into_iter().map(|(_, scalar)| scalar).collect();
        let last = name.rsplit('.').next().unwrap_or(name);
        let (assumption, is_flat) =
            match self.binder.varying(&[last.into(), name.into()], &scalars, is_flat)? {
                Varying::Given(given) => {
                    let words =
                        given.words.iter().map(|&word| self.stand_in(word, given.assumption));
                    return self.decode(of, &words.collect::<Vec<_>>());
                }
                Varying::Position => (None, false),
                Varying::MadeUp(assumption) => (Some(assumption), is_flat),
            };
        let mut parts =
            self.assemble(of, &vec![self.stand_in(0, assumption); of.words as usize])?;
        let place = match is_flat {
            true => [0f32, 0.0, 0.0, 1.0].map(|at| self.stand_in(at.to_bits(), assumption)),
            false => builder.for_free(|| self.place_in_picture(assumption)),
        };
        for (index, part) in parts.iter_mut().enumerate().take(4) {
            if matches!(scalars[index], Scalar::F16 | Scalar::F32) {
                *part = place[index].narrowed(scalars[index]);
            }
        }
        Ok(parts)
    }

    pub(super) fn pixel(&self) -> [Num<'a>; 2] {
        let whole = self.module.entry.mode(ExecutionMode::PixelCenterInteger).is_some();
        let centre = [0, 1].map(|axis| self.builder.builtin(Builtin::Pixel(axis)));
        centre.map(|along| if whole { along - 0.5 } else { along })
    }

    fn builtin(&self, which: BuiltIn) -> Option<Vec<Num<'a>>> {
        let builder = self.builder;
        let axes = |of: &dyn Fn(usize) -> Num<'a>| (0..3).map(of).collect();
        let index = builder.builtin(Builtin::LocalIndex);
        let width = builder.builtin(Builtin::WaveWidth);
        let size = self.group_size;
        let local = |axis: usize| {
            index
                .with_word(Alu::UDiv, size[..axis].iter().product())
                .with_word(Alu::UMod, size[axis])
        };
        let group = |axis| builder.builtin(Builtin::Group(axis));
        let (lane, zero) = (self.lane(), builder.word(0));
        let next = lane.with_word(Alu::IAdd, 1);
        Some(match which {
            BuiltIn::FragCoord => {
                let [x, y] = self.pixel();
                vec![
                    x,
                    y,
                    self.made_up("FragCoord.z", "0", 0),
                    self.made_up("FragCoord.w", "1", 1f32.to_bits()),
                ]
            }
            BuiltIn::PointCoord => {
                self.place_in_picture(Some(self.binder.make_up("PointCoord", "u,v", None))).to_vec()
            }
            BuiltIn::FrontFacing => vec![self.made_up("FrontFacing", "true", !0)],
            BuiltIn::HelperInvocation => vec![self.is_helper()],
            // A pixel has one sample, which covers no helper. An output starts as the input.
            BuiltIn::SampleMask => vec![self.is_helper().map(Alu::Not).with_word(Alu::And, 1)],
            BuiltIn::SamplePosition => vec![builder.float(0.5); 2],
            BuiltIn::SampleId => vec![zero],
            BuiltIn::PrimitiveId | BuiltIn::Layer | BuiltIn::ViewIndex => {
                vec![self.made_up(&format!("{which:?}"), "0", 0)]
            }
            BuiltIn::LocalInvocationIndex => vec![index],
            BuiltIn::LocalInvocationId => axes(&local),
            BuiltIn::WorkgroupId => axes(&group),
            BuiltIn::WorkgroupSize => axes(&|axis| builder.word(size[axis])),
            BuiltIn::NumWorkgroups => axes(&|axis| builder.builtin(Builtin::GroupCount(axis))),
            BuiltIn::GlobalInvocationId => axes(&|axis| {
                group(axis).with_word(Alu::IMul, size[axis]).with(Alu::IAdd, local(axis))
            }),
            BuiltIn::SubgroupSize => vec![width],
            BuiltIn::SubgroupLocalInvocationId => vec![lane],
            BuiltIn::SubgroupId => vec![index.with(Alu::UDiv, width)],
            BuiltIn::NumSubgroups => {
                vec![
                    width
                        .with_word(Alu::IAdd, size.iter().product::<u32>() - 1)
                        .with(Alu::UDiv, width),
                ]
            }
            BuiltIn::SubgroupEqMask => self.lanes_between(lane, next),
            BuiltIn::SubgroupLtMask => self.lanes_between(zero, lane),
            BuiltIn::SubgroupLeMask => self.lanes_between(zero, next),
            BuiltIn::SubgroupGtMask => self.lanes_between(next, width),
            BuiltIn::SubgroupGeMask => self.lanes_between(lane, width),
            _ => return None,
        })
    }

    /// The output at the lowest location is the colour. The others only have to be computed.
    pub(super) fn write_outputs(&mut self, may_discard: bool) -> Result<()> {
        if let Some(mesh) = self.binder.mesh() {
            return self.write_vertex(mesh);
        } else if self.module.stage() == Stage::Compute {
            return Ok(());
        }
        self.outputs.sort_by_key(|(location, _)| *location);
        let mut colour = [0.0, 0.0, 0.0, 1.0].map(|channel| self.builder.float(channel));
        let mut operands = Vec::new();
        for (index, (location, pointer)) in self.outputs.iter().enumerate() {
            let parts = self.load(pointer)?;
            if index == 0 && *location != u32::MAX {
                let is_float = matches!(pointer.of.scalar(), Some(Scalar::F16 | Scalar::F32));
                for (channel, &part) in colour.iter_mut().zip(&parts) {
                    *channel = if is_float { part } else { part.half(0).map(Alu::SToF) / 255.0 };
                }
            }
            operands.extend(parts);
        }
        // OpenGL ignores the mask unless there are several samples.
        if let Some(mask) = self.sample_mask.as_ref().filter(|_| !self.module.upward())
            && let Some(samples) = self.load(mask)?.first()
        {
            self.builder.for_free(|| {
                let is_dropped = samples.with_word(Alu::And, 1).with_word(Alu::IEqual, 0);
                self.builder.emit(Op::Demote, &[is_dropped], 0)
            });
        }
        if let Some((image, _)) = self.binder.memory.target {
            self.builder.for_free(|| {
                let [x, y] =
                    [0, 1].map(|axis| self.builder.builtin(Builtin::Pixel(axis)).map(Alu::FToS));
                let texel = [self.builder.word(image as u32), x, y, self.builder.word(0)];
                self.builder.emit(Op::Write, &[texel, colour].concat(), 0)
            });
        }
        operands.insert(0, self.builder.for_free(|| packing::as_pixel(colour)));
        if let Some(geometry) = self.binder.geometry() {
            self.write_fragment(geometry, operands[0], may_discard)?;
        }
        self.builder.emit(Op::Output, &operands, 0);
        Ok(())
    }
}
