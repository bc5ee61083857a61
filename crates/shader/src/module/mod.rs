//! A SPIR-V module, sorted into its parts.

mod decode;
mod listing;
mod order;

use std::collections::{HashMap, HashSet};

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, ExecutionMode, ExecutionModel, Op, SourceLanguage};

use crate::error::{Error, OrMalformed, Result, malformed, unsupported, usage};
pub(crate) use decode::Instruction;
pub(crate) use listing::{Listing, OpClass};

pub(crate) type Id = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Vertex,
    Fragment,
    Compute,
}

#[derive(Debug)]
pub struct Module {
    pub(crate) entry: Entry,
    /// Types, constants and global variables, in order.
    pub(crate) globals: Vec<Instruction>,
    pub(crate) functions: HashMap<Id, Function>,
    pub(crate) annotations: Annotations,
    pub(crate) listing: Listing,
    pub(crate) language: Language,
}

/// The source's language, where its rules are stricter than SPIR-V's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    /// After `OpKill` the lane goes on as a helper, and a divisor of 0 counts as 1.
    Wgsl,
    /// Or Slang. Helper lanes take part in quad operations, but not in those of the wave.
    Hlsl,
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub function: Id,
    pub name: String,
    pub stage: Stage,
    pub modes: HashMap<u32, Vec<u32>>,
}

#[derive(Debug, Default)]
pub(crate) struct Function {
    pub parameters: Vec<Id>,
    /// Each construct's merge block comes after the construct's other blocks.
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub label: Id,
    /// The last one leaves the block.
    pub instructions: Vec<Instruction>,
    /// The merge instruction, if the block heads a construct.
    pub merge: Option<Instruction>,
}

/// Names and decorations, of ids and of the members of structures.
#[derive(Debug, Default)]
pub(crate) struct Annotations {
    names: HashMap<(Id, Option<u32>), String>,
    decorations: HashMap<(Id, Option<u32>, u32), u32>,
}

impl Annotations {
    pub fn name(&self, id: Id, member: Option<u32>) -> &str {
        self.names.get(&(id, member)).map_or("", String::as_str)
    }

    /// Nothing for the members of the structures that Slang wraps arrays and matrices in.
    pub fn member_name(&self, structure: Id, member: u32) -> &str {
        let wraps = |prefix| self.name(structure, None).starts_with(prefix);
        match self.name(structure, Some(member)) {
            "__member0" => "",
            "data" if wraps("_Array_") || wraps("_MatrixStorage_") => "",
            name => name,
        }
    }

    /// Its first operand, or 0 for one that has none.
    pub fn decoration(&self, id: Id, member: Option<u32>, which: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, which as u32)).copied()
    }

    fn add(&mut self, instruction: &Instruction) -> Result<()> {
        let of_member = matches!(instruction.op, Op::MemberName | Op::MemberDecorate);
        let member = if of_member { Some(instruction.word(1)?) } else { None };
        let (id, rest) = (instruction.word(0)?, 1 + usize::from(of_member));
        if matches!(instruction.op, Op::Name | Op::MemberName) {
            self.names.insert((id, member), instruction.string(rest));
        } else {
            let key = (id, member, instruction.word(rest)?);
            self.decorations.insert(key, instruction.word(rest + 1).unwrap_or(0));
        }
        Ok(())
    }
}

