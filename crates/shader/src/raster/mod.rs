//! The fixed stages of a draw: from the vertex shader's results to the quads of each wave, and from
//! the fragment shader's results to a picture. It knows nothing of how shaders run.

mod mesh;
mod quads;
mod triangle;

pub use mesh::Mesh;
pub use quads::Quad;
pub(crate) use quads::{RESULT_WORDS, resolve, scan};
pub(crate) use triangle::{PLANE_WORDS, Triangle};

#[derive(Clone, Copy, Debug, Default)]
pub struct DrawState {
    /// A triangle is a front face if it runs counter-clockwise in the picture.
    pub culls_front: bool,
    pub culls_back: bool,
    pub depth: DepthTest,
}

/// Which fragment stays. One as deep as the last replaces it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DepthTest {
    #[default]
    Less,
    Greater,
    Off,
}

/// A mesh after its vertex shader.
#[derive(Debug)]
pub struct Geometry {
    pub(crate) state: DrawState,
    pub(crate) size: [u32; 2],
    /// Rows count from the bottom.
    pub(crate) upward: bool,
    /// A word for each of `varyings`, vertex after vertex.
    pub(crate) vertices: Vec<u32>,
    pub(crate) varyings: Vec<Varying>,
    /// In the mesh's order.
    pub(crate) triangles: Vec<Triangle>,
    /// The named inputs that the vertex shader took.
    pub(crate) taken: Vec<String>,
    /// What it assumed: a name, a value, and whether that was made up.
    pub(crate) assumed: Vec<(String, String, bool)>,
}

/// One scalar that passes between the stages.
#[derive(Clone, Debug)]
pub(crate) struct Varying {
    /// Of its variable or member, with its index there. OpenGL links by these.
    pub name: (String, usize),
    pub place: Place,
    pub interpolation: Interpolation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// A component of the clip-space position.
    Position(usize),
    /// Four for each location.
    Component(u32),
    /// Another built-in, such as the size of a point.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interpolation {
    Perspective,
    Linear,
    Flat,
}

impl Geometry {
    pub fn triangles(&self) -> usize {
        self.triangles.len()
    }
}
