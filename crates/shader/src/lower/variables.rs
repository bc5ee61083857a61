//! Private variables, and the global ones that stand for the shader's inputs.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Item, Lowering, Pointer, Root, check_size};
use crate::bind::{Bound, Resource, Uniforms};
use crate::error::Result;
use crate::ir;
use crate::module::{Id, Instruction};
use crate::types::{Kind, Type};

#[derive(Default)]
pub(super) struct Bindings {
    /// By buffer.
    pub uniforms: HashMap<usize, Uniforms>,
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
            variables.push(of.words);
            Pointer::to(of, Root::Private(variables.len() - 1))
        });
        Ok(pointer.clone())
    }

    /// Without an initialiser it starts as zeros, as in WebGL and WGSL.
    pub(super) fn variable(&mut self, instruction: &Instruction) -> Result<Pointer<'a>> {
        let pointer = self.private(instruction.result, self.pointee(instruction)?)?;
        if instruction.operands.len() > 1 {
            self.builder.for_free(|| self.store(&pointer, &self.operand(instruction, 1)?.parts))?;
        } else if let Root::Private(variable) = pointer.root {
            self.builder.emit(ir::Op::Clear(variable), &[], 0);
            self.builder.size.update(|size| size + pointer.of.words as usize / 4);
        }
        self.items.insert(instruction.result, Item::Pointer(pointer.clone()));
        Ok(pointer)
    }

    pub(super) fn attach(&mut self, resource: Resource, bound: Bound) -> Result<()> {
        let (id, of) = (resource.id, resource.of.clone());
        let pointer = match bound {
            Bound::Buffer { index, uniforms } => {
                self.bindings.uniforms.extend(uniforms.map(|uniforms| (index, uniforms)));
                Pointer::to(of, Root::Buffer(index))
            }
            Bound::Buffers(buffers) => Pointer::to(of, self.descriptors(buffers)),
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
                let root = if resource.is_array_of_buffers() {
                    self.descriptors(vec![0])
                } else {
                    Root::Buffer(0)
                };
                Pointer::to(of, root)
            }
        };
        self.items.insert(id, Item::Pointer(pointer));
        Ok(())
    }

    fn descriptors(&self, buffers: Vec<u32>) -> Root<'a> {
        let tables = &mut self.builder.code.borrow_mut().tables;
        tables.push(buffers);
        Root::Descriptors(tables.len() - 1)
    }
}