impl Module {
    /// `text_of` gives the text of a source file that the module names.
    pub fn parse(
        bytes: &[u8],
        entry: Option<&str>,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> std::result::Result<Module, Error> {
        Module::parse_stage(bytes, entry, false, text_of)
    }

    pub fn parse_vertex(
        bytes: &[u8],
        entry: Option<&str>,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> std::result::Result<Module, Error> {
        Module::parse_stage(bytes, entry, true, text_of)
    }

    fn parse_stage(
        bytes: &[u8],
        entry: Option<&str>,
        is_vertex: bool,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> Result<Module> {
        let (generator, mut instructions) = decode::decode(bytes)?;
        let mut annotations = Annotations::default();
        for instruction in &instructions {
            match instruction.op {
                Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate => {
                    annotations.add(instruction)?;
                }
                Op::GroupDecorate | Op::GroupMemberDecorate => {
                    return unsupported("a decoration group");
                }
                _ => {}
            }
        }
        let entry = choose_entry(&instructions, entry, is_vertex)?;
        let listing = Listing::new(&mut instructions, &annotations, text_of);
        let start = instructions.iter().position(|instruction| instruction.op == Op::Function);
        let functions = functions(instructions.split_off(start.or_malformed("it has no code")?))?;
        let language = language(generator, &instructions);
        Ok(Module { entry, globals: instructions, functions, annotations, listing, language })
    }

    pub fn stage(&self) -> Stage {
        self.entry.stage
    }

    /// Every id that the entry point's code names, and the code that it calls.
    pub(crate) fn used_ids(&self) -> HashSet<Id> {
        let (mut used, mut unread) = (HashSet::new(), vec![self.entry.function]);
        while let Some(id) = unread.pop() {
            let blocks = self.functions.get(&id).into_iter().flat_map(|function| &function.blocks);
            let operands = blocks
                .flat_map(|block| &block.instructions)
                .flat_map(|instruction| &instruction.parsed);
            unread.extend(operands.filter_map(Operand::id_ref_any).filter(|&id| used.insert(id)));
        }
        used
    }

    /// Whether it may reach buffers through their addresses.
    pub(crate) fn has_references(&self) -> bool {
        let wanted = [Capability::PhysicalStorageBufferAddresses as u32];
        self.globals.iter().any(|global| global.op == Op::Capability && global.operands == wanted)
    }

    /// Whether pixel rows count from the bottom, as in OpenGL.
    pub fn upward(&self) -> bool {
        self.entry.mode(ExecutionMode::OriginLowerLeft).is_some()
    }
}

impl Entry {
    pub fn mode(&self, mode: ExecutionMode) -> Option<&[u32]> {
        self.modes.get(&(mode as u32)).map(Vec::as_slice)
    }
}

fn language(generator: u32, instructions: &[Instruction]) -> Language {
    const NAGA: u32 = 28;
    const SLANG: u32 = 40;
    let source = instructions.iter().find(|instruction| instruction.op == Op::Source);
    match (generator, source.and_then(|source| source.named(0, SourceLanguage::from_u32).ok())) {
        (NAGA, _) => Language::Wgsl,
        (SLANG, _) | (_, Some(SourceLanguage::HLSL)) => Language::Hlsl,
        _ => Language::Other,
    }
}

fn choose_entry(
    instructions: &[Instruction],
    wanted: Option<&str>,
    is_vertex: bool,
) -> Result<Entry> {
    let mut entries = Vec::new();
    let mut other_model = None;
    for instruction in instructions.iter().filter(|instruction| instruction.op == Op::EntryPoint) {
        let stage = match instruction.named(0, ExecutionModel::from_u32)? {
            ExecutionModel::Vertex if is_vertex => Stage::Vertex,
            ExecutionModel::Fragment if !is_vertex => Stage::Fragment,
            ExecutionModel::GLCompute if !is_vertex => Stage::Compute,
            other => {
                other_model = Some(other);
                continue;
            }
        };
        let (function, name) = (instruction.word(1)?, instruction.string(2));
        entries.push(Entry { function, name, stage, modes: HashMap::new() });
    }
    let chosen = match (wanted, entries.as_slice(), other_model) {
        (_, [], _) if is_vertex => return usage("it has no vertex shader"),
        (_, [], Some(model)) => return unsupported(format!("a {model:?} shader")),
        (_, [], None) => return malformed("it has no entry point"),
        (None, [only], _) => Some(only),
        _ => entries.iter().find(|entry| entry.name == wanted.unwrap_or("main")),
    };
    let Some(mut entry) = chosen.cloned() else {
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let option = if is_vertex { "--vertex-entry" } else { "--entry" };
        return usage(format!("choose one of {} with {option}", names.join(", ")));
    };
    for instruction in instructions {
        if let (Op::ExecutionMode | Op::ExecutionModeId, [function, mode, operands @ ..]) =
            (instruction.op, instruction.operands.as_slice())
            && *function == entry.function
        {
            entry.modes.insert(*mode, operands.to_vec());
        }
    }
    Ok(entry)
}

fn functions(instructions: Vec<Instruction>) -> Result<HashMap<Id, Function>> {
    let mut functions = HashMap::new();
    let mut open: Option<(Id, Function)> = None;
    for instruction in instructions.into_iter().filter(|instruction| !instruction.is_remark) {
        let stray = || format!("{instruction} is out of place");
        let Some((id, function)) = &mut open else {
            if instruction.op != Op::Function {
                return malformed(stray());
            }
            open = Some((instruction.result, Function::default()));
            continue;
        };
        match (instruction.op, function.blocks.last_mut()) {
            (Op::FunctionParameter, None) => function.parameters.push(instruction.result),
            (Op::Label, _) => function.blocks.push(Block {
                label: instruction.result,
                instructions: Vec::new(),
                merge: None,
            }),
            (Op::FunctionEnd, _) => {
                order::sort_blocks(function)?;
                functions.insert(*id, std::mem::take(function));
                open = None;
            }
            (Op::SelectionMerge | Op::LoopMerge, Some(block)) => block.merge = Some(instruction),
            (_, Some(block)) => block.instructions.push(instruction),
            (_, None) => return malformed(stray()),
        }
    }
    if open.is_some() { malformed("it ends inside a function") } else { Ok(functions) }
}
