//! Random programs, against each thread run alone. This checks that values reach their readers
//! however the micro-ops were optimised, and every pattern of access that has a way of its own.

use std::collections::HashMap;
use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use sim::{Launch, Memory, Path, Simulator};

/// R0 to R7 hold the data, and R8 the thread's index.
type Register = usize;
/// P0 or P1, and the value that it must have.
type Test = (usize, bool);

#[derive(Clone, Debug)]
enum Statement {
    Do(Option<Test>, Operation, [Register; 4]),
    If(Test, Vec<Statement>, Vec<Statement>),
    /// One to four times, by a register's low bits.
    Repeat(Register, Vec<Statement>),
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Move,
    Set(u32),
    Xor,
    Multiply,
    Wide,
    High,
    Select(Test),
    Compare(usize, Option<Test>),
    AddDoubles,
    /// It is run lane by lane.
    LongToFloat,
    /// Each thread has two elements of each size in each space. A register chooses if `varies`.
    Access {
        stores: bool,
        space: char,
        bytes: usize,
        varies: bool,
    },
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    use Operation::*;
    let test = || (0..2usize, any::<bool>());
    let access =
        (any::<bool>(), select(&['G', 'S', 'L'][..]), select(&[1, 4, 8, 16][..]), any::<bool>());
    let operation = prop_oneof![
        8 => select(&[Move, Move, Xor, Multiply, Wide, High, AddDoubles, LongToFloat][..]),
        1 => any::<u32>().prop_map(Set),
        1 => test().prop_map(Select),
        2 => (0..2usize, prop::option::of(test())).prop_map(|(into, or)| Compare(into, or)),
        4 => access.prop_map(|(stores, space, bytes, varies)| Access { stores, space, bytes, varies }),
    ];
    let plain = (prop::option::weighted(0.25, test()), operation, prop::array::uniform4(0..8usize))
        .prop_map(|(guard, operation, registers)| Statement::Do(guard, operation, registers));
    let nested = plain.clone().prop_recursive(2, 40, 6, move |inner| {
        let block = || vec(inner.clone(), 0..6);
        prop_oneof![
            (test(), block(), block()).prop_map(|(test, a, b)| Statement::If(test, a, b)),
            (0..8usize, block()).prop_map(|(count, body)| Statement::Repeat(count, body)),
        ]
    });
    vec(prop_oneof![4 => plain, 1 => nested], 0..40)
}

fn predicate((number, value): Test) -> String {
    format!("{}P{number}", if value { "" } else { "!" })
}

