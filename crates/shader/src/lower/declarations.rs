//! Types, constants and global variables.

use std::rc::Rc;

use rspirv::spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ImageFormat, Op, StorageClass};

use super::{Item, Lowering, Pointer, Root};
use crate::bind::Resource;
use crate::error::{Error, OrMalformed, Result, malformed, unsupported};

use crate::module::{Id, Instruction, Stage};
use crate::operations::Alu;
use crate::types::{Image, Kind, Member, Scalar, Type};

const MAX_GROUP_THREADS: u64 = 1024;
const MAX_WORKGROUP_WORDS: u32 = 1 << 18;

impl<'a> Lowering<'a> {
    /// Declares the globals, and gives them their inputs.
    pub(super) fn bind_globals(&mut self) -> Result<()> {
        let mut resources = Vec::new();
        for instruction in self.module.globals.iter().filter(|global| !global.is_remark) {
            match self.declare(instruction, &mut resources) {
                // The defaults of specialisation constants may make a type impossible.
                Err(error @ Error::Usage(_)) if instruction.op == Op::TypeArray => {
                    drop(self.unusable.insert(instruction.result, error))
                }
                Err(error @ Error::Usage(_))
                    if !self.unusable.values().any(|known| *known == error) =>
                {
                    return Err(error);
                }
                Err(error @ (Error::Unsupported(_) | Error::Usage(_))) => {
                    drop(self.unusable.insert(instruction.result, error))
                }
                declared => declared?,
            }
        }
        for (resource, bound) in self.binder.bind(resources)? {
            self.attach(resource, bound)?;
        }
        self.binder.share_inputs();
        self.binder.check_all_taken()
    }

    pub(super) fn declarations(&mut self) -> Result<()> {
        self.bind_globals()?;
        let sides = self.group_size_ids();
        self.group_size = self.stated_group_size(sides)?;
        let threads =
            self.group_size.iter().fold(1u64, |all, &side| all.saturating_mul(side.into()));
        if !(1..=MAX_GROUP_THREADS).contains(&threads) {
            let what =
                format!("a workgroup of {threads} threads (the most is {MAX_GROUP_THREADS})");
            return Err(self
                .blame_constants(sides.unwrap_or_default(), &what)
                .unwrap_or(Error::Unsupported(what)));
        }
        Ok(())
    }

    fn declare(&mut self, instruction: &Instruction, resources: &mut Vec<Resource>) -> Result<()> {
        let parts = match instruction.op {
            Op::TypeForwardPointer => return self.forward_pointer(instruction.word(0)?),
            _ if instruction.result == 0 => return Ok(()),
            Op::String | Op::ExtInstImport => return Ok(()),
            Op::Variable => return self.global_variable(instruction, resources),
            Op::Constant | Op::SpecConstant => {
                let of = self.result_type(instruction)?;
                let widen =
                    if of.scalar() == Some(Scalar::F16) { Alu::FromHalf } else { Alu::Copy };
                let words =
                    instruction.operands.iter().map(|&word| self.builder.word(word).map(widen));
                self.assemble(&of, &words.collect::<Vec<_>>())?
            }
            Op::ConstantTrue | Op::SpecConstantTrue => vec![self.builder.word(!0)],
            Op::ConstantFalse | Op::SpecConstantFalse => vec![self.builder.word(0)],
            Op::SpecConstantOp => {
                let op = instruction.named(0, Op::from_u32)?;
                let operands = instruction.words_from(1).to_vec();
                return self.instruction(&Instruction { op, operands, ..instruction.clone() });
            }
            _ if instruction.result_type != 0 => return self.instruction(instruction),
            _ => {
                let declared = Type::new(self.kind(instruction)?)?;
                self.types.insert(instruction.result, declared);
                return Ok(());
            }
        };
        let parts = self.specialised(instruction, &parts)?.unwrap_or(parts);
        self.define(instruction, parts)
    }

