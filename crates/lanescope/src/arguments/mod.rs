//! The arguments of a kernel or shader, given with `--arg` and saved with `--save-buffers`.

mod buffer;
mod element;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::files;
pub use buffer::Buffer;
pub use element::Element;

#[derive(clap::Args)]
#[command(next_help_heading = "Arguments")]
pub struct Arguments {
    /// The next parameter or binding: a zeroed buffer 'f32[64]', a filled one 'f32[64]=0.5' or
    /// 'i32[3]=1,2,3', a buffer from data.npy, a scalar i32=5, or a struct i32=5,f32=0.5,data.npy
    #[arg(long = "arg", value_name = "ARG")]
    pub texts: Vec<String>,

    /// Write each buffer afterwards as DIR/argN.npy, where N is its place among the arguments
    #[arg(long, value_name = "DIR")]
    save_buffers: Option<PathBuf>,
}

#[derive(Debug, PartialEq)]
pub enum Argument {
    /// A scalar or a struct. `element` is the type of its first field.
    Value {
        element: Element,
        /// Whether some field has another type.
        is_mixed: bool,
        bytes: Vec<u8>,
        alignment: usize,
        /// Those that its fields point to, each with its field's offset. The bytes there are zero.
        buffers: Vec<(usize, Buffer)>,
    },
    Buffer(Buffer),
}

impl Arguments {
    /// For a shader, which has no pointers.
    #[cfg(feature = "shader")]
    pub fn load(&self) -> Result<Vec<Argument>> {
        let arguments = self.load_with_pointers()?;
        for (argument, text) in arguments.iter().zip(&self.texts) {
            let points = matches!(argument, Argument::Value { buffers, .. } if !buffers.is_empty());
            ensure!(!points, "--arg {text}: a shader's struct cannot hold a buffer");
        }
        Ok(arguments)
    }

    /// Reads the arguments, and makes sure that the buffers can be saved.
    pub fn load_with_pointers(&self) -> Result<Vec<Argument>> {
        let parse = |text: &String| Argument::parse(text).with_context(|| format!("--arg {text}"));
        let arguments = self.texts.iter().map(parse).collect::<Result<Vec<_>>>()?;
        if let Some(folder) = &self.save_buffers {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make {}", folder.display()))?;
            saved_files(folder, &arguments).try_for_each(|(path, _)| files::claim_output(&path))?;
        }
        Ok(arguments)
    }

    /// Saves the buffers, if that was asked for.
    pub fn save(&self, arguments: &[Argument]) -> Result<()> {
        let mut files = self.save_buffers.iter().flat_map(|folder| saved_files(folder, arguments));
        files.try_for_each(|(path, buffer)| buffer.save(&path))
    }
}

fn saved_files<'a>(
    folder: &'a Path,
    arguments: &'a [Argument],
) -> impl Iterator<Item = (PathBuf, &'a Buffer)> {
    let named = arguments.iter().enumerate().flat_map(|(index, argument)| match argument {
        Argument::Buffer(buffer) => vec![(format!("arg{index}.npy"), buffer)],
        Argument::Value { buffers, .. } => (buffers.iter().enumerate())
            .map(|(place, (_, buffer))| (format!("arg{index}_{place}.npy"), buffer))
            .collect(),
    });
    named.map(|(name, buffer)| (folder.join(name), buffer))
}

impl Argument {
    pub fn parse(text: &str) -> Result<Argument> {
        let fields = if Path::new(text).is_file() { vec![text] } else { fields_of(text) };
        if let [only] = fields[..]
            && let Some(buffer) = buffer_in(only)?
        {
            return Ok(Argument::Buffer(buffer));
        }
        lay_out(&fields)
    }

    /// Itself, or those that it points to.
    pub fn buffers_mut(&mut self) -> Vec<&mut Buffer> {
        match self {
            Argument::Buffer(buffer) => vec![buffer],
            Argument::Value { buffers, .. } => {
                buffers.iter_mut().map(|(_, buffer)| buffer).collect()
            }
        }
    }
}

fn is_array_file(field: &str) -> bool {
    field.to_lowercase().ends_with(".npy")
}

/// Cuts before each type and each file, so that a field keeps its list of values: `i32=1,2`.
fn fields_of(text: &str) -> Vec<&str> {
    let starts_field = |rest: &str| {
        let piece = rest.split(',').next().unwrap_or_default();
        // `f32[2,3]=1` has a piece `3]=1`.
        is_array_file(piece) || piece.contains('[') || piece.contains('=') && !piece.contains(']')
    };
    let cuts = text.match_indices(',').map(|(at, _)| at).filter(|at| starts_field(&text[at + 1..]));
    let (mut fields, mut start) = (Vec::new(), 0);
    for end in cuts.chain([text.len()]) {
        fields.push(&text[start..end]);
        start = end + 1;
    }
    fields
}

/// `None` if the field is no buffer.
fn buffer_in(field: &str) -> Result<Option<Buffer>> {
    if is_array_file(field) {
        files::claim_input(Path::new(field))?;
        return Buffer::load(Path::new(field)).map(Some);
    }
    field.split_once('[').map(|(element, rest)| parse_buffer(element.parse()?, rest)).transpose()
}

