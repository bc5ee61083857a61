//! Uniforms and constants: by name, in order, or by what their names usually mean.

use super::assumptions::spelled;
use super::{Array, Binder, Bound, InputKind, Named, Resource, Uniforms, Value};
use crate::buffer::Buffer;
use crate::error::{Error, Result, usage};
use crate::memory::address_of;
use crate::module::Stage;
use crate::types::{Kind, Scalar, Type};

const MAX_WORDS: u32 = 1 << 20;
/// A larger array of structures takes one list of numbers.
const MAX_NAMED_SCALARS: u32 = 128;

/// The words of a value, with each scalar's bits as memory holds them.
pub(crate) struct Given {
    pub words: Vec<u32>,
    pub assumption: Option<u32>,
}

/// What a fragment's input holds.
pub(crate) enum Varying {
    Given(Given),
    /// The user says that it is the pixel's place in the picture.
    Position,
    /// With the number of the assumption.
    MadeUp(u32),
}

/// A part of a block that takes one value.
struct Field<'t> {
    /// The names that lead to it.
    path: Vec<String>,
    of: &'t Type,
    offset: u32,
}

impl Field<'_> {
    /// `colour`, `light.colour` and so on.
    fn names(&self) -> Vec<String> {
        (0..self.path.len()).rev().map(|start| self.path[start..].join(".")).collect()
    }

    /// The shortest of those that is unlikely to be another's too.
    fn distinct_name(&self) -> String {
        // Structures within a block often share their members' names.
        let is_shared = self.path.len() > 2 || self.path.iter().any(|name| name.contains('['));
        if is_shared { self.path.join(".") } else { self.path.last().cloned().unwrap_or_default() }
    }
}

fn add_fields<'t>(field: Field<'t>, fields: &mut Vec<Field<'t>>) {
    match &field.of.kind {
        Kind::Struct(members) => {
            for member in members {
                let mut path = field.path.clone();
                path.extend((!member.name.is_empty()).then(|| member.name.clone()));
                let offset = field.offset + member.offset;
                add_fields(Field { path, of: &member.of, offset }, fields);
            }
        }
        // As OpenGL names them: `lights[0].colour`.
        Kind::Sequence { element, length, stride }
            if matches!(element.kind, Kind::Struct(_)) && field.of.count <= MAX_NAMED_SCALARS =>
        {
            for index in 0..*length {
                let mut path = field.path.clone();
                let array = path.pop().unwrap_or_default();
                path.push(format!("{array}[{index}]"));
                let offset = field.offset + index * stride;
                add_fields(Field { path, of: element, offset }, fields);
            }
        }
        _ => fields.push(field),
    }
}

impl<'a> Binder<'a> {
    pub(super) fn uniforms(&mut self, resource: &Resource) -> Result<Bound> {
        if (resource.of.size / 4).max(resource.of.count) > MAX_WORDS {
            return Err(Error::TooLarge(format!("uniform {resource} is over 4 MiB")));
        }
        let mut fields = Vec::new();
        let path = resource.names.iter().take(1).cloned().collect();
        add_fields(Field { path, of: &resource.of, offset: 0 }, &mut fields);
        if let Some((input, array)) = self.array_for_block(resource, &fields) {
            return self.whole_block(resource, input, array);
        }
        let index = self.memory.add(Buffer::zeroed(resource.of.size.div_ceil(4) as usize));
        let mut uniforms = Uniforms::default();
        for field in &fields {
            let bytes = field.offset..field.offset + field.of.size;
            let Some(Given { words, assumption }) = self.field(field)? else {
                uniforms.unset.push((bytes, how_to_set(resource, field)));
                continue;
            };
            if let Some(number) = assumption {
                self.assumptions.get_mut()[number as usize].buffer = Some(index);
                uniforms.assumed.push((bytes, number));
            }
            let mut words = words.into_iter();
            for (start, scalar) in field.of.leaves() {
                for (half, word) in (0..scalar.words()).zip(&mut words) {
                    self.memory.buffers[index].write(
                        field.offset + start + 4 * half,
                        scalar.bytes().min(4),
                        word,
                    );
                }
            }
        }
        Ok(Bound::Buffer { index, uniforms: Some(uniforms) })
    }

