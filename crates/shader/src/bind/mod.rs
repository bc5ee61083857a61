//! Giving a shader's buffers, uniforms and images their contents.

mod assumptions;
mod buffers;
mod images;
mod inputs;
mod stages;
mod uniforms;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use crate::buffer::Buffer;
use crate::error::{Result, unsupported, usage};
use crate::memory::{Memory, buffer_of};
use crate::module::{Id, Language, Module};
use crate::types::{Kind, Type};
pub(crate) use assumptions::Assumption;
pub use assumptions::{Declared, InputKind};
pub use inputs::{Array, ElementType, Input, Inputs, StandIn, Value};
pub(crate) use uniforms::Varying;

/// The most buffers or images in one array.
const MAX_DESCRIPTORS: u32 = 4096;

/// A global variable that the command line fills.
#[derive(Debug)]
pub(crate) struct Resource {
    pub id: Id,
    /// What the source calls it, or its block.
    pub names: Vec<String>,
    pub of: Rc<Type>,
    /// Set and binding.
    pub binding: Option<(u32, u32)>,
    /// A buffer of any kind, or an array of them.
    pub is_block: bool,
    pub is_storage_buffer: bool,
    /// An atomic counter, which takes no place among the arguments.
    pub is_counter: bool,
    pub writable: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Bound {
    Buffer {
        index: usize,
        uniforms: Option<Uniforms>,
    },
    /// The buffer of each element.
    Buffers(Vec<u32>),
    /// An index into the memory's images for each element.
    Images(Vec<u32>),
    /// What to say if the shader uses it.
    Missing(String),
}

/// The bytes of a uniform block that the user gave no value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Uniforms {
    /// With what to say if the shader reads them.
    pub unset: Vec<(Range<u32>, String)>,
    /// With the number of their assumption.
    pub assumed: Vec<(Range<u32>, u32)>,
}

impl Uniforms {
    pub fn assumption_at(&self, byte: u32) -> Option<u32> {
        self.assumed.iter().find(|(bytes, _)| bytes.contains(&byte)).map(|&(_, number)| number)
    }
}

pub(crate) struct Binder<'a> {
    inputs: &'a Inputs,
    module: &'a Module,
    pub memory: Memory,
    pub assumptions: RefCell<Vec<Assumption>>,
    pub not_given: Vec<Declared>,
    taken: Vec<bool>,
    /// Scalars without names, for uniforms in order. Each has its index among the inputs.
    numbers: VecDeque<(usize, f64)>,
    /// Arrays without names that storage buffers do not need.
    spare_arrays: usize,
    /// What inputs could have been called.
    known_names: Vec<(String, Named)>,
    /// The sides of the images that are bound so far, by name.
    image_sizes: HashMap<String, [u32; 3]>,
}

/// The kinds of input that go by name. A uniform and a texture may share theirs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Named {
    Uniform,
    Texture,
}

impl Input {
    fn is_called(&self, names: &[String], kind: Named) -> bool {
        matches!(self.value, Value::Texture(..)) == (kind == Named::Texture)
            && self.name.as_ref().is_some_and(|name| names.contains(name))
    }
}

