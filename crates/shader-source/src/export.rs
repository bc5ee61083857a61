//! A Shadertoy's JSON export: its tabs, and what their channels show.
//!
//! The site's own export is a shader or a list of them, and its API wraps one in `{"Shader": ...}`.
//! The two name some fields differently, and ids may be numbers or strings.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::Error;

const MAX_EXPORT_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub struct Export {
    pub(crate) common: Option<String>,
    /// In the order of drawing: the Buffer tabs, and then the Image tab.
    pub tabs: Vec<Tab>,
}

#[derive(Debug)]
pub struct Tab {
    /// Such as "Buffer A".
    pub name: String,
    pub is_buffer: bool,
    pub channels: [Option<Channel>; 4],
    pub(crate) code: String,
}

#[derive(Debug)]
pub struct Channel {
    pub content: Content,
    /// `nearest`, `linear` or `mipmap`.
    pub filter: String,
    pub repeats: bool,
    /// The top row of its file is at v = 1.
    pub is_upright: bool,
    pub is_srgb: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Content {
    /// What the tab at this index last drew.
    Buffer(usize),
    /// A Buffer tab that was deleted, which stays black.
    Nothing,
    Keyboard,
    /// With the name of its file on the site.
    Picture(String),
    CubeMap,
    Volume,
    /// Video or sound, by the site's word for it.
    Stream(String),
}

#[derive(Deserialize)]
struct Shader {
    renderpass: Vec<RenderPass>,
}

#[derive(Deserialize)]
struct RenderPass {
    code: String,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    inputs: Vec<Connection>,
    #[serde(default)]
    outputs: Vec<Connection>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Connection {
    id: Value,
    channel: usize,
    #[serde(rename = "type", alias = "ctype")]
    kind: String,
    #[serde(alias = "src")]
    filepath: String,
    sampler: Value,
}

/// The ids of Buffers A to D in the site's export, and in its API.
const BUFFER_IDS: [(&str, u64); 4] =
    [("4dXGR8", 257), ("XsXGR8", 258), ("4sXGR8", 259), ("XdfGR8", 260)];

impl Connection {
    /// 0 for Buffer A.
    fn buffer(&self) -> Option<usize> {
        BUFFER_IDS.iter().position(|&(text, number)| self.id == text || self.id == number)
    }
}

impl Export {
    pub fn read(path: &Path) -> Result<Export, Error> {
        let bytes = crate::read(path, MAX_EXPORT_BYTES)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        Export::parse(&text).map_err(|cause| Error::BadExport { path: path.into(), cause })
    }

    fn parse(text: &str) -> Result<Export, String> {
        let mut shader: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if let Some(wrapper) =
            ["Shader", "shaders"].into_iter().find(|&key| shader.get(key).is_some())
        {
            shader = shader[wrapper].take();
        }
        match shader.as_array().map(Vec::len) {
            Some(1) => shader = shader[0].take(),
            Some(count) => return Err(format!("it holds {count} shaders; export one by itself")),
            None => {}
        }
        let passes = Shader::deserialize(shader).map_err(|error| error.to_string())?.renderpass;
        // The Sound tab draws nothing.
        if let Some(other) = passes
            .iter()
            .find(|pass| !["image", "buffer", "common", "sound"].contains(&&*pass.kind))
        {
            return Err(format!("a tab of the kind `{}` is not supported", other.kind));
        }
        let of_kind = |kind| passes.iter().filter(move |pass| pass.kind == kind);
        let letter = |(place, pass): (usize, &RenderPass)| {
            pass.outputs.first().and_then(Connection::buffer).unwrap_or(place)
        };
        let mut buffers: Vec<_> =
            of_kind("buffer").enumerate().map(|found| (letter(found), found.1)).collect();
        buffers.sort_by_key(|&(letter, _)| letter);
        if buffers.len() > BUFFER_IDS.len() {
            return Err("it has over four Buffer tabs".into());
        }
        let image = of_kind("image").next().ok_or("it has no Image tab")?;
        let named = buffers
            .iter()
            .map(|&(letter, pass)| (format!("Buffer {}", char::from(b'A' + letter as u8)), pass));
        let drawn: Vec<_> = named.chain([("Image".into(), image)]).collect();
        let drawer = |input: &Connection| {
            buffers
                .iter()
                .position(|(_, pass)| pass.outputs.iter().any(|output| output.id == input.id))
        };
        let tab = |(name, pass): (String, &RenderPass)| Tab {
            name,
            is_buffer: pass.kind == "buffer",
            channels: std::array::from_fn(|number| {
                let input = pass.inputs.iter().find(|input| input.channel == number)?;
                Some(Channel::new(input, drawer(input)))
            }),
            code: pass.code.clone(),
        };
        let common = of_kind("common").next().map(|pass| pass.code.clone());
        Ok(Export { common, tabs: drawn.into_iter().map(tab).collect() })
    }
}

impl Channel {
    fn new(input: &Connection, drawn_by: Option<usize>) -> Channel {
        let holds = |flag: &str| input.sampler[flag] == "true" || input.sampler[flag] == true;
        let content = match input.kind.as_str() {
            "buffer" => drawn_by.map_or(Content::Nothing, Content::Buffer),
            "keyboard" => Content::Keyboard,
            "texture" => {
                Content::Picture(input.filepath.rsplit('/').next().unwrap_or_default().into())
            }
            "cubemap" => Content::CubeMap,
            "volume" => Content::Volume,
            other => Content::Stream(other.into()),
        };
        Channel {
            content,
            filter: input.sampler["filter"].as_str().unwrap_or("linear").into(),
            repeats: input.sampler["wrap"] == "repeat",
            is_upright: holds("vflip") || input.sampler["vflip"].is_null(),
            is_srgb: holds("srgb"),
        }
    }
}
