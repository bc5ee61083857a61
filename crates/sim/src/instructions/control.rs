//! Decodes branches, calls, convergence and barriers. `execute` carries them out.

use lanes::ALL;
use sass::{Instruction, Opcode::*, Operand, Register, Value};

use super::joins::convergence_barrier;
use super::{Barrier, Callee, Code, barrier, phases};
use crate::decode::{Content, Decoded, Decoder, Flag, Pair, Refusal, Word};
use crate::fault::{FaultKind, Trap};

/// What happens at the end of a run. Targets are indices of runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Control {
    Next,
    /// Lanes jump if both their guard and `condition` hold.
    Branch {
        target: u32,
        condition: Flag,
    },
    /// `BRA.U`: all active lanes jump if all would, or with `any` if one would.
    BranchTogether {
        any: bool,
        target: u32,
        condition: Flag,
    },
    /// `BRA.DIV` and `BRA.CONV`: asks whether the lanes of `mask` are all here.
    BranchOnConvergence {
        target: u32,
        condition: Flag,
        mask: Word,
        when_converged: bool,
    },
    /// To `base` plus each lane's own value.
    Indirect {
        base: u64,
        value: Pair,
        condition: Flag,
    },
    CallExternal {
        external: u32,
        condition: Flag,
    },
    Exit {
        condition: Flag,
    },
    /// `BSYNC`
    Join {
        barrier: u8,
    },
    /// Fermi's `.S`: as `BSYNC`, but the lanes go on from `target`.
    JoinAt {
        barrier: u8,
        target: u32,
    },
    Break {
        barrier: u8,
        condition: Flag,
    },
    /// `exclusive` lets lanes with different masks go on only one mask at a time.
    SyncWarp {
        mask: Word,
        exclusive: bool,
    },
    /// The lanes of `mask` run what follows as one, and then each resumes where its own said.
    Collective {
        mask: Word,
        resume: u32,
    },
    EndCollective,
    Barrier(Barrier),
    /// `YIELD` and `NANOSLEEP` let the warp's other lanes run.
    Yield {
        sleeps: bool,
    },
    /// `SYNCS.PHASECHK.TRYWAIT`: the lanes stall for a while, unless `over` holds in all of them.
    Await {
        over: Flag,
    },
    /// There is no instruction here.
    FellOff,
}

impl Control {
    pub fn ends_run(instruction: &Instruction) -> bool {
        let names_spaces = matches!(instruction.opcode, QSPC | FENCE | UBLKCP | UBLKRED);
        instruction.opcode.is_flow()
            // Fermi's mark for where lanes rejoin.
|| instruction.has_modifier("S") && !names_spaces
|| Control::is_retried(instruction)
            || matches!(
                instruction.opcode,
                BSYNC | BREAK | WARPSYNC | ENDCOLLECTIVE | BAR | YIELD | NANOSLEEP
            )
    }

    /// Such an instruction is a run by itself, so that trying again repeats nothing else.
    pub fn is_retried(instruction: &Instruction) -> bool {
        instruction.opcode == SYNCS && instruction.has_modifier("TRYWAIT")
    }
}

pub(super) fn decode(d: &mut Decoder, code: &Code, section: usize) -> Decoded<Control> {
    let place = Place { code, section };
    // Nothing counts calls in hardware any more, but listings still say so.
    d.hints(&["NOINC", "NODEC"]);
    if d.opcode() == BAR {
        return barrier::decode(d).map(Control::Barrier);
    }
    if d.opcode() == SYNCS {
        return phases::try_waiting(d).map(|over| Control::Await { over });
    }
    let condition = d.optional_predicate().unwrap_or(Flag::TRUE);
    let unconditional = |control| {
        if condition == Flag::TRUE { Ok(control) } else { Err(Refusal("operand 1".into())) }
    };
    match d.opcode() {
        BRA | JMP => branch(d, place, condition),
        BRX | BRXU | JMX | JMXU => {
            let next = code.address(section, d.instruction.offset + d.arch().instruction_bytes());
            let (value, displacement) =
                (d.source_pair()?, d.optional(Operand::integer).unwrap_or(0));
            let origin = if matches!(d.opcode(), BRX | BRXU) { next } else { 0 };
            Ok(Control::Indirect {
                base: origin.wrapping_add_signed(displacement),
                value,
                condition,
            })
        }
        CALL | RET => call_or_return(d, place, condition),
        EXIT => Ok(Control::Exit { condition }),
        BSYNC => {
            d.hints(&["RECONVERGENT", "RELIABLE"]);
            unconditional(Control::Join { barrier: convergence_barrier(d)? })
        }
        BREAK => {
            d.hints(&["RELIABLE"]);
            Ok(Control::Break { barrier: convergence_barrier(d)?, condition })
        }
        WARPSYNC => {
            let mask = if d.modifier("ALL") { d.immediate(ALL) } else { d.source()? };
            unconditional(if d.modifier("COLLECTIVE") {
                Control::Collective { mask, resume: place.target(d)? }
            } else {
                Control::SyncWarp { mask, exclusive: d.modifier("EXCLUSIVE") }
            })
        }
        ENDCOLLECTIVE => unconditional(Control::EndCollective),
        YIELD => unconditional(Control::Yield { sleeps: false }),
        NANOSLEEP => {
            d.hints(&["SYNCS", "WARP", "RAND"]);
            d.source::<u32>()?;
            unconditional(Control::Yield { sleeps: true })
        }
        _ => Err(Refusal::of_opcode(d.instruction)),
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    code: &'a Code,
    section: usize,
}

impl Place<'_> {
    fn address(self, d: &mut Decoder) -> Decoded<u64> {
        d.operand(|operand| match operand {
            Operand::Target(offset) => Some(self.code.address(self.section, *offset)),
            Operand::Function(name) => self.code.address_of(name),
            _ => None,
        })
    }

    fn target(self, d: &mut Decoder) -> Decoded<u32> {
        self.code
            .run_at(self.address(d)?)
            .ok_or_else(|| Refusal("a jump to where the listing has no instruction".into()))
    }
}

