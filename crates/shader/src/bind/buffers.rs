//! Storage buffers, arrays of buffers and whole uniform blocks, from arrays.

use super::{Array, Binder, Bound, InputKind, Resource, Uniforms, Value};
use crate::buffer::Buffer;
use crate::error::{Result, usage};
use crate::memory::{GivenArray, buffer_of};
use crate::types::{Kind, Scalar, Type};

/// The elements that a list of inputs gives an open array.
const LISTED_LENGTH: u32 = 1 << 16;

impl Resource {
    pub fn is_array_of_buffers(&self) -> bool {
        self.is_block && matches!(self.of.kind, Kind::Sequence { .. })
    }

    /// The type of its buffer, and how many of those it has.
    fn blocks(&self) -> (&Type, u32) {
        match &self.of.kind {
            Kind::Sequence { element, length, .. } if self.is_block => (element, *length),
            _ => (&self.of, 1),
        }
    }

    /// The arrays that it cannot do without.
    pub(super) fn arrays_needed(&self) -> usize {
        if self.is_storage_buffer || self.is_array_of_buffers() {
            self.blocks().1 as usize
        } else {
            0
        }
    }
}

impl Binder<'_> {
    /// `views` are the variables of one binding, which show the same memory as different types.
    pub(super) fn buffers(&mut self, views: &[Resource]) -> Result<Bound> {
        let (resource, (block, count)) = (&views[0], views[0].blocks());
        let mut buffers = Vec::new();
        for _ in 0..count {
            match self.next_array() {
                Some((input, array)) => buffers.push(self.raw_buffer(views, input, array)?),
                None => self.declare_array(block, format!("buffer {resource}")),
            }
        }
        Ok(match buffers.as_slice() {
            _ if buffers.len() < count as usize => {
                let what = match count {
                    1 => format!("buffer {resource}: give it"),
                    _ => format!("buffers {resource}: give all {count}"),
                };
                let element = first_scalar(block).name();
                Bound::Missing(format!(
                    "{what} with --arg, such as --arg '{element}[1024]' or --arg data.npy"
                ))
            }
            &[index] if !resource.is_array_of_buffers() => Bound::Buffer { index, uniforms: None },
            _ => Bound::Buffers(buffers.into_iter().map(|buffer| buffer as u32).collect()),
        })
    }

    pub(super) fn declare_array(&mut self, block: &Type, about: String) {
        let stride = match &block.kind {
            Kind::Struct(members) => match members.last().map(|last| &last.of.kind) {
                Some(Kind::Sequence { length: 0, stride, .. }) => *stride,
                _ => 0,
            },
            // What a reference leads to may be the first of many.
            _ => block.size,
        };
        let bytes = u64::from(block.size) + u64::from(stride.min(256) * LISTED_LENGTH);
        let scalar = first_scalar(block);
        let value = format!("{}[{}]", scalar.name(), bytes.div_ceil(scalar.bytes().into()).max(1));
        self.declare(InputKind::Argument, "", value, about, false);
    }

    pub(super) fn whole_block(
        &mut self,
        block: &Resource,
        input: usize,
        array: &Array,
    ) -> Result<Bound> {
        let before = self.assumptions.get_mut().len() as u32;
        let index = self.raw_buffer(std::slice::from_ref(block), input, array)?;
        let assumed =
            self.inputs.list[input].stand_in.iter().map(|_| (0..u32::MAX, before)).collect();
        Ok(Bound::Buffer { index, uniforms: Some(Uniforms { unset: Vec::new(), assumed }) })
    }

    fn raw_buffer(&mut self, views: &[Resource], input: usize, array: &Array) -> Result<usize> {
        let resource = &views[0];
        // DXC names the block after HLSL's type.
        let is_untyped = |name: &String| {
            self.inputs.untyped.contains(name) || name.ends_with("ByteAddressBuffer")
        };
        if !resource.names.iter().any(is_untyped) {
            let mut held: Vec<_> = views.iter().flat_map(|view| view.of.scalars()).collect();
            held.sort();
            held.dedup();
            array.check_type(&format!("buffer {resource}"), &held)?;
        }
        let needed = views.iter().map(|view| view.blocks().0.size as usize).max().unwrap_or(0);
        let given = array.bytes.len();
        if given < needed {
            return usage(format!("buffer {resource} needs {needed} bytes, but was given {given}"));
        }
        let name = resource.names.first().cloned().unwrap_or_else(|| format!("arg{input}"));
        Ok(self.add_array(input, &name, &array.bytes, None))
    }

    /// Arrays that no binding took may still be reached through their addresses.
    pub(super) fn add_referenced_arrays(&mut self) {
        for (input, value) in self.unnamed().collect::<Vec<_>>() {
            if let Value::Array(array) = value {
                self.taken[input] = true;
                self.add_array(input, &format!("arg{input}"), &array.bytes, None);
            }
        }
    }

    /// Returns its buffer. With `turned_row`, the rows of that many bytes are stored in reverse.
    pub(super) fn add_array(
        &mut self,
        input: usize,
        name: &str,
        bytes: &[u8],
        turned_row: Option<usize>,
    ) -> usize {
        let (given, buffer) =
            (GivenArray { input, length: bytes.len(), turned_row }, buffer_of(input));
        self.memory.buffers[buffer] = Buffer::from_bytes(&given.turn(bytes));
        self.memory.arrays.push(given);
        self.note_stand_in(input, name, Some(buffer));
        buffer
    }
}

fn first_scalar(of: &Type) -> Scalar {
    match of.scalars().first() {
        Some(Scalar::Bool) => Scalar::U32,
        first => first.copied().unwrap_or(Scalar::F32),
    }
}