    pub(super) fn decoration(&self, id: Id, which: Decoration) -> Option<u32> {
        self.module.annotations.decoration(id, None, which)
    }

    fn kind(&self, instruction: &Instruction) -> Result<Kind> {
        let inner = |index| self.type_of(instruction.word(index)?);
        let sequence = |length| {
            let element = inner(0)?;
            let stated = self.decoration(instruction.result, Decoration::ArrayStride);
            let is_struct = matches!(element.kind, Kind::Struct(_));
            let stride =
                stated.unwrap_or(if is_struct { word_aligned(element.size) } else { element.size });
            Ok(Kind::Sequence { element, length, stride })
        };
        Ok(match (instruction.op, instruction.operands.as_slice()) {
            (Op::TypeVoid | Op::TypeFunction, _) => Kind::Void,
            (Op::TypeBool, _) => Kind::Scalar(Scalar::Bool),
            (Op::TypeInt, [8, 0]) => Kind::Scalar(Scalar::U8),
            (Op::TypeInt, [8, _]) => Kind::Scalar(Scalar::I8),
            (Op::TypeInt, [16, 0]) => Kind::Scalar(Scalar::U16),
            (Op::TypeInt, [16, _]) => Kind::Scalar(Scalar::I16),
            (Op::TypeInt, [32, 0]) => Kind::Scalar(Scalar::U32),
            (Op::TypeInt, [32, _]) => Kind::Scalar(Scalar::I32),
            (Op::TypeInt, [64, 0]) => Kind::Scalar(Scalar::U64),
            (Op::TypeInt, [64, _]) => Kind::Scalar(Scalar::I64),
            (Op::TypeFloat, [16]) => Kind::Scalar(Scalar::F16),
            (Op::TypeFloat, [32]) => Kind::Scalar(Scalar::F32),
            (Op::TypeFloat, [64]) => Kind::Scalar(Scalar::F64),
            (Op::TypeInt, [bits, ..]) => return unsupported(format!("an integer of {bits} bits")),
            (Op::TypeFloat, [_, _]) => {
                return unsupported("bfloat16, or a float of under 16 bits,");
            }
            (Op::TypeFloat, [bits, ..]) => return unsupported(format!("a float of {bits} bits")),
            (Op::TypeVector | Op::TypeMatrix, [_, length @ 2..=4]) => sequence(*length)?,
            (Op::TypeArray, &[_, id]) => match self.constant(instruction, 1)? as i32 {
                length @ ..=0 => {
                    let what = format!("an array of {length} elements");
                    return Err(self
                        .blame_constants(&[id], &what)
                        .unwrap_or(Error::Malformed(what)));
                }
                length => sequence(length as u32)?,
            },
            (Op::TypeRuntimeArray, _) => sequence(0)?,
            (Op::TypeStruct, _) => Kind::Struct(self.members(instruction)?),
            (Op::TypePointer, &[class, target])
                if class == StorageClass::PhysicalStorageBuffer as u32 =>
            {
                Kind::Reference(target)
            }
            (Op::TypePointer, _) => Kind::Pointer(inner(1)?),
            (Op::TypeSampler, _) => Kind::Sampler,
            (Op::TypeImage, _) => Kind::Image(self.image_type(instruction)?),
            (Op::TypeSampledImage, _) => match inner(0)?.kind {
                Kind::Image(image) => Kind::Image(image),
                _ => return malformed(format!("{instruction} is of no image")),
            },
            (op, _) => return unsupported(format!("Op{op:?}")),
        })
    }

    /// Declares a buffer reference ahead of its place, as a structure that holds it needs.
    fn forward_pointer(&mut self, id: Id) -> Result<()> {
        let pointer = self.module.globals.iter().find(|global| global.result == id);
        let target = pointer.or_malformed("a forward pointer is never declared")?.word(1)?;
        self.types.insert(id, Type::new(Kind::Reference(target))?);
        Ok(())
    }

