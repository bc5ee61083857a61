//! Reading, writing and measuring images, and what their instructions share.

use rspirv::spirv::{Dim, ImageOperands, Op};

use super::{Lowering, Num, Parts, Pointer, Root, packing};
use crate::error::{OrMalformed, Result, malformed, unsupported};
use crate::ir::{self, Builtin};
use crate::module::Instruction;
use crate::operations::Alu;
use crate::types::{Image, Kind};

/// The operands that follow an instruction's mask.
#[derive(Clone, Default)]
pub(super) struct Extras<'a> {
    pub bias: Option<Num<'a>>,
    pub level: Option<Num<'a>>,
    pub gradients: Option<[Vec<Num<'a>>; 2]>,
    pub offsets: Vec<Num<'a>>,
    /// A gather's four texels may each have an offset of their own.
    pub four_offsets: Option<Vec<Num<'a>>>,
    pub least_level: Option<Num<'a>>,
}

impl<'a> Lowering<'a> {
    pub(super) fn image(&self, instruction: &Instruction) -> Parts<'a> {
        use Op::*;
        let mut parts = match instruction.op {
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageGather => self.sample(instruction)?,
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageDrefGather => self.compare(instruction)?,
            ImageFetch | ImageRead => {
                let extras = self.extras(instruction, 2)?;
                let level = extras.level.unwrap_or(self.builder.word(0));
                let operands = [self.texel_place(instruction, &extras)?, vec![level]].concat();
                self.builder.emit(ir::Op::Fetch, &narrow(operands), 4)
            }
            ImageWrite => {
                let format = format!("{:?}", self.image_operand(instruction)?.1.format);
                let texel = self.padded(self.vector(instruction, 2)?, 4);
                let stored = |&channel: &Num<'a>| {
                    self.builder.for_free(|| packing::as_stored(&format, channel))
                };
                let mut operands = self.texel_place(instruction, &self.extras(instruction, 3)?)?;
                operands.extend(texel.iter().map(stored));
                return Ok(Some(self.builder.emit(ir::Op::Write, &narrow(operands), 0)));
            }
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels => self.query(instruction)?,
            ImageQuerySamples => vec![self.builder.word(1)],
            ImageQueryLod => self.query_level(instruction)?,
            _ => return Ok(None),
        };
        parts.truncate(self.result_type(instruction)?.count as usize);
        Ok(Some(parts))
    }

    pub(super) fn image_operand(&self, instruction: &Instruction) -> Result<(Num<'a>, Image)> {
        match self.operand(instruction, 0)?.of.kind {
            Kind::Image(image) => Ok((self.scalar(instruction, 0)?, image)),
            _ => malformed(format!("{instruction} needs an image")),
        }
    }

    pub(super) fn extras(&self, instruction: &Instruction, mask_at: usize) -> Result<Extras<'a>> {
        let mut extras = Extras::default();
        let mask = ImageOperands::from_bits_retain(instruction.word(mask_at).unwrap_or(0));
        let mut next = mask_at;
        let mut take = || {
            next += 1;
            self.vector(instruction, next)
        };
        for (name, flag) in mask.iter_names() {
            match flag {
                ImageOperands::BIAS => extras.bias = Some(take()?[0]),
                ImageOperands::LOD => extras.level = Some(take()?[0]),
                ImageOperands::GRAD => {
                    extras.gradients = Some([take()?.to_vec(), take()?.to_vec()])
                }
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => {
                    extras.offsets = take()?.to_vec()
                }
                ImageOperands::CONST_OFFSETS => extras.four_offsets = Some(self.padded(take()?, 8)),
                // Every image has one sample in a texel.
                ImageOperands::SAMPLE => drop(take()?),
                ImageOperands::MIN_LOD => extras.least_level = Some(take()?[0]),
                ImageOperands::OFFSETS => return unsupported(format!("the image operand {name}")),
                // The rest concern caches, and texels narrower than ours.
                _ => {}
            }
        }
        Ok(extras)
    }

    /// Cut, or filled up with zeros.
    pub(super) fn padded(&self, parts: &[Num<'a>], length: usize) -> Vec<Num<'a>> {
        let mut parts = parts.to_vec();
        parts.resize(length, self.builder.word(0));
        parts
    }

    /// Three coordinates, with the layer as the third.
    pub(super) fn spread(&self, image: Image, given: &[Num<'a>]) -> Vec<Num<'a>> {
        let given = self.padded(given, 4);
        let mut three = self.padded(&given[..image.axes()], 3);
        if image.is_layered() {
            three[2] = given[image.axes()];
        }
        three
    }

    /// The image and three whole coordinates.
    fn texel_place(&self, instruction: &Instruction, extras: &Extras<'a>) -> Result<Vec<Num<'a>>> {
        let (handle, image) = self.image_operand(instruction)?;
        let place = self.spread(image, self.vector(instruction, 1)?).into_iter();
        // An input attachment is read relative to the lane's pixel.
        let pixel = |axis| self.builder.builtin(Builtin::Pixel(axis)).map(Alu::FToS);
        let offsets = match image.dimension {
            Dim::DimSubpassData => self.builder.for_free(|| vec![pixel(0), pixel(1)]),
            _ => extras.offsets.clone(),
        };
        let moved = place.zip(self.padded(&offsets, 3)).map(|(at, by)| at.with(Alu::IAdd, by));
        Ok([handle].into_iter().chain(moved).collect())
    }

    /// Three sides, and the number of levels.
    pub(super) fn size(&self, handle: Num<'a>, level: Num<'a>) -> Vec<Num<'a>> {
        self.builder.emit(ir::Op::ImageSize, &narrow(vec![handle, level]), 4)
    }

    fn query(&self, instruction: &Instruction) -> Result<Vec<Num<'a>>> {
        let (handle, image) = self.image_operand(instruction)?;
        let has_level = instruction.op == Op::ImageQuerySizeLod;
        let size = self.size(
            handle,
            if has_level { self.scalar(instruction, 1)? } else { self.builder.word(0) },
        );
        Ok(match instruction.op {
            Op::ImageQueryLevels => vec![size[3]],
            _ if image.dimension == Dim::DimCube => {
                vec![size[0], size[1], size[2].with_word(Alu::UDiv, 6)]
            }
            _ => [&size[..image.axes()], &size[2..3]].concat(),
        })
    }

    /// For atomics.
    pub(super) fn texel_pointer(&self, instruction: &Instruction) -> Result<Pointer<'a>> {
        let Kind::Image(kind) = self.pointer(instruction, 0)?.of.kind else {
            return malformed(format!("{instruction} needs an image"));
        };
        if self.bindings.missing.contains_key(&instruction.word(0)?) {
            return Ok(Pointer::to(self.pointee(instruction)?, Root::Workgroup));
        }
        let Some(&index) = self.bindings.images.get(&instruction.word(0)?) else {
            return unsupported("an atomic operation on an image that is not named directly");
        };
        let image = &self.binder.memory.images[index];
        let size = image.levels.first().or_malformed("an image has no texels")?.size;
        let place = self.spread(kind, self.vector(instruction, 1)?);
        let texel = (0..3).rev().fold(self.builder.word(0), |outer, axis| {
            outer
                .with_word(Alu::IMul, size[axis])
                .with(Alu::IAdd, self.checked(place[axis], size[axis]))
        });
        let varying = Some(texel.with_word(Alu::IMul, 4 * image.channels as u32));
        Ok(Pointer {
            varying,
            ..Pointer::to(self.pointee(instruction)?, Root::Buffer(image.buffer))
        })
    }
}

/// One word for each operand, whatever a malformed module gave.
pub(super) fn narrow(operands: Vec<Num>) -> Vec<Num> {
    operands.into_iter().map(|operand| operand.half(0)).collect()
}
