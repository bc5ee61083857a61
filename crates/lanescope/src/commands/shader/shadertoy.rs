//! The inputs of each tab of a Shadertoy export, frame after frame.
//!
//! As on the site, the tabs are drawn in order, and a channel shows what its Buffer tab drew last:
//! in this frame for an earlier tab, and else in the frame before. Each buffer is two float images
//! that take turns, so a discarded pixel keeps its value from two frames ago.

use std::path::Path;

use anyhow::{Result, bail};
use shader::{Filter, Input, Inputs, Sampler, StandIn, Texels, Texture, Value, Wrap};
use shader_source::{Channel, Content, Export, Tab};

use super::textures;

const FRAME_RATE: f64 = 60.0;

pub struct Player<'a> {
    export: &'a Export,
    size: [u32; 2],
    uniforms: Vec<Input>,
    /// For each tab, what its channels show, apart from those that show buffers.
    media: Vec<Vec<Input>>,
    /// For each Buffer tab: what it drew last, and the time before.
    buffers: Vec<[Texture; 2]>,
    /// Which of those were drawn from inputs that were made up.
    made_up: Vec<bool>,
}

impl<'a> Player<'a> {
    /// A picture that the export names is looked for beside its `file`.
    pub fn new(export: &'a Export, file: &Path, given: &Inputs) -> Result<Player<'a>> {
        let folder = file.parent().unwrap_or(file);
        let is_texture = |input: &&Input| matches!(input.value, Value::Texture(..));
        let (pictures, uniforms): (Vec<_>, Vec<_>) = given.list.iter().partition(is_texture);
        if given.list.iter().any(|input| input.name.is_none()) {
            bail!("an export's inputs go by name, as in --texture BufferA.iChannel0=rock.png");
        }
        let (mut media, mut known) = (Vec::new(), Vec::new());
        for tab in &export.tabs {
            let mut inputs = Vec::new();
            for (number, channel) in tab.channels.iter().enumerate() {
                if !matches!(channel, Some(Channel { content: Content::Buffer(_), .. })) {
                    let names = names_of(tab, number);
                    let called =
                        |name| pictures.iter().rfind(|input| input.name.as_ref() == Some(name));
                    // The short name leaves a channel alone that shows nothing.
                    let names = &names[..if channel.is_some() { 2 } else { 1 }];
                    inputs.push(medium(
                        number,
                        channel.as_ref(),
                        names.iter().find_map(called).copied(),
                        folder,
                    )?);
                    known.extend(channel.iter().map(|_| names[0].clone()));
                    known.extend(names.iter().filter(|name| called(name).is_some()).cloned());
                }
            }
            media.push(inputs);
        }
        if let Some(name) = pictures
            .iter()
            .filter_map(|input| input.name.as_ref())
            .find(|name| !known.contains(name))
        {
            known.dedup();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            bail!("no tab takes a picture called `{name}`; the export has {known}");
        }
        let [width, height] = given.size;
        let black = Texture {
            size: [width, height, 1],
            levels: vec![Texels::Float(vec![0.0; 4 * width as usize * height as usize])],
        };
        let count = export.tabs.iter().filter(|tab| tab.is_buffer).count();
        Ok(Player {
            export,
            size: given.size,
            uniforms: uniforms.into_iter().cloned().collect(),
            media,
            buffers: vec![[black.clone(), black]; count],
            made_up: vec![false; count],
        })
    }

    /// Without a `frame`, the time is left to be assumed. The user's time and frame are the first's.
    pub fn inputs(&self, tab: usize, frame: Option<u32>) -> Inputs {
        let mut list = [self.uniforms.as_slice(), &self.media[tab]].concat();
        for (name, rate) in [("iFrame", 1.0), ("iTime", FRAME_RATE), ("iGlobalTime", FRAME_RATE)] {
            let start = self.uniforms.iter().rev().find_map(|input| match &input.value {
                Value::Numbers(numbers) if input.name.as_deref() == Some(name) => {
                    numbers.first().copied()
                }
                _ => None,
            });
            let now = frame.map(|frame| start.unwrap_or(0.0) + f64::from(frame) / rate);
            list.extend(now.map(|now| Input::named(name, Value::Numbers(vec![now]))));
        }
        for (number, channel) in self.export.tabs[tab].channels.iter().enumerate() {
            if let Some(channel @ Channel { content: Content::Buffer(shown), .. }) = channel {
                let value = format!("{}, drawn from such inputs", self.export.tabs[*shown].name);
                let stand_in = self.made_up[*shown].then_some(StandIn { value, made_up: true });
                let texture = Value::Texture(self.buffers[*shown][0].clone(), sampler_of(channel));
                list.push(Input {
                    stand_in,
                    ..Input::named(&format!("iChannel{number}"), texture)
                });
            }
        }
        let target = self.buffers.get(tab).map(|[_, older]| older.clone());
        Inputs { list, size: self.size, target, ..Inputs::default() }
    }

    pub fn keep(&mut self, tab: usize, drawn: Texture, made_up: bool) {
        self.buffers[tab][1] = drawn;
        self.buffers[tab].swap(0, 1);
        self.made_up[tab] |= made_up;
    }

    /// The channels whose pictures are not at hand, by the names that would give them.
    pub fn missing_media(&self) -> Vec<String> {
        let each = self.export.tabs.iter().zip(&self.media).flat_map(|(tab, media)| {
            let missing = media
                .iter()
                .filter(|input| input.stand_in.as_ref().is_some_and(|stand_in| stand_in.made_up));
            missing.filter_map(|input| {
                Some(format!("{}.{}", tab.name.replace(' ', ""), input.name.as_ref()?))
            })
        });
        each.collect()
    }
}

/// `BufferA.iChannel0` and `iChannel0`.
fn names_of(tab: &Tab, channel: usize) -> [String; 2] {
    [format!("{}.iChannel{channel}", tab.name.replace(' ', "")), format!("iChannel{channel}")]
}

fn sampler_of(channel: &Channel) -> Sampler {
    let filter = match channel.filter.as_str() {
        "nearest" => Filter::Nearest,
        "mipmap" => Filter::Mipmap,
        _ => Filter::Linear,
    };
    Sampler { filter, wrap: if channel.repeats { Wrap::Repeat } else { Wrap::Clamp } }
}

/// What a channel shows that no tab draws.
fn medium(
    number: usize,
    channel: Option<&Channel>,
    given: Option<&Input>,
    folder: &Path,
) -> Result<Input> {
    let mut sampler = channel.map(sampler_of).unwrap_or_default();
    let standing_in = |value: String, made_up| Some(StandIn { value, made_up });
    let (texture, stand_in) = match (given, channel.map(|channel| &channel.content)) {
        (Some(Input { value: Value::Texture(texture, chosen), stand_in, .. }), _) => {
            if *chosen != Sampler::default() {
                sampler = *chosen;
            }
            (as_shown(texture.clone(), channel), stand_in.clone())
        }
        (_, Some(Content::Picture(file))) if folder.join(file).is_file() => {
            (as_shown(textures::load(&folder.join(file))?, channel), None)
        }
        (_, Some(Content::Keyboard)) => (
            textures::of_bytes([256, 3, 1], [0; 4 * 256 * 3]),
            standing_in("no key pressed".into(), false),
        ),
        (_, Some(Content::Picture(_))) => {
            (textures::noise(), standing_in("noise for a picture".into(), true))
        }
        (_, Some(Content::CubeMap)) => {
            (textures::noise(), standing_in("noise for a cube map".into(), true))
        }
        (_, Some(Content::Volume)) => (
            Texture { size: [32, 32, 64], ..textures::noise() },
            standing_in("noise for a volume".into(), true),
        ),
        (_, Some(Content::Stream(kind))) => {
            (textures::noise(), standing_in(format!("noise for {kind}"), true))
        }
        (_, Some(Content::Nothing | Content::Buffer(_)) | None) => {
            (textures::of_bytes([1; 3], [0, 0, 0, u8::MAX]), None)
        }
    };
    Ok(Input {
        stand_in,
        ..Input::named(&format!("iChannel{number}"), Value::Texture(texture, sampler))
    })
}

/// Applies a channel's VFlip and sRGB settings to a picture of 8 or 16 bits.
fn as_shown(mut texture: Texture, channel: Option<&Channel>) -> Texture {
    let ([Texels::Normalised { rgba, white }], Some(channel)) =
        (texture.levels.as_mut_slice(), channel)
    else {
        return texture;
    };
    if !channel.is_upright && matches!(channel.content, Content::Picture(_) | Content::Stream(_)) {
        *rgba = rgba.chunks(4 * texture.size[0] as usize).rev().flatten().copied().collect();
    }
    if channel.is_srgb {
        let light = |(at, &number): (usize, &u16)| match f32::from(number) / f32::from(*white) {
            alpha if at % 4 == 3 => alpha,
            colour => textures::from_srgb(colour),
        };
        texture.levels = vec![Texels::Float(rgba.iter().enumerate().map(light).collect())];
    }
    texture
}
