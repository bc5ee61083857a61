//! Kernels and their source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceFile {
    /// As the compiler named it.
    pub path: String,
    /// Absent where the file could not be read, and for library headers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// A header of the toolkit or the system, not the user's own code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub library: bool,
}

impl SourceFile {
    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, line: u32) -> Option<&str> {
        self.text.as_deref()?.lines().nth((line as usize).checked_sub(1)?)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Position {
    /// An index into the profile's files.
    pub file: usize,
    /// Counted from 1.
    pub line: u32,
}

/// A CUDA kernel with the functions that it calls, or a shader.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Kernel {
    /// Demangled.
    pub name: String,
    /// As the linker knows it.
    pub symbol: String,
    pub target: Target,
    /// Section after section, each in order of offset. Everything else refers to these by index.
    pub instructions: Vec<Instruction>,
    /// In order of their first instructions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,
    /// For shaders, whose code still says where its conditionals are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditionals: Vec<KnownConditional>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// NVIDIA machine code, by architecture: 90 is sm_90.
    Sass(u32),
    Spirv,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Instruction {
    /// Bytes from the start of its code section.
    pub offset: u32,
    /// Guard, mnemonic and operands. Targets in the same section are written as offsets.
    pub text: String,
    /// Set for flow-control instructions only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flow: Option<Flow>,
    /// Its line, then each line that it was inlined at. Empty without line information.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub source: Vec<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    Branch,
    Call,
    Return,
    /// `EXIT`, or a shader's `discard`.
    Exit,
}

/// It runs from its first instruction to the next function's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Function {
    /// As the linker knows it.
    pub symbol: String,
    pub first: usize,
}

/// A conditional whose place the code states.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct KnownConditional {
    /// The branch or select that decides it.
    pub instruction: usize,
    pub construct: Construct,
    /// It was written as a branch, and is counted as a select.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flattened: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<Hint>,
}

/// The form that a shader's source asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    Flatten,
    Branch,
}

/// How a conditional is written in the source.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Construct {
    If,
    Ternary,
    And,
    Or,
    Switch,
    Loop,
    /// A shader's `mix`, with a weight that chooses one side.
    Mix,
}

impl Construct {
    pub fn name(self) -> &'static str {
        match self {
            Construct::If => "if",
            Construct::Ternary => "?:",
            Construct::And => "&&",
            Construct::Or => "||",
            Construct::Switch => "switch",
            Construct::Loop => "loop",
            Construct::Mix => "mix",
        }
    }
}

impl Kernel {
    /// The function that an instruction lies in.
    pub fn function_of(&self, instruction: usize) -> Option<&Function> {
        let after = self.functions.partition_point(|function| function.first <= instruction);
        self.functions[..after].last()
    }
}

/// `scan<128>` for `scan<128>(int*)`.
pub fn without_parameters(name: &str) -> &str {
    without_last_group(name, '(', ')')
}

/// `scan` for `scan<128>`.
pub fn without_template_arguments(name: &str) -> &str {
    without_last_group(name, '<', '>')
}

fn without_last_group(name: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    let start = name.rfind(|character| {
        depth += i32::from(character == close) - i32::from(character == open);
        depth == 0
    });
    start.filter(|_| name.ends_with(close)).map_or(name, |start| &name[..start])
}
