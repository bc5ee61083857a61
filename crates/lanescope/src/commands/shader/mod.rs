//! `lanescope shader`: profile a fragment or compute shader.

mod arch;
mod draw;
mod frames;
mod inputs;
mod limit;
mod listing;
mod meshes;
mod pictures;
mod settings;
mod shadertoy;
mod shape;
mod source;
mod textures;

use std::io::Write;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use collect::{Depth, ShaderRun, ShaderWatch};
use profile::{Compilation, Launch, Profile};
use shader::{Inputs, Memory, Picture, Program, Shape, Stage};
use shader_source::{Compiled, Options};

use crate::options::Simulation;
use crate::output::{Output, Stream};
use crate::{files, formats};

const EXAMPLES: &str = "\
Examples:
  lanescope shader toy.glsl --image toy.png --heatmap idle.png
  lanescope shader toy.glsl --uniform iTime=2.5 --texture iChannel0=rock.jpg --html page.html
  lanescope shader export.json --frames 60 --image last.png
  lanescope shader add.comp -D TYPE=float --list-inputs > add.txt
  lanescope shader blur.frag --size 1920x1080 --wave 64
  lanescope shader toy.glsl --arch navi21 --html page.html
  lanescope shader lit.frag --vertex lit.vert --mesh statue.glb --inputs camera.txt
  lanescope shader sum.wgsl --groups 4 --arg 'f32[512]' --save-buffers out";

#[derive(clap::Args)]
#[command(before_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    source: source::Args,

    #[command(flatten)]
    shape: shape::Args,

    #[command(flatten)]
    arch: arch::Args,

    /// Draw so many frames of a Shadertoy export, at 60 a second [default: 1]
    #[arg(long, value_name = "N", help_heading = "Launching")]
    frames: Option<NonZeroU32>,

    #[command(flatten)]
    draw: draw::Args,

    #[command(flatten)]
    inputs: inputs::Args,

    /// Take options from this file, one on each line, as --list-inputs prints them
    #[arg(long = "inputs", value_name = "FILE", help_heading = "Arguments")]
    inputs_file: Option<PathBuf>,

    /// Run nothing, but print every input of the shader as a file for --inputs
    #[arg(long, help_heading = "Arguments")]
    list_inputs: bool,

    #[command(flatten)]
    simulation: Simulation,

    /// Clamp an index that is out of range, as browsers do, and go on with a warning
    #[arg(long, help_heading = "Simulating")]
    tolerate_overruns: bool,

    #[command(flatten)]
    output: Output,

    /// Write the picture that the shader draws, as a PNG or JPEG file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    image: Option<PathBuf>,

    /// Write a picture of idle lanes: from black for never idle, through red, to white
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    heatmap: Option<PathBuf>,

    /// Write the SPIR-V that is run, which the tables' offsets refer to
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    spirv: Option<PathBuf>,

    #[arg(skip)]
    limit: limit::Limit,
}

/// What a run leaves to be shown and saved.
struct Drawn {
    profile: Profile,
    picture: Option<Picture>,
    heatmap: Option<Picture>,
    memory: Memory,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    args.read_inputs_file()?;
    args.output.check(&args.source.file)?;
    for path in args.image.iter().chain(&args.heatmap).chain(&args.spirv) {
        files::claim_output(path)?;
    }
    for path in [&args.image, &args.heatmap] {
        formats::check_name(path.as_deref(), "a PNG picture", pictures::EXTENSIONS)?;
    }
    formats::check_name(args.spirv.as_deref(), "binary SPIR-V", &["spv"])?;
    let mut loaded = args.inputs.load(args.shape.size())?;
    let options =
        Options { overrides: inputs::single_numbers(&loaded.inputs), ..args.source.options()? };
    let export = args.source.export(&options)?;
    ensure!(
        export.is_none() || !args.draw.is_wanted(),
        "a Shadertoy export cannot be drawn on a mesh"
    );
    if args.list_inputs {
        return args
            .print_inputs(options, export.as_ref(), &mut loaded.inputs)
            .map(|()| ExitCode::SUCCESS);
    }
    let Drawn { profile, picture, heatmap, memory } = match &export {
        Some(export) => args.draw_frames(export, options, &loaded.inputs)?,
        None => args.draw_once(&options, &mut loaded.inputs)?,
    };
    let faulted = profile.has_fault();

    let presented = args.output.present(&profile, Stream::Stdout);
    if faulted {
        return presented.map(|()| ExitCode::FAILURE);
    }
    if profile.ending.cut_short().is_some() {
        return presented.map(|()| ExitCode::SUCCESS);
    }
    for (path, picture) in [(&args.image, picture), (&args.heatmap, heatmap)] {
        path.as_ref()
            .zip(picture)
            .map(|(path, picture)| pictures::save(&picture, path))
            .transpose()?;
    }
    args.inputs.save(loaded, &memory)?;
    presented.map(|()| ExitCode::SUCCESS)
}

impl Args {
    fn read_inputs_file(&mut self) -> Result<()> {
        let Some(path) = &self.inputs_file else { return Ok(()) };
        settings::read(path, |setting| {
            if self.inputs.take(&setting)
                || self.source.take(&setting)?
                || self.shape.take(&setting)?
            {
                return Ok(());
            }
            bail!("{} cannot stand in this file; give it on the command line", setting.option)
        })
    }

