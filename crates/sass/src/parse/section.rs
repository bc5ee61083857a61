//! Collects the lines of one code section, and resolves its labels when it ends.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use super::{ParseError, Problem, excerpt, line::Code, operand::is_name_char};
use crate::{
    Arch, Function, Immediate, Instruction, Opcode, Operand, Section, Source, SourceLine, Value,
};

pub(super) struct OpenSection<'a> {
    name: &'a str,
    arch: Arch,
    /// `None` where the listing does not mark kernels.
    pub is_kernel: Option<bool>,
    pub function_names: Vec<&'a str>,
    labels: HashMap<&'a str, u32>,
    lines: Vec<(usize, Code<'a>, Arc<[SourceLine]>)>,
}

impl<'a> OpenSection<'a> {
    pub fn new(name: &'a str, arch: Arch, is_kernel: Option<bool>) -> Self {
        let labels = HashMap::from([(name, 0)]);
        OpenSection { name, arch, is_kernel, function_names: vec![name], labels, lines: Vec::new() }
    }

    fn next_offset(&self) -> u32 {
        (self.lines.len() as u32).saturating_mul(self.arch.instruction_bytes())
    }

    pub fn label(&mut self, name: &'a str) {
        self.labels.insert(name, self.next_offset());
    }

    pub fn push(
        &mut self,
        line: usize,
        code: Code<'a>,
        source: Arc<[SourceLine]>,
    ) -> Result<(), Problem> {
        if !code.terminated {
            Instruction::parse(code.text)?;
            return Err(Problem::Unterminated(excerpt(code.text)));
        }
        let expected = self.next_offset();
        if let Some(found) = code.offset.filter(|found| *found != expected) {
            return Err(Problem::Gap { found, expected, arch: self.arch });
        }
        self.lines.push((line, code, source));
        Ok(())
    }

    pub fn finish(self) -> Result<Section, ParseError> {
        let offsets = (0..).step_by(self.arch.instruction_bytes() as usize);
        let mut instructions = Vec::with_capacity(self.lines.len());
        for ((line, code, source), offset) in self.lines.iter().zip(offsets) {
            let parsed = self.resolve_labels(code.text).and_then(|text| Instruction::parse(&text));
            let mut instruction = parsed.map_err(|problem| problem.at(*line))?;
            (instruction.offset, instruction.source) = (offset, source.clone());
            if self.arch != Arch::FERMI {
                fill_nan_payloads(&mut instruction, code.encoding);
            }
            instructions.push(instruction);
        }

        let end = self.next_offset();
        let mut functions: Vec<Function> = (self.function_names.iter())
            .filter_map(|&name| {
                Some(Function { name: name.into(), offset: *self.labels.get(name)? })
            })
            .filter(|function| function.offset < end)
            .collect();
        functions.sort_by_key(|function| function.offset);
        functions.dedup_by_key(|function| function.offset);
        let mut labels: Vec<u32> = self.labels.into_values().filter(|at| *at < end).collect();
        labels.sort_unstable();
        labels.dedup();
        // Only a separately compiled function returns to an absolute address.
        let returns = |code: &Instruction| code.opcode == Opcode::RET && code.has_modifier("ABS");
        let is_kernel = self.is_kernel.unwrap_or_else(|| !instructions.iter().any(returns));
        Ok(Section { name: self.name.into(), is_kernel, instructions, functions, labels })
    }

    /// Rewrites `` `(label) `` and `label@srel` as offsets.
    fn resolve_labels(&self, text: &'a str) -> Result<Cow<'a, str>, Problem> {
        let offset = |label: &str| match self.labels.get(label) {
            Some(offset) => Ok(format!("{offset:#x}")),
            None => Err(Problem::UndefinedLabel(excerpt(label))),
        };
        if let Some((before, after)) = text.split_once("@srel") {
            let start = before.trim_end_matches(is_name_char);
            return Ok(format!("{start}{}{after}", offset(&before[start.len()..])?).into());
        }
        if let Some((before, rest)) = text.split_once("`(")
            && let Some((label, after)) = rest.split_once(')')
        {
            let is_jump = before.contains(".REL") || before.contains("BRA");
            if label.starts_with(".L") || is_jump && self.labels.contains_key(label) {
                return Ok(format!("{before}{}{after}", offset(label)?).into());
            }
        }
        Ok(text.into())
    }
}

/// From sm_75 on, an immediate is the upper half of the first word of the encoding.
fn fill_nan_payloads(instruction: &mut Instruction, encoding: Option<u64>) {
    for operand in &mut instruction.operands {
        if let Operand::Value(Source { value: Value::Immediate(immediate), .. }) = operand
            && let Immediate::Nan { field, .. } = immediate
        {
            *field = encoding.map(|word| (word >> 32) as u32);
        }
    }
}