fn branch(d: &mut Decoder, place: Place, condition: Flag) -> Decoded<Control> {
    if let Some(when_converged) = d.choice(&[("DIV", false), ("CONV", true)]) {
        let mask = match d.unread() {
            [Operand::Value(source), _]
                if source.inverted && source.value == Value::Register(Register::Zero) =>
            {
                d.marked_source()?;
                d.immediate(ALL)
            }
            [_, _] => d.source()?,
            _ => d.immediate(ALL),
        };
        return Ok(Control::BranchOnConvergence {
            target: place.target(d)?,
            condition,
            mask,
            when_converged,
        });
    }
    let target = place.target(d)?;
    Ok(if d.modifier("U") {
        Control::BranchTogether { any: d.modifier("ANY"), target, condition }
    } else {
        Control::Branch { target, condition }
    })
}

fn call_or_return(d: &mut Decoder, place: Place, condition: Flag) -> Decoded<Control> {
    let absolute = d.choice(&[("ABS", true), ("REL", false)]).unwrap_or(false);
    match d.unread() {
        [Operand::Function(name)] => {
            d.optional(Some);
            match place.code.callee_named(name) {
                Some(Callee::Run(target)) => Ok(Control::Branch { target, condition }),
                Some(Callee::External(external)) => {
                    Ok(Control::CallExternal { external, condition })
                }
                None => Err(Refusal(format!("the function {name}"))),
            }
        }
        [Operand::Target(_)] if !absolute => {
            Ok(Control::Branch { target: place.target(d)?, condition })
        }
        _ => {
            let value = d.source_pair()?;
            let base = if absolute {
                d.optional(Operand::integer).unwrap_or(0) as u64
            } else {
                place.address(d)?
            };
            Ok(Control::Indirect { base, value, condition })
        }
    }
}

/// `LEPC`
pub(super) fn load_address(d: &mut Decoder, code: &Code, section: usize) -> Decoded {
    let into = d.destination_pair::<u64>()?;
    let address = match d.unread() {
        [] => code.address(section, d.instruction.offset),
        _ => Place { code, section }.address(d)?,
    };
    let address = d.immediate_pair::<u64>(address);
    d.copy(into.low(), address.low());
    d.copy(into.high(), address.high());
    Ok(())
}

/// `RPCMOV`. Compiled code uses the two words of `Rpc` only as spare registers.
pub(super) fn move_return_address(d: &mut Decoder) -> Decoded {
    d.required(&[("32", ())])?;
    let half = |d: &mut Decoder| {
        let high = d.optional(|operand| match operand {
            Operand::Word(word) => ["Rpc.LO", "Rpc.HI"].iter().position(|name| name == word),
            _ => None,
        })?;
        Some(d.word(Content::Spare(high as u8)))
    };
    let into = half(d).map_or_else(|| d.destination(), Ok)?;
    let from = half(d).map_or_else(|| d.source(), Ok)?;
    d.copy(into, from);
    Ok(())
}

/// `BPT`
pub(super) fn trap(d: &mut Decoder) -> Decoded {
    d.hints(&["TRAP", "INT"]);
    d.optional(Operand::integer);
    d.warp_wide(|_, lanes| Err(Trap { kind: FaultKind::Trap, lanes }));
    Ok(())
}
