//! The instructions that waves issue, as text with their places in the source.

use std::collections::{HashMap, HashSet};

use profile::{Flow, Function, Hint, Position, SourceFile};
use rspirv::binary::Disassemble;
use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op, Op, SelectionControl};

use super::{Annotations, Id, Instruction};

#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub instructions: Vec<profile::Instruction>,
    /// One for each instruction.
    pub classes: Vec<OpClass>,
    /// For the branches that have one.
    pub hints: HashMap<u32, Hint>,
    pub functions: Vec<Function>,
    pub files: Vec<SourceFile>,
}

/// What an instruction may be to the search for conditionals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OpClass {
    Select,
    Mix,
    Multiply,
    Other,
}

impl Listing {
    /// Also tells each instruction its index.
    pub(super) fn new(
        instructions: &mut [Instruction],
        annotations: &Annotations,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> Listing {
        let spellings = spellings(instructions, annotations);
        let mut lines = Lines::new(instructions);
        let mut listing = Listing::default();
        let derived = instructions.iter().filter(|it| it.op == Op::SpecConstantOp);
        let derived: HashSet<Id> = derived.map(|it| it.result).collect();
        let (mut position, mut previous) = (None, (0, None));
        for instruction in instructions {
            if let Some((file, line)) = lines.stated_by(instruction) {
                let file = lines.file_index(file, &mut listing.files, &text_of);
                position = file.filter(|_| line > 0).map(|file| Position { file, line });
            } else if instruction.op == Op::Function {
                let symbol = spelling_of(instruction.result, &spellings);
                listing.functions.push(Function { symbol, first: listing.instructions.len() });
            } else if let (Op::SelectionMerge, &[_, control]) =
                (instruction.op, &*instruction.operands)
            {
                // Its branch comes next.
                let branch = listing.instructions.len() as u32;
                listing.hints.extend(hint(control).map(|hint| (branch, hint)));
            } else if !listing.functions.is_empty() && is_issued(instruction) {
                // glslang gives `i < COUNT` the line that declares a derived specialisation constant.
                let reads = || instruction.parsed.iter().filter_map(Operand::id_ref_any);
                if reads().any(|id| derived.contains(&id)) && reads().any(|id| id == previous.0) {
                    position = previous.1;
                }
                previous = (instruction.result, position);
                instruction.listed = Some(listing.instructions.len() as u32);
                listing.classes.push(class_of(instruction));
                listing.instructions.push(profile::Instruction {
                    offset: instruction.offset,
                    text: text(instruction, &spellings),
                    flow: flow(instruction.op),
                    source: position.into_iter().collect(),
                });
            }
        }
        listing
    }

    /// Where an instruction is, for a message.
    pub fn place(&self, index: u32) -> String {
        let instruction = &self.instructions[index as usize];
        match instruction.source.first() {
            Some(position) => format!("{}:{}", self.files[position.file].path, position.line),
            None => format!("byte {} (`{}`)", instruction.offset, instruction.text),
        }
    }

    /// The source line of an instruction.
    pub fn line(&self, index: u32) -> Option<&str> {
        let position = self.instructions[index as usize].source.first()?;
        self.files[position.file].line(position.line)
    }
}

/// Line information, in either of SPIR-V's two forms.
#[derive(Default)]
struct Lines {
    strings: HashMap<Id, String>,
    numbers: HashMap<Id, u32>,
    /// From a `DebugSource` to the string that names its file.
    debug_sources: HashMap<Id, Id>,
    /// Texts that the module holds, by the string that names the file.
    embedded: HashMap<Id, String>,
    indices: HashMap<Id, Option<usize>>,
}

const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// Code of this file was inlined into the user's, and belongs to the line that called it.
const INLINED: &str = "<inlined>";

/// The set's name ends in its version, and later versions only add to it.
fn is_debug_info(instruction: &Instruction) -> bool {
    instruction.set.as_ref().is_some_and(|set| set.starts_with("NonSemantic.Shader.DebugInfo."))
}

impl Lines {
    fn new(instructions: &[Instruction]) -> Lines {
        let mut lines = Lines::default();
        let mut continued = 0;
        for instruction in instructions {
            let debug = is_debug_info(instruction);
            match (instruction.op, instruction.operands.as_slice()) {
                (Op::String, _) => {
                    drop(lines.strings.insert(instruction.result, instruction.string(0)))
                }
                (Op::Constant, &[number]) => drop(lines.numbers.insert(instruction.result, number)),
                (Op::Source, &[_, _, file, _, ..]) => {
                    lines.embedded.insert(file, instruction.string(3));
                    continued = file;
                }
                (Op::SourceContinued, _) => {
                    lines.embedded.entry(continued).or_default().push_str(&instruction.string(0));
                }
                (Op::ExtInst, &[_, DEBUG_SOURCE, file, ref text @ ..]) if debug => {
                    lines.debug_sources.insert(instruction.result, file);
                    let text = text.first().and_then(|text| lines.strings.get(text));
                    lines.embedded.extend(text.map(|text| (file, text.clone())));
                    continued = file;
                }
                (Op::ExtInst, [_, DEBUG_SOURCE_CONTINUED, text]) if debug => {
                    lines
                        .embedded
                        .entry(continued)
                        .or_default()
                        .extend(lines.strings.get(text).cloned());
                }
                _ => {}
            }
        }
        lines
    }