    fn field(&mut self, field: &Field) -> Result<Option<Given>> {
        let (names, scalars) = (field.names(), scalars_of(field.of));
        let name = names.first().map_or("", String::as_str);
        if let Some(given) = self.constant(&names, &scalars)? {
            return Ok(Some(given));
        }
        let (numbers, assumption) = if matches!(field.of.kind, Kind::Reference(_)) {
            let Some((input, array)) = self.next_spare_array() else {
                let about = format!("the buffer that `{name}` refers to");
                self.declare_array(&*Type::new(Kind::Scalar(Scalar::U32))?, about);
                return Ok(None);
            };
            self.add_array(input, name, &array.bytes, None);
            (vec![address_of(input) as f64], None)
        } else if self.numbers.len() >= scalars.len() {
            let (inputs, numbers): (Vec<_>, Vec<_>) = self.numbers.drain(..scalars.len()).unzip();
            (numbers, inputs.into_iter().find_map(|input| self.note_stand_in(input, name, None)))
        } else if let Some(numbers) = self.usual_value(name, scalars.len()) {
            // These follow from the other inputs.
            let is_known = usual_name(name) == "channelresolution"
                || usual_name(name) == "resolution" && self.module.stage() == Stage::Fragment;
            let assumption =
                (!is_known).then(|| self.assume(name, &spelled(&numbers), false, None));
            if !is_known {
                self.declare(
                    InputKind::Uniform,
                    name,
                    spelled(&numbers),
                    described(&scalars),
                    true,
                );
            }
            (numbers, assumption)
        } else {
            self.declare_field(field, &scalars);
            return Ok(None);
        };
        Ok(Some(Given { words: encode(name, &numbers, &scalars)?, assumption }))
    }

    /// Suggests ones, which divide without harm, or the identity for a matrix.
    fn declare_field(&mut self, field: &Field, scalars: &[Scalar]) {
        let (name, side) = (field.distinct_name(), field.of.rows());
        let is_matrix = side > 1 && scalars.len() == side * side && scalars[0].is_float();
        let number = |at: usize| f64::from(!is_matrix || at.is_multiple_of(side + 1));
        let numbers: Vec<_> = (0..scalars.len()).map(number).collect();
        if name.is_empty() {
            for scalar in scalars {
                self.declare(
                    InputKind::Argument,
                    "",
                    format!("{}=1", scalar.name()),
                    "uniform".into(),
                    false,
                );
            }
        } else if !scalars.is_empty() {
            let is_taken = self.not_given.iter().any(|other| other.name == name);
            let name = if is_taken { field.path.join(".") } else { name };
            self.declare(InputKind::Uniform, &name, spelled(&numbers), described(scalars), false);
        }
    }

    /// A fragment's input. Without a vertex shader there is no true value for it.
    pub fn varying(
        &mut self,
        names: &[String],
        scalars: &[Scalar],
        is_flat: bool,
    ) -> Result<Varying> {
        if let Some((_, Value::Position)) = self.named(names, Named::Uniform) {
            return Ok(Varying::Position);
        } else if let Some(given) = self.constant(names, scalars)? {
            return Ok(Varying::Given(given));
        }
        let corner = if is_flat { ["0", "0", "0", "1"] } else { ["u", "v", "0", "1"] };
        let spell = |(at, scalar): (usize, &Scalar)| match scalar {
            Scalar::F16 | Scalar::F32 if at < 4 => corner[at],
            _ => "0",
        };
        let value = scalars.iter().enumerate().map(spell).collect::<Vec<_>>().join(",");
        let (name, about) = (&names[0], format!("fragment input, {}", described(scalars)));
        if !name.is_empty() {
            let listed = if value.starts_with('u') { "uv".into() } else { value.clone() };
            self.declare(InputKind::Uniform, name, listed, about, true);
        }
        Ok(Varying::MadeUp(self.make_up(
            if name.is_empty() { "an input without a name" } else { name },
            &value,
            None,
        )))
    }

    /// It starts at zero, unless it is set like a uniform.
    pub(super) fn counter(&mut self, resource: &Resource) -> Result<Bound> {
        // Slang declares it as an open array, which has no size.
        let scalars = vec![Scalar::U32; (resource.of.size / 4).clamp(1, MAX_WORDS) as usize];
        let buffer = match self.constant(&resource.names, &scalars)? {
            Some(given) => given.words.into_iter().collect(),
            None => Buffer::zeroed(scalars.len()),
        };
        Ok(Bound::Buffer { index: self.memory.add(buffer), uniforms: None })
    }

    /// An array that stands for all of a block's bytes.
    fn array_for_block(
        &mut self,
        resource: &Resource,
        fields: &[Field],
    ) -> Option<(usize, &'a Array)> {
        let in_parts = !self.numbers.is_empty()
            || fields.iter().any(|field| matches!(field.of.kind, Kind::Reference(_)))
            || fields.iter().any(|field| self.is_given(&field.names(), Named::Uniform));
        let is_block = matches!(resource.of.kind, Kind::Struct(_));
        if in_parts || !is_block { None } else { self.next_spare_array() }
    }

