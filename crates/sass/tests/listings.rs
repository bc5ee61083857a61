use proptest::{prelude::*, test_runner::RngSeed};
use sass::{Arch, Immediate, Instruction, Listing, MAX_INSTRUCTION_BYTES, Operand, Value};

const NVDISASM: &str = r#"
	.target	sm_90a
	.section	.nv.info,"",@"SHT_CUDA_INFO"
        /*0000*/ 	.byte	0x04, 0x2f
	.section	.text.scale,"ax",@progbits
        .type           scale,@function
        .other          scale,@"STO_CUDA_ENTRY STV_DEFAULT"
scale:
.text.scale:
	//## File "a, b.h", line 3 inlined at "é.h", line 5
	//## File "é.h", line 5 inlined at "main.cu", line 9
	//## File "main.cu", line 9
        /*0000*/                   MOV R20, 32@lo((scale + .L_x_0@srel)) ;
        /*0010*/               @P0 CALL.REL.NOINC `($scale$helper) ;
.L_x_0:
	//## File "main.cu", line 10
        /*0020*/                   FSEL R9, R9, -QNAN , P2 ;   /* 0xfff0000009097808 */
                                                               /* 0x000fe20001000000 */
        .type           $scale$helper,@function
$scale$helper:
        /*0030*/                   RET.REL.NODEC R20 `(scale) ;
.L_x_1:
"#;

const CUOBJDUMP: &str = "
Fatbin elf code:
================
arch = sm_52
	code for sm_52
		Function : old
        /*0008*/                   EXIT ;
		..........
	code for sm_80
		Function : twice
	.headerflags	@\"EF_CUDA_SM80\"
        /*0000*/                   RET.ABS.NODEC R20 0x0 ;   /* 0x0000000014007950 */
		..........
		Function : idle
        /*0000*/                   EXIT ;
        /*0010*/                   BRA 0x10;
		..........
Fatbin ptx code:
";

fn parse(text: &str) -> Listing {
    Listing::parse(text, Arch::HOPPER).unwrap()
}

fn error(text: &str) -> String {
    Listing::parse(text, Arch::HOPPER).unwrap_err().to_string()
}

#[test]
fn nvdisasm_labels_become_offsets() {
    let section = &parse(NVDISASM).sections[0];
    let texts: Vec<&str> = section.instructions.iter().map(|code| &*code.text).collect();
    assert_eq!(texts[..2], ["MOV R20, 32@lo((scale + 0x20))", "@P0 CALL.REL.NOINC 0x30"]);
    assert_eq!(section.instructions[3].target(), Some(0));
    assert_eq!(section.labels, [0, 0x20, 0x30]);
    let functions: Vec<_> =
        section.functions.iter().map(|function| (&*function.name, function.offset)).collect();
    assert_eq!(functions, [("scale", 0), ("$scale$helper", 0x30)]);
    assert!(section.is_kernel);
}

#[test]
fn inline_chains_last_until_the_next() {
    let listing = parse(NVDISASM);
    let chain = |index: usize| -> Vec<_> {
        let source = &listing.sections[0].instructions[index].source;
        source.iter().map(|at| (&*at.file, at.line)).collect()
    };
    assert_eq!(chain(1), [("a, b.h", 3), ("é.h", 5), ("main.cu", 9)]);
    assert_eq!(chain(2), [("main.cu", 10)]);
}

#[test]
fn the_encoding_gives_a_nan_its_payload() {
    let nan = Immediate::Nan { negative: true, field: Some(0xfff0_0000) };
    let operand = &parse(NVDISASM).sections[0].instructions[2].operands[2];
    assert_eq!(*operand, Operand::Value(Value::Immediate(nan).into()));
}

#[test]
fn cuobjdump_gives_the_supported_architecture() {
    let listing = parse(CUOBJDUMP);
    assert_eq!(listing.arch, Arch(80));
    let sections: Vec<_> =
        listing.sections.iter().map(|section| (&*section.name, section.is_kernel)).collect();
    assert_eq!(sections, [("twice", false), ("idle", true)]);
}

#[test]
fn pasted_code_needs_few_addresses() {
    let text = "My kernel:\n#P0 BRA.U 0x10; skips one\nNOP;\n/*0010*/ EXIT;";
    let listing = Listing::parse(text, Arch::FERMI).unwrap();
    let offsets: Vec<_> = listing.sections[0].instructions.iter().map(|code| code.offset).collect();
    assert_eq!(offsets, [0, 8, 16]);
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    for clean in [NVDISASM, CUOBJDUMP, "EXIT;"] {
        let saved = clean.replace('\n', " \r\n").replace("    ", "\t");
        assert_eq!(parse(&saved), parse(clean));
    }
}

#[test]
fn errors_name_the_line_and_cause() {
    assert_eq!(error("int main() { return 0; }"), "it holds no SASS instruction");
    assert_eq!(error("NOP;\nhello there;"), "line 2: `hello there` is not an instruction");
    assert_eq!(
        error("NOP;\nMOV R0, 0x1"),
        "line 2: `MOV R0, 0x1` does not end in `;`; is the listing cut short?"
    );
    assert_eq!(
        error("BRA `(.L_x_7);"),
        "line 1: the label `.L_x_7` is not defined; is the listing cut short?"
    );
    assert_eq!(
        error("NOP;\n/*0008*/ EXIT;"),
        "line 2: this instruction is at 0x8, but 0x10 comes next; \
         lines are missing, or the code is not for sm_90"
    );
    assert_eq!(
        error(".target sm_52\nEXIT;"),
        "line 1: `sm_52` is not a supported architecture; those are \
         sm_21, sm_75, sm_80, sm_86, sm_89, sm_90, sm_100, sm_120"
    );
    assert_eq!(
        error(&format!("NOP;\nMOV R0, {};", "(".repeat(MAX_INSTRUCTION_BYTES))),
        "line 2: the instruction is longer than the limit of 65536 bytes"
    );
}

fn damaged_listing() -> impl Strategy<Value = String> {
    let edits =
        prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[ -~é\n]{0,3}"), 1..6);
    (prop::sample::select(vec![NVDISASM, CUOBJDUMP]), edits).prop_map(|(text, edits)| {
        let mut chars: Vec<char> = text.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(chars.len());
            chars.splice(at..chars.len().min(at + removed), inserted.chars());
        }
        chars.into_iter().collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn whatever_parses_prints_and_parses_again(text in damaged_listing()) {
        let sections = Listing::parse(&text, Arch::HOPPER).map(|listing| listing.sections);
        for instruction in sections.iter().flatten().flat_map(|section| &section.instructions) {
            prop_assert_eq!(&Instruction::parse(&instruction.text).unwrap().text, &instruction.text);
        }
    }

    #[test]
    fn dataflow_stays_within_the_operands(
        opcode in prop::sample::select(sass::Opcode::ALL),
        rest in r"(\.(64|128|WIDE|F64|E))* ((-?\|?U?R(Z|25[0-9]|1)|!?P[T0-9]|PR|0x[0-9a-f]{1,17}|c?\[R254\+0x1\]|[ -~]),? ){0,6}",
    ) {
        let instruction = Instruction::parse(&format!("{}{rest}", opcode.name())).unwrap();
        prop_assert!(instruction.written_registers().len() <= 4 * instruction.destinations().len());
        prop_assert!(instruction.read_registers().len() <= 4 * instruction.sources().len());
    }
}