fn instruction(guard: &str, operation: Operation, [d, a, b, c]: [Register; 4]) -> String {
    let [wide_d, wide_a, wide_c] = [d, a, c].map(|register| register & !1);
    let text = match operation {
        Operation::Move => format!("MOV R{d}, R{a}"),
        Operation::Set(bits) => format!("MOV R{d}, {bits:#x}"),
        Operation::Xor => format!("LOP3.LUT R{d}, R{a}, R{b}, RZ, 0x3c, !PT"),
        Operation::Multiply => format!("IMAD R{d}, R{a}, R{b}, R{c}"),
        Operation::Wide => format!("IMAD.WIDE R{wide_d}, R{a}, R{b}, R{wide_c}"),
        Operation::High => format!("IMAD.HI.U32 R{d}, R{a}, R{b}, R{wide_c}"),
        Operation::Select(test) => format!("SEL R{d}, R{a}, R{b}, {}", predicate(test)),
        Operation::Compare(into, None) => format!("ISETP.GE.AND P{into}, PT, R{a}, R{b}, PT"),
        Operation::Compare(into, Some(or)) => {
            format!("ISETP.GE.OR P{into}, PT, R{a}, R{b}, {}", predicate(or))
        }
        Operation::AddDoubles => format!("DADD R{wide_d}, R{wide_a}, R{wide_c}"),
        Operation::LongToFloat => format!("I2F.U64 R{d}, R{wide_a}"),
        Operation::Access { stores, space, bytes, varies } => {
            let width = if bytes == 1 { "U8".into() } else { (8 * bytes).to_string() };
            let (data, chooser) =
                (d - d % bytes.div_ceil(4), if varies { a.to_string() } else { "Z".into() });
            let (thread, element) = if space == 'L' { ("Z", bytes) } else { ("8", 32 * bytes) };
            let (extended, base) = if space == 'G' { (".E", "R12.64") } else { ("", "R9") };
            let place = format!("[{base}+{:#x}]", 2 * element);
            let access = match stores {
                true => format!("ST{space}{extended}.{width} {place}, R{data}"),
                false => format!("LD{space}{extended}.{width} R{data}, {place}"),
            };
            return format!(
                "LOP3.LUT R9, R{chooser}, 0x1, RZ, 0xc0, !PT;
                IMAD R9, R9, {element:#x}, RZ;
                IMAD R9, R{thread}, {bytes:#x}, R9;
                IMAD.WIDE R12, R9, 0x1, R10;
                {guard} {access};\n"
            );
        }
    };
    format!("{guard} {text};\n")
}

fn write_listing(text: &mut String, statements: &[Statement], depth: usize) -> std::fmt::Result {
    for statement in statements {
        let (label, counter) = (text.len(), 14 + depth);
        match statement {
            Statement::Do(guard, operation, registers) => {
                let guard = guard.map_or(String::new(), |test| format!("@{}", predicate(test)));
                *text += &instruction(&guard, *operation, *registers);
                continue;
            }
            Statement::If(test, then, otherwise) => {
                writeln!(
                    text,
                    "BSSY B{depth}, `(.L_end{label});\n@{} BRA `(.L_then{label});",
                    predicate(*test)
                )?;
                write_listing(text, otherwise, depth + 1)?;
                writeln!(text, "BRA `(.L_end{label});\n.L_then{label}:")?;
                write_listing(text, then, depth + 1)?;
            }
            Statement::Repeat(count, body) => {
                writeln!(text, "BSSY B{depth}, `(.L_end{label});")?;
                writeln!(
                    text,
                    "LOP3.LUT R{counter}, R{count}, 0x3, RZ, 0xc0, !PT;\n.L_again{label}:"
                )?;
                write_listing(text, body, depth + 1)?;
                writeln!(text, "IADD3 R{counter}, R{counter}, -0x1, RZ;")?;
                writeln!(
                    text,
                    "ISETP.GE.AND P2, PT, R{counter}, RZ, PT;\n@P2 BRA `(.L_again{label});"
                )?;
            }
        }
        writeln!(text, ".L_end{label}:\nBSYNC B{depth};")?;
    }
    Ok(())
}

#[derive(Default)]
struct Thread {
    registers: [u32; 8],
    predicates: [bool; 2],
    /// By space, size and element.
    memory: HashMap<(char, usize, u32), Vec<u32>>,
}

impl Thread {
    fn holds(&self, (number, value): Test) -> bool {
        self.predicates[number] == value
    }

    fn run(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Do(Some(guard), ..) if !self.holds(*guard) => {}
                Statement::Do(_, operation, registers) => self.operate(*operation, *registers),
                Statement::If(test, then, otherwise) => {
                    self.run(if self.holds(*test) { then } else { otherwise })
                }
                Statement::Repeat(count, body) => {
                    (0..=self.registers[*count] % 4).for_each(|_| self.run(body))
                }
            }
        }
    }

    fn operate(&mut self, operation: Operation, [d, a, b, c]: [Register; 4]) {
        let old = self.registers;
        let pair = |at: Register| u64::from(old[at | 1]) << 32 | u64::from(old[at & !1]);
        let words = |whole: u64| vec![whole as u32, (whole >> 32) as u32];
        let (x, y) = (old[a], old[b]);
        let result = match operation {
            Operation::Move => vec![x],
            Operation::Set(bits) => vec![bits],
            Operation::Xor => vec![x ^ y],
            Operation::Multiply => vec![x.wrapping_mul(y).wrapping_add(old[c])],
            Operation::Wide => {
                words(pair(c).wrapping_add_signed(x as i32 as i64 * y as i32 as i64))
            }
            Operation::High => vec![words(pair(c).wrapping_add(u64::from(x) * u64::from(y)))[1]],
            Operation::Select(test) => vec![if self.holds(test) { x } else { y }],
            Operation::Compare(into, or) => {
                self.predicates[into] = x as i32 >= y as i32 || or.is_some_and(|or| self.holds(or));
                return;
            }
            Operation::AddDoubles => match [pair(c), pair(a)].map(f64::from_bits) {
                [nan, _] | [_, nan] if nan.is_nan() => words(nan.to_bits() | 1 << 51),
                [y, x] => words((x + y).to_bits()),
            },
            Operation::LongToFloat => vec![(pair(a) as f32).to_bits()],
            Operation::Access { stores, space, bytes, varies } => {
                let count = bytes.div_ceil(4);
                let key = (space, bytes, x & u32::from(varies));
                let element = self.memory.entry(key).or_insert(vec![0; count]);
                if stores {
                    element.copy_from_slice(&old[d - d % count..][..count]);
                    return element[0] &= if bytes == 1 { 0xff } else { !0 };
                }
                element.clone()
            }
        };
        self.registers[d - d % result.len()..][..result.len()].copy_from_slice(&result);
    }
}

