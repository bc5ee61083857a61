//! Variables, pointers into them, loads, stores and atomics.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use rspirv::spirv::Op;

use super::builder::words;
use super::{Item, Lowering, Num, Parts, check_size};
use crate::bind::{Bound, Resource};
use crate::error::{OrMalformed, Result, malformed, unsupported};
use crate::ir::{self, Source, Space};
use crate::memory::Buffer;
use crate::module::{Id, Instruction};
use crate::operations::Alu;
use crate::types::{Kind, Type};

/// Where a pointer points is known before the run, but for its indices.
#[derive(Clone)]
pub(super) struct Pointer<'a> {
    pub of: Rc<Type>,
    pub space: Space,
    pub offset: u32,
    /// More words, which may differ from lane to lane.
    pub varying: Option<Num<'a>>,
}

impl Pointer<'_> {
    pub fn to(of: Rc<Type>, space: Space) -> Self {
        Pointer { of, space, offset: 0, varying: None }
    }

    fn offsets(&self) -> Vec<u32> {
        self.of.word_offsets().into_iter().map(|offset| offset.wrapping_add(self.offset)).collect()
    }
}

#[derive(Default)]
pub(super) struct Bindings {
    /// For each buffer of uniforms, the words that have no value.
    uniforms: HashMap<usize, Vec<(Range<u32>, String)>>,
    /// The image in each variable that holds just one.
    pub images: HashMap<Id, usize>,
    pub missing: HashMap<Id, String>,
}