    fn members(&self, instruction: &Instruction) -> Result<Vec<Member>> {
        let (annotations, id) = (&self.module.annotations, instruction.result);
        let mut members: Vec<Member> = Vec::new();
        for (&member_type, index) in instruction.operands.iter().zip(0..) {
            let decoration = |which| annotations.decoration(id, Some(index), which);
            if !self.types.contains_key(&member_type) && !self.unusable.contains_key(&member_type) {
                return unsupported("a structure that refers to a later type");
            }
            let mut of = self.type_of(member_type)?;
            if let Some(bytes) = decoration(Decoration::MatrixStride) {
                of = of.with_matrix_layout(bytes, decoration(Decoration::RowMajor).is_some())?;
            }
            let packed = members.last().map_or(0, |last| last.offset.saturating_add(last.of.size));
            let offset = decoration(Decoration::Offset).unwrap_or(word_aligned(packed));
            let is_flat = decoration(Decoration::Flat).is_some();
            members.push(Member {
                name: annotations.member_name(id, index).into(),
                of,
                offset,
                is_flat,
            });
        }
        Ok(members)
    }

    fn image_type(&self, instruction: &Instruction) -> Result<Image> {
        let texel =
            self.type_of(instruction.word(0)?)?.scalar().filter(|&texel| texel.bytes() == 4);
        let (dimension, arrayed) =
            (instruction.named(1, Dim::from_u32)?, instruction.word(3)? == 1);
        match (texel, dimension) {
            (_, Dim::Dim3D) if arrayed => malformed("a 3D image has layers"),
            (
                Some(texel),
                Dim::Dim1D
                | Dim::Dim2D
                | Dim::Dim3D
                | Dim::DimCube
                | Dim::DimRect
                | Dim::DimBuffer
                | Dim::DimSubpassData,
            ) => {
                let format = instruction.named(6, ImageFormat::from_u32)?;
                let storage = instruction.word(5)? == 2 && dimension != Dim::DimSubpassData;
                Ok(Image { texel, dimension, arrayed, storage, format })
            }
            (Some(_), _) => unsupported(format!("an image of the kind {dimension:?}")),
            (None, _) => unsupported("an image whose texels are not of 32 bits"),
        }
    }

    pub(super) fn pointee(&self, instruction: &Instruction) -> Result<Rc<Type>> {
        match &self.type_of(instruction.result_type)?.kind {
            Kind::Pointer(target) => Ok(target.clone()),
            _ => malformed(format!("the type of {instruction} is no pointer")),
        }
    }

