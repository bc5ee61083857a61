//! The opcode table.

macro_rules! opcodes {
    ($($name:ident)*) => {
        #[allow(clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($name,)*
            /// Not in the table. It is refused, by its text, if a warp reaches it.
            Unknown,
        }
    };
}

opcodes! {
    ATOM ATOMG ATOMS B2R BAR BMOV BPT BRA BREAK BRX BRXU BSSY BSYNC CALL CCTL CGAERRBAR CS2R
    DEPBAR ELECT ENDCOLLECTIVE ERRBAR EXIT FENCE LD LDC LDCU LDG LDGDEPBAR LDGSTS LDL LDS LDSM
    LEPC MATCH MEMBAR MOVM NANOSLEEP NOP QSPC R2UR RED REDG REDUX RET S2R S2UR SHFL ST STG STL STS
    STSM ULDC VOTE VOTEU WARPSYNC YIELD SEL FSEL
}
