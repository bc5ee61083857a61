//! Reads one instruction's modifiers and operands, in order, and takes the micro-ops that it
//! becomes.

use lanes::{ForwardingOp, MicroOp};
use sass::{Arch, Instruction, Opcode, Operand, Predicate};

use super::split_mask::SplitMask;
use super::{Builder, Content, Flag, Input, OpKind, Output, Word, Writeback};
use crate::Probe;
use crate::registers::MaskReg;
use crate::state::State;

/// Why an instruction cannot be run: a phrase such as "the modifier .FOO".
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Refusal(pub String);

impl Refusal {
    pub fn of_opcode(instruction: &Instruction) -> Refusal {
        let name = instruction.mnemonic().split('.').next().unwrap_or_default();
        Refusal(format!("the opcode {name}"))
    }
}

pub(crate) type Decoded<T = ()> = Result<T, Refusal>;

pub(crate) fn refuse<T>(what: &str) -> Decoded<T> {
    Err(Refusal(what.into()))
}

pub(crate) struct Decoder<'a, 'b> {
    pub instruction: &'a Instruction,
    pub(super) builder: &'a mut Builder<'b>,
    unread_modifiers: Vec<&'a str>,
    unread_operands: &'a [Operand],
    on: MaskReg,
    temporaries: u8,
    temporary_flags: u8,
}

impl<'a, 'b> Decoder<'a, 'b> {
    pub fn new(instruction: &'a Instruction, builder: &'a mut Builder<'b>) -> Self {
        Decoder {
            instruction,
            builder,
            unread_modifiers: instruction.modifiers.iter().map(String::as_str).collect(),
            unread_operands: &instruction.operands,
            on: MaskReg::ACTIVE,
            temporaries: 0,
            temporary_flags: 0,
        }
    }

    pub fn arch(&self) -> Arch {
        self.builder.arch
    }

    pub fn opcode(&self) -> Opcode {
        self.instruction.opcode
    }

    /// Its index in [`crate::Program::instructions`].
    pub fn index(&self) -> u32 {
        self.builder.instruction
    }

    /// Takes the modifier, if it is there.
    pub fn modifier(&mut self, name: &str) -> bool {
        self.choice(&[(name, ())]).is_some()
    }

