//! Finds each conditional's fate by differential compilation. The driver's listings have no source
//! lines, so the shader is compiled again with one change to one conditional, and the two compared.
//!
//! | Change | If the code | Then the conditional was |
//! |---|---|---|
//! | `Flatten` | has fewer instructions that steer | a branch, in at least one copy |
//! | `DontFlatten` | differs | flattened |
//! | `DontUnroll` | has more loops | the test of a loop that was unrolled |
//! | The condition made constant | is the same, for one value | decided by the compiler |
//! | | is the same, for every value | unused |
//! | | steers as much, for every value | a `switch` that was flattened |

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use profile::{Compilation, CompiledConditional, Form, OtherForm};
use spirv::{LoopControl, Op, SelectionControl};

use crate::code::Code;
use crate::module::{Instruction, Module};
use crate::pipeline::Pipeline;
use crate::{Driver, Error, Kind, Question, Shader, opengl, vertex};

/// Of a `switch`. Each costs a compilation.
const MAX_CASES_TRIED: usize = 16;
const OCCUPANCY: &str = "Subgroups per SIMD";

pub(crate) fn examine(
    mut driver: Driver,
    shader: &Shader,
    threads: usize,
    answered: &AtomicUsize,
) -> Result<Compilation, Error> {
    let mut module = Module::parse(shader.spirv);
    module.strip();
    opengl::adapt(&mut module)?;
    let pipeline = Pipeline::around(&mut module, shader);
    let code = driver.compile(&pipeline, &module)?;
    let (gpu, name) = (driver.gpu, driver.identity.driver.clone());
    if let Some(wave) = shader.wave.filter(|&wave| wave != code.wave) {
        return Err(Error::Wave { driver: name, gpu: gpu.name, wave });
    }
    // Versions of the driver count occupancy in different units, so it is given as a share.
    let idle = Pipeline { entry: "main".into(), wave: Some(code.wave), ..Pipeline::default() };
    let most_waves = driver.compile(&idle, &vertex::idle())?.statistic(OCCUPANCY);
    let baseline = Baseline { module, pipeline, code, most_waves };

    let (next, answers) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        let spares: Vec<_> =
            (1..threads.min(shader.questions.len())).map(|_| driver.another()).collect();
        for mut driver in spares.into_iter().chain([driver]) {
            let (next, answers, baseline) = (&next, &answers, &baseline);
            scope.spawn(move || {
                while let Some(question) = shader.questions.get(next.fetch_add(1, Relaxed)) {
                    // A crash costs the answer to one question.
                    let (form, other) =
                        baseline.ask(&mut driver, question).unwrap_or((Form::Unknown, None));
                    let answer = CompiledConditional {
                        instruction: question.instruction,
                        form,
                        other,
                        copies: None,
                    };
                    answers.lock().expect("no thread panics").push(answer);
                    answered.fetch_add(1, Relaxed);
                }
            });
        }
    });
    let mut conditionals = answers.into_inner().expect("no thread panics");
    conditionals.sort_by_key(|answer| answer.instruction);
    let statistic = |name| baseline.code.statistic(name).unwrap_or(0);
    Ok(Compilation {
        kernel: 0,
        gpu: gpu.name.into(),
        product: gpu.product.into(),
        driver: name,
        simds: gpu.simds,
        simd_lanes: gpu.simd_lanes,
        wave: baseline.code.wave,
        vector_registers: statistic("VGPRs"),
        scalar_registers: statistic("SGPRs"),
        scratch_bytes: statistic("Scratch size"),
        occupancy: baseline.occupancy(&baseline.code),
        conditionals,
        listing: baseline.code.listing,
    })
}

/// The shader as it was given.
struct Baseline {
    module: Module,
    pipeline: Pipeline,
    code: Code,
    most_waves: Option<u64>,
}

type Answer = (Form, Option<OtherForm>);