    fn stated_by(&self, instruction: &Instruction) -> Option<(Id, u32)> {
        match (instruction.op, instruction.operands.as_slice()) {
            (Op::Line, &[file, line, ..]) => {
                self.strings.get(&file).is_none_or(|name| name != INLINED).then_some((file, line))
            }
            (Op::NoLine | Op::FunctionEnd, _) => Some((0, 0)),
            (Op::ExtInst, [_, DEBUG_NO_LINE]) if is_debug_info(instruction) => Some((0, 0)),
            (Op::ExtInst, [_, DEBUG_LINE, source, line, ..]) if is_debug_info(instruction) => {
                Some((*self.debug_sources.get(source)?, *self.numbers.get(line)?))
            }
            _ => None,
        }
    }

    /// A name in angle brackets stands for code that a tool added.
    fn file_index(
        &mut self,
        name: Id,
        files: &mut Vec<SourceFile>,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> Option<usize> {
        *self.indices.entry(name).or_insert_with(|| {
            let path = self.strings.get(&name).filter(|path| !path.starts_with('<'))?;
            // glslang puts a record of its options before the text, and then `#line 1`.
            let embedded =
                self.embedded.get(&name).map(|text| match text.split_once("#line 1\n") {
                    Some((options, text)) if options.starts_with("// OpModuleProcessed") => text,
                    _ => text,
                });
            let text = text_of(path).or(embedded.map(str::to_owned));
            files.push(SourceFile { path: path.clone(), text, library: false });
            Some(files.len() - 1)
        })
    }
}

fn is_issued(instruction: &Instruction) -> bool {
    use Op::*;
    !instruction.is_remark
        && !matches!(
            instruction.op,
            FunctionParameter | Label | Variable | SelectionMerge | LoopMerge | Undef
        )
}

fn flow(op: Op) -> Option<Flow> {
    match op {
        Op::Branch | Op::BranchConditional | Op::Switch => Some(Flow::Branch),
        Op::FunctionCall => Some(Flow::Call),
        Op::Return | Op::ReturnValue => Some(Flow::Return),
        Op::Kill | Op::TerminateInvocation => Some(Flow::Exit),
        _ => None,
    }
}

fn hint(control: u32) -> Option<Hint> {
    match SelectionControl::from_bits_truncate(control) {
        SelectionControl::FLATTEN => Some(Hint::Flatten),
        SelectionControl::DONT_FLATTEN => Some(Hint::Branch),
        _ => None,
    }
}

fn class_of(instruction: &Instruction) -> OpClass {
    match instruction.op {
        Op::Select => OpClass::Select,
        Op::FMul | Op::VectorTimesScalar => OpClass::Multiply,
        _ if instruction.extended() == Some(GlslStd450Op::FMix) => OpClass::Mix,
        _ => OpClass::Other,
    }
}

/// Names for ids that have them, values for scalar constants, and offsets for labels.
fn spellings(instructions: &[Instruction], annotations: &Annotations) -> HashMap<Id, String> {
    let mut spellings = HashMap::new();
    let mut types = HashMap::new();
    let mut labels = Vec::new();
    for instruction in instructions {
        let id = instruction.result;
        // glslang appends a function's parameter types to its name.
        let name = annotations.name(id, None).split('(').next().unwrap_or_default();
        let spelling = match (instruction.op, instruction.operands.as_slice()) {
            (Op::TypeFloat | Op::TypeInt, _) => {
                types.insert(id, (instruction.op, instruction.operands.first().copied()));
                continue;
            }
            (Op::Label, _) => {
                labels.push(id);
                continue;
            }
            (Op::Constant, &[word]) => match types.get(&instruction.result_type) {
                Some((Op::TypeFloat, Some(16))) => {
                    format!("{:?}", half::f16::from_bits(word as u16))
                }
                Some((Op::TypeFloat, _)) => format!("{:?}", f32::from_bits(word)),
                _ => (word as i32).to_string(),
            },
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            _ => name.into(),
        };
        if is_issued(instruction) {
            spellings.extend(
                labels.drain(..).map(|label| (label, format!("{:#x}", instruction.offset))),
            );
        }
        if !spelling.is_empty() {
            spellings.insert(id, spelling);
        }
    }
    spellings
}

fn spelling_of(id: Id, spellings: &HashMap<Id, String>) -> String {
    spellings.get(&id).cloned().unwrap_or_else(|| format!("%{id}"))
}

/// The mnemonic, then the result and the operands.
fn text(instruction: &Instruction, spellings: &HashMap<Id, String>) -> String {
    let (mnemonic, skipped) = match instruction.extended() {
        Some(extended) => (format!("{extended:?}"), 2),
        None => (format!("Op{:?}", instruction.op), 0),
    };
    let result = (instruction.result != 0).then(|| spelling_of(instruction.result, spellings));
    let spell = |operand: &Operand| match operand.id_ref_any() {
        Some(id) => spelling_of(id, spellings),
        None => operand.disassemble(),
    };
    let operands = result.into_iter().chain(instruction.parsed.iter().skip(skipped).map(spell));
    format!("{mnemonic} {}", operands.collect::<Vec<_>>().join(", ")).trim_end().into()
}
