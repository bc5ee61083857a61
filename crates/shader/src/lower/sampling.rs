//! Sampling: projection, cube faces, levels of detail and depth comparison.

use rspirv::spirv::{Dim, Op};

use super::images::{Extras, narrow};
use super::{Lowering, Num, dot};
use crate::error::Result;
use crate::hazard::Hazard;
use crate::ir;
use crate::module::{Instruction, Stage};
use crate::operations::Alu;

struct Sampled<'a> {
    texel: Vec<Num<'a>>,
    /// Where it was taken along each axis, in texels.
    place: [Num<'a>; 2],
    level: Num<'a>,
}

impl<'a> Lowering<'a> {
    pub(super) fn sample(&self, instruction: &Instruction) -> Result<Vec<Num<'a>>> {
        let gather = match instruction.op {
            Op::ImageGather => Some(self.constant(instruction, 2)? as usize % 4),
            _ => None,
        };
        let extras = self.extras(instruction, 2 + usize::from(gather.is_some()))?;
        Ok(self.take_samples(instruction, extras, gather)?.texel)
    }

    /// The level that a sample would read, and the one that it would ask for.
    pub(super) fn query_level(&self, instruction: &Instruction) -> Result<Vec<Num<'a>>> {
        let wanted = self.take_sample(instruction, Extras::default(), None)?.level;
        let levels = self.size(self.image_operand(instruction)?.0, self.builder.word(0))[3];
        let smallest = levels.map(Alu::UToF) - 1.0;
        Ok(vec![wanted.with(Alu::FMax, wanted.like(0.0)).with(Alu::FMin, smallest), wanted])
    }

    /// A shadow map's texel passes if the reference is at most its depth. Four results are blended.
    pub(super) fn compare(&self, instruction: &Instruction) -> Result<Vec<Num<'a>>> {
        let Sampled { texel: depths, place, .. } =
            self.take_samples(instruction, self.extras(instruction, 3)?, Some(0))?;
        let reference = self.scalar(instruction, 2)?.half(0) / self.divisor(instruction)?;
        Ok(self.builder.for_free(|| {
            let passes: Vec<_> =
                depths.iter().map(|&depth| reference.with(Alu::Step, depth)).collect();
            if instruction.op == Op::ImageDrefGather {
                return passes;
            }
            let [across, down] = place.map(|along| (along - 0.5).map(Alu::Fract));
            let mix = |a, b, weight| self.builder.alu(Alu::Mix, &[a, b, weight]);
            vec![mix(mix(passes[3], passes[2], across), mix(passes[0], passes[1], across), down)]
        }))
    }

    /// What a projective sample divides its coordinates by.
    fn divisor(&self, instruction: &Instruction) -> Result<Num<'a>> {
        Ok(match instruction.op {
            Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod => {
                let axes = self.image_operand(instruction)?.1.axes();
                self.padded(self.vector(instruction, 1)?, 4)[axes]
            }
            _ => self.builder.float(1.0),
        })
    }

    /// A gather with four offsets is four gathers, of which each gives its corner texel.
    fn take_samples(
        &self,
        instruction: &Instruction,
        extras: Extras<'a>,
        gather: Option<usize>,
    ) -> Result<Sampled<'a>> {
        let mut sampled = self.take_sample(instruction, extras.clone(), gather)?;
        let offsets = extras.four_offsets.iter().flat_map(|all| all.chunks(2));
        for (texel, offsets) in sampled.texel.iter_mut().zip(offsets) {
            let extras = Extras { offsets: offsets.into(), ..extras.clone() };
            *texel = self.take_sample(instruction, extras, gather)?.texel[3];
        }
        Ok(sampled)
    }

    fn take_sample(
        &self,
        instruction: &Instruction,
        mut extras: Extras<'a>,
        gather: Option<usize>,
    ) -> Result<Sampled<'a>> {
        let (handle, image) = self.image_operand(instruction)?;
        if gather.is_some() || self.module.stage() != Stage::Fragment && extras.gradients.is_none()
        {
            extras.level.get_or_insert(self.builder.float(0.0));
        }
        let divisor = self.divisor(instruction)?;
        let given = self.padded(self.vector(instruction, 1)?, 4);
        let given: Vec<_> = given.into_iter().map(|along| along / divisor).collect();
        // A GPU's texture unit does the rest.
        let (place, in_texels, level) = self.builder.for_free(|| {
            let size = self.size(handle, self.builder.word(0));
            let sides: Vec<_> = size.iter().map(|side| side.map(Alu::UToF)).collect();
            let (place, scales) = match image.dimension {
                Dim::DimCube => {
                    let (mut place, major) = cube_face([given[0], given[1], given[2]]);
                    if image.arrayed {
                        place[2] = place[2] + given[3].map(Alu::RoundEven) * 6.0;
                    }
                    (place, vec![sides[0] * 0.5 / major; 3])
                }
                Dim::DimRect => {
                    extras.level = Some(self.builder.float(0.0));
                    (self.padded(&[given[0] / sides[0], given[1] / sides[1]], 3), Vec::new())
                }
                _ => (self.spread(image, &given), sides[..image.axes()].to_vec()),
            };
            let in_texels = [0, 1].map(|axis| place[axis] * sides[axis]);
            (place, in_texels, self.level(&extras, &given[..scales.len()], &scales))
        });
        let operands = [vec![handle], place, vec![level], self.padded(&extras.offsets, 3)].concat();
        let sample = ir::Op::Sample { layered: image.is_layered(), gather };
        Ok(Sampled {
            texel: self.builder.emit(sample, &narrow(operands), 4),
            place: in_texels,
            level,
        })
    }

    /// The level of detail. `scales` turn coordinates into texels.
    fn level(&self, extras: &Extras<'a>, coordinates: &[Num<'a>], scales: &[Num<'a>]) -> Num<'a> {
        let level = extras.level.unwrap_or_else(|| {
            let gradients = extras
                .gradients
                .clone()
                .unwrap_or_else(|| self.derivatives(coordinates, true, Hazard::ImplicitLevel));
            let [across, down] = gradients.map(|gradient| {
                let texels: Vec<_> =
                    gradient.iter().zip(scales).map(|(&step, &scale)| step * scale).collect();
                dot(&texels, &texels)
            });
            across.with(Alu::FMax, down).map(Alu::Log2) * 0.5
        });
        let level = extras.bias.map_or(level, |bias| level + bias);
        extras.least_level.map_or(level, |least| level.with(Alu::FMax, least))
    }
}

/// Where a direction meets the cube, with the face as its layer; and its largest component.
fn cube_face([x, y, z]: [Num; 3]) -> (Vec<Num>, Num) {
    let [ax, ay, az] = [x, y, z].map(|along| along.map(Alu::FAbs));
    let on_z = ax.with(Alu::FMax, ay).with(Alu::FAtMost, az);
    let on_y = ax.with(Alu::FAtMost, ay);
    let pick = |for_x, for_y, for_z| on_z.select(for_z, on_y.select(for_y, for_x));
    let major = pick(x, y, z);
    let (sign, size) = (major.map(Alu::FSign), major.map(Alu::FAbs));
    let s = pick(-z * sign, x, x * sign);
    let t = pick(-y, z * sign, -y);
    let face = pick(x.like(0.5), x.like(2.5), x.like(4.5)) - sign * 0.5;
    (vec![s / size * 0.5 + 0.5, t / size * 0.5 + 0.5, face], size)
}
