//! Decodes branches, calls, convergence and barriers. `execute` carries them out.

use lanes::ALL;
use sass::{Opcode::*, Operand, Register, Value};

use super::convergence_barrier::convergence_barrier;
use super::{Barrier, Callee, CodeMap, barrier, mbarrier, polls, warpgroup};
use crate::decode::{Content, Decoded, Decoder, Flag, Pair, Refusal, Word};
use crate::fault::{FaultKind, Trap};

/// What happens at the end of a basic block. Targets are indices of basic blocks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Terminator {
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
    Bsync {
        barrier: u8,
    },
    /// Fermi's `.S`: as `BSYNC`, but the lanes go on from `target`.
    BsyncAt {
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
    Yield,
    /// `SYNCS.PHASECHK.TRYWAIT`: the lanes stall for a while, unless `over` holds in all of them.
    Await {
        over: Flag,
    },
    /// There is no instruction here.
    FellOff,
}

pub(super) fn decode(d: &mut Decoder, code: &CodeMap, section: usize) -> Decoded<Terminator> {
    let targets = Targets { code, section };
    // Nothing counts calls in hardware any more, but listings still say so.
    d.hints(&["NOINC", "NODEC"]);
    if d.opcode() == BAR {
        return barrier::decode(d).map(Terminator::Barrier);
    }
    if let UCGABAR_ARV | UCGABAR_WAIT = d.opcode() {
        return Ok(Terminator::Barrier(barrier::of_cluster(d)));
    }
    if d.opcode() == WARPGROUP {
        return warpgroup::wait(d).map(Terminator::Barrier);
    }
    if d.opcode() == SYNCS {
        return mbarrier::try_waiting(d).map(|over| Terminator::Await { over });
    }
    let condition = d.optional_predicate().unwrap_or(Flag::TRUE);
    let unconditional = |terminator| {
        if condition == Flag::TRUE { Ok(terminator) } else { Err(Refusal("operand 1".into())) }
    };
    match d.opcode() {
        BRA | JMP => branch(d, targets, condition),
        BRX | BRXU | JMX | JMXU => {
            let next = code.address(section, d.instruction.offset + d.arch().instruction_bytes());
            let (value, displacement) =
                (d.source_pair()?, d.optional(Operand::integer).unwrap_or(0));
            let origin = if matches!(d.opcode(), BRX | BRXU) { next } else { 0 };
            Ok(Terminator::Indirect {
                base: origin.wrapping_add_signed(displacement),
                value,
                condition,
            })
        }
        CALL | RET => call_or_return(d, targets, condition),
        EXIT => Ok(Terminator::Exit { condition }),
        BSYNC => {
            d.hints(&["RECONVERGENT", "RELIABLE"]);
            unconditional(Terminator::Bsync { barrier: convergence_barrier(d)? })
        }
        BREAK => {
            d.hints(&["RELIABLE"]);
            Ok(Terminator::Break { barrier: convergence_barrier(d)?, condition })
        }
        WARPSYNC => {
            let mask = if d.modifier("ALL") { d.immediate(ALL) } else { d.source()? };
            unconditional(if d.modifier("COLLECTIVE") {
                Terminator::Collective { mask, resume: targets.target(d)? }
            } else {
                Terminator::SyncWarp { mask, exclusive: d.modifier("EXCLUSIVE") }
            })
        }
        ENDCOLLECTIVE => unconditional(Terminator::EndCollective),
        YIELD => unconditional(Terminator::Yield),
        NANOSLEEP => {
            d.hints(&["SYNCS", "WARP", "RAND"]);
            let nanoseconds = d.source()?;
            polls::sleep(d, nanoseconds);
            unconditional(Terminator::Yield)
        }
        _ => Err(Refusal::of_opcode(d.instruction)),
    }
}

#[derive(Clone, Copy)]
struct Targets<'a> {
    code: &'a CodeMap,
    section: usize,
}

impl Targets<'_> {
    fn address(self, d: &mut Decoder) -> Decoded<u64> {
        d.operand(|operand| match operand {
            Operand::Target(offset) => Some(self.code.address(self.section, *offset)),
            Operand::Function(name) => self.code.address_of(name),
            _ => None,
        })
    }

    fn target(self, d: &mut Decoder) -> Decoded<u32> {
        self.code
            .basic_block_at(self.address(d)?)
            .ok_or_else(|| Refusal("a jump to where the listing has no instruction".into()))
    }
}

fn branch(d: &mut Decoder, targets: Targets, condition: Flag) -> Decoded<Terminator> {
    if let Some(when_converged) = d.choice(&[("DIV", false), ("CONV", true)]) {
        let mask = match d.unread() {
            [Operand::Value(source), _]
                if source.inverted && source.value == Value::Register(Register::Zero) =>
            {
                d.source_with_modifiers()?;
                d.immediate(ALL)
            }
            [_, _] => d.source()?,
            _ => d.immediate(ALL),
        };
        return Ok(Terminator::BranchOnConvergence {
            target: targets.target(d)?,
            condition,
            mask,
            when_converged,
        });
    }
    let target = targets.target(d)?;
    Ok(if d.modifier("U") {
        Terminator::BranchTogether { any: d.modifier("ANY"), target, condition }
    } else {
        Terminator::Branch { target, condition }
    })
}

fn call_or_return(d: &mut Decoder, targets: Targets, condition: Flag) -> Decoded<Terminator> {
    let absolute = d.choice(&[("ABS", true), ("REL", false)]).unwrap_or(false);
    match d.unread() {
        [Operand::Function(name)] => {
            d.optional(Some);
            match targets.code.callee_named(name) {
                Some(Callee::BasicBlock(target)) => Ok(Terminator::Branch { target, condition }),
                Some(Callee::External(external)) => {
                    Ok(Terminator::CallExternal { external, condition })
                }
                None => Err(Refusal(format!("the function {name}"))),
            }
        }
        [Operand::Target(_)] if !absolute => {
            Ok(Terminator::Branch { target: targets.target(d)?, condition })
        }
        _ => {
            let value = d.source_pair()?;
            let base = if absolute {
                d.optional(Operand::integer).unwrap_or(0) as u64
            } else {
                targets.address(d)?
            };
            Ok(Terminator::Indirect { base, value, condition })
        }
    }
}

/// `LEPC`
pub(super) fn load_address(d: &mut Decoder, code: &CodeMap, section: usize) -> Decoded {
    let into = d.destination_pair::<u64>()?;
    let address = match d.unread() {
        [] => code.address(section, d.instruction.offset),
        _ => Targets { code, section }.address(d)?,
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
