//! Who asked for a launch, and what ran without being profiled.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// Where the host was when it asked for a launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Caller {
    /// The innermost line of the user's own Python.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub python: Option<PythonLine>,
    /// The names of the NVTX ranges that were open, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nvtx_ranges: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PythonLine {
    pub path: String,
    pub line: u32,
    /// Without its indentation. Empty if the file could not be read.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

/// Work that ran, and is in no figure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Unprofiled {
    /// How often the host computed each function of cuBLAS.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub library_calls: BTreeMap<String, u64>,
    /// The launches that an autotuner made to time its candidates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trials: u64,
}
