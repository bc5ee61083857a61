//! Makes a module for OpenGL, such as Shadertoy code, into one that Vulkan accepts.

use std::collections::HashSet;

use spirv::{Decoration, ExecutionMode, Op, StorageClass};

use crate::Error;
use crate::module::{Id, Instruction, Module};

const UNIFORM: u32 = StorageClass::Uniform as u32;
/// The bytes that a scalar or a vector takes, as in an array of `std140`.
const SLOT: u32 = 16;

pub(crate) fn adapt(module: &mut Module) -> Result<(), Error> {
    module.instructions.retain_mut(|instruction| {
        match (instruction.op, &mut instruction.operands[..]) {
            (Op::ExecutionMode, [_, mode]) if *mode == ExecutionMode::OriginLowerLeft as u32 => {
                *mode = ExecutionMode::OriginUpperLeft as u32;
                true
            }
            (Op::ExecutionMode, [_, mode]) => *mode != ExecutionMode::PixelCenterInteger as u32,
            _ => true,
        }
    });
    for (id, class, of) in module.variables() {
        if class == StorageClass::AtomicCounter as u32 {
            return Err(Error::Unsupported("an atomic counter of OpenGL"));
        }
        let (element, _) = module.declaration(module.elements(of).0);
        let is_data =
            matches!(element, Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector)
                || matches!(element, Op::TypeMatrix | Op::TypeStruct);
        if class == StorageClass::UniformConstant as u32 && is_data {
            put_in_block(module, id, of)?;
        }
    }
    Ok(())
}

/// Makes a loose uniform the only member of a uniform block.
fn put_in_block(module: &mut Module, variable: Id, of: Id) -> Result<(), Error> {
    module.instructions.retain(|global| {
        let decorates = global.op == Op::Decorate && global.operands[0] == variable;
        !decorates && global.declares() != Some(variable)
    });
    let block = module.add_type(Op::TypeStruct, &[of]);
    module.annotate(Op::Decorate, [block, Decoration::Block as u32]);
    lay_out(module, block)?;
    let pointer = module.add_type(Op::TypePointer, &[UNIFORM, block]);
    module.add_global(Op::Variable, [pointer, variable, UNIFORM]);
    let word = module.add_type(Op::TypeInt, &[32, 0]);
    let first = module.add_value(Op::Constant, word, &[0]);

    let code = module.instructions.split_off(module.globals().len());
    let (mut rewritten, mut derived) = (Vec::new(), HashSet::from([variable]));
    for mut instruction in code {
        match (instruction.op, &instruction.operands[..]) {
            (Op::Load, &[_, _, from, ..]) if from == variable => {
                let pointer = module.add_type(Op::TypePointer, &[UNIFORM, of]);
                let member = module.new_id();
                rewritten.push(Instruction::new(Op::AccessChain, [pointer, member, from, first]));
                instruction.operands[2] = member;
            }
            (Op::AccessChain | Op::InBoundsAccessChain, &[pointer, id, base, ..])
                if derived.contains(&base) =>
            {
                let part = module.declaration(pointer).1.last().copied().unwrap_or(0);
                instruction.operands[0] = module.add_type(Op::TypePointer, &[UNIFORM, part]);
                if base == variable {
                    instruction.operands.insert(3, first);
                }
                derived.insert(id);
            }
            _ => {}
        }
        rewritten.push(instruction);
    }
    module.instructions.append(&mut rewritten);
    Ok(())
}

/// Gives a type the offsets and strides that it lacks, and returns its size in bytes. Nothing is
/// ever read through this layout, so it need only be valid.
fn lay_out(module: &mut Module, of: Id) -> Result<u32, Error> {
    let (op, operands) = module.declaration(of);
    Ok(match (op, &operands.to_vec()[..]) {
        (Op::TypeBool | Op::TypeInt | Op::TypeFloat, _) => SLOT,
        (Op::TypeVector, &[_, scalar, _]) => match module.declaration(scalar).1 {
            [_, 64, ..] => 2 * SLOT,
            _ => SLOT,
        },
        (Op::TypeMatrix, &[_, column, columns]) => columns * lay_out(module, column)?,
        (Op::TypeArray, &[_, element, length]) => {
            let stride = lay_out(module, element)?;
            if module.decoration(of, Decoration::ArrayStride).is_none() {
                module.annotate(Op::Decorate, [of, Decoration::ArrayStride as u32, stride]);
            }
            stride.saturating_mul(module.number(length).unwrap_or(1))
        }
        (Op::TypeStruct, [_, members @ ..]) => {
            let is_laid_out = module.decorates_members(of, Decoration::Offset);
            let mut size = 0u32;
            for (&member, index) in members.iter().zip(0..) {
                if !is_laid_out {
                    place_member(module, [of, index], member, size)?;
                }
                size = size.saturating_add(lay_out(module, member)?);
            }
            size
        }
        _ => return Err(Error::Unsupported("a texture inside a structure")),
    })
}

fn place_member(module: &mut Module, place: [u32; 2], of: Id, offset: u32) -> Result<(), Error> {
    let with =
        |decoration: Decoration, rest: &[u32]| [&place, &[decoration as u32][..], rest].concat();
    module.annotate(Op::MemberDecorate, with(Decoration::Offset, &[offset]));
    if let (Op::TypeMatrix, &[_, column, _]) = module.declaration(module.elements(of).0) {
        let stride = lay_out(module, column)?;
        module.annotate(Op::MemberDecorate, with(Decoration::ColMajor, &[]));
        module.annotate(Op::MemberDecorate, with(Decoration::MatrixStride, &[stride]));
    }
    Ok(())
}
