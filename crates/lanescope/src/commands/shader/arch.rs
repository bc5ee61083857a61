//! `--arch`: asking AMD's driver what each conditional became.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use profile::{Compilation, Construct, Form};
use radv::{Driver, GPUS, Gpu, Kind, Question};
use shader::Program;

use crate::status::StatusLine;

#[derive(clap::Args)]
#[command(next_help_heading = "Launching")]
#[group(id = "driver")]
pub struct Args {
    /// Take fates, the wave's width and costs from Mesa's driver for this AMD GPU: polaris10,
    /// vega10, navi10, navi21, navi31, navi48, or its name in LLVM, such as gfx1030
    #[arg(long, value_name = "GPU", value_parser = parse_gpu)]
    arch: Option<&'static Gpu>,
}

impl Args {
    /// `wave` is the width that the user asked for, if any.
    pub fn compile(
        &self,
        spirv: &[u8],
        program: &Program,
        wave: Option<u32>,
        threads: usize,
    ) -> Result<Option<Compilation>> {
        let Some(gpu) = self.arch else { return Ok(None) };
        let shader = radv::Shader {
            spirv,
            entry: program.entry(),
            constants: &program.constants,
            wave,
            questions: questions(program),
        };
        let answered = Arc::new(AtomicUsize::new(0));
        let (seen, all) = (answered.clone(), shader.questions.len());
        let _status = StatusLine::inline(move || {
            Some(format!("asking the driver: {} of {all} conditionals", seen.load(Relaxed)))
        });
        let mut compilation = Driver::open(gpu, wave)?.examine(&shader, threads, &answered)?;
        count_copies(program, &mut compilation);
        Ok(Some(compilation))
    }
}

/// One for each branch, however often it was inlined.
fn questions(program: &Program) -> Vec<Question> {
    let offset = |instruction: usize| program.instructions()[instruction].offset;
    let mut all = BTreeMap::new();
    for (block, branch) in program.branches() {
        let innermost =
            program.loops_around(block).last().filter(|_| branch.construct == Construct::Loop);
        let header =
            innermost.and_then(|found| program.blocks[*found.blocks.start()].instructions.first());
        let kind = match header {
            Some(&first) => Kind::LoopTest { header: offset(first as usize) },
            None if branch.is_pure => Kind::Pure,
            None => Kind::Effectful,
        };
        let instruction = branch.instruction;
        all.insert(instruction, Question { instruction, offset: offset(instruction), kind });
    }
    all.into_values().collect()
}

/// Each inlined copy counts once for each trip of the unrolled loops around it.
fn count_copies(program: &Program, compilation: &mut Compilation) {
    let mut copies = BTreeMap::new();
    for (block, branch) in program.branches() {
        let mut each = program.loops_around(block).map(|found| {
            let mut inside =
                found.blocks.clone().filter_map(|block| program.blocks[block].branch.as_ref());
            let test = inside.find(|test| test.construct == Construct::Loop);
            match test.and_then(|test| compilation.form_of(test.instruction)) {
                Some(Form::Unrolled) => found.counted.as_ref().map(|counted| counted.trips),
                _ => Some(1),
            }
        });
        let unrolled = each.try_fold(1u64, |all, trips| all.checked_mul(trips?));
        let sum = copies.entry(branch.instruction).or_insert(Some(0u64));
        *sum = sum.zip(unrolled).and_then(|(sum, more)| sum.checked_add(more));
    }
    for conditional in &mut compilation.conditionals {
        conditional.copies = copies[&conditional.instruction];
    }
}

fn parse_gpu(name: &str) -> Result<&'static Gpu> {
    Gpu::named(name).with_context(|| {
        let each =
            GPUS.iter().map(|gpu| format!("\n  {} or {} ({})", gpu.name, gpu.target, gpu.product));
        let known: String = each.collect();
        format!("shaders can be compiled for these GPUs. For NVIDIA's, leave --arch out.{known}")
    })
}