impl Baseline {
    fn ask(&self, driver: &mut Driver, question: &Question) -> Result<Answer, Error> {
        let mut compile = |module: Module| driver.compile(&self.pipeline, &module);
        let at = self.index_of(question.offset);
        let is_switch = self.module.instructions[at].op == Op::Switch;
        if let Kind::LoopTest { header } = question.kind {
            let keep = LoopControl::DONT_UNROLL.bits();
            let kept = self.with_hint(self.index_of(header), Op::LoopMerge, keep);
            let kept = kept.map(compile).transpose()?;
            let is_unrolled = kept.is_some_and(|kept| kept.loops() > self.code.loops());
            return Ok((if is_unrolled { Form::Unrolled } else { Form::Branch }, None));
        }
        let hinted = |hint: SelectionControl| self.with_hint(at, Op::SelectionMerge, hint.bits());
        if question.kind == Kind::Pure
            && !is_switch
            && let Some((flat, kept)) =
                hinted(SelectionControl::FLATTEN).zip(hinted(SelectionControl::DONT_FLATTEN))
        {
            let flat = compile(flat)?;
            if flat.controls() < self.code.controls() {
                return Ok((Form::Branch, self.other_form(&flat)));
            }
            let kept = compile(kept)?;
            if kept.listing != self.code.listing {
                return Ok((Form::Select, self.other_form(&kept)));
            }
        }
        let decided = self.decided(at).into_iter().map(compile).collect::<Result<Vec<_>, _>>()?;
        let is_same = |code: &Code| code.listing == self.code.listing;
        let steers_alike = |code: &Code| code.controls() >= self.code.controls();
        let form = match () {
            _ if decided.iter().all(is_same) => Form::Unused,
            _ if decided.iter().any(is_same) => Form::Decided,
            _ if question.kind == Kind::Pure && decided.iter().all(steers_alike) => Form::Select,
            _ => Form::Branch,
        };
        Ok((form, None))
    }

    fn index_of(&self, offset: u32) -> usize {
        let found = self.module.instructions.iter().position(|found| found.offset == offset);
        found.expect("a question is about an instruction of the module")
    }

    /// With another control on the merge instruction of the block that holds instruction `at`.
    fn with_hint(&self, at: usize, merge: Op, control: u32) -> Option<Module> {
        let is_label = |instruction: &Instruction| instruction.op == Op::Label;
        let start = self.module.instructions[..at].iter().rposition(is_label)? + 1;
        let mut module = self.module.clone();
        let block = module.instructions[start..].iter_mut();
        let found = block.take_while(|found| !is_label(found)).find(|found| found.op == merge)?;
        found.operands.truncate(if merge == Op::LoopMerge { 2 } else { 1 });
        found.operands.push(control);
        Some(module)
    }

    /// A module for each way that the branch at `at` can go, in which it always does.
    fn decided(&self, at: usize) -> Vec<Module> {
        let branch = &self.module.instructions[at];
        let with = |(kind, of): (Op, &[u32]), op: Op, value: &[u32]| {
            let (mut module, length) = (self.module.clone(), self.module.instructions.len());
            let of = module.add_type(kind, of);
            let constant = module.add_value(op, of, value);
            let moved = at + module.instructions.len() - length;
            module.instructions[moved].operands[0] = constant;
            module
        };
        if branch.op != Op::Switch {
            return [Op::ConstantTrue, Op::ConstantFalse]
                .map(|op| with((Op::TypeBool, &[]), op, &[]))
                .into();
        }
        let cases: Vec<_> = branch.operands[2..].iter().copied().step_by(2).collect();
        let default = (0..).find(|number| !cases.contains(number));
        let tried = default.into_iter().chain(cases).take(MAX_CASES_TRIED);
        tried.map(|number| with((Op::TypeInt, &[32, 0]), Op::Constant, &[number])).collect()
    }

    /// `None` where the change also unrolled a loop or kept one, so that lengths do not compare.
    fn other_form(&self, other: &Code) -> Option<OtherForm> {
        (other.loops() == self.code.loops()).then(|| OtherForm {
            vector_instructions: other.vector() - self.code.vector(),
            scalar_instructions: other.scalar() - self.code.scalar(),
            jumps: other.jumps() - self.code.jumps(),
            occupancy: self.occupancy(other),
        })
    }

    fn occupancy(&self, code: &Code) -> Option<f64> {
        let (waves, most) =
            code.statistic(OCCUPANCY).zip(self.most_waves.filter(|&most| most > 0))?;
        Some((waves as f64 / most as f64).min(1.0))
    }
}
