use sass::{
    Address, Constant, Half, Immediate, Instruction, Opcode, Operand, Predicate, Register, Source,
    Symbol, Value,
};

fn parse(text: &str) -> Instruction {
    Instruction::parse(text).unwrap()
}

fn last(text: &str) -> Operand {
    parse(text).operands.pop().unwrap()
}

fn plain(value: Value) -> Operand {
    Operand::Value(value.into())
}

#[test]
fn guard_mnemonic_and_text() {
    let instruction = parse("  #!P2   IMAD.WIDE.U32\tR2, R5, 0x4, R2 ; a remark, with; marks");
    assert_eq!(instruction.guard, Predicate { index: 2, uniform: false, negated: true });
    assert_eq!(instruction.opcode, Opcode::IMAD);
    assert_eq!(instruction.modifiers, ["WIDE", "U32"]);
    assert_eq!(instruction.mnemonic(), "IMAD.WIDE.U32");
    assert_eq!(instruction.text, "@!P2 IMAD.WIDE.U32 R2, R5, 0x4, R2");
}

#[test]
fn values() {
    let immediate = |immediate| plain(Value::Immediate(immediate));
    assert_eq!(last("MOV R0, -0x20"), immediate(Immediate::Integer(-32)));
    assert_eq!(last("FADD R0, R1, -1.5e+03"), immediate(Immediate::Real(-1500.0)));
    assert_eq!(last("FADD R0, R1, +INF "), immediate(Immediate::Real(f64::INFINITY)));
    assert_eq!(
        last("FADD R0, R1, -QNAN"),
        immediate(Immediate::Nan { negative: true, field: None })
    );
    let constant = Constant { bank: 2, index: Register::General(6), offset: -12 };
    assert_eq!(last("LDC R0, c [0x2] [R6+-0xc]"), plain(Value::Constant(constant)));
    let symbol = Symbol { name: "f".into(), addend: 0x150, half: Half::High };
    assert_eq!(last("MOV R0, 32@hi((f + 0x150))"), plain(Value::Symbol(symbol)));
    let decorated = Source {
        negated: true,
        absolute: true,
        selectors: vec!["H1_H1".into()],
        reuse: true,
        ..Value::Register(Register::General(3)).into()
    };
    assert_eq!(last("HADD2 R0, R1, -|R3|.reuse.H1_H1"), Operand::Value(decorated));
}

#[test]
fn addresses() {
    let (base, uniform) = (Register::General(2), Register::Zero);
    let bare = Address { base, wide: None, scale: 1, uniform, offset: 0, symbol: None };
    let global = Address { wide: Some(true), offset: -4, ..bare.clone() };
    assert_eq!(last("LDG.E R0, desc[UR4][R2.64+-0x4]"), Operand::Address(global));
    let shared = Address { scale: 4, uniform: Register::Uniform(5), offset: 16, ..bare };
    assert_eq!(last("LDS R0, [R2.X4+UR5+0x10]"), Operand::Address(shared));
}

#[test]
fn only_relative_places_are_targets() {
    assert_eq!(last("RET.REL.NODEC R20 0x0"), Operand::Target(0));
    assert_eq!(last("RET.ABS.NODEC R20 0x0").integer(), Some(0));
    assert_eq!(last("BRX R8 -0x170 (*\"BRANCH_TARGETS .L_x_1\"*)").integer(), Some(-0x170));
    assert_eq!(last("CALL.ABS.NOINC `(vprintf)"), Operand::Function("vprintf".into()));
}

#[test]
fn what_is_unknown_is_kept() {
    let instruction = parse("FROB.X R0, cx[UR4][0x0], R999");
    assert_eq!(instruction.opcode, Opcode::Unknown);
    assert_eq!(instruction.operands[1], Operand::Word("cx[UR4][0x0]".into()));
    assert_eq!(instruction.operands[2], Operand::Word("R999".into()));
}

#[test]
fn dataflow() {
    let show = |registers: Vec<Register>, predicates: Vec<Predicate>| {
        let registers = registers.into_iter().map(|register| match register {
            Register::General(index) => format!("R{index}"),
            Register::Uniform(index) => format!("UR{index}"),
            Register::Zero => "RZ".into(),
        });
        let predicates = predicates.into_iter().map(|predicate| format!("P{}", predicate.index));
        registers.chain(predicates).collect::<Vec<_>>().join(" ")
    };
    for (text, written, read) in [
        ("IADD3.X R2, P0, R5, R2, RZ, P1, !PT", "R2 P0", "R5 R2 P1"),
        ("LOP3.LUT P0, RZ, R8, 0x8, RZ, 0xc0, !PT", "P0", "R8"),
        ("PLOP3.LUT P0, PT, P1, P2, PT, 0x80, 0x0", "P0", "P1 P2"),
        ("VOTE.ALL P1, P2", "P1", "P2"),
        ("R2P PR, R3, 0x5", "P0 P2", "R3"),
        ("IMAD.WIDE R2, R5, UR4, R6", "R2 R3", "R5 UR4 R6 R7"),
        ("DSETP.LT.AND P1, PT, R8, 4, PT", "P1", "R8 R9"),
        ("F2F.F32.F64 R0, R2", "R0", "R2 R3"),
        ("I2F.F64 R2, R0", "R2 R3", "R0"),
        ("F2I.F64 R0, R2", "R0", "R2 R3"),
        ("SHF.R.U64 R0, R1, 0x1, R3", "R0", "R1 R3"),
        ("STG.E.64 desc[UR4][R2.64], R4", "", "R2 R3 R4 R5"),
        ("LDS.128 R4, [R0]", "R4 R5 R6 R7", "R0"),
    ] {
        let parsed = parse(text);
        assert_eq!(
            show(parsed.written_registers(), parsed.written_predicates()),
            written,
            "{text}"
        );
        assert_eq!(show(parsed.read_registers(), parsed.read_predicates()), read, "{text}");
    }
}
