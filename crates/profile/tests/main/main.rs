//! The profile file and the journal, whole and damaged.

mod file;
mod journal;

use std::time::{Duration, SystemTime};

use profile::{
    Builder, Counts, Dim3, Flow, Instruction, InstructionCounts, Kernel, Launch, NewLaunch,
    Position, Profile, Sink, SourceFile, Target,
};

fn add_kernel(sink: &mut dyn Sink, name: &str) -> usize {
    let file = SourceFile { path: format!("{name}.cu"), text: Some("é\n".into()), library: false };
    let source = vec![Position { file: sink.add_file(file).unwrap(), line: 1 }];
    let instruction = |offset, text: &str, flow| Instruction {
        offset,
        text: text.into(),
        flow,
        source: source.clone(),
    };
    let kernel = Kernel {
        name: name.into(),
        symbol: name.into(),
        target: Target::Sass(90),
        instructions: vec![
            instruction(0, "NOP", None),
            instruction(16, "NOP", None),
            instruction(32, "EXIT", Some(Flow::Exit)),
        ],
        functions: Vec::new(),
        conditionals: Vec::new(),
    };
    sink.add_kernel(kernel).unwrap()
}

fn counts(warps: u64) -> Counts {
    let plain = InstructionCounts {
        executed: warps,
        threads: 32 * warps,
        threads_on: 32 * warps,
        ..Default::default()
    };
    let exit =
        InstructionCounts { taken: Some(warps), not_taken: Some(0), diverged: Some(0), ..plain };
    [plain, plain, exit].into_iter().collect()
}

fn launch(kernel: usize, warps: u32, second: u64) -> NewLaunch {
    NewLaunch {
        launch: Launch::new(kernel, Dim3([warps, 1, 1]), Dim3([32, 1, 1])),
        counts: counts(warps.into()),
        started: SystemTime::UNIX_EPOCH + Duration::from_secs(second),
    }
}

fn example() -> Profile {
    let mut builder = Builder::default();
    let kernel = add_kernel(&mut builder, "first");
    for (second, warps) in [(0, 2), (1, 5), (2, 2)] {
        builder.add_launch(launch(kernel, warps, second)).unwrap();
    }
    builder.finish()
}
