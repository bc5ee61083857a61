//! A shader made ready to run, and what an observer may know of its shape.

use lanes::Path;
use profile::{Construct, Kernel, KnownConditional, Obstacle, SourceFile, Target, Work};

use crate::bind::Inputs;
use crate::error::Error;
use crate::exec::Executable;
use crate::lower::{Lowered, lower};
use crate::memory::Memory;
use crate::module::{Listing, Module, Stage};
use crate::passes::graph::Graph;
use crate::passes::{allocate, branches, fuse, gates, precompute, promote, simplify};

pub struct Program {
    pub stage: Stage,
    /// Pixel rows count from the bottom.
    pub upward: bool,
    /// Of a compute shader.
    pub group_size: [u32; 3],
    /// With calls inlined, so that several may stand for the same instructions.
    pub blocks: Vec<Block>,
    pub gates: Vec<Gate>,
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

#[derive(Debug)]
pub struct Branch {
    pub instruction: usize,
    pub construct: Construct,
    /// For a true condition, then for a false one. Empty if they do not simply meet again.
    pub sides: [Side; 2],
    /// Scalars that depend on the side taken.
    pub choices: usize,
    pub obstacle: Option<Obstacle>,
}

/// A select, a `mix` or a product with a `step`.
#[derive(Debug)]
pub struct Gate {
    pub instruction: usize,
    pub construct: Construct,
    pub block: usize,
    /// For a true condition or a weight of 1, then for the opposite.
    pub sides: [Side; 2],
    pub choices: usize,
    /// It is arithmetic to its author, and a conditional only if waves turn out to skip a side.
    pub blends: bool,
}

#[derive(Debug, Default)]
pub struct Side {
    /// Its part of one run of each block.
    pub work: Vec<(usize, Work)>,
    pub has_loop: bool,
}

impl Program {
    pub fn new(module: Module, inputs: &Inputs, path: Path) -> Result<(Program, Memory), Error> {
        let Lowered { mut code, memory, group_size, workgroup_words } = lower(&module, inputs)?;
        let graph = Graph::new(&code);
        promote::promote(&mut code, &graph);
        simplify::simplify(&mut code);
        let products = fuse::choose(&mut code);
        let work: Vec<Work> = code
            .blocks
            .iter()
            .map(|block| block.steps.iter().map(|step| code.work(step)).sum())
            .collect();
        let blocks = (0..code.blocks.len()).map(|at| Block {
            instructions: code.blocks[at].listed.clone(),
            work: work[at],
            branch: branches::describe(&code, &graph, &module.listing, &work, at),
        });
        let blocks = blocks.collect();
        let gates = gates::find(&mut code, &graph, &module.listing);
        fuse::fuse(&mut code, products);
        precompute::precompute(&mut code, &memory);
        let executable = Executable::new(allocate::allocate(code, &graph), workgroup_words, path)?;
        let (stage, upward) = (module.stage(), module.upward());
        let Module { entry, listing, .. } = module;
        let name = entry.name;
        Ok((
            Program { stage, upward, group_size, blocks, gates, executable, name, listing },
            memory,
        ))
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
        Kernel {
            name: if is_shadertoy { "mainImage".into() } else { self.name.clone() },
            symbol: self.name.clone(),
            target: Target::Spirv,
            instructions: self.listing.instructions.clone(),
            functions,
            conditionals,
        }
    }
}
