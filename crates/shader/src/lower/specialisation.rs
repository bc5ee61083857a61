//! Specialisation constants.

use std::collections::HashSet;

use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op};

use super::{Lowering, Num};
use crate::error::{Error, OrMalformed, Result};
use crate::module::{Id, Instruction};
use crate::operations::wide;
use crate::types::Scalar;

impl<'a> Lowering<'a> {
    /// The value that a constant was given, if it is a specialisation constant.
    pub(super) fn specialised(
        &mut self,
        constant: &Instruction,
        default: &[Num<'a>],
    ) -> Result<Option<Vec<Num<'a>>>> {
        let Some(number) = self.decoration(constant.result, Decoration::SpecId) else {
            return Ok(None);
        };
        let of = self.result_type(constant)?;
        let scalar = of.scalar().or_malformed("a specialisation constant is no number")?;
        let names = self.names_of_constant(number);
        let words = if let Some(given) = self.binder.constant(&names, &[scalar])? {
            self.binder.note_constant(given.assumption);
            given.words.clone()
        } else {
            let word = |half| default.first().and_then(|part| part.half(half).constant());
            let borrowed = self.named_default(constant, number);
            let words =
                borrowed.clone().unwrap_or_else(|| [0, 1].into_iter().map_while(word).collect());
            let bits = words.iter().rfold(0, |high, &word| high << 32 | u64::from(word));
            let value = f64::from_bits(wide::convert(bits, scalar, Scalar::F64));
            self.binder.keep_default(&names[0], scalar, value);
            let Some(words) = borrowed else { return Ok(None) };
            words
        };
        self.constants.insert(number, words.clone());
        let words: Vec<_> = words.iter().map(|&word| self.builder.word(word)).collect();
        self.decode(&of, &words).map(Some)
    }

    /// `local_size_x_id` makes a nameless constant of 1. It stands for the named one with its number,
    /// as the application sets both at once.
    fn named_default(&self, constant: &Instruction, number: u32) -> Option<Vec<u32>> {
        let is_named = |it: &Instruction| !self.module.annotations.name(it.result, None).is_empty();
        let named = self.constants_numbered(number).find(|it| is_named(it))?;
        let is_one_word = named.op == Op::SpecConstant && named.operands.len() == 1;
        (is_one_word && !is_named(constant) && constant.operands == [1])
            .then(|| named.operands.clone())
    }

    fn constants_numbered(&self, number: u32) -> impl Iterator<Item = &Instruction> {
        let globals = self.module.globals.iter();
        globals.filter(move |it| self.decoration(it.result, Decoration::SpecId) == Some(number))
    }

    /// Constants that share a number are set together: by the name of any of them, or by the number.
    fn names_of_constant(&self, number: u32) -> Vec<String> {
        let sharing = self.constants_numbered(number);
        let names = sharing.map(|it| self.module.annotations.name(it.result, None).to_owned());
        names.filter(|name| !name.is_empty()).chain([number.to_string()]).collect()
    }

    /// The error for `what` cannot be, if it follows from specialisation constants through `ids`.
    pub(super) fn blame_constants(&self, ids: &[Id], what: &str) -> Option<Error> {
        let mut sources: HashSet<Id> = ids.iter().copied().collect();
        let mut settings = Vec::new();
        // A constant is declared after those that it is computed from.
        for global in self.module.globals.iter().rev() {
            if !sources.contains(&global.result) {
                continue;
            }
            sources.extend(global.parsed.iter().filter_map(Operand::id_ref_any));
            if let Some(number) = self.decoration(global.result, Decoration::SpecId) {
                let value = self.data(global.result).ok()?.parts.first()?.constant()?;
                let name = self.names_of_constant(number).swap_remove(0);
                settings.insert(0, format!("{name}={}", value as i32));
            }
        }
        (!settings.is_empty()).then(|| {
            Error::Usage(format!(
                "its specialisation constants ({}) give it {what}; set them with --uniform NAME=VALUE",
                settings.join(", ")
            ))
        })
    }
}
