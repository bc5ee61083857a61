//! Bytes to instructions. rspirv checks each against the grammar.

use std::collections::HashMap;
use std::fmt;

use rspirv::binary::{Consumer, ParseAction, parse_words};
use rspirv::dr;
use rspirv::spirv::{GlslStd450Op, MAGIC_NUMBER, Op};

use super::Id;
use crate::error::{Error, Result, malformed};

const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub op: Op,
    /// Bytes from the start of the module.
    pub offset: u32,
    /// 0 where there is none, as for `result`.
    pub result_type: Id,
    pub result: Id,
    /// The words after those two.
    pub operands: Vec<u32>,
    /// The same, as the grammar reads them.
    pub parsed: Vec<dr::Operand>,
    /// For `OpExtInst`, the name of its instruction set.
    pub set: Option<String>,
    /// It only describes the code, as `OpLine` does.
    pub is_remark: bool,
    /// Its index in the listing, if it is one that waves issue.
    pub listed: Option<u32>,
}

impl Instruction {
    pub fn word(&self, index: usize) -> Result<u32> {
        let word = self.operands.get(index).copied();
        word.ok_or_else(|| Error::Malformed(format!("{self} lacks an operand")))
    }

    pub fn words_from(&self, index: usize) -> &[u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// An operand that is one of an enumeration.
    pub fn named<T>(&self, index: usize, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        from_word(word).ok_or_else(|| Error::Malformed(format!("{self} has the operand {word}")))
    }

    pub fn string(&self, index: usize) -> String {
        let bytes = self.words_from(index).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }

    pub fn extended(&self) -> Option<GlslStd450Op> {
        self.set.as_deref().filter(|&set| set == "GLSL.std.450")?;
        GlslStd450Op::from_u32(*self.operands.get(1)?)
    }

    /// The labels that it may jump to, in the order of its operands.
    pub fn targets(&self) -> Vec<Id> {
        let skipped = match self.op {
            Op::Branch => 0,
            Op::BranchConditional | Op::Switch => 1,
            _ => return Vec::new(),
        };
        self.parsed.iter().skip(skipped).filter_map(dr::Operand::id_ref_any).collect()
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Op{:?} at byte {}", self.op, self.offset)
    }
}

/// Returns the number of the tool that wrote the module, and its instructions.
pub(super) fn decode(bytes: &[u8]) -> Result<(u32, Vec<Instruction>)> {
    let (chunks, rest) = bytes.as_chunks();
    let words: Vec<u32> = match chunks.first().map(|&magic| u32::from_le_bytes(magic)) {
        Some(MAGIC_NUMBER) => chunks.iter().map(|&word| u32::from_le_bytes(word)).collect(),
        Some(magic) if magic.swap_bytes() == MAGIC_NUMBER => {
            chunks.iter().map(|&word| u32::from_be_bytes(word)).collect()
        }
        _ => return malformed("it does not start with the magic number 0x07230203"),
    };
    if !rest.is_empty() || words.len() < HEADER_WORDS {
        return malformed(format!("it is cut short, at {} bytes", bytes.len()));
    }
    let spans = spans(&words)?;
    let mut parsed = Parsed(Vec::new());
    parse_words(&words, &mut parsed).map_err(|error| Error::Malformed(error.to_string()))?;

    let mut sets = HashMap::new();
    let instructions = parsed.0.into_iter().zip(spans).map(|(parsed, span)| {
        let ids =
            usize::from(parsed.result_type.is_some()) + usize::from(parsed.result_id.is_some());
        let op = parsed.class.opcode;
        let mut instruction = Instruction {
            op,
            offset: 4 * span.start as u32,
            result_type: parsed.result_type.unwrap_or(0),
            result: parsed.result_id.unwrap_or(0),
            operands: words[span][1 + ids..].to_vec(),
            parsed: parsed.operands,
            set: None,
            is_remark: matches!(op, Op::Line | Op::NoLine | Op::Nop),
            listed: None,
        };
        if op == Op::ExtInstImport {
            sets.insert(instruction.result, instruction.string(0));
        } else if matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            instruction.set = instruction.operands.first().and_then(|set| sets.get(set)).cloned();
            instruction.is_remark =
                instruction.set.as_ref().is_some_and(|set| set.starts_with("NonSemantic."));
        }
        instruction
    });
    // The number belongs in the high half, and naga puts it in the low.
    let generator = if words[2] >> 16 == 0 { words[2] } else { words[2] >> 16 };
    Ok((generator, instructions.collect()))
}

/// Each instruction's words. This refuses what would make rspirv panic.
fn spans(words: &[u32]) -> Result<Vec<std::ops::Range<usize>>> {
    let mut spans = Vec::new();
    let mut start = HEADER_WORDS;
    while let Some(&first) = words.get(start) {
        let (end, byte) = (start + (first >> 16) as usize, 4 * start);
        let Some([_, operands @ ..]) = words.get(start..end) else {
            return malformed(format!("the instruction at byte {byte} is cut short"));
        };
        let inner = operands.get(2).copied().and_then(Op::from_u32);
        if first & 0xffff == Op::SpecConstantOp as u32
            && matches!(
                inner,
                Some(Op::Constant | Op::SpecConstant | Op::SpecConstantOp | Op::Switch)
            )
        {
            return malformed(format!("the constant at byte {byte} has an impossible operation"));
        }
        spans.push(start..end);
        start = end;
    }
    Ok(spans)
}

struct Parsed(Vec<dr::Instruction>);

impl Consumer for Parsed {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, instruction: dr::Instruction) -> ParseAction {
        self.0.push(instruction);
        ParseAction::Continue
    }
}