    fn draw_once(&self, options: &Options, inputs: &mut Inputs) -> Result<Drawn> {
        ensure!(
            self.frames.is_none(),
            "--frames is for a Shadertoy export; for one tab, choose a frame with --uniform iTime=..."
        );
        let compiled = self.source.compile(options)?;
        self.save_spirv(&compiled)?;
        if self.draw.is_wanted() {
            let fragment = self.source.parse(&compiled);
            let fragment =
                fragment.with_context(|| format!("cannot run {}", self.source.file.display()))?;
            // The time limit does not stop the vertex stage, so it keeps its limit on steps.
            let max_steps = self.simulation.max_steps.map_or(shader::DEFAULT_MAX_STEPS, u64::from);
            let limits = shader::Launch { max_steps, ..self.launch_of(Shape::Groups([1; 3]), 32) };
            inputs.geometry = self.draw.geometry(&fragment, options, inputs, limits)?;
        }
        let (mut program, mut memory) = self.prepare(&compiled, inputs)?;
        ensure!(
            self.image.is_none() || program.stage == Stage::Fragment || memory.has_canvas(),
            "--image needs a fragment shader, or a compute shader that writes an image"
        );
        let compilation = self.ask_driver(&compiled, &program)?;
        let mut launch = self.launch(&program, compilation.as_ref())?;
        if let Some(waves) = program.rasterise(&mut memory, launch.wave)? {
            launch.shape = Shape::Quads { size: inputs.size, waves };
        }

        // The comparison starts from the same memory. A driver's answers and a mesh's quads hold for one width.
        let has_other_width = compilation.is_none() && !self.draw.is_wanted();
        let spare = (self.keeps_details() && has_other_width).then(|| memory.clone());
        let mut run = self.watch(
            &program,
            &memory,
            &launch,
            compilation.as_ref(),
            self.depth(),
            self.heatmap.is_some(),
        );
        self.embed_picture(&mut run)?;
        let (picture, heatmap) =
            (run.picture.take().or_else(|| memory.canvas()), run.heatmap.take());
        let mut profile = self.new_profile();
        profile.files = program.files().to_vec();
        profile.kernels.push(program.kernel(run.conditionals));
        profile.compilations.extend(compilation);
        profile.counts.push(run.counts);
        profile.launches.push(run.launch);
        profile.end_at_fault();
        self.limit.record(&mut profile);
        if let Some(memory) = spare.filter(|_| profile.ending.cut_short().is_none()) {
            let launch = shape::at_other_width(launch);
            add_other_width(
                &mut profile,
                self.watch(&program, &memory, &launch, None, self.depth(), false),
            );
        }
        Ok(Drawn { profile, picture, heatmap, memory })
    }

    fn new_profile(&self) -> Profile {
        Profile { command: vec![self.source.file.display().to_string()], ..Profile::default() }
    }

    /// Only a saved profile or a page shows the picture and the other width.
    fn keeps_details(&self) -> bool {
        self.output.is_kept() && !self.simulation.counts_only
    }

    fn depth(&self) -> Depth {
        if self.simulation.counts_only { Depth::CountsOnly } else { Depth::Full }
    }

    fn embed_picture(&self, run: &mut ShaderRun) -> Result<()> {
        if let Some(shading) = run.launch.shading.as_mut().filter(|_| self.keeps_details()) {
            shading.picture = run.picture.as_ref().map(pictures::embedded).transpose()?;
        }
        Ok(())
    }

    fn save_spirv(&self, compiled: &Compiled) -> Result<()> {
        let Some(path) = &self.spirv else { return Ok(()) };
        Ok(profile::write_atomically(path, |out| out.write_all(&compiled.spirv))?)
    }

    fn prepare(&self, compiled: &Compiled, inputs: &mut Inputs) -> Result<(Program, Memory)> {
        (inputs.compiled_in, inputs.untyped) =
            (compiled.overridden.clone(), compiled.untyped.clone());
        let path = lanes::Path::chosen()?;
        self.source
            .parse(compiled)
            .and_then(|module| Program::new(module, inputs, path))
            .with_context(|| format!("cannot run {}", self.source.file.display()))
    }

    fn threads(&self) -> usize {
        self.simulation
            .threads
            .or(thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get)
    }

    fn ask_driver(&self, compiled: &Compiled, program: &Program) -> Result<Option<Compilation>> {
        self.arch.compile(&compiled.spirv, program, self.shape.wave(), self.threads())
    }

    fn launch(
        &self,
        program: &Program,
        compilation: Option<&Compilation>,
    ) -> Result<shader::Launch> {
        let (shape, wave) =
            self.shape.choose(program, compilation.map(|compiled| compiled.wave))?;
        Ok(self.launch_of(shape, wave))
    }

    fn launch_of(&self, shape: Shape, wave: u32) -> shader::Launch {
        shader::Launch {
            shape,
            wave,
            threads: self.threads(),
            max_steps: self.simulation.max_steps().unwrap_or(shader::DEFAULT_MAX_STEPS),
            tolerate_overruns: self.tolerate_overruns,
        }
    }

    fn watch(
        &self,
        program: &Program,
        memory: &Memory,
        launch: &shader::Launch,
        compilation: Option<&Compilation>,
        depth: Depth,
        heatmap: bool,
    ) -> ShaderRun {
        self.limit.watch(self.simulation.time_limit, launch, |started, deadline, stop| {
            let watch = ShaderWatch { depth, heatmap, compilation, started, deadline, stop };
            collect::run_shader(program, memory, launch, &watch)
        })
    }
}

/// A shader that assumes its wave's width may fault at the other, or time may run out. Then there
/// is no comparison.
fn add_other_width(profile: &mut Profile, run: ShaderRun) {
    if !run.launch.has_fault() && run.launch.estimate.is_none() {
        profile.other_width = Some(Launch { counts: profile.counts.len(), ..run.launch });
        profile.counts.push(run.counts);
    }
}