    /// The words of the input with one of these names.
    pub fn constant(&mut self, names: &[String], scalars: &[Scalar]) -> Result<Option<Given>> {
        let (input, numbers) = match self.named(names, Named::Uniform) {
            Some((input, Value::Numbers(numbers))) => (input, numbers),
            Some(_) => {
                return usage(format!("`{}` is no fragment input, so it cannot be uv", names[0]));
            }
            None => return Ok(None),
        };
        let (name, needed) = (&names[0], scalars.len());
        let mut numbers = numbers.clone();
        if let Some(usual) = self.usual_value(name, needed) {
            numbers.extend(usual.into_iter().skip(numbers.len()));
        }
        if numbers.len() != needed {
            return usage(format!(
                "`{name}` takes {needed} numbers, but was given {}",
                numbers.len()
            ));
        }
        let assumption = self.note_stand_in(input, name, None);
        Ok(Some(Given { words: encode(name, &numbers, scalars)?, assumption }))
    }

    /// For the uniforms of Shadertoy and of players like it: the first frame, with no mouse.
    fn usual_value(&self, name: &str, count: usize) -> Option<Vec<f64>> {
        let sides = |[width, height]: [u32; 2]| [width.into(), height.into(), 1.0];
        let mut numbers = match usual_name(name).as_str() {
            "resolution" => sides(self.inputs.size).to_vec(),
            "time" | "globaltime" | "mouse" | "frame" | "date" | "channeltime" => Vec::new(),
            "timedelta" => vec![1.0 / 60.0],
            "framerate" => vec![60.0],
            "samplerate" => vec![44100.0],
            "channelresolution" => {
                (0..4).flat_map(|channel| sides(self.channel_size(channel))).collect()
            }
            _ => return None,
        };
        numbers.resize(count, 0.0);
        Some(numbers)
    }

    /// A block of uniforms may come before its channels, which are then known only by name.
    fn channel_size(&self, channel: usize) -> [u32; 2] {
        let name = format!("iChannel{channel}");
        let bound = self.image_sizes.get(&name).map(|&[width, height, _]| [width, height]);
        let named = self.inputs.list.iter().rev().find_map(|input| match &input.value {
            Value::Texture(texture, _) if input.name.as_ref() == Some(&name) => {
                Some([texture.size[0], texture.size[1]])
            }
            _ => None,
        });
        bound.or(named).unwrap_or_default()
    }
}

/// `time` for `iTime`, `u_time` and the like.
fn usual_name(name: &str) -> String {
    let lowered = name.to_ascii_lowercase().replace('_', "");
    let prefixed = name.starts_with(['i', 'u'])
        && name[1..].starts_with(|next: char| next == '_' || next.is_ascii_uppercase());
    lowered[usize::from(prefixed)..].into()
}

fn scalars_of(of: &Type) -> Vec<Scalar> {
    of.leaves().into_iter().map(|(_, scalar)| scalar).collect()
}

/// `f32`, or `3 of f32`.
fn described(scalars: &[Scalar]) -> String {
    match scalars {
        [only] => only.name(),
        [first, rest @ ..] if rest.iter().all(|scalar| scalar == first) => {
            format!("{} of {}", scalars.len(), first.name())
        }
        _ => format!("{} numbers", scalars.len()),
    }
}

fn encode(name: &str, numbers: &[f64], scalars: &[Scalar]) -> Result<Vec<u32>> {
    let mut words = Vec::new();
    for (&number, scalar) in numbers.iter().zip(scalars) {
        let Some(bits) = scalar.encode(number) else {
            let kind = scalar.name();
            return usage(format!("`{name}` is of type {kind}, and cannot be {number}"));
        };
        words.extend([bits as u32, (bits >> 32) as u32].into_iter().take(scalar.words() as usize));
    }
    Ok(words)
}

fn how_to_set(resource: &Resource, field: &Field) -> String {
    let (name, count) = (field.distinct_name(), field.of.count as usize);
    let example = match count {
        1..=4 => ["X", "Y", "Z", "W"][..count].join(","),
        _ => format!("({count} numbers)"),
    };
    match name.as_str() {
        _ if matches!(field.of.kind, Kind::Reference(_)) => {
            format!("the buffer that `{name}` refers to: give it with --arg")
        }
        "" => format!("uniforms {resource}: give them in order with --arg, such as --arg f32=1"),
        _ => format!("uniform `{name}`: give it with --uniform {name}={example}"),
    }
}
