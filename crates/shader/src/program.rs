//! A shader made ready to run, and what an observer may know of its shape.

use std::sync::Arc;

use lanes::Path;
use profile::{Dependence, Kernel, KnownConditional, SourceFile, Target, Work};

use crate::bind::Inputs;
use crate::buffer::Buffer;
use crate::conditionals::{Branch, Gate, Loop};
use crate::error::{Error, usage};
use crate::lower::{Lowered, lower};
use crate::memory::Memory;
use crate::module::{Language, Listing, Module, Stage};
use crate::passes::bounds::Bounds;
use crate::passes::cfg::Cfg;
use crate::passes::{
    allocate, branches, dependence, fuse, gates, loops, precompute, promote, simplify,
};
use crate::raster::{self, Geometry, Quad};
use crate::threaded_code::Executable;

pub struct Program {
    pub stage: Stage,
    /// Pixel rows count from the bottom.
    pub upward: bool,
    /// Of a compute shader.
    pub group_size: [u32; 3],
    /// With calls inlined, so that several may stand for the same instructions.
    pub blocks: Vec<Block>,
    pub gates: Vec<Gate>,
    /// In order of their first blocks.
    pub loops: Vec<Loop>,
    pub dependence: Dependence,
    pub language: profile::Language,
    /// The number and the words of each specialisation constant that was set.
    pub constants: Vec<(u32, Vec<u32>)>,
    /// The mesh that it is drawn on, and after [`Program::rasterise`] the quads of wave after wave.
    pub geometry: Option<Arc<Geometry>>,
    pub quads: Vec<Quad>,
    pub(crate) executable: Executable,
    name: String,
    listing: Listing,
}

#[derive(Debug)]
pub struct Block {
    /// The instructions that a wave issues in it, as indices into the kernel's.
    pub instructions: Vec<u32>,
    pub work: Work,
    /// Its last instruction, if that may part a wave.
    pub branch: Option<Branch>,
}

impl Program {
    pub fn new(module: Module, inputs: &Inputs, path: Path) -> Result<(Program, Memory), Error> {
        let Lowered { mut code, memory, assumptions, group_size, workgroup_words, constants } =
            lower(&module, inputs)?;
        let cfg = Cfg::new(&code);
        promote::promote(&mut code, &cfg);
        simplify::simplify(&mut code);
        let products = fuse::choose(&mut code);
        let work: Vec<Work> = code
            .blocks
            .iter()
            .map(|block| block.insts.iter().map(|inst| code.work(inst)).sum())
            .collect();
        let definitions = loops::Definitions::new(&code);
        let (loops, counters) = loops::find(&code, &cfg, &definitions);
        let bounds = Bounds { code: &code, cfg: &cfg, definitions: &definitions, counters };
        let blocks = (0..code.blocks.len()).map(|at| Block {
            instructions: code.blocks[at].listed.clone(),
            work: work[at],
            branch: branches::describe(&bounds, &module.listing, &work, at),
        });
        let blocks = blocks.collect();
        let gates = gates::find(&mut code, &cfg, &module.listing);
        let dependence = dependence::analyse(&code, &cfg, &gates, &memory, &assumptions);
        fuse::fuse(&mut code, products);
        precompute::precompute(&mut code, &memory);
        let executable = Executable::new(allocate::allocate(code, &cfg), workgroup_words, path)?;
        let (stage, upward) = (module.stage(), module.upward());
        let language = match module.language {
            Language::Hlsl => profile::Language::Hlsl,
            Language::Wgsl => profile::Language::Wgsl,
            Language::Other => profile::Language::Glsl,
        };
        let constants = constants.into_iter().collect();
        let Module { entry, listing, .. } = module;
        let name = entry.name;
        Ok((
            Program {
                stage,
                upward,
                group_size,
                blocks,
                gates,
                loops,
                dependence,
                language,
                constants,
                geometry: inputs.geometry.clone(),
                quads: Vec::new(),
                executable,
                name,
                listing,
            },
            memory,
        ))
    }

    /// The entry point's name in the module.
    pub fn entry(&self) -> &str {
        &self.name
    }

    /// Each with the block that it ends.
    pub fn branches(&self) -> impl Iterator<Item = (usize, &Branch)> {
        self.blocks.iter().enumerate().filter_map(|(at, block)| Some((at, block.branch.as_ref()?)))
    }

    /// From the outermost in.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = &Loop> {
        self.loops.iter().filter(move |found| found.blocks.contains(&block))
    }

    /// Finds the quads of the mesh, if there is one, and returns the waves that they fill.
    pub fn rasterise(&mut self, memory: &mut Memory, wave: u32) -> Result<Option<u32>, Error> {
        let Some(geometry) = &self.geometry else { return Ok(None) };
        self.quads = raster::scan(geometry, wave, memory.outputs.is_early)?;
        if self.quads.is_empty() {
            return usage(
                "the mesh covers no pixel: each triangle is culled, or out of view. \
                 A matrix is given column by column",
            );
        }
        // A shader that always discards has no buffer of results.
        if memory.outputs.buffer != 0 {
            memory.buffers[memory.outputs.buffer] =
                Buffer::zeroed(4 * raster::RESULT_WORDS * self.quads.len());
        }
        Ok(Some(4 * self.quads.len() as u32 / wave))
    }

    /// The source files that the kernel's positions refer to.
    pub fn files(&self) -> &[SourceFile] {
        &self.listing.files
    }

    pub fn instructions(&self) -> &[profile::Instruction] {
        &self.listing.instructions
    }

    /// `FILE:LINE`, or an offset where the module has no line information.
    pub fn place(&self, instruction: usize) -> String {
        self.listing.place(instruction as u32)
    }

    pub fn kernel(&self, conditionals: Vec<KnownConditional>) -> Kernel {
        let functions = self.listing.functions.clone();
        // Shadertoy's `main` is not the user's.
        let is_shadertoy =
            self.upward && functions.iter().any(|function| function.symbol == "mainImage");
        let mut instructions = self.listing.instructions.clone();
        for known in conditionals.iter().filter(|known| known.flattened) {
            instructions[known.instruction].flow = None;
        }
        Kernel {
            name: if is_shadertoy { "mainImage".into() } else { self.name.clone() },
            symbol: self.name.clone(),
            target: Target::Spirv,
            instructions,
            functions,
            conditionals,
        }
    }
}
