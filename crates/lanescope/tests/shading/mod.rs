//! `lanescope shader`, which needs Slang for HLSL, and no CUDA toolkit.

mod advice;
mod arch;
mod assumptions;
mod counts;
mod draws;
mod execution;
mod glsl;
mod hlsl;
mod inputs;
mod languages;
mod lavapipe;
mod mistakes;
mod multipass;
mod options;
mod reports;
mod textures;
mod types;

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use image::RgbaImage;
use toolchain::{SLANG_VARIABLE, Slang};

use crate::sandbox::{Outcome, Row, Sandbox, project_file};

static SLANG: LazyLock<Slang> =
    LazyLock::new(|| Slang::fetch(|| eprintln!("fetching the pinned Slang")).unwrap());

const SHADERS: &str = "crates/lanescope/tests/shaders";

/// A sandbox whose commands are lines of words without spaces.
struct Studio(Sandbox);

impl Studio {
    fn with(file: &str, contents: impl AsRef<[u8]>) -> Studio {
        let studio = Studio(Sandbox::new());
        studio.0.write(file, contents);
        studio
    }

    /// Holds copies of these files from `tests/shaders`.
    fn of(files: &[&str]) -> Studio {
        let studio = Studio(Sandbox::new());
        for file in files {
            studio.0.write(file, fs::read(project_file(&format!("{SHADERS}/{file}"))).unwrap());
        }
        studio
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanescope"));
        command.args(line.split_whitespace()).current_dir(self.0.path(""));
        command.env("NO_COLOR", "1").env(SLANG_VARIABLE, &SLANG.program);
        command
    }

    fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    fn shader(&self, line: &str) -> Outcome {
        self.run(&format!("shader {line}"))
    }

    /// The report, with every run of white space as one space.
    fn report(&self, line: &str) -> String {
        self.shader(line).succeeds().stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn table(&self, line: &str, table: &str) -> Vec<Row> {
        self.shader(&format!("{line} -o profile.json")).succeeds();
        let text = self.run(&format!("report profile.json --csv {table}")).succeeds().stdout;
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// Each conditional as `LINE FATE SPLIT/EVALUATED`.
    fn conditionals(&self, line: &str) -> Vec<String> {
        let describe = |row: &Row| {
            format!("{} {} {}/{}", row["line"], row["fate"], row["split"], row["evaluated"])
        };
        self.table(line, "conditionals").iter().map(describe).collect()
    }

    /// The same without the fates.
    fn splits(&self, line: &str) -> Vec<String> {
        let describe = |row: &Row| format!("{} {}/{}", row["line"], row["split"], row["evaluated"]);
        self.table(line, "conditionals").iter().map(describe).collect()
    }

    fn picture(&self, file: &str) -> RgbaImage {
        image::open(self.0.path(file)).unwrap().into_rgba8()
    }

    fn draw(&self, line: &str) -> RgbaImage {
        self.shader(&format!("{line} --image drawn.png")).succeeds();
        self.picture("drawn.png")
    }

    /// What the run leaves in the buffer of one argument.
    fn words(&self, line: &str, argument: usize) -> Vec<u32> {
        self.saved(line, argument)
    }

    fn saved<T: npyz::Deserialize>(&self, line: &str, argument: usize) -> Vec<T> {
        self.shader(&format!("{line} --save-buffers saved")).succeeds();
        let file = fs::read(self.0.path(&format!("saved/arg{argument}.npy"))).unwrap();
        npyz::NpyFile::new(&file[..]).unwrap().into_vec().unwrap()
    }
}

/// Shadertoy code whose statements start on line 2.
fn toy(statements: &str) -> Studio {
    Studio::with(
        "a.glsl",
        format!("void mainImage(out vec4 colour, vec2 at) {{\n{statements}\n}}\n"),
    )
}

/// A compute shader of this many invocations `i`, with a buffer `v`. Statements start on line 2.
fn kernel(size: u32, statements: &str) -> Studio {
    let extensions = ["arithmetic", "ballot", "clustered", "quad", "shuffle", "vote"]
        .map(|name| format!("#extension GL_KHR_shader_subgroup_{name} : enable\n"));
    let head = format!(
        "#version 450\n{}layout(local_size_x = {size}) in;\n\
         layout(binding = 0) buffer V {{ uint v[]; }};\nshared uint board[{size}];\n\
         void main() {{ uint i = gl_GlobalInvocationID.x;",
        extensions.concat()
    );
    let studio = Studio::with("a.comp", format!("#include \"head.glsl\"\n{statements}\n}}\n"));
    studio.0.write("head.glsl", head);
    studio
}
