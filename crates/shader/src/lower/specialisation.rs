//! Specialisation constants.

use std::collections::HashSet;

use rspirv::dr::Operand;
use rspirv::spirv::Decoration;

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
        let Some(given) = self.binder.constant(&names, &[scalar])? else {
            let word = |half| default.first().and_then(|part| part.half(half).constant());
            let bits = u64::from(word(1).unwrap_or(0)) << 32 | u64::from(word(0).unwrap_or(0));
            let number = f64::from_bits(wide::convert(bits, scalar, Scalar::F64));
            self.binder.keep_default(&names[0], scalar, number);
            return Ok(None);
        };
        self.binder.note_constant(given.assumption);
        self.constants.insert(number, given.words.clone());
        let words: Vec<_> = given.words.iter().map(|&word| self.builder.word(word)).collect();
        self.decode(&of, &words).map(Some)
    }

    /// Constants that share a number are set together: by the name of any of them, or by the number.
    fn names_of_constant(&self, number: u32) -> Vec<String> {
        let ids = self.module.globals.iter().map(|global| global.result);
        let sharing = ids.filter(|&id| self.decoration(id, Decoration::SpecId) == Some(number));
        let names = sharing.map(|id| self.module.annotations.name(id, None).to_owned());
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