const SEEDS: [u32; 8] = [1, 0x2c1b_3c6d, 0x9e37_79b9, 0xfff1_0003, 7, 0x297a_2d39, !0, 0x85eb_ca6b];
const RESULTS: u64 = 4096;

fn check(statements: &[Statement], shown: [bool; 8], threads: u32) {
    let mut text = String::from("S2R R8, SR_TID.X;\nLDC.64 R10, c[0x0][0x210];\n");
    for (register, seed) in SEEDS.iter().enumerate() {
        text += &format!("IMAD R{register}, R8, {seed:#x}, RZ;\n");
    }
    text += "ISETP.LT.AND P0, PT, R1, RZ, PT;\nISETP.LT.AND P1, PT, R2, RZ, PT;\n";
    write_listing(&mut text, statements, 0).unwrap();
    text += "IMAD.WIDE R12, R8, 0x20, R10;\n";
    for register in (0..8).filter(|&register| shown[register]) {
        text += &format!("STG.E [R12.64+{:#x}], R{register};\n", RESULTS + 4 * register as u64);
    }
    text += "EXIT;";

    let alone = |index: u32| {
        let registers = SEEDS.map(|seed| seed.wrapping_mul(index));
        let predicates = [1, 2].map(|at| (registers[at] as i32) < 0);
        let mut thread = Thread { registers, predicates, ..Thread::default() };
        thread.run(statements);
        (0..8).flat_map(move |at| (thread.registers[at] * u32::from(shown[at])).to_le_bytes())
    };
    let expected: Vec<u8> = (0..threads).flat_map(alone).collect();
    for path in Path::available() {
        let mut memory = Memory::new();
        let buffer = memory.allocate(2 * RESULTS).unwrap();
        let parameters = buffer.to_le_bytes();
        let launch = Launch {
            static_shared_bytes: 2048,
            ..Launch::new([1; 3], [threads, 1, 1], &parameters, &memory)
        };
        let outcome = Simulator::new(1).launch(&crate::program(&text, path), &launch, || ());
        let mut got = vec![0; expected.len()];
        assert!(memory.read(buffer + RESULTS, &mut got));
        assert_eq!(outcome.fault, None);
        assert!(got == expected, "on {path}:\n{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn a_warp_computes_what_its_threads_would_alone(
        statements in statements(),
        shown in any::<[bool; 8]>(),
        threads in prop_oneof![Just(32), 1..32u32],
    ) {
        check(&statements, shown, threads);
    }
}
