//! Giving a shader's buffers, uniforms and images their contents.

mod images;
mod uniforms;

use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use crate::error::{Result, usage};
use crate::memory::{Buffer, Memory};
use crate::module::Id;
use crate::texture::{Picture, Sampler};
use crate::types::{Kind, Type};

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// Those without names are taken in the order of the shader's bindings.
    pub list: Vec<Input>,
    /// The picture's width and height.
    pub size: [u32; 2],
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: Option<String>,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Numbers(Vec<f64>),
    /// The last side of the shape varies fastest.
    Array {
        bytes: Vec<u8>,
        shape: Vec<usize>,
    },
    Texture(Picture, Sampler),
}

/// A global variable that the command line fills.
#[derive(Debug)]
pub(crate) struct Resource {
    pub id: Id,
    /// What the source calls it, or its block.
    pub names: Vec<String>,
    pub of: Rc<Type>,
    /// Set and binding.
    pub binding: Option<(u32, u32)>,
    pub is_storage_buffer: bool,
    /// An atomic counter, which takes no place among the arguments.
    pub is_counter: bool,
    pub writable: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Bound {
    /// With the words that were given no value, and what to say if the shader reads them.
    Buffer { index: usize, uniform: bool, unset: Vec<(Range<u32>, String)> },
    /// An index into the memory's images for each element.
    Images(Vec<u32>),
    /// What to say if the shader uses it.
    Missing(String),
}

pub(crate) struct Binder<'a> {
    inputs: &'a Inputs,
    /// Pictures are turned over, so that a shader whose y runs upward shows them upright.
    upward: bool,
    pub memory: Memory,
    taken: Vec<bool>,
    /// Scalars without names, for uniforms in order.
    numbers: VecDeque<f64>,
    /// Arrays without names that storage buffers do not need.
    spare_arrays: usize,
    /// What inputs could have been called.
    known_names: Vec<String>,
}

