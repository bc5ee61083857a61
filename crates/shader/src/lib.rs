//! SPIR-V run by waves of 32 or 64 lanes. Knows nothing of CUDA.
//!
//! [`Program::new`] is a small compiler, and [`run`] an interpreter of what it makes. Each module
//! below uses only those above it.
//!
//! | Module | Its job |
//! |---|---|
//! | `module` | Parses SPIR-V, and orders each function's basic blocks |
//! | `bind` | Gives buffers, uniforms and images their contents from the [`Inputs`] |
//! | `lower` | Inlines every call and scalarises every value, into the `ir` |
//! | `passes` | Builds SSA form, optimises, describes the conditionals and allocates registers |
//! | `threaded_code` | Turns each basic block into micro-ops on vectors of lanes |
//! | `program` | Runs those stages in order |
//! | `exec` | Takes waves through the code, and tells an [`Observer`] which lanes went where |

mod bind;
mod buffer;
mod conditionals;
mod error;
mod exec;
mod hazard;
mod ir;
mod lower;
mod memory;
mod module;
mod operations;
mod passes;
mod program;
mod raster;
mod texture;
mod threaded_code;
mod types;
mod vertex_stage;

pub use bind::{Array, Declared, ElementType, Input, InputKind, Inputs, StandIn, Value};
pub use conditionals::{Branch, Counted, Gate, Loop, Side};
pub use error::Error;
pub use exec::{
    DEFAULT_MAX_STEPS, Fault, FaultKind, Launch, Observer, Outcome, Shape, Waiting, default_tile,
    pixel_in_tile, run,
};
pub use hazard::Hazard;
pub use lower::list_inputs;
pub use memory::{Memory, address_of};
pub use module::{Module, Stage};
pub use program::{Block, Program};
pub use raster::{DepthTest, DrawState, Geometry, Mesh, Quad};
pub use texture::{Filter, Picture, Sampler, Texels, Texture, Wrap};
pub use vertex_stage::shade_vertices;
