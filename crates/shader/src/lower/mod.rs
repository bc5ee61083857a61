//! SPIR-V to [`Code`], in one walk over the entry point. Calls are inlined, and vectors, matrices and
//! structures are scalarised: each id stands for a list of scalars, or for a pointer.
//!
//! Each file lowers one family of instructions. A declaration that is not supported is an error only
//! once the code uses it.

mod arithmetic;
mod atomics;
mod builder;
mod composite;
mod declarations;
mod extended;
mod flow;
mod images;
mod interface;
mod matrix;
mod packing;
mod pointers;
mod sampling;
mod specialisation;
mod subgroup;
mod variables;
mod varyings;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use rspirv::spirv::Op;

use crate::bind::{Assumption, Binder, Declared, Inputs};
use crate::error::{Error, OrMalformed, Result, malformed, unsupported, usage};
use crate::ir::Code;
use crate::memory::Memory;
use crate::module::{Id, Instruction, Module};

use crate::types::Type;
use builder::{Builder, Num};
use pointers::{Pointer, Root};
pub(crate) use varyings::VERTICES_PER_GROUP;

/// The most scalars in one value or variable.
const MAX_SCALARS: u32 = 1 << 18;

pub(crate) struct Lowered {
    pub code: Code,
    pub memory: Memory,
    pub assumptions: Vec<Assumption>,
    pub group_size: [u32; 3],
    pub workgroup_words: u32,
    pub constants: BTreeMap<u32, Vec<u32>>,
}

pub(crate) fn lower(module: &Module, inputs: &Inputs) -> Result<Lowered> {
    let builder = Builder::default();
    let mut lowering = Lowering::new(module, inputs, &builder);
    lowering.shader()?;
    if let missing @ [_, ..] = lowering.missing.borrow().as_slice() {
        let lines: Vec<_> = missing.iter().map(|what| format!("missing {what}")).collect();
        return usage(lines.join("\n"));
    }
    let Lowering { binder, group_size, workgroup_words, constants, .. } = lowering;
    let (memory, assumptions) = (binder.memory, binder.assumptions.take());
    Ok(Lowered {
        code: builder.code.take(),
        memory,
        assumptions,
        group_size,
        workgroup_words,
        constants,
    })
}

/// The inputs that a shader declares, apart from those that it is given.
pub fn list_inputs(module: &Module, inputs: &Inputs) -> std::result::Result<Vec<Declared>, Error> {
    let builder = Builder::default();
    let mut lowering = Lowering::new(module, inputs, &builder);
    lowering.start_block();
    lowering.bind_globals()?;
    Ok(lowering.binder.not_given)
}

/// Shaders cannot recurse, so one table of ids serves every inlined copy in turn.
struct Lowering<'a> {
    module: &'a Module,
    builder: &'a Builder,
    binder: Binder<'a>,
    types: HashMap<Id, Rc<Type>>,
    items: HashMap<Id, Item<'a>>,
    /// Declarations that are not supported. They matter only if the shader uses them.
    unusable: HashMap<Id, Error>,
    /// The private variable for each `OpVariable`, each `OpPhi`, and each function's result.
    variables: HashMap<Id, Pointer<'a>>,
    bindings: variables::Bindings,
    /// What the shader uses but was not given.
    missing: RefCell<Vec<String>>,
    flow: flow::State,
    /// A fragment shader's outputs, with their locations.
    outputs: Vec<(u32, Pointer<'a>)>,
    /// The one among them that says which samples to keep.
    sample_mask: Option<Pointer<'a>>,
    /// Worked out when an input first needs it.
    fragment: Option<varyings::Fragment<'a>>,
    group_size: [u32; 3],
    workgroup_words: u32,
    /// The words of the specialisation constants that were set, by number.
    constants: BTreeMap<u32, Vec<u32>>,
}