impl<'a> Binder<'a> {
    pub fn new(inputs: &'a Inputs, upward: bool) -> Binder<'a> {
        let mut taken = vec![false; inputs.list.len()];
        let mut numbers = VecDeque::new();
        for (input, taken) in inputs.list.iter().zip(&mut taken) {
            if let Input { name: None, value: Value::Numbers(own) } = input {
                numbers.extend(own);
                *taken = true;
            }
        }
        let (memory, known_names) = Default::default();
        Binder { inputs, upward, memory, taken, numbers, spare_arrays: 0, known_names }
    }

    /// Returns the resources in binding order, each with what it got. Buffers that are not `used`
    /// are passed over if there are just enough arrays for the rest.
    pub fn bind(
        &mut self,
        mut resources: Vec<Resource>,
        used: &HashSet<Id>,
    ) -> Result<Vec<(Resource, Bound)>> {
        resources.sort_by_key(|resource| (resource.binding.is_none(), resource.binding));
        let is_named = |resource: &Resource| resource.names.iter().any(|name| self.is_given(name));
        let buffers: Vec<_> =
            resources.iter().filter(|own| own.is_storage_buffer && !is_named(own)).collect();
        let needed = buffers.iter().filter(|own| used.contains(&own.id)).count();
        let arrays =
            self.unnamed().filter(|(_, value)| matches!(value, Value::Array { .. })).count();
        let skips_unused = arrays == needed;
        self.spare_arrays = arrays.saturating_sub(buffers.len());
        let bind = |resource: Resource| {
            let bound = match resource.of.innermost() {
                Kind::Sampler => Bound::Images(vec![0; resource.of.count.min(1 << 16) as usize]),
                Kind::Image(image) => self.images(&resource, *image)?,
                _ if resource.is_counter => self.counter(&resource)?,
                _ if resource.is_storage_buffer && skips_unused && !used.contains(&resource.id) => {
                    Bound::Missing(String::new())
                }
                _ if resource.is_storage_buffer => self.storage_buffer(&resource)?,
                _ => self.uniforms(&resource)?,
            };
            Ok((resource, bound))
        };
        resources.into_iter().map(bind).collect()
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.inputs.list.iter().any(|input| input.name.as_deref() == Some(name))
    }

    pub fn picture_size(&self) -> [u32; 2] {
        self.inputs.size
    }

    /// Refuses inputs that nothing took.
    pub fn check_all_taken(&self) -> Result<()> {
        let left = self.inputs.list.iter().zip(&self.taken).find(|(_, taken)| !**taken);
        match left.map(|(input, _)| &input.name) {
            Some(Some(name)) => {
                let mut known = self.known_names.clone();
                known.sort();
                known.dedup();
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                usage(format!("the shader has no input `{name}`; it has {known}"))
            }
            Some(None) => usage("there are more --arg buffers than the shader has bindings for"),
            None if self.numbers.is_empty() => Ok(()),
            None => usage("there are more --arg scalars than the shader has uniforms for"),
        }
    }

    /// The last input with one of these names.
    fn named(&mut self, names: &[String]) -> Option<(usize, &'a Value)> {
        self.known_names.extend(names.first().filter(|name| !name.is_empty()).cloned());
        let mut found = None;
        for (index, input) in self.inputs.list.iter().enumerate() {
            if input.name.as_ref().is_some_and(|name| names.contains(name)) {
                self.taken[index] = true;
                found = Some((index, &input.value));
            }
        }
        found
    }

    fn unnamed(&self) -> impl Iterator<Item = (usize, &'a Value)> {
        let left = self.inputs.list.iter().enumerate().filter(|(index, _)| !self.taken[*index]);
        left.filter(|(_, input)| input.name.is_none()).map(|(index, input)| (index, &input.value))
    }

    fn next_unnamed(&mut self, fits: impl Fn(&Value) -> bool) -> Option<(usize, &'a Value)> {
        let (index, value) = self.unnamed().find(|(_, value)| fits(value))?;
        self.taken[index] = true;
        Some((index, value))
    }

    fn next_array(&mut self) -> Option<(usize, &'a Value)> {
        self.next_unnamed(|value| matches!(value, Value::Array { .. }))
    }

    fn next_spare_array(&mut self) -> Option<(usize, &'a Value)> {
        self.spare_arrays = self.spare_arrays.checked_sub(1)?;
        self.next_array()
    }

    fn storage_buffer(&mut self, resource: &Resource) -> Result<Bound> {
        match self.named(&resource.names).or_else(|| self.next_array()) {
            Some((input, value)) => self.raw_buffer(resource, input, value),
            None => Ok(Bound::Missing(format!(
                "buffer {resource}: give it with --arg, such as --arg 'f32[1024]' or --arg data.npy"
            ))),
        }
    }

    fn raw_buffer(&mut self, resource: &Resource, input: usize, value: &Value) -> Result<Bound> {
        let Value::Array { bytes, shape } = value else {
            return usage(format!("{resource} is a buffer, and needs an array"));
        };
        let (given, needed) = (bytes.len(), 4 * resource.of.size as usize);
        if given < needed {
            return usage(format!("buffer {resource} needs {needed} bytes, but was given {given}"));
        }
        // NumPy's default types are the usual way to get here.
        if given > 0
            && given == 8 * shape.iter().product::<usize>()
            && !resource.of.holds(|own| own.words() == 2)
        {
            return usage(format!(
                "buffer {resource} holds 32-bit numbers, but was given 64-bit ones"
            ));
        }
        let index = self.add_array(input, bytes);
        Ok(Bound::Buffer { index, uniform: !resource.is_storage_buffer, unset: Vec::new() })
    }

    fn add_array(&mut self, input: usize, bytes: &[u8]) -> usize {
        let buffer = self.memory.add(Buffer::from_bytes(bytes));
        self.memory.arrays.push((input, buffer, bytes.len()));
        buffer
    }
}

impl std::fmt::Display for Resource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        // HLSL's registers are renumbered from here up.
        const RENUMBERED: u32 = 128;
        match (self.names.first(), self.binding) {
            (Some(name), Some((0, binding @ ..RENUMBERED))) if self.is_storage_buffer => {
                write!(formatter, "`{name}` (binding {binding})")
            }
            (Some(name), _) => write!(formatter, "`{name}`"),
            (None, Some((set, binding))) => write!(formatter, "at set {set}, binding {binding}"),
            (None, None) => write!(formatter, "%{}", self.id),
        }
    }
}
