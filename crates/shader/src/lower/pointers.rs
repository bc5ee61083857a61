//! Pointers, loads and stores.
//!
//! A pointer is no value at run time. It is a root, a constant offset and perhaps a varying one,
//! which access chains add to. Every varying index is checked against its array's length. Where the
//! buffer is chosen at run time that length may be unknown, so each access is checked as well.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op};

use super::builder::words;
use super::{Data, Item, Lowering, Num, Parts, check_size};
use crate::error::{OrMalformed, Result, malformed, unsupported};
use crate::ir::{self, Field, Space, ValueKind, WORKGROUP};
use crate::module::Instruction;
use crate::operations::Alu;
use crate::types::{Kind, Type};

#[derive(Clone)]
pub(super) struct Pointer<'a> {
    pub of: Rc<Type>,
    pub root: Root<'a>,
    /// In words within a private variable, and else in bytes.
    pub offset: u32,
    /// A further offset, which may differ from lane to lane.
    pub varying: Option<Num<'a>>,
}

/// What a pointer points into.
#[derive(Clone, Copy)]
pub(super) enum Root<'a> {
    Private(usize),
    Workgroup,
    Buffer(usize),
    /// The buffer with this number, which may differ from lane to lane.
    Indirect(Num<'a>),
    /// An array of buffers, whose numbers are in this table.
    Descriptors(usize),
}

impl<'a> Pointer<'a> {
    pub fn to(of: Rc<Type>, root: Root<'a>) -> Self {
        Pointer { of, root, offset: 0, varying: None }
    }

    fn word_offsets(&self) -> Vec<u32> {
        (self.offset..self.offset + self.of.words).collect()
    }

    /// Where each word of the value lies in a buffer.
    fn fields(&self) -> Vec<Field> {
        let words = self.of.leaves().into_iter().flat_map(|(start, scalar)| {
            (0..scalar.words()).map(move |word| Field {
                offset: self.offset.wrapping_add(start + 4 * word),
                size: scalar.bytes().min(4),
            })
        });
        words.collect()
    }

    fn moved_by(self, distance: Num<'a>) -> Self {
        let varying = self.varying.map_or(distance, |so_far| so_far.with(Alu::IAdd, distance));
        Pointer { varying: Some(varying), ..self }
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn pointer(&self, instruction: &Instruction, index: usize) -> Result<Pointer<'a>> {
        match self.item(instruction.word(index)?)? {
            Item::Pointer(pointer) | Item::Reference(pointer, _) => Ok(pointer.clone()),
            Item::Data(Data { of, parts }) => match (&of.kind, &parts[..]) {
                (&Kind::Reference(target), [address]) => {
                    let start = Pointer::to(self.type_of(target)?, Root::Indirect(address.half(1)));
                    Ok(start.moved_by(address.half(0)))
                }
                _ => malformed(format!("{instruction} needs a pointer")),
            },
        }
    }