impl<'a> Lowering<'a> {
    /// The private variable that is kept for an id.
    pub(super) fn private(&mut self, id: Id, of: Rc<Type>) -> Result<Pointer<'a>> {
        check_size(&of)?;
        let variables = &mut self.builder.code.borrow_mut().variables;
        let pointer = self.variables.entry(id).or_insert_with(|| {
            variables.push(of.size);
            Pointer::to(of, Space::Private(variables.len() - 1))
        });
        Ok(pointer.clone())
    }

    /// Without an initialiser it starts as zeros, as in WebGL and WGSL.
    pub(super) fn variable(&mut self, instruction: &Instruction) -> Result<Pointer<'a>> {
        let pointer = self.private(instruction.result, self.pointee(instruction)?)?;
        if instruction.operands.len() > 1 {
            self.builder.for_free(|| self.store(&pointer, &self.operand(instruction, 1)?.parts))?;
        } else if let Space::Private(variable) = pointer.space {
            self.builder.step(ir::Op::Clear(variable), &[], 0);
            self.builder.size.update(|size| size + pointer.of.size as usize / 4);
        }
        self.items.insert(instruction.result, Item::Pointer(pointer.clone()));
        Ok(pointer)
    }

    pub(super) fn attach(&mut self, Resource { id, of, .. }: Resource, bound: Bound) -> Result<()> {
        let pointer = match bound {
            Bound::Buffer { index, uniform, unset } => {
                self.bindings.uniforms.extend(uniform.then_some((index, unset)));
                Pointer::to(of, Space::Buffer(index))
            }
            Bound::Images(images) => {
                if let (&[only], Kind::Image(_)) = (images.as_slice(), &of.kind) {
                    self.bindings.images.insert(id, only as usize);
                }
                let pointer = self.private(id, of)?;
                let indices: Vec<_> =
                    images.into_iter().map(|image| self.builder.word(image)).collect();
                self.store(&pointer, &indices)?;
                pointer
            }
            // Lowering goes on, so that one message can name all that is missing.
            Bound::Missing(advice) => {
                self.bindings.missing.insert(id, advice);
                Pointer::to(of, Space::Buffer(self.binder.memory.add(Buffer::default())))
            }
        };
        self.items.insert(id, Item::Pointer(pointer));
        Ok(())
    }

    pub(super) fn pointer(&self, instruction: &Instruction, index: usize) -> Result<&Pointer<'a>> {
        match self.item(instruction.word(index)?)? {
            Item::Pointer(pointer) => Ok(pointer),
            Item::Data(_) => malformed(format!("{instruction} needs a pointer")),
        }
    }

    /// Returns false for an instruction whose result is no pointer.
    pub(super) fn make_pointer(&mut self, instruction: &Instruction) -> Result<bool> {
        let item = match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let mut pointer = self.pointer(instruction, 0)?.clone();
                for operand in 1..instruction.operands.len() {
                    pointer = self.step_into(pointer, self.scalar(instruction, operand)?)?;
                }
                Item::Pointer(pointer)
            }
            Op::ImageTexelPointer => Item::Pointer(self.texel_pointer(instruction)?),
            Op::CopyObject => self.item(instruction.word(0)?)?.clone(),
            _ => return Ok(false),
        };
        self.items.insert(instruction.result, item);
        Ok(true)
    }

    fn step_into(&self, pointer: Pointer<'a>, index: Num<'a>) -> Result<Pointer<'a>> {
        let further = |of: &Rc<Type>, words: u32| Pointer {
            of: of.clone(),
            offset: pointer.offset.wrapping_add(words),
            ..pointer.clone()
        };
        match &pointer.of.kind {
            Kind::Struct(members) => {
                let member = index.constant().and_then(|index| members.get(index as usize));
                member
                    .map(|member| further(&member.of, member.offset))
                    .or_malformed("a member is missing")
            }
            Kind::Sequence { element, stride, .. } => {
                let length = self.length(&pointer)?;
                if let Some(index) = index.constant().filter(|&index| index < length) {
                    return Ok(further(element, index * stride));
                }
                let words = self.checked(index, length).with_word(Alu::IMul, *stride);
                let varying = pointer.varying.map_or(words, |so_far| so_far.with(Alu::IAdd, words));
                Ok(Pointer { varying: Some(varying), ..further(element, 0) })
            }
            _ => malformed("an access chain leads into a scalar"),
        }
    }

    pub(super) fn checked(&self, index: Num<'a>, length: u32) -> Num<'a> {
        let fits = index.half(1).with_word(Alu::IEqual, 0);
        let index = fits.select(index.half(0), self.builder.word(!0));
        self.builder.step(ir::Op::CheckIndex { length }, &[index], 1)[0]
    }

    fn length(&self, array: &Pointer) -> Result<u32> {
        match (&array.of.kind, array.space) {
            (Kind::Sequence { length: 0, stride: stride @ 1.., .. }, Space::Buffer(buffer)) => {
                let words = self.binder.memory.buffers[buffer].0.len() as u32;
                Ok(words.saturating_sub(array.offset) / stride)
            }
            (Kind::Sequence { length: length @ 1.., .. }, _) => Ok(*length),
            _ => malformed("an open array lies outside a buffer"),
        }
    }

    fn address(&self, pointer: &Pointer<'a>) -> Num<'a> {
        pointer.varying.unwrap_or_else(|| self.builder.word(0))
    }

    pub(super) fn load(&self, pointer: &Pointer<'a>) -> Result<Vec<Num<'a>>> {
        check_size(&pointer.of)?;
        let offsets = pointer.offsets();
        if let Space::Buffer(buffer) = pointer.space
            && let Some(unset) = self.bindings.uniforms.get(&buffer)
        {
            let read =
                unset.iter().filter(|(span, _)| offsets.iter().any(|offset| span.contains(offset)));
            read.for_each(|(_, advice)| self.report_missing(advice));
            if pointer.varying.is_none() {
                let buffer = &self.binder.memory.buffers[buffer];
                let known = |&offset: &u32| {
                    self.builder.known(Source::Uniform(buffer.get(offset as usize)))
                };
                return self.assemble(&pointer.of, &offsets.iter().map(known).collect::<Vec<_>>());
            }
        }
        let count = offsets.len();
        let load = ir::Op::Load { space: pointer.space, offsets };
        self.assemble(&pointer.of, &self.builder.step(load, &[self.address(pointer)], count))
    }

    pub(super) fn store(&self, pointer: &Pointer<'a>, parts: &[Num<'a>]) -> Result<()> {
        let mut operands = words(parts);
        if parts.len() != pointer.of.count as usize || operands.len() != pointer.offsets().len() {
            return malformed("a stored value does not fit its variable");
        }
        operands.insert(0, self.address(pointer));
        self.builder.step(
            ir::Op::Store { space: pointer.space, offsets: pointer.offsets() },
            &operands,
            0,
        );
        Ok(())
    }

    pub(super) fn memory(&self, instruction: &Instruction) -> Parts<'a> {
        let target = || self.pointer(instruction, 0);
        let stored = |parts: &[Num<'a>]| self.store(target()?, parts).map(|()| Vec::new());
        Ok(Some(match instruction.op {
            Op::Load | Op::AtomicLoad => self.load(target()?)?,
            Op::Store => stored(&self.operand(instruction, 1)?.parts)?,
            Op::AtomicStore => stored(self.vector(instruction, 3)?)?,
            Op::CopyMemory => stored(&self.load(self.pointer(instruction, 1)?)?)?,
            Op::ArrayLength => {
                let array =
                    self.step_into(target()?.clone(), self.builder.word(instruction.word(1)?))?;
                vec![self.builder.known(Source::Uniform(self.length(&array)?))]
            }
            // A workgroup's waves take turns on one thread, so its writes are in order already.
            Op::MemoryBarrier => Vec::new(),
            Op::ControlBarrier => {
                const SUBGROUP: u32 = rspirv::spirv::Scope::Subgroup as u32;
                match self.constant(instruction, 0)? {
                    SUBGROUP => Vec::new(),
                    _ => self.builder.step(ir::Op::Barrier, &[], 0),
                }
            }
            _ => return self.atomic(instruction),
        }))
    }

    fn atomic(&self, instruction: &Instruction) -> Parts<'a> {
        let given = |index| self.scalar(instruction, index);
        let (combine, operands) = match instruction.op {
            Op::AtomicIIncrement => (Alu::IAdd, vec![self.builder.word(1)]),
            Op::AtomicIDecrement => (Alu::ISub, vec![self.builder.word(1)]),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                (Alu::CompareExchange, vec![given(4)?, given(5)?])
            }
            op => match combination(op) {
                Some(combine) => (combine, vec![given(3)?]),
                None => return Ok(None),
            },
        };
        let pointer = self.pointer(instruction, 0)?;
        if pointer.of.size != 1 || operands.iter().any(|operand| operand.high.is_some()) {
            return unsupported("an atomic operation on 64 bits");
        } else if matches!(pointer.space, Space::Private(_)) {
            return malformed("an atomic operation is on a private variable");
        }
        let address = self.address(pointer).with_word(Alu::IAdd, pointer.offset);
        let atomic = ir::Op::Atomic { space: pointer.space, combine };
        Ok(Some(self.builder.step(atomic, &[&[address], operands.as_slice()].concat(), 1)))
    }
}

fn combination(op: Op) -> Option<Alu> {
    Some(match op {
        Op::AtomicExchange => Alu::Exchange,
        Op::AtomicIAdd => Alu::IAdd,
        Op::AtomicISub => Alu::ISub,
        Op::AtomicSMin => Alu::SMin,
        Op::AtomicUMin => Alu::UMin,
        Op::AtomicSMax => Alu::SMax,
        Op::AtomicUMax => Alu::UMax,
        Op::AtomicAnd => Alu::And,
        Op::AtomicOr => Alu::Or,
        Op::AtomicXor => Alu::Xor,
        Op::AtomicFAddEXT => Alu::FAdd,
        Op::AtomicFMinEXT => Alu::FMin,
        Op::AtomicFMaxEXT => Alu::FMax,
        _ => return None,
    })
}