#[derive(Clone)]
enum Item<'a> {
    Data(Data<'a>),
    Pointer(Pointer<'a>),
    /// A pointer that was derived from a buffer reference, and so has an address too.
    Reference(Pointer<'a>, Data<'a>),
}

#[derive(Clone)]
struct Data<'a> {
    of: Rc<Type>,
    parts: Rc<[Num<'a>]>,
}

/// The scalars of an instruction's result, or `None` if it is of another family.
type Parts<'a> = Result<Option<Vec<Num<'a>>>>;

impl<'a> Lowering<'a> {
    fn new(module: &'a Module, inputs: &'a Inputs, builder: &'a Builder) -> Lowering<'a> {
        Lowering {
            module,
            builder,
            binder: Binder::new(inputs, module),
            types: HashMap::new(),
            items: HashMap::new(),
            unusable: HashMap::new(),
            variables: HashMap::new(),
            bindings: variables::Bindings::default(),
            missing: RefCell::default(),
            flow: flow::State::default(),
            outputs: Vec::new(),
            sample_mask: None,
            fragment: None,
            group_size: [1; 3],
            workgroup_words: 0,
            constants: BTreeMap::new(),
        }
    }

    /// Any instruction that does not steer.
    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        if self.make_pointer(instruction)? {
            return Ok(());
        }
        let families: [fn(&Self, &Instruction) -> Parts<'a>; 9] = [
            Self::memory,
            Self::atomic,
            Self::arithmetic,
            Self::composite,
            Self::matrix,
            Self::extended,
            Self::packing,
            Self::image,
            Self::subgroup,
        ];
        for family in families {
            if let Some(parts) = family(self, instruction)? {
                if let Some(op) = self.builder.refused.take() {
                    return unsupported(format!("{op:?} on 64 bits"));
                }
                return self.define(instruction, parts);
            }
        }
        unsupported(match (instruction.extended(), &instruction.set) {
            (Some(extended), _) => format!("GLSL.std.450 {extended:?}"),
            (None, Some(set)) => format!("the instruction set {set}"),
            (None, None) => format!("Op{:?}", instruction.op),
        })
    }

    fn define(&mut self, instruction: &Instruction, mut parts: Vec<Num<'a>>) -> Result<()> {
        if instruction.result != 0 {
            let of = self.result_type(instruction)?;
            if parts.len() != of.count as usize {
                return malformed(format!("the operands of {instruction} do not fit its type"));
            }
            for (part, (_, scalar)) in parts.iter_mut().zip(of.leaves()) {
                // A select picks one of two values that are in form already.
                let picks = instruction.op == Op::Select;
                *part = if picks { part.known_as(scalar) } else { part.narrowed(scalar) };
            }
            self.builder.size.update(|size| size + parts.len());
            self.items.insert(instruction.result, Item::Data(Data { of, parts: parts.into() }));
        }
        Ok(())
    }

    fn undefined(&self, id: Id, what: &str) -> Error {
        let error = self.unusable.get(&id).cloned();
        error.unwrap_or_else(|| Error::Malformed(format!("%{id} is used as {what}, but is none")))
    }

    fn type_of(&self, id: Id) -> Result<Rc<Type>> {
        self.types.get(&id).cloned().ok_or_else(|| self.undefined(id, "a type"))
    }

    fn result_type(&self, instruction: &Instruction) -> Result<Rc<Type>> {
        let of = self.type_of(instruction.result_type)?;
        check_size(&of)?;
        Ok(of)
    }

    fn item(&self, id: Id) -> Result<&Item<'a>> {
        if let Some(advice) = self.bindings.missing.get(&id) {
            self.report_missing(advice);
        }
        self.items.get(&id).ok_or_else(|| self.undefined(id, "a value"))
    }

    fn report_missing(&self, advice: &String) {
        let mut missing = self.missing.borrow_mut();
        if !missing.contains(advice) {
            missing.push(advice.clone());
        }
    }

    fn data(&self, id: Id) -> Result<&Data<'a>> {
        match self.item(id)? {
            Item::Data(data) | Item::Reference(_, data) => Ok(data),
            Item::Pointer(_) => unsupported("a pointer used as a value (variable pointers)"),
        }
    }

    fn operand(&self, instruction: &Instruction, index: usize) -> Result<&Data<'a>> {
        self.data(instruction.word(index)?)
    }

    fn vector(&self, instruction: &Instruction, index: usize) -> Result<&[Num<'a>]> {
        let parts = &self.operand(instruction, index)?.parts;
        if parts.is_empty() { malformed(format!("{instruction} uses a void")) } else { Ok(parts) }
    }

    /// An operand of exactly `N` scalars.
    fn fixed<const N: usize>(
        &self,
        instruction: &Instruction,
        index: usize,
    ) -> Result<[Num<'a>; N]> {
        let parts = self.vector(instruction, index)?.try_into();
        parts.or_else(|_| malformed(format!("an operand of {instruction} is of the wrong size")))
    }

    fn scalar(&self, instruction: &Instruction, index: usize) -> Result<Num<'a>> {
        self.fixed(instruction, index).map(|[scalar]| scalar)
    }

    fn constant(&self, instruction: &Instruction, index: usize) -> Result<u32> {
        self.scalar(instruction, index)?.constant().or_malformed("an operand must be a constant")
    }

    /// Applies `f` to each component of the `N` operands from `first` on. A scalar is repeated.
    fn each<const N: usize, T>(
        &self,
        instruction: &Instruction,
        first: usize,
        f: impl Fn([Num<'a>; N]) -> T,
    ) -> Result<Vec<T>> {
        let operands = (first..first + N).map(|index| self.vector(instruction, index));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let length = operands.iter().map(|operand| operand.len()).max().unwrap_or(0);
        if operands.iter().any(|operand| operand.len() != length && operand.len() != 1) {
            return malformed(format!("the operands of {instruction} differ in size"));
        }
        let component = |at: usize| std::array::from_fn(|n| operands[n][at % operands[n].len()]);
        Ok((0..length).map(|at| f(component(at))).collect())
    }

    /// Joins words into the scalars of a type.
    fn assemble(&self, of: &Type, words: &[Num<'a>]) -> Result<Vec<Num<'a>>> {
        let mut words = words.iter().copied();
        let scalars = of.leaves().into_iter().map(|(_, scalar)| match scalar.words() {
            1 => words.next(),
            _ => Some(words.next()?.with_high(words.next()?)),
        });
        let scalars = scalars.collect::<Option<Vec<_>>>();
        scalars.filter(|_| words.next().is_none()).or_malformed("a value does not fit its type")
    }

    /// Like `assemble`, for words that hold each scalar's bits as memory does.
    fn decode(&self, of: &Type, words: &[Num<'a>]) -> Result<Vec<Num<'a>>> {
        let parts = self.assemble(of, words)?.into_iter().zip(of.leaves());
        Ok(parts.map(|(part, (_, scalar))| part.decoded(scalar)).collect())
    }

    fn zeros(&self, of: &Type) -> Result<Vec<Num<'a>>> {
        self.assemble(of, &vec![self.builder.word(0); of.words as usize])
    }
}

fn check_size(of: &Type) -> Result<()> {
    if of.count > MAX_SCALARS {
        return Err(Error::TooLarge(format!("a value or variable has over {MAX_SCALARS} scalars")));
    }
    Ok(())
}

/// Adds from the last component down, as Mesa does: hashes in shaders magnify the rounding.
fn dot<'a>(a: &[Num<'a>], b: &[Num<'a>]) -> Num<'a> {
    let products = a.iter().zip(b).rev().map(|(&a, &b)| a * b);
    products.reduce(|sum, product| sum + product).expect("vectors are not empty")
}