    /// Returns false for an instruction whose result is no pointer.
    pub(super) fn make_pointer(&mut self, instruction: &Instruction) -> Result<bool> {
        let item = match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain => {
                self.access_chain(instruction, self.pointer(instruction, 0)?, 1)?
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let pointer = self.pointer(instruction, 0)?;
                let stride = self.pointer_stride(instruction.word(0)?);
                let (Root::Indirect(_), Some(stride)) = (pointer.root, stride) else {
                    return unsupported("arithmetic on a pointer that is no buffer reference");
                };
                let elements = self.scalar(instruction, 1)?.sign_extended().half(0);
                let moved = pointer.moved_by(elements.with_word(Alu::IMul, stride));
                self.access_chain(instruction, moved, 2)?
            }
            Op::ImageTexelPointer => Item::Pointer(self.texel_pointer(instruction)?),
            Op::CopyObject => self.item(instruction.word(0)?)?.clone(),
            _ => return Ok(false),
        };
        self.items.insert(instruction.result, item);
        Ok(true)
    }

    /// The `ArrayStride` of a buffer reference's type.
    fn pointer_stride(&self, reference: u32) -> Option<u32> {
        let of = &self.data(reference).ok()?.of;
        let (&id, _) = self.types.iter().find(|(_, known)| Rc::ptr_eq(known, of))?;
        self.decoration(id, Decoration::ArrayStride)
    }

    /// Follows the indices from operand `first` on.
    fn access_chain(
        &self,
        instruction: &Instruction,
        mut pointer: Pointer<'a>,
        first: usize,
    ) -> Result<Item<'a>> {
        for operand in first..instruction.operands.len() {
            pointer = self.index_into(pointer, self.scalar(instruction, operand)?)?;
        }
        match (self.types.get(&instruction.result_type), pointer.root) {
            (Some(of), Root::Indirect(buffer)) if matches!(of.kind, Kind::Reference(_)) => {
                let address = self.varying_offset(&pointer).with_word(Alu::IAdd, pointer.offset);
                let parts = [address.with_high(buffer)].into();
                Ok(Item::Reference(pointer, Data { of: of.clone(), parts }))
            }
            _ => Ok(Item::Pointer(pointer)),
        }
    }

    fn index_into(&self, pointer: Pointer<'a>, index: Num<'a>) -> Result<Pointer<'a>> {
        let further = |of: &Rc<Type>, distance: u32| Pointer {
            of: of.clone(),
            offset: pointer.offset.wrapping_add(distance),
            ..pointer.clone()
        };
        let in_words = matches!(pointer.root, Root::Private(_));
        match (&pointer.of.kind, pointer.root) {
            (Kind::Sequence { element, .. }, Root::Descriptors(table)) => {
                Ok(Pointer::to(element.clone(), self.choose_buffer(table, index)))
            }
            (Kind::Struct(members), _) => {
                let index = index.constant().map(|index| index as usize);
                let index = index
                    .filter(|&index| index < members.len())
                    .or_malformed("a member is missing")?;
                let words = || members[..index].iter().map(|member| member.of.words).sum();
                Ok(further(
                    &members[index].of,
                    if in_words { words() } else { members[index].offset },
                ))
            }
            (Kind::Sequence { element, stride, .. }, _) => {
                let (length, stride) =
                    (self.length(&pointer)?, if in_words { element.words } else { *stride });
                if let Some(index) = index.constant().filter(|&index| index < length) {
                    return Ok(further(element, index * stride));
                }
                let index = self.checked(index, length);
                let scale = || index.with_word(Alu::IMul, stride);
                // A GPU's load scales an index by the size of a scalar.
                let distance =
                    if !in_words && stride <= 4 { self.builder.for_free(scale) } else { scale() };
                Ok(further(element, 0).moved_by(distance))
            }
            _ => malformed("an access chain leads into a scalar"),
        }
    }

    fn choose_buffer(&self, table: usize, index: Num<'a>) -> Root<'a> {
        let buffers = self.builder.code.borrow().tables[table].clone();
        if let Some(&buffer) = index.constant().and_then(|index| buffers.get(index as usize)) {
            return Root::Buffer(buffer as usize);
        }
        let load = ir::Op::Load { space: Space::Table(table), offsets: vec![0] };
        Root::Indirect(self.builder.emit(load, &[self.checked(index, buffers.len() as u32)], 1)[0])
    }

    pub(super) fn checked(&self, index: Num<'a>, length: u32) -> Num<'a> {
        let fits = index.half(1).with_word(Alu::IEqual, 0);
        let index = fits.select(index.half(0), self.builder.word(!0));
        self.builder.emit(ir::Op::CheckIndex { length }, &[index], 1)[0]
    }

    /// For an open array in an unknown buffer, the most that any buffer holds.
    fn length(&self, array: &Pointer) -> Result<u32> {
        match (&array.of.kind, array.root) {
            (Kind::Sequence { length: 0, stride: stride @ 1.., .. }, Root::Buffer(buffer)) => {
                let bytes = self.binder.memory.buffers[buffer].size() as u64;
                let elements = bytes.saturating_sub(array.offset.into()) / u64::from(*stride);
                Ok(elements.min(u32::MAX.into()) as u32)
            }
            (Kind::Sequence { length: 0, stride: stride @ 1.., .. }, Root::Indirect(_)) => {
                Ok(u32::MAX / stride)
            }
            (Kind::Sequence { length: length @ 1.., .. }, _) => Ok(*length),
            _ => malformed("an open array lies outside a buffer"),
        }
    }

    fn array_length(&self, array: &Pointer<'a>) -> Result<Num<'a>> {
        let (Root::Indirect(buffer), Kind::Sequence { stride, .. }) = (array.root, &array.of.kind)
        else {
            return Ok(self.builder.known(ValueKind::Uniform(self.length(array)?)));
        };
        let bytes = self.builder.emit(ir::Op::BufferSize, &[buffer], 1)[0];
        let after_start =
            bytes.with_word(Alu::UMax, array.offset).with_word(Alu::ISub, array.offset);
        Ok(after_start.with_word(Alu::UDiv, *stride))
    }

    fn varying_offset(&self, pointer: &Pointer<'a>) -> Num<'a> {
        pointer.varying.unwrap_or_else(|| self.builder.word(0))
    }

    /// The number of a pointer's buffer, and the address that its constant offset is added to.
    pub(super) fn locate(&self, pointer: &Pointer<'a>) -> Result<[Num<'a>; 2]> {
        let address = self.varying_offset(pointer);
        Ok(match pointer.root {
            Root::Workgroup => [self.builder.word(WORKGROUP), address],
            Root::Buffer(buffer) => [self.builder.word(buffer as u32), address],
            Root::Indirect(buffer) => {
                let check = ir::Op::CheckAddress { offset: pointer.offset, size: pointer.of.size };
                [buffer, self.builder.emit(check, &[buffer, address], 1)[0]]
            }
            Root::Private(_) | Root::Descriptors(_) => {
                return unsupported("an array of buffers as one value");
            }
        })
    }

    pub(super) fn load(&self, pointer: &Pointer<'a>) -> Result<Vec<Num<'a>>> {
        check_size(&pointer.of)?;
        let count = pointer.of.words as usize;
        if let Root::Private(variable) = pointer.root {
            let load =
                ir::Op::Load { space: Space::Private(variable), offsets: pointer.word_offsets() };
            let words = self.builder.emit(load, &[self.varying_offset(pointer)], count);
            let parts = self.assemble(&pointer.of, &words)?.into_iter().zip(pointer.of.leaves());
            return Ok(parts.map(|(part, (_, scalar))| part.known_as(scalar)).collect());
        }
        let fields = pointer.fields();
        if let Root::Buffer(buffer) = pointer.root
            && let Some(uniforms) = self.bindings.uniforms.get(&buffer)
        {
            let read = uniforms
                .unset
                .iter()
                .filter(|(bytes, _)| fields.iter().any(|field| bytes.contains(&field.offset)));
            read.for_each(|(_, advice)| self.report_missing(advice));
            if pointer.varying.is_none() {
                let known = |&Field { offset, size }: &Field| {
                    let word = self.binder.memory.buffers[buffer].read(offset, size);
                    self.builder.known(match uniforms.assumption_at(offset) {
                        None => ValueKind::Uniform(word),
                        assumption => ValueKind::Input { word, varies: false, assumption },
                    })
                };
                return self.decode(&pointer.of, &fields.iter().map(known).collect::<Vec<_>>());
            }
        }
        let words = self.builder.emit(ir::Op::LoadBuffer(fields), &self.locate(pointer)?, count);
        self.decode(&pointer.of, &words)
    }

    pub(super) fn store(&self, pointer: &Pointer<'a>, parts: &[Num<'a>]) -> Result<()> {
        if parts.len() != pointer.of.count as usize
            || words(parts).len() != pointer.of.words as usize
        {
            return malformed("a stored value does not fit its variable");
        }
        if let Root::Private(variable) = pointer.root {
            let store =
                ir::Op::Store { space: Space::Private(variable), offsets: pointer.word_offsets() };
            self.builder.emit(store, &[&[self.varying_offset(pointer)], parts].concat(), 0);
        } else {
            let bits = parts
                .iter()
                .zip(pointer.of.leaves())
                .map(|(part, (_, scalar))| part.encoded(scalar));
            let operands: Vec<_> = self.locate(pointer)?.into_iter().chain(bits).collect();
            self.builder.emit(ir::Op::StoreBuffer(pointer.fields()), &operands, 0);
        }
        Ok(())
    }

    pub(super) fn memory(&self, instruction: &Instruction) -> Parts<'a> {
        let target = || self.pointer(instruction, 0);
        let stored = |parts: &[Num<'a>]| self.store(&target()?, parts).map(|()| Vec::new());
        Ok(Some(match instruction.op {
            Op::Load => self.load(&target()?)?,
            Op::Store => stored(&self.operand(instruction, 1)?.parts)?,
            Op::CopyMemory => stored(&self.load(&self.pointer(instruction, 1)?)?)?,
            Op::ArrayLength => {
                let array = self.index_into(target()?, self.builder.word(instruction.word(1)?))?;
                vec![self.array_length(&array)?]
            }
            // A workgroup's waves take turns on one thread, so its writes are in order already.
            Op::MemoryBarrier => Vec::new(),
            Op::ControlBarrier => {
                const SUBGROUP: u32 = rspirv::spirv::Scope::Subgroup as u32;
                match self.constant(instruction, 0)? {
                    SUBGROUP => Vec::new(),
                    _ => self.builder.emit(ir::Op::Barrier, &[], 0),
                }
            }
            _ => return Ok(None),
        }))
    }
}
