//! Instructions that compute a lane's results from that lane's registers alone.
//!
//! A common form gets a branch-free closure of its own, which the compiler vectorises. The rest of
//! its family shares a general one. `tests/instructions` checks both against a real GPU.

mod add;
mod bits;
mod coefficients;
mod compare;
mod convert;
mod dot_product;
mod double;
mod format;
mod half;
mod interpolation;
mod logic;
mod moves;
mod multiply;
mod pack;
mod shapes;
mod shift;
pub(crate) mod single;
mod source_modifiers;
mod special;
mod video;

use sass::Opcode;

pub(crate) use dot_product::{DotProduct, ROWS};
pub(crate) use double::with_nan;
pub(crate) use format::{Extreme, Format, Rounding, low_bits, power_of_two};
pub(crate) use video::Integer;

use crate::decode::{Decoded, Decoder, Refusal};

pub(crate) fn decode(d: &mut Decoder) -> Decoded {
    handler(d.opcode()).ok_or_else(|| Refusal::of_opcode(d.instruction))?(d)
}

fn handler(opcode: Opcode) -> Option<fn(&mut Decoder) -> Decoded> {
    use Opcode::*;
    Some(match opcode.lane_twin() {
        MOV => moves::mov,
        SEL => moves::sel,
        FSEL => moves::fsel,
        P2R => moves::p2r,
        R2P => moves::r2p,

        IADD => add::iadd,
        IADD3 => add::iadd3,
        LEA => add::lea,
        IABS => add::iabs,
        IMAD => multiply::imad,
        IDP => multiply::idp,
        LOP3 => logic::lop3,
        PLOP3 => logic::plop3,
        SHF => shift::shf,
        PRMT => bits::prmt,
        BMSK => bits::bmsk,
        SGXT => bits::sgxt,
        BREV => bits::brev,
        FLO => bits::flo,
        POPC => bits::popc,
        VIADD => video::viadd,
        IMNMX | VIMNMX => video::vimnmx,
        VIMNMX3 => video::vimnmx3,
        VIADDMNMX => video::viaddmnmx,
        VABSDIFF => video::vabsdiff,
        VABSDIFF4 => video::vabsdiff4,

        ISETP => compare::isetp,
        FSETP => compare::fsetp,
        FSET => compare::fset,
        DSETP => compare::dsetp,

        FADD => single::fadd,
        FMUL => single::fmul,
        FFMA => single::ffma,
        FMNMX => single::fmnmx,
        FMNMX3 => single::fmnmx3,
        FCHK => single::fchk,
        MUFU => special::mufu,
        DADD => double::dadd,
        DMUL => double::dmul,
        DFMA => double::dfma,
        HADD2 => half::hadd2,
        HMUL2 => half::hmul2,
        HFMA2 => half::hfma2,
        HMNMX2 => half::hmnmx2,
        VHMNMX => half::vhmnmx,
        HSET2 => half::hset2,
        HSETP2 => half::hsetp2,

        F2F => convert::f2f,
        FRND => convert::frnd,
        F2I => convert::f2i,
        I2F | I2FP => convert::i2f,
        I2I => pack::i2i,
        I2IP => pack::i2ip,
        F2IP => pack::f2ip,
        F2FP => pack::f2fp,
        _ => return None,
    })
}