impl<'a> Binder<'a> {
    pub fn new(inputs: &'a Inputs, module: &'a Module) -> Binder<'a> {
        let mut taken = vec![false; inputs.list.len()];
        let mut numbers = VecDeque::new();
        for (index, (input, taken)) in inputs.list.iter().zip(&mut taken).enumerate() {
            if let Input { name: None, value: Value::Numbers(given), .. } = input {
                numbers.extend(given.iter().map(|&number| (index, number)));
                *taken = true;
            }
            *taken |= input.is_called(&inputs.compiled_in, Named::Uniform);
        }
        let buffers = vec![Buffer::default(); buffer_of(inputs.list.len())];
        let memory = Memory { buffers, ..Memory::default() };
        let (assumptions, not_given, known_names, image_sizes) = Default::default();
        Binder {
            inputs,
            module,
            memory,
            assumptions,
            not_given,
            taken,
            numbers,
            spare_arrays: 0,
            known_names,
            image_sizes,
        }
    }

    /// Returns the resources in binding order, each with what it got. Buffers and images that the
    /// shader does not use are passed over if there are just enough inputs for the rest.
    pub fn bind(&mut self, resources: Vec<Resource>) -> Result<Vec<(Resource, Bound)>> {
        for (index, input) in self.inputs.list.iter().enumerate() {
            if let Some(name) =
                input.name.as_ref().filter(|name| self.inputs.compiled_in.contains(name))
            {
                self.note_constant(self.note_stand_in(index, name, None));
            }
        }
        let mut bindings = self.group_views(resources);
        let used = self.module.used_ids();
        let is_used = |views: &[Resource]| views.iter().any(|view| used.contains(&view.id));
        let arrays = self.unnamed().filter(|(_, value)| matches!(value, Value::Array(_))).count();
        let pictures = self.unnamed().count() - arrays;
        self.close_arrays(&mut bindings, &used, arrays, pictures)?;
        let needed = |views: &Vec<Resource>| views[0].arrays_needed();
        let skips_buffers = arrays > 0
            && arrays == bindings.iter().filter(|views| is_used(views)).map(needed).sum::<usize>();
        self.spare_arrays = arrays.saturating_sub(bindings.iter().map(needed).sum());
        let skips_images = self.spare_arrays + pictures == self.images_needed(&bindings, &used);

        let mut all = Vec::new();
        for views in bindings {
            let (resource, is_used) = (&views[0], is_used(&views));
            let bound = match resource.of.innermost() {
                Kind::Sampler => Bound::Images(vec![0; resource.of.count as usize]),
                Kind::Image(image) => self.images(resource, *image, is_used || !skips_images)?,
                _ if resource.is_counter => self.counter(resource)?,
                _ if resource.arrays_needed() == 0 => self.uniforms(resource)?,
                _ if skips_buffers && !is_used => Bound::Missing(String::new()),
                _ => self.buffers(&views)?,
            };
            all.extend(views.into_iter().map(|view| (view, bound.clone())));
        }
        if self.module.has_references() {
            self.add_referenced_arrays();
        }
        self.add_target()?;
        Ok(all)
    }

    /// Gives each array of buffers, images or samplers that has no length one. The first that the
    /// shader uses takes all the arrays or pictures that the other bindings leave.
    fn close_arrays(
        &self,
        bindings: &mut [Vec<Resource>],
        used: &HashSet<Id>,
        arrays: usize,
        pictures: usize,
    ) -> Result<()> {
        let is_open = |resource: &Resource| {
            matches!(resource.of.kind, Kind::Sequence { length: 0, .. }) && !resource.is_counter
        };
        let needed = |views: &Vec<Resource>| {
            views[0].arrays_needed().max(usize::from(views[0].is_array_of_buffers()))
        };
        let mut spare_arrays = arrays.saturating_sub(bindings.iter().map(needed).sum());
        let mut spare_pictures = pictures.saturating_sub(self.images_needed(bindings, used));
        for views in bindings {
            let is_used = views.iter().any(|view| used.contains(&view.id));
            let take = |spare: &mut usize| if is_used { std::mem::take(spare) as u32 } else { 0 };
            let length = match views[0].of.innermost() {
                _ if !is_open(&views[0]) => views[0].arrays_needed() as u32,
                Kind::Sampler => MAX_DESCRIPTORS,
                Kind::Image(_) => {
                    self.elements_named(&views[0]).unwrap_or_else(|| take(&mut spare_pictures))
                }
                _ => 1 + take(&mut spare_arrays),
            };
            for view in views {
                if let Kind::Sequence { element, stride, .. } = &view.of.kind
                    && is_open(view)
                {
                    let (element, length, stride) = (element.clone(), length.max(1), *stride);
                    view.of = Type::new(Kind::Sequence { element, length, stride })?;
                }
                let is_opaque = matches!(view.of.innermost(), Kind::Sampler | Kind::Image(_));
                if length > MAX_DESCRIPTORS || is_opaque && view.of.count > MAX_DESCRIPTORS {
                    return unsupported(format!(
                        "an array of over {MAX_DESCRIPTORS} buffers or images"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Sorts by binding. Storage buffers that share one are views of the same memory, except that
    /// other compilers leave HLSL's `t0` and `u0` at one binding.
    fn group_views(&self, mut resources: Vec<Resource>) -> Vec<Vec<Resource>> {
        resources.sort_by_key(|resource| (resource.binding.is_none(), resource.binding));
        let is_view = |first: &Resource, other: &Resource| {
            first.is_storage_buffer
                && other.is_storage_buffer
                && first.is_array_of_buffers() == other.is_array_of_buffers()
                && (self.module.language != Language::Hlsl
                    || first.names.first() == other.names.first())
        };
        let mut groups: Vec<Vec<Resource>> = Vec::new();
        for resource in resources {
            let mut same_binding = groups.iter_mut().rev().take_while(|views| {
                resource.binding.is_some() && views[0].binding == resource.binding
            });
            match same_binding.find(|views| is_view(&views[0], &resource)) {
                Some(views) => views.push(resource),
                None => groups.push(vec![resource]),
            }
        }
        groups
    }

    /// The images that the shader cannot do without, and that were not given by name.
    fn images_needed(&self, bindings: &[Vec<Resource>], used: &HashSet<Id>) -> usize {
        let resources = bindings.iter().flatten().filter(|resource| used.contains(&resource.id));
        let needed = resources.filter(|resource| match resource.of.innermost() {
            Kind::Image(image) => !resource.starts_black(*image),
            _ => false,
        });
        let elements = needed.flat_map(Resource::element_names);
        elements.filter(|names| !self.is_given(names, Named::Texture)).count()
    }

    pub fn has_uniform(&self, name: &str) -> bool {
        self.is_given(&[name.into()], Named::Uniform)
    }

    fn is_given(&self, names: &[String], kind: Named) -> bool {
        self.inputs.list.iter().any(|input| input.is_called(names, kind))
    }

    pub fn picture_size(&self) -> [u32; 2] {
        self.inputs.size
    }

    /// Refuses inputs that nothing took.
    pub fn check_all_taken(&self) -> Result<()> {
        let left = self.inputs.list.iter().zip(&self.taken).find(|(_, taken)| !**taken);
        match left.map(|(input, _)| (&input.name, &input.value)) {
            Some((Some(name), _)) => usage(self.why_unknown(name)),
            Some((None, Value::Texture(..))) => {
                usage("there are more --texture pictures than the shader has textures")
            }
            Some(_) => usage("there are more --arg buffers than the shader has bindings for"),
            None if self.numbers.is_empty() => Ok(()),
            None => usage("there are more --arg scalars than the shader has uniforms for"),
        }
    }

    fn why_unknown(&self, name: &str) -> String {
        match self.known_names.iter().find(|(known, _)| known == name) {
            Some((_, Named::Uniform)) => format!("`{name}` is a uniform: set it with --uniform"),
            Some((_, Named::Texture)) => format!("`{name}` is an image: give it with --texture"),
            None => {
                let mut known: Vec<_> = self.known_names.iter().map(|(name, _)| &**name).collect();
                known.sort();
                known.dedup();
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                format!("the shader has no input `{name}`; it has {known}")
            }
        }
    }

    /// The last input of this kind with one of these names.
    fn named(&mut self, names: &[String], kind: Named) -> Option<(usize, &'a Value)> {
        let shortest = names.first().filter(|name| !name.is_empty());
        self.known_names.extend(shortest.map(|name| (name.clone(), kind)));
        let mut found = None;
        for (index, input) in self.inputs.list.iter().enumerate() {
            if input.is_called(names, kind) {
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

    fn next_array(&mut self) -> Option<(usize, &'a Array)> {
        let (index, array) = self.unnamed().find_map(|(index, value)| match value {
            Value::Array(array) => Some((index, array)),
            _ => None,
        })?;
        self.taken[index] = true;
        Some((index, array))
    }

    fn next_spare_array(&mut self) -> Option<(usize, &'a Array)> {
        self.spare_arrays = self.spare_arrays.checked_sub(1)?;
        self.next_array()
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
