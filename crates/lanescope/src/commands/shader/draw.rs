//! `--vertex` and `--mesh`: the triangles that a fragment shader is drawn on.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use shader::{Declared, DepthTest, DrawState, Geometry, Inputs, Launch, Mesh, Module, Stage};
use shader_source::Options;

use super::{meshes, source};
use crate::{files, shader_compiler};

#[derive(clap::Args)]
#[command(next_help_heading = "Drawing a mesh")]
#[group(id = "draw")]
pub struct Args {
    /// Draw this glTF or OBJ file's triangles, and not one that fills the picture
    #[arg(long, value_name = "FILE", requires = "vertex", conflicts_with_all = ["tile", "groups", "frames"])]
    mesh: Option<PathBuf>,

    /// The vertex shader. In HLSL, Slang and WGSL it may be in the fragment shader's file
    #[arg(long, value_name = "FILE", requires = "mesh")]
    vertex: Option<PathBuf>,

    /// The vertex shader's function, where its file has several
    #[arg(long, value_name = "NAME", requires = "mesh")]
    vertex_entry: Option<String>,

    /// Give a vertex shader's input an attribute of the mesh, as in a_st=TEXCOORD_0, where its name
    /// does not tell; repeatable
    #[arg(long = "attribute", value_name = "INPUT=ATTRIBUTE", requires = "mesh")]
    attributes: Vec<String>,

    /// The faces that are not drawn. A front face runs counter-clockwise in the picture [default: none]
    #[arg(long, value_name = "FACES", requires = "mesh")]
    cull: Option<Cull>,

    /// The depth that hides others [default: less]
    #[arg(long, value_name = "TEST", requires = "mesh")]
    depth: Option<Depth>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Cull {
    None,
    Back,
    Front,
}

#[derive(Clone, Copy, ValueEnum)]
enum Depth {
    Less,
    Greater,
    Off,
}

/// A vertex shader, with what it is to run on.
struct Stages {
    vertex: Module,
    mesh: Arc<Mesh>,
    inputs: Inputs,
}

impl Args {
    pub fn is_wanted(&self) -> bool {
        self.mesh.is_some()
    }

    /// Runs the vertex shader, if there is one. `options` are the fragment shader's.
    pub fn geometry(
        &self,
        fragment: &Module,
        options: &Options,
        inputs: &Inputs,
        limits: Launch,
    ) -> Result<Option<Arc<Geometry>>> {
        let Some(Stages { vertex, mesh, inputs }) = self.load(options, inputs)? else {
            return Ok(None);
        };
        ensure!(
            fragment.stage() == Stage::Fragment,
            "--mesh is for fragment shaders, and this is a compute shader"
        );
        let state = DrawState {
            culls_front: self.cull == Some(Cull::Front),
            culls_back: self.cull == Some(Cull::Back),
            depth: match self.depth {
                None | Some(Depth::Less) => DepthTest::Less,
                Some(Depth::Greater) => DepthTest::Greater,
                Some(Depth::Off) => DepthTest::Off,
            },
        };
        let path = lanes::Path::chosen()?;
        let geometry = shader::shade_vertices(vertex, fragment, mesh, &inputs, state, limits, path);
        Ok(Some(Arc::new(geometry.context("cannot run the vertex shader")?)))
    }

    /// The vertex shader's inputs that were not given. It also tells the fragment shader's `inputs`
    /// that there is a mesh, so that what the vertex shader gives is not listed.
    pub fn declared(&self, options: &Options, inputs: &mut Inputs) -> Result<Vec<Declared>> {
        let Some(stages) = self.load(options, inputs)? else { return Ok(Vec::new()) };
        inputs.mesh = Some(stages.mesh.clone());
        shader::list_inputs(&stages.vertex, &stages.inputs.for_vertices(stages.mesh))
            .context("cannot run the vertex shader")
    }

    fn load(&self, options: &Options, inputs: &Inputs) -> Result<Option<Stages>> {
        let Some((path, file)) = self.mesh.as_ref().zip(self.vertex.as_ref()) else {
            return Ok(None);
        };
        let mut mesh =
            meshes::load(path).with_context(|| format!("cannot draw {}", path.display()))?;
        for text in &self.attributes {
            let (input, attribute) =
                text.split_once('=').context("--attribute takes INPUT=ATTRIBUTE")?;
            let known: Vec<_> = mesh.attributes.keys().map(String::as_str).collect();
            ensure!(
                known.contains(&attribute),
                "--attribute {text}: the mesh has only {}",
                known.join(", ")
            );
            mesh.chosen.push((input.into(), attribute.into()));
        }
        let entry = self.vertex_entry.clone();
        let mut options = Options { entry, is_vertex: true, ..options.clone() };
        if shader_source::needs_slang(file, &options) && options.slangc.is_none() {
            options.slangc = Some(toolchain::Slang::find()?.program);
        }
        let compiled = shader_compiler::compile(file, &options)?;
        compiled.files.iter().try_for_each(|(path, _)| files::claim_input(path.as_ref()))?;
        let vertex = Module::parse_vertex(
            &compiled.spirv,
            options.entry.as_deref(),
            source::text_of(&compiled),
        )
        .with_context(|| format!("cannot run {}", file.display()))?;
        let inputs = Inputs { compiled_in: compiled.overridden, ..inputs.clone() };
        Ok(Some(Stages { vertex, mesh: Arc::new(mesh), inputs }))
    }
}
