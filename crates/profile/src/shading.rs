//! What a shader's launch records beside its counts.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Profile;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shading {
    /// What a fragment shader drew: a PNG file in base 64. Large pictures are scaled down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<String>,
    /// Of all waves together.
    pub work: Work,
    /// For conditionals that choose between two sides, in order of instruction.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sides: Vec<Sides>,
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
        }
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Work>>(parts: I) -> Work {
        parts.fold(Work::default(), Work::add)
    }
}
