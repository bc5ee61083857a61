//! One instruction: its guard, mnemonic and operands.

use std::sync::Arc;

use super::{MAX_INSTRUCTION_BYTES, Problem, excerpt, operand::operand};
use crate::{Instruction, Opcode, Operand, Predicate, Source, Value};

impl Instruction {
    /// Reads one instruction, such as `@P0 IADD3 R0, R1, 0x1, RZ`, and places it at offset 0.
    pub fn parse(text: &str) -> Result<Instruction, Problem> {
        let text = text.split_once(';').map_or(text, |(code, _remark)| code);
        let text = text.split_once("(*").map_or(text, |(code, _annotation)| code);
        if text.len() > MAX_INSTRUCTION_BYTES {
            return Err(Problem::TooLong);
        }
        let malformed = || Problem::NotAnInstruction(excerpt(text.trim()));
        let words: Vec<&str> = text.split_whitespace().collect();
        // Forums turn `@P0` into `#P0`.
        let written_guard = words.first().and_then(|word| word.strip_prefix(['@', '#']));
        let guard = match written_guard {
            Some(guard) => operand(guard).predicate().ok_or_else(malformed)?,
            None => Predicate::TRUE,
        };
        let words = &words[usize::from(written_guard.is_some())..];
        let mnemonic = words.first().filter(|word| is_mnemonic(word)).ok_or_else(malformed)?;
        let mut parts = mnemonic.split('.');
        let opcode = Opcode::from_name(parts.next().unwrap_or_default());

        let mut text = written_guard.map(|guard| format!("@{guard} ")).unwrap_or_default();
        text += &words.join(" ");
        let mut instruction = Instruction {
            offset: 0,
            guard,
            opcode,
            modifiers: parts.map(String::from).collect(),
            operands: split(&words[1..].join(" ")).iter().map(|text| operand(text)).collect(),
            text,
            source: Arc::default(),
        };
        instruction.mark_destination();
        Ok(instruction)
    }

    /// Turns the last operand into the place or function that it stands for.
    fn mark_destination(&mut self) {
        use Opcode::*;
        let relative = matches!(self.opcode, BRA | BSSY | SSY | LEPC | ULEPC)
            || matches!(self.opcode, CALL | RET) && self.has_modifier("REL")
            || self.opcode == WARPSYNC && self.has_modifier("COLLECTIVE");
        let Some(last) = self.operands.last_mut() else { return };
        if let Some(offset) = last.integer().and_then(|offset| u32::try_from(offset).ok())
            && relative
        {
            *last = Operand::Target(offset);
        } else if let Operand::Value(Source { value: Value::Symbol(symbol), .. }) = last
            && self.opcode.is_flow()
            && symbol.addend == 0
        {
            *last = Operand::Function(std::mem::take(&mut symbol.name));
        }
    }
}

fn is_mnemonic(word: &str) -> bool {
    let name = word.split('.').next().unwrap_or_default();
    name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '.')
}

/// Parts operands at commas and at spaces (`BRX R8 -0x170`), except within brackets and before
/// one (`c[0x2] [0x0]`). The results hold no spaces.
fn split(text: &str) -> Vec<String> {
    let mut operands = vec![String::new()];
    let mut depth = 0usize;
    for (at, c) in text.char_indices() {
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        match c {
            ' ' if depth > 0 || text[at..].starts_with(" [") => {}
            ' ' | ',' if depth == 0 => operands.push(String::new()),
            _ => operands.last_mut().into_iter().for_each(|operand| operand.push(c)),
        }
    }
    operands.retain(|operand| !operand.is_empty());
    operands
}
