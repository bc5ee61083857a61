//! A shader's uniforms, textures and buffers, from the command line.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use shader::{Array, ElementType, Filter, Input, Inputs, Memory, Sampler, StandIn, Value, Wrap};

use super::settings::Setting;
use super::textures;
use crate::arguments::{Argument, Arguments, Element};

#[derive(clap::Args)]
#[group(id = "inputs")]
pub struct Args {
    #[command(flatten)]
    arguments: Arguments,

    /// Set a uniform, a push constant, a specialisation constant, an override or a fragment input,
    /// as in iTime=2.5 or iMouse=320,180. The value `uv` is the pixel's place in the picture, and
    /// `arg0` the address of the first --arg; repeatable
    #[arg(long = "uniform", value_name = "NAME=X[,Y...]", help_heading = "Arguments")]
    uniforms: Vec<String>,

    /// Give a texture `noise` or a PNG, JPEG, EXR, KTX2, DDS or .npy file, as in iChannel0=rock.png.
    /// After commas may follow nearest, linear or mipmap (the default), and clamp or repeat (the
    /// default); repeatable
    #[arg(long = "texture", value_name = "NAME=FILE", help_heading = "Arguments")]
    textures: Vec<String>,

    /// The lines of an inputs file, which come before all those.
    #[arg(skip)]
    from_file: Vec<Setting>,
}

pub struct Loaded {
    /// The first of them stand for the arguments.
    pub inputs: Inputs,
    arguments: Vec<Argument>,
}

impl Args {
    /// Takes a line of an inputs file, unless it is for other options.
    pub fn take(&mut self, setting: &Setting) -> bool {
        let earlier = self.from_file.iter().filter(|earlier| earlier.option == "--arg").count();
        match setting.option.as_str() {
            "--arg" => self.arguments.texts.insert(earlier, setting.value.clone()),
            "--uniform" | "--texture" => {}
            _ => return false,
        }
        self.from_file.push(setting.clone());
        true
    }

    /// The arguments come first.
    pub fn settings(&self) -> Vec<Setting> {
        let mut all = Vec::new();
        for (option, texts) in [
            ("--arg", &self.arguments.texts),
            ("--uniform", &self.uniforms),
            ("--texture", &self.textures),
        ] {
            let before = all.len();
            all.extend(self.from_file.iter().filter(|setting| setting.option == option).cloned());
            let repeated = if option == "--arg" { all.len() - before } else { 0 };
            all.extend(texts[repeated..].iter().map(|text| Setting::new(option, text)));
        }
        all
    }

    pub fn load(&self, size: [u32; 2]) -> Result<Loaded> {
        let arguments = self.arguments.load()?;
        let mut list = Vec::new();
        for (index, Setting { option, value: text, is_guess }) in
            self.settings().into_iter().enumerate()
        {
            let (name, value) = match option.as_str() {
                "--arg" => Ok((None, value_of(&arguments[index]))),
                "--uniform" => parse_uniform(&text),
                _ => load_texture(&text),
            }
            .with_context(|| format!("{option} {text}"))?;
            let spelled =
                text.split_once('=').filter(|_| name.is_some()).map_or(&*text, |(_, value)| value);
            let stand_in = is_guess.then(|| StandIn { value: spelled.into(), made_up: true });
            list.push(Input { name, value, stand_in });
        }
        Ok(Loaded { inputs: Inputs { list, size, ..Inputs::default() }, arguments })
    }

    /// Saves the buffers as the shader left them, if that was asked for.
    pub fn save(&self, Loaded { mut arguments, .. }: Loaded, memory: &Memory) -> Result<()> {
        for (index, argument) in arguments.iter_mut().enumerate() {
            if let (Argument::Buffer(buffer), Some(bytes)) = (argument, memory.array(index)) {
                buffer.bytes = bytes;
            }
        }
        self.arguments.save(&arguments)
    }
}

/// A scalar fills the next uniform. A struct is the bytes of a whole block.
fn value_of(argument: &Argument) -> Value {
    match argument {
        Argument::Value { element, bytes, .. } if bytes.len() == element.size() => {
            Value::Numbers(vec![element.decode(bytes)])
        }
        Argument::Value { element, is_mixed, bytes, .. } => Value::Array(Array {
            bytes: bytes.clone(),
            shape: vec![bytes.len() / 4],
            elements: element_types((!is_mixed).then_some(*element).as_slice(), bytes),
        }),
        Argument::Buffer(buffer) => Value::Array(Array {
            bytes: buffer.bytes.clone(),
            shape: buffer.shape().iter().map(|&side| side as usize).collect(),
            elements: element_types(&buffer.elements(), &buffer.bytes),
        }),
    }
}

fn element_types(elements: &[Element], bytes: &[u8]) -> Vec<ElementType> {
    // The signs in records of several types are not looked at.
    let numbers = if elements.len() == 1 { bytes } else { &[] };
    let describe = |element: &Element| {
        let kinds = [Element::Signed, Element::Unsigned, Element::Float];
        let others = kinds.map(|kind| kind(element.size())).into_iter();
        let alike = others.filter(|&other| element.reads_as(other, numbers));
        ElementType {
            name: element.numpy_name(),
            reads_as: alike.map(Element::numpy_name).collect(),
        }
    };
    elements.iter().map(describe).collect()
}

/// The uniforms that have one number each, of which some may be WGSL's overrides.
pub fn single_numbers(inputs: &Inputs) -> Vec<(String, f64)> {
    let single = |input: &Input| match &input.value {
        Value::Numbers(numbers) if numbers.len() == 1 => Some((input.name.clone()?, numbers[0])),
        _ => None,
    };
    inputs.list.iter().filter_map(single).collect()
}

fn parse_uniform(text: &str) -> Result<(Option<String>, Value)> {
    let (name, numbers) = text.split_once('=').context("expected NAME=VALUE, as in iTime=2.5")?;
    let address = |text: &str| {
        Some(shader::address_of(text.strip_prefix("arg")?.parse::<u16>().ok()?.into()) as f64)
    };
    let number = |text: &str| match text.trim() {
        "true" => Ok(1.0),
        "false" => Ok(0.0),
        text => {
            text.parse().ok().or(address(text)).with_context(|| format!("{text:?} is not a number"))
        }
    };
    let value = match numbers.trim() {
        "uv" => Value::Position,
        _ => Value::Numbers(numbers.split(',').map(number).collect::<Result<_>>()?),
    };
    Ok((Some(name.trim().into()), value))
}

/// Without a name, it goes to the next texture in binding order.
fn load_texture(text: &str) -> Result<(Option<String>, Value)> {
    let named = text.split_once('=').filter(|_| !Path::new(text).is_file());
    let (name, mut file) =
        named.map_or((None, text), |(name, file)| (Some(name.trim().to_owned()), file));
    let mut sampler = Sampler::default();
    while let Some((rest, option)) = file.rsplit_once(',') {
        match option.trim() {
            "nearest" => sampler.filter = Filter::Nearest,
            "linear" => sampler.filter = Filter::Linear,
            "mipmap" => sampler.filter = Filter::Mipmap,
            "clamp" => sampler.wrap = Wrap::Clamp,
            "repeat" => sampler.wrap = Wrap::Repeat,
            _ => {
                ensure!(
                    !Path::new(rest).is_file(),
                    "`{option}` is none of nearest, linear, mipmap, clamp and repeat"
                );
                break;
            }
        }
        file = rest;
    }
    let picture =
        if file == "noise" { textures::noise() } else { textures::load(Path::new(file))? };
    Ok((name, Value::Texture(picture, sampler)))
}
