//! What a vendor's driver made of a shader.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Profile;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Compilation {
    /// An index into the profile's kernels.
    pub kernel: usize,
    /// The chip, as `--arch` names it.
    pub gpu: String,
    /// A card that has it.
    pub product: String,
    /// With its version.
    pub driver: String,
    /// The GPU's vector units.
    pub simds: u32,
    /// The lanes that one of them serves in a cycle.
    pub simd_lanes: u32,
    pub wave: u32,
    pub vector_registers: u64,
    pub scalar_registers: u64,
    /// Memory that a wave takes for spills and indexed arrays.
    pub scratch_bytes: u64,
    /// The waves that run at once, as a share of the most that the GPU can hold.
    pub occupancy: Option<f64>,
    /// In order of instruction.
    pub conditionals: Vec<CompiledConditional>,
    /// The machine code: labels, and instructions after a tab.
    pub listing: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompiledConditional {
    pub instruction: usize,
    pub form: Form,
    /// A branch compiled again as a select, or a select as a branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other: Option<OtherForm>,
    /// Those that inlining and unrolling made of it, where the number is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copies: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// In at least one copy.
    Branch,
    Select,
    /// It ended a loop that was unrolled.
    Unrolled,
    /// The compiler knew which way it goes.
    Decided,
    /// Nothing depends on it.
    Unused,
    /// The driver failed when it was asked.
    Unknown,
}

/// Instructions are the other listing's, less those of the real one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OtherForm {
    pub vector_instructions: i64,
    pub scalar_instructions: i64,
    /// The conditional jumps among those. A branch without one only masks lanes, and skips nothing.
    pub jumps: i64,
    pub occupancy: Option<f64>,
}

impl Compilation {
    pub fn of(&self, instruction: usize) -> Option<&CompiledConditional> {
        let found = self.conditionals.binary_search_by_key(&instruction, |known| known.instruction);
        found.ok().map(|index| &self.conditionals[index])
    }

    pub fn form_of(&self, instruction: usize) -> Option<Form> {
        self.of(instruction).map(|conditional| conditional.form)
    }
}

impl Profile {
    pub fn compilation_of(&self, kernel: usize) -> Option<&Compilation> {
        self.compilations.iter().find(|compilation| compilation.kernel == kernel)
    }
}