    fn global_variable(
        &mut self,
        instruction: &Instruction,
        resources: &mut Vec<Resource>,
    ) -> Result<()> {
        use StorageClass::*;
        let (id, of) = (instruction.result, self.pointee(instruction)?);
        let name = self.module.annotations.name(id, None);
        match instruction.named(0, StorageClass::from_u32)? {
            Private => self.variable(instruction).map(drop),
            Input => self.input(instruction),
            Output => {
                let location = self.decoration(id, Decoration::Location).unwrap_or(u32::MAX);
                let pointer = self.variable(instruction)?;
                if self.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::SampleMask as u32) {
                    self.sample_mask = Some(pointer.clone());
                }
                self.outputs.push((location, pointer));
                Ok(())
            }
            Workgroup => {
                let offset = 4 * self.workgroup_words;
                self.workgroup_words += of.size.div_ceil(4);
                if self.workgroup_words > MAX_WORKGROUP_WORDS {
                    return Err(Error::TooLarge("it has over 1 MiB of workgroup memory".into()));
                }
                self.items.insert(
                    id,
                    Item::Pointer(Pointer { offset, ..Pointer::to(of, Root::Workgroup) }),
                );
                Ok(())
            }
            // OpenGL lets a uniform have a default.
            UniformConstant if instruction.operands.len() > 1 && !self.binder.has_uniform(name) => {
                self.variable(instruction).map(drop)
            }
            class @ (UniformConstant | Uniform | StorageBuffer | PushConstant | AtomicCounter) => {
                resources.push(self.resource(instruction, of, class)?);
                Ok(())
            }
            class => unsupported(format!("the storage class {class:?}")),
        }
    }

    fn resource(
        &self,
        variable: &Instruction,
        of: Rc<Type>,
        class: StorageClass,
    ) -> Result<Resource> {
        let id = variable.result;
        let is_block =
            !matches!(class, StorageClass::UniformConstant | StorageClass::AtomicCounter);
        let global = |id| {
            let found = self.module.globals.iter().find(|global| global.result == id);
            found.or_malformed("a variable has no type")
        };
        let (mut block, mut element) = (global(variable.result_type)?.word(1)?, &of);
        if is_block && let Kind::Sequence { element: inner, .. } = &of.kind {
            (block, element) = (global(block)?.word(0)?, inner);
        }
        if is_block && !matches!(element.kind, Kind::Struct(_)) {
            return unsupported("an array of arrays of buffers");
        }
        let is_storage_buffer = class == StorageClass::StorageBuffer
            || self.decoration(block, Decoration::BufferBlock).is_some();
        let mut names = vec![self.module.annotations.name(id, None)];
        if let (Kind::Struct(members), true) = (&element.kind, is_block) {
            if let ([only], true) = (members.as_slice(), is_storage_buffer) {
                names.push(&only.name);
            }
            names.push(self.module.annotations.name(block, None));
        }
        let set = self.decoration(id, Decoration::DescriptorSet).unwrap_or(0);
        // glslang, DXC and Slang each name the hidden counter of an HLSL buffer in their own way.
        let is_counter = class == StorageClass::AtomicCounter
            || names[0].ends_with("@count")
            || names[0].starts_with("counter.var.")
            || names[0].strip_suffix(".counter").is_some_and(|buffer| {
                let elements = format!("{buffer}.elements");
                let mut globals = self.module.globals.iter();
                globals.any(|global| self.module.annotations.name(global.result, None) == elements)
            });
        Ok(Resource {
            id,
            is_counter,
            is_block,
            names: names.into_iter().filter(|name| !name.is_empty()).map(String::from).collect(),
            binding: self.decoration(id, Decoration::Binding).map(|binding| (set, binding)),
            is_storage_buffer: is_storage_buffer && !is_counter,
            writable: self.decoration(id, Decoration::NonWritable).is_none(),
            of: of.clone(),
        })
    }

    /// The constants that give the workgroup's size, unless it is given by plain numbers.
    fn group_size_ids(&self) -> Option<&'a [Id]> {
        let is_size = |global: &&Instruction| {
            self.decoration(global.result, Decoration::BuiltIn)
                == Some(BuiltIn::WorkgroupSize as u32)
                && global.op != Op::Variable
        };
        match self.module.globals.iter().find(is_size) {
            Some(size) => Some(std::slice::from_ref(&size.result)),
            None => self.module.entry.mode(ExecutionMode::LocalSizeId),
        }
    }

    fn stated_group_size(&self, ids: Option<&[Id]>) -> Result<[u32; 3]> {
        let entry = &self.module.entry;
        if entry.stage == Stage::Vertex {
            return Ok([super::VERTICES_PER_GROUP, 1, 1]);
        }
        let mut sides = Vec::new();
        for &id in ids.unwrap_or_default() {
            sides.extend(self.data(id)?.parts.iter().filter_map(|side| side.constant()));
        }
        let sides = if ids.is_some() {
            &sides
        } else {
            entry.mode(ExecutionMode::LocalSize).unwrap_or(&[1; 3])
        };
        sides.try_into().or_else(|_| malformed("the workgroup size is not three constants"))
    }
}

fn word_aligned(bytes: u32) -> u32 {
    bytes.checked_next_multiple_of(4).unwrap_or(bytes)
}
