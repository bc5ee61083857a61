//! The opcode table. The parser, the decoder and the list in the manual all derive from it.

/// The kind of work that an opcode does, which mostly decides the pipe that it occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// A branch, call, return or `EXIT`: what Nsight's Branch Statistics count.
    Flow,
    /// Parks and rejoins lanes.
    Convergence,
    /// Block barriers, fences and waits.
    Synchronization,
    Load,
    Store,
    Atomic,
    /// Reads a constant bank.
    Constant,
    /// Reads a texture or surface.
    Texture,
    /// Exchanges values among the lanes of a warp.
    Warp,
    /// Integer addition, logic, shifts, comparisons, selects and moves.
    Alu,
    /// Single-precision arithmetic and integer multiplication.
    Fma,
    Half,
    Double,
    /// The slow unit: `MUFU`, most conversions and bit counts.
    Special,
    Tensor,
    /// Runs once for the warp, on uniform registers.
    Uniform,
    Other,
}

/// Which of an instruction's leading operands it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writes {
    Nothing,
    /// One register, with the predicates directly before and after it.
    Value,
    First,
    FirstTwo,
    AllButLast,
    /// Two registers, after an optional predicate.
    Texels,
}

macro_rules! opcodes {
    ($($class:ident, $writes:ident: $($name:ident)+;)+) => {
        #[allow(clippy::upper_case_acronyms, non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($($name,)+)+
            /// Not in the table. It is refused, by its text, if a warp reaches it.
            Unknown,
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$($(Opcode::$name,)+)+];

            pub fn from_name(name: &str) -> Opcode {
                match name {
                    $($(stringify!($name) => Opcode::$name,)+)+
                    _ => Opcode::Unknown,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $($(Opcode::$name => stringify!($name),)+)+
                    Opcode::Unknown => "?",
                }
            }

            pub fn class(self) -> Class {
                match self {
                    $($(Opcode::$name)|+ => Class::$class,)+
                    Opcode::Unknown => Class::Other,
                }
            }

            pub(crate) fn writes(self) -> Writes {
                match self {
                    $($(Opcode::$name)|+ => Writes::$writes,)+
                    Opcode::Unknown => Writes::Nothing,
                }
            }
        }
    };
}

opcodes! {
    Flow, Nothing: BRA BRX BRXU CALL EXIT JMP JMX JMXU KILL RET;
    Convergence, Nothing: BREAK BSSY BSYNC ENDCOLLECTIVE SSY WARPSYNC YIELD;
    Convergence, First: BMOV;
    Synchronization, Nothing:
        ACQBULK ARRIVES BAR CCTL CCTLL CCTLT CGAERRBAR DEPBAR ERRBAR FENCE LDGDEPBAR MEMBAR
        NANOSLEEP PREEXIT UCGABAR_ARV UCGABAR_WAIT UTMACCTL UTMACMDFLUSH WARPGROUP;
    Synchronization, Value: B2R SYNCS;

    Load, Value: LD LDG LDL LDS LDSM;
    Store, Nothing: LDGSTS ST STAS STG STL STS STSM SUST UBLKCP UBLKRED UTMALDG UTMAREDG UTMASTG;
    Atomic, Value: ATOM ATOMG ATOMS SUATOM;
    Atomic, Nothing: RED REDAS REDG SURED;
    Constant, Value: LDC;
    Texture, Texels: TEX TLD TLD4 TMML TXD TXQ;
    Texture, Value: SULD SUQUERY;

    Warp, Value: CREDUX MATCH MOVM REDUX SHFL;
    Warp, AllButLast: ELECT VOTE;

    Alu, Value:
        BMSK F2FP F2IP FCMP FMNMX FMNMX3 FSEL FSET I2FP I2I I2IP IABS IADD IADD3 IADD32I ICMP IMNMX
        ISCADD ISET ISUB LEA LOP LOP3 LOP32I MOV MOV32I P2R PRMT SEL SGXT SHF SHL SHR VABSDIFF
        VABSDIFF4 VIADD VIADDMNMX VIMNMX VIMNMX3;
    Alu, FirstTwo: FSETP ISETP PLOP3 PSETP;
    Alu, First: R2P;
    Fma, Value:
        FADD FADD2 FADD32I FFMA FFMA2 FFMA32I FHADD FHFMA FMUL FMUL2 FMUL32I FSWZADD IDP IMAD IMUL
        IMUL32I;
    Half, Value: HADD2 HFMA2 HMNMX2 HMUL2 HSET2 VHMNMX;
    Half, FirstTwo: HSETP2;
    Double, Value: DADD DFMA DMUL;
    Double, FirstTwo: DSETP;
    Special, Value: BREV F2F F2I FLO FRND I2F MUFU POPC;
    Special, First: FCHK;
    Tensor, Value: BGMMA BMMA DMMA HGMMA HMMA IGMMA IMMA OMMA QGMMA QMMA;

    Uniform, Value:
        CS2UR LDCU R2UR S2UR UBMSK UBREV UCLEA UF2F UF2FP UF2I UF2IP UFADD UFFMA UFLO UFMNMX UFMUL
        UFRND UFSEL UFSET UI2F UI2FP UI2I UI2IP UIABS UIADD3 UIMAD UIMNMX ULDC ULEA ULEPC ULOP ULOP3
        UMOV UP2UR UPOPC UPRMT USEL USGXT USHF USHL USHR UVIADD UVIMNMX;
    Uniform, FirstTwo: UFSETP UISETP UPLOP3 UPSETP;
    Uniform, First: UR2UP;
    Uniform, AllButLast: VOTEU;

    Other, Value: CS2R GETLMEMBASE LEPC QSPC RPCMOV S2R;
    Other, Nothing: BPT NOP PMTRIG SETCTAID SETLMEMBASE UBLKPF UTMAPF;
    Other, AllButLast: USETMAXREG;
}

impl Opcode {
    /// Whether its issues count as taken, not taken or diverged.
    pub fn is_flow(self) -> bool {
        self.class() == Class::Flow
    }

    /// The opcode that does the same work lane by lane: `IADD3` for `UIADD3`, else itself.
    pub fn lane_twin(self) -> Opcode {
        match (self, self.name().strip_prefix('U').map(Opcode::from_name)) {
            (Opcode::UP2UR, _) => Opcode::P2R,
            (Opcode::UR2UP, _) => Opcode::R2P,
            (_, None | Some(Opcode::Unknown)) => self,
            (_, Some(twin)) => twin,
        }
    }
}