    /// Takes the first unread modifier that is among `choices`.
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let (at, meaning) =
            self.unread_modifiers.iter().enumerate().find_map(|(at, modifier)| {
                choices.iter().find(|(name, _)| name == modifier).map(|&(_, meaning)| (at, meaning))
            })?;
        self.unread_modifiers.remove(at);
        Some(meaning)
    }

    /// Takes a modifier that the instruction cannot do without.
    pub fn required<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.choice(choices).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            Refusal(format!("a form without one of .{}", names.join(", .")))
        })
    }

    /// Takes modifiers that change no result, such as cache hints.
    pub fn hints(&mut self, names: &[&str]) {
        self.unread_modifiers.retain(|modifier| !names.contains(modifier));
    }

    /// The operands not yet taken.
    pub fn unread(&self) -> &'a [Operand] {
        self.unread_operands
    }

    /// Takes the next operand if `accept` makes something of it.
    pub fn optional<T>(&mut self, accept: impl FnOnce(&'a Operand) -> Option<T>) -> Option<T> {
        let (next, rest) = self.unread_operands.split_first()?;
        accept(next).inspect(|_| self.unread_operands = rest)
    }

    pub fn operand<T>(&mut self, accept: impl FnOnce(&'a Operand) -> Option<T>) -> Decoded<T> {
        self.optional(accept).ok_or_else(|| self.unexpected_operand())
    }

    /// Takes an operand such as `SR_TID.X` or `PR`.
    pub fn name(&mut self) -> Decoded<&'a str> {
        self.operand(
            |operand| if let Operand::Word(word) = operand { Some(word.as_str()) } else { None },
        )
    }

    pub fn predicate(&mut self) -> Decoded<Flag> {
        self.optional_predicate().ok_or_else(|| self.unexpected_operand())
    }

    pub fn optional_predicate(&mut self) -> Option<Flag> {
        self.optional(|operand| {
            if let Operand::Predicate(predicate) = operand { Some(flag(*predicate)) } else { None }
        })
    }

    pub fn predicate_destination(&mut self) -> Decoded<Flag> {
        self.optional_predicate_destination().ok_or_else(|| self.unexpected_operand())
    }

    /// `PT` gives [`Flag::DISCARD`].
    pub fn optional_predicate_destination(&mut self) -> Option<Flag> {
        let predicate = self.optional(|operand| match operand {
            Operand::Predicate(predicate) if !predicate.negated => Some(*predicate),
            _ => None,
        })?;
        Some(self.writable(predicate))
    }

    /// A predicate that no operand names, to be read.
    pub fn readable(&self, predicate: Predicate) -> Flag {
        flag(predicate)
    }

    /// A predicate that the instruction writes, whether or not an operand names it.
    pub fn writable(&mut self, predicate: Predicate) -> Flag {
        if predicate.is_constant() {
            return Flag::DISCARD;
        }
        let written = flag(predicate);
        self.builder.overwrite(written.vreg);
        written
    }

    /// A register for passing a value between this instruction's micro-ops.
    pub fn temporary<T>(&mut self) -> Word<T> {
        self.temporaries += 1;
        self.word(Content::Temporary(self.temporaries))
    }

    pub fn temporary_flag(&mut self) -> Flag {
        self.temporary_flags += 1;
        Flag::new(MaskReg(MaskReg::FIRST_TEMPORARY + self.temporary_flags))
    }

    pub fn word<T>(&mut self, content: Content) -> Word<T> {
        Word::new(self.builder.vreg(content))
    }

    pub fn guard(&self) -> Flag {
        flag(self.instruction.guard)
    }

    /// Makes the micro-ops that follow obey the guard, and returns its probe if there is one.
    pub fn probe_guard(&mut self) -> Option<Probe> {
        let (probe, on) = (self.guard() != Flag::TRUE).then(|| self.builder.probe(self.guard()))?;
        self.on = on;
        Some(probe)
    }

    /// The micro-ops that `emit` makes run only where `condition` holds too.
    pub fn only_where(&mut self, condition: Flag, emit: impl FnOnce(&mut Self)) {
        let guarded = self.on;
        if condition != Flag::TRUE {
            let both = self.temporary_flag();
            self.push_on_masks(SplitMask {
                lanes: guarded,
                flag: condition,
                into: both.vreg,
                rest: MaskReg::DISCARD,
            });
            self.on = both.vreg;
        }
        emit(self);
        self.on = guarded;
    }

    pub fn probe(&mut self, predicate: Predicate) -> Probe {
        self.builder.probe(flag(predicate)).0
    }

    /// Where a micro-op finds the lanes that are active and whose guard holds.
    pub fn on(&self) -> MaskReg {
        self.on
    }

    pub fn push(&mut self, op: impl MicroOp<State>) {
        self.builder.push(op);
    }

    /// For a micro-op that touches no vector.
    pub fn push_on_masks(&mut self, op: impl ForwardingOp<State>) {
        self.builder.push_on_masks(op);
    }

    /// See [`Builder::push_with_operands`].
    pub fn push_with_operands<O: Output, I: Input, T: ForwardingOp<State>>(
        &mut self,
        kind: OpKind,
        operands: (O, I),
        op: impl FnOnce(Writeback, O, I) -> T + 'static,
    ) {
        self.builder.push_with_operands(kind, self.on, operands, op);
    }

    /// A number for an access site, one more each time.
    pub fn next_site(&mut self) -> u32 {
        self.builder.sites += 1;
        self.builder.sites - 1
    }

    /// A number for an instruction that addresses global memory, one more each time.
    pub fn next_inline_cache(&mut self) -> u8 {
        self.builder.inline_caches = self.builder.inline_caches.wrapping_add(1);
        self.builder.inline_caches
    }

    pub fn refuse(&mut self, Refusal(reason): Refusal) {
        self.builder.refusals.push((self.index() as usize, reason));
    }

    /// Takes all that is unread, and emits the micro-ops of other instructions under the same
    /// guard.
    pub fn replace(
        &mut self,
        with: &[Instruction],
        decode: impl Fn(&mut Decoder) -> Decoded,
    ) -> Decoded {
        (self.unread_modifiers, self.unread_operands) = (Vec::new(), &[]);
        with.iter().try_for_each(|instruction| {
            let mut decoder = Decoder { on: self.on, ..Decoder::new(instruction, self.builder) };
            decode(&mut decoder).and_then(|()| decoder.finish())
        })
    }

    /// Refuses whatever nobody read.
    pub fn finish(&self) -> Decoded {
        match (self.unread_modifiers.first(), self.unread_operands) {
            (Some(modifier), _) => Err(Refusal(format!("the modifier .{modifier}"))),
            (None, [_, ..]) => Err(self.unexpected_operand()),
            (None, []) => Ok(()),
        }
    }

    /// Blames an unread modifier first, as that is what gives an instruction other operands.
    pub fn unexpected_operand(&self) -> Refusal {
        let number = self.instruction.operands.len() - self.unread_operands.len() + 1;
        Refusal(match (self.unread_modifiers.first(), self.unread_operands) {
            (Some(modifier), _) => format!("the modifier .{modifier} with these operands"),
            (None, []) => format!("a form with {} operands", number - 1),
            (None, _) => format!("operand {number}"),
        })
    }
}

fn flag(predicate: Predicate) -> Flag {
    let plain = match predicate {
        _ if predicate.is_constant() => Flag::TRUE,
        Predicate { uniform: true, index, .. } => {
            Flag::new(MaskReg(MaskReg::FIRST_UNIFORM + index))
        }
        Predicate { index, .. } => Flag::new(MaskReg(index)),
    };
    if predicate.negated { plain.negated() } else { plain }
}
