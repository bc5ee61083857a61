//! What a shader's conditionals depend on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dependence {
    /// The inputs that the shader reads and that the user did not give.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<AssumedInput>,
    /// The instructions of the conditionals that cannot split a wave, whatever the inputs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uniform: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AssumedInput {
    pub name: String,
    /// Numbers, or a few words.
    pub value: String,
    /// No real run need have this value. Otherwise it is a default, such as the first frame's.
    pub made_up: bool,
    /// The instructions of the conditionals that depend on it.
    pub conditionals: Vec<usize>,
}
