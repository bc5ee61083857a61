//! One test for each `.sass` file here, run on every path. `docs/adding-an-instruction.md` explains
//! the `//!` lines in which a file gives its launch and what must come of it.

mod supported;

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use sass::{Arch, Listing};
use sim::{FaultKind, Issue, Launch, Linkage, Mask, Memory, Observer, Path, Program};
use sim::{Simulator, WarpId};

fn main() -> ExitCode {
    let mut trials = vec![Trial::test("the_manual_lists_every_opcode", supported::check)];
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/listings")).unwrap() {
        let file = file.unwrap();
        if let Some(name) = file.file_name().to_str().unwrap().strip_suffix(".sass") {
            trials.push(Trial::test(name, move || {
                let text = fs::read_to_string(file.path())?;
                Path::available().into_iter().for_each(|path| check(&text, path));
                Ok(())
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(text: &str, path: Path) {
    let all = |key: &'static str| {
        let settings = text.lines().filter_map(|line| line.strip_prefix("//! ")?.split_once(": "));
        settings.filter(move |&(item, _)| item == key).map(|(_, value)| value)
    };
    let one = |key| all(key).next();
    let size = |key, default| [one(key).map_or(default, |size| size.parse().unwrap()), 1, 1];
    let arch = one("arch").map_or(Arch::HOPPER, |name| name.parse().unwrap());
    let sections = Listing::parse(text, arch).unwrap().sections;
    let program = Program::link(arch, sections, &Linkage::NONE, path);

    let (mut memory, pointer_bytes) =
        if arch == Arch::FERMI { (Memory::with_narrow_addresses(), 4) } else { (Memory::new(), 8) };
    let (mut parameters, mut buffers) = (Vec::new(), Vec::new());
    for buffer in all("buffer") {
        let (before, after) = buffer.split_once("=>").unwrap_or((buffer, buffer));
        let (mut before, after) = (words(before), words(after));
        before.resize(after.len(), 0);
        let address = memory.allocate(4 * after.len() as u64).unwrap();
        let bytes: Vec<u8> = before.iter().flat_map(|word| word.to_le_bytes()).collect();
        assert!(memory.write(address, &bytes));
        parameters.extend(&address.to_le_bytes()[..pointer_bytes]);
        buffers.push((address, after));
    }
    let launch = Launch {
        static_shared_bytes: 2048,
        ..Launch::new(size("grid", 1), size("block", 32), &parameters, &memory)
    };
    let outcome = Simulator::new(1).launch(&program, &launch, || Counts::of(&program));

    let refusal = outcome.fault.map(|fault| match fault.kind {
        FaultKind::Unsupported(what) => what,
        _ => panic!("{fault:?}"),
    });
    assert_eq!(refusal.as_deref(), one("refuses"));
    for (address, expected) in buffers {
        let mut bytes = vec![0; 4 * expected.len()];
        assert!(memory.read(address, &mut bytes));
        let found: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        assert_eq!(found, expected, "on {}", path.name());
    }
    if let Some(expected) = one("taken, not taken, diverged") {
        assert_eq!(outcome.observers[0].branches[..], words(expected));
    }
}

/// Integers in decimal or hexadecimal, floats with a point, and `VALUE*TIMES`.
fn words(text: &str) -> Vec<u32> {
    let run = |item: &str| {
        let (value, times) = item.split_once('*').unwrap_or((item, "1"));
        let word = match value.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
            None if value.contains('.') => value.parse::<f32>().unwrap().to_bits(),
            None => value.parse::<i64>().unwrap() as u32,
        };
        vec![word; times.parse().unwrap()]
    };
    text.split_whitespace().flat_map(run).collect()
}

struct Counts {
    /// For each run.
    ends_in_flow: Vec<bool>,
    branches: [u32; 3],
}

impl Counts {
    fn of(program: &Program) -> Counts {
        let flows: Vec<_> = program.instructions().map(|item| item.opcode.is_flow()).collect();
        let lasts =
            program.basic_blocks().iter().map(|basic_block| basic_block.instructions().last());
        let ends_in_flow = lasts.map(|last| last.is_some_and(|last| flows[last])).collect();
        Counts { ends_in_flow, branches: [0; 3] }
    }
}

impl Observer for Counts {
    type Warp = ();

    fn start_warp(&mut self, _: WarpId, _: Mask) {}

    fn issue(&mut self, (): &mut (), Issue { basic_block, active, jumped, .. }: Issue) {
        let outcome = [active, 0].iter().position(|&lanes| lanes == jumped).unwrap_or(2);
        self.branches[outcome] += u32::from(self.ends_in_flow[basic_block]);
    }

    fn finish_warp(&mut self, (): ()) {}
}