/// As C lays out a struct, in which a buffer is a pointer.
fn lay_out(fields: &[&str]) -> Result<Argument> {
    let (mut elements, mut bytes, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
    for field in fields {
        let buffer = buffer_in(field)?;
        let (element, values) = match field.split_once('=') {
            _ if buffer.is_some() => (Element::Unsigned(8), "0"),
            Some((element, values)) => (element.parse()?, values),
            None => {
                bail!("expected a buffer such as 'f32[64]', a scalar such as i32=5, or a .npy file")
            }
        };
        elements.push(element);
        bytes.resize(bytes.len().next_multiple_of(element.size()), 0);
        buffers.extend(buffer.map(|buffer| (bytes.len(), buffer)));
        for value in values.split(',') {
            bytes.extend(element.encode(value)?);
        }
    }
    let alignment = elements.iter().map(|element| element.size()).fold(1, usize::max);
    bytes.resize(bytes.len().next_multiple_of(alignment), 0);
    let is_mixed = elements.iter().any(|&element| element != elements[0]);
    Ok(Argument::Value { element: elements[0], is_mixed, bytes, alignment, buffers })
}

/// Reads what follows `f32[`.
fn parse_buffer(element: Element, text: &str) -> Result<Buffer> {
    let (shape, values) = text.split_once(']').context("the ] is missing")?;
    let side =
        |side: &str| side.trim().parse().with_context(|| format!("{side:?} is not a length"));
    let mut buffer =
        Buffer::zeroed(element, shape.split([',', 'x']).map(side).collect::<Result<_>>()?)?;
    if values.trim().is_empty() {
        return Ok(buffer);
    }
    let values = values.trim_start().strip_prefix('=').context("only =VALUES may follow the ]")?;
    let pattern =
        values.split(',').map(|value| element.encode(value)).collect::<Result<Vec<_>>>()?;
    let length = buffer.bytes.len() / element.size();
    ensure!([1, length].contains(&pattern.len()), "{} values for {length} elements", pattern.len());
    let pattern = pattern.concat();
    buffer.bytes.chunks_exact_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(&pattern));
    Ok(buffer)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn bytes_of(text: &str) -> Vec<u8> {
        match Argument::parse(text).unwrap() {
            Argument::Value { bytes, .. } => bytes,
            Argument::Buffer(buffer) => buffer.bytes,
        }
    }

    #[test]
    fn values_are_encoded_as_the_gpu_holds_them() {
        assert_eq!(bytes_of("i32=-2"), (-2_i32).to_le_bytes());
        assert_eq!(bytes_of("u64=0xffffffffffffffff"), [0xff; 8]);
        assert_eq!(bytes_of("f32=0.1"), 0.1_f32.to_le_bytes());
        assert_eq!(bytes_of("f16=1"), [0, 0x3c]);
        assert_eq!(bytes_of("bool=true"), [1]);
        assert_eq!(bytes_of("u8=1,i32=2,u8=3,4"), [1, 0, 0, 0, 2, 0, 0, 0, 3, 4, 0, 0]);
    }

    #[test]
    fn buffers_are_zeroed_or_filled() {
        assert_eq!(bytes_of("f64[2,3]"), [0; 48]);
        assert_eq!(bytes_of("u16[2]=7"), [7, 0, 7, 0]);
        assert_eq!(bytes_of("i8[3]=1, 2, -1"), [1, 2, 255]);
    }

    #[test]
    fn a_buffer_in_a_struct_is_a_pointer() {
        let mut argument = Argument::parse("u8=7,i8[1,2]=3,4,i16=5,6,u8[3]").unwrap();
        let contents = argument.buffers_mut().into_iter().map(|buffer| buffer.bytes.clone());
        assert_eq!(Vec::from_iter(contents), [vec![3, 4], vec![0; 3]]);
        let Argument::Value { bytes, buffers, .. } = argument else { panic!("it is a struct") };
        assert_eq!([buffers[0].0, buffers[1].0, bytes.len()], [8, 24, 32]);
        assert_eq!([bytes[0], bytes[16], bytes[18]], [7, 5, 6]);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("5", "expected a buffer"),
            ("float=1", "the types are"),
            ("i32=1.5", "is not a value of i32"),
            ("i8=128", "is not a value of i8"),
            ("u32=-1", "is not a value of u32"),
            ("f32[-1]", "is not a length"),
            ("f32[4", "] is missing"),
            ("f32[4]=1,2", "2 values for 4 elements"),
            ("f32[99999999999,99999999999]", "larger than a buffer may be"),
        ] {
            let error = format!("{:#}", Argument::parse(text).unwrap_err());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_refused_or_gives_whole_elements(
            text in r"(i8|u16|f16|f64|bool|é)(\[[0-9,x-]{0,3}\]?)?(=?(0x|-|1e|nan|[0-9.]{0,3}),?){0,3}",
        ) {
            if let Ok(Argument::Value { bytes, alignment, .. }) = Argument::parse(&text) {
                prop_assert!(!bytes.is_empty() && bytes.len() % alignment == 0);
            }
        }
    }
}
