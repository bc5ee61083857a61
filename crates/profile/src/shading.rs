//! What a shader's launch records beside its counts.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Dependence, Profile, is_default};

/// NVIDIA's driver turns a branch into a select if its sides have at most this many operations.
const FLATTENED_OPERATIONS: f64 = 4.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shading {
    /// What a fragment shader drew: a PNG file in base 64. Large pictures are scaled down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub dependence: Dependence,
    /// The instructions that no lane reached, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub never_ran: Vec<usize>,
    /// For a fragment shader that was drawn on a mesh. Its launch has a block for each wave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draw: Option<Draw>,
    /// Of all waves together.
    pub work: Work,
    /// For conditionals that choose between two sides, in order of instruction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sides: Vec<Sides>,
    /// That advice is spelled in.
    #[serde(skip_serializing_if = "is_default")]
    pub language: Language,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    /// Or one that is not known.
    #[default]
    Glsl,
    /// Or Slang.
    Hlsl,
    Wgsl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Draw {
    /// Width and height of the picture.
    pub size: [u32; 2],
    /// In the mesh.
    pub triangles: u64,
    /// The lanes of quads that are not helpers from the start.
    pub fragments: u64,
    pub quads: u64,
}

/// Scalar operations that waves issued. Copies and operations on constants are free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    /// All of them.
    pub operations: f64,
    /// Those that need the special-function unit: reciprocals, roots, `sin`, `exp2` and so on.
    pub special: f64,
    /// Those that read a texture.
    pub samples: f64,
    /// The special ones that round, convert or count bits. Only NVIDIA's GPUs treat them so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conversions: f64,
    /// Differences across a quad. Those that give a sample its level are not among the operations.
    #[serde(default, skip_serializing_if = "is_default")]
    pub derivatives: f64,
}

impl Work {
    /// Whether NVIDIA's driver would flatten a branch whose two sides have this work.
    pub fn is_short(self) -> bool {
        // Work that was averaged may be off by a rounding.
        self.operations < FLATTENED_OPERATIONS + 1e-9 && self.samples == 0.0
    }
}

/// The two sides of a branch, a select or a `mix`, summed over every time a wave met it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sides {
    pub instruction: usize,
    /// Times that some lane needed each side.
    pub needed_by: [u64; 2],
    /// Each side's work if it runs only when needed, as under a branch.
    pub when_needed: [Work; 2],
    /// Each side's work if it runs every time, as under a select.
    pub always: [Work; 2],
    /// Scalars chosen between the sides.
    pub choices: u64,
    /// Why a branch cannot become a select.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// A `mix` or a product gave NaN because of a side whose weight was 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub leaks_nan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    /// A side leaves a loop or a function, or discards.
    Leaves,
    /// A side stores, or works with other lanes.
    SideEffect,
    /// A side uses an index that the condition may guard.
    GuardedIndex,
    /// A side that never ran holds a loop, whose cost is therefore unknown.
    UnseenLoop,
}

impl Shading {
    /// Takes in another launch of the same shader.
    pub fn merge(&mut self, other: &Shading) {
        self.work += other.work;
        self.never_ran.retain(|instruction| other.never_ran.binary_search(instruction).is_ok());
        for sides in &other.sides {
            match self.sides.binary_search_by_key(&sides.instruction, |known| known.instruction) {
                Ok(index) => self.sides[index].merge(sides),
                Err(index) => self.sides.insert(index, sides.clone()),
            }
        }
        let Dependence { assumed, uniform } = &mut self.dependence;
        uniform.retain(|instruction| other.dependence.uniform.contains(instruction));
        for input in &other.dependence.assumed {
            match assumed.iter_mut().find(|known| known.name == input.name) {
                Some(known) => *known = input.clone(),
                None => assumed.push(input.clone()),
            }
        }
    }
}

impl Sides {
    fn merge(&mut self, other: &Sides) {
        for side in 0..2 {
            self.needed_by[side] = self.needed_by[side].saturating_add(other.needed_by[side]);
            self.when_needed[side] += other.when_needed[side];
            self.always[side] += other.always[side];
        }
        self.choices = self.choices.saturating_add(other.choices);
        self.leaks_nan |= other.leaks_nan;
        self.obstacle = self.obstacle.or(other.obstacle);
    }
}

impl Profile {
    /// The same shader in waves of the other width, as a profile of its own.
    pub fn at_other_width(&self) -> Option<Profile> {
        let launch = self.other_width.clone()?;
        Some(Profile { launches: vec![launch], other_width: None, ..self.clone() })
    }
}

impl Add for Work {
    type Output = Work;

    fn add(self, other: Work) -> Work {
        Work {
            operations: self.operations + other.operations,
            special: self.special + other.special,
            samples: self.samples + other.samples,
            conversions: self.conversions + other.conversions,
            derivatives: self.derivatives + other.derivatives,
        }
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Work) {
        *self = *self + other;
    }
}

impl Mul<f64> for Work {
    type Output = Work;

    fn mul(self, times: f64) -> Work {
        Work {
            operations: self.operations * times,
            special: self.special * times,
            samples: self.samples * times,
            conversions: self.conversions * times,
            derivatives: self.derivatives * times,
        }
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Work>>(parts: I) -> Work {
        parts.fold(Work::default(), Work::add)
    }
}
