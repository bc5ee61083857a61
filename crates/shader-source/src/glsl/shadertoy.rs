//! What Shadertoy puts around the code of a tab.

use std::collections::HashSet;

use super::glslang::{Dialect, Log};
use super::version::Version;
use super::{Shader, compile_after, modernise, zeroing};
use crate::export::{Channel, Content};
use crate::outline::{self, words};
use crate::text::{has, pattern};
use crate::{Stage, Words};

/// Type, name and array size.
const UNIFORMS: [(&str, &str, &str); 11] = [
    ("vec3", "iResolution", ""),
    ("float", "iTime", ""),
    ("float", "iGlobalTime", ""),
    ("float", "iTimeDelta", ""),
    ("float", "iFrameRate", ""),
    ("int", "iFrame", ""),
    ("float", "iChannelTime", "[4]"),
    ("vec3", "iChannelResolution", "[4]"),
    ("vec4", "iMouse", ""),
    ("vec4", "iDate", ""),
    ("float", "iSampleRate", ""),
];

const CHANNELS: u32 = 4;
const MACROS: &str = "#define HW_PERFORMANCE 1\n";

/// Shadertoy shows the picture opaque, whatever alpha the shader leaves. A Buffer tab keeps it.
const MAIN: &str = "layout(location = 0) out vec4 lanescope_colour;
void main() {
    vec4 lanescope_pixel = vec4(0.0, 0.0, 0.0, 1.0);
    vec2 lanescope_place = gl_FragCoord.xy;
    mainImage(lanescope_pixel, lanescope_place);
    lanescope_colour = vec4(lanescope_pixel.xyz, 1.0);
}
";

/// Gives `None` for code that would not run on the site: it has a `main` of its own.
/// A copy made for another player may have that under an `#if`.
pub(super) fn compile(shader: &mut Shader) -> Result<Option<Words>, Log> {
    // A Common tab may rename `mainImage`, in order to wrap it in a function of its own.
    let is_renamed = shader.files.mention(r"(?m)^\s*#\s*define\s+mainImage\s");
    let mut main = if is_renamed { format!("#undef mainImage\n{MAIN}") } else { MAIN.into() };
    if shader.tab.is_some_and(|tab| tab.is_buffer) {
        main = main.replace("vec4(lanescope_pixel.xyz, 1.0)", "lanescope_pixel");
    }
    let version = Version::stated_in(&shader.files).unwrap_or(Version::SHADERTOY);
    let mut code = shader.preprocess(version, Dialect::OpenGl, [MACROS, &main])?;
    if pattern(super::MAIN).find_iter(&code).count() > 1 || shader.stage == Some(Stage::Compute) {
        return Ok(None);
    }
    if version.is_old() {
        modernise::modernise(&mut code, Stage::Fragment);
    }
    let code = zeroing::initialise_inner_variables(&code);

    // Such a copy may also declare uniforms itself.
    let globals = outline::declarations(&code);
    let blocks = globals.iter().filter(|global| global.has_keyword("uniform"));
    let members = blocks.flat_map(|block| words(block.body));
    let declared: HashSet<_> = globals.iter().flat_map(|it| it.names()).chain(members).collect();
    let with_samplers = |samplers| {
        let ours = declarations(samplers, &declared);
        compile_after(&ours, &code, Stage::Fragment, Dialect::OpenGl, version)
    };
    if let Some(tab) = shader.tab {
        return with_samplers(tab.channels.each_ref().map(sampler_for)).map(Some);
    }
    let attempt = |cubes: u32| {
        with_samplers(
            [0, 1, 2, 3]
                .map(|channel| if cubes >> channel & 1 == 1 { "samplerCube" } else { "sampler2D" }),
        )
    };

    // The site keeps a channel's kind beside the code. Here each is a picture or a cube map, with
    // as few cube maps as will compile.
    let channels = (0..CHANNELS).filter(|channel| has(&code, &format!(r"\biChannel{channel}\b")));
    let used = channels.fold(0, |used, channel| used | 1 << channel);
    let mut choices: Vec<u32> = (1..1 << CHANNELS).filter(|cubes| cubes & !used == 0).collect();
    choices.sort_by_key(|cubes| cubes.count_ones());
    let found = choices.into_iter().fold(attempt(0), |so_far, cubes| {
        so_far.or_else(|furthest| attempt(cubes).map_err(|log| furthest.or_further(log)))
    });
    found.map(Some)
}

fn sampler_for(channel: &Option<Channel>) -> &'static str {
    match channel.as_ref().map(|channel| &channel.content) {
        Some(Content::CubeMap) => "samplerCube",
        Some(Content::Volume) => "sampler3D",
        _ => "sampler2D",
    }
}

fn declarations(samplers: [&str; 4], left_out: &HashSet<&str>) -> String {
    let uniforms = UNIFORMS.map(|(kind, name, size)| (kind, name.to_owned(), size));
    let channels = samplers
        .into_iter()
        .zip(0..)
        .map(|(kind, channel)| (kind, format!("iChannel{channel}"), ""));
    let all = uniforms.into_iter().chain(channels);
    let needed = all.filter(|(_, name, _)| !left_out.contains(name.as_str()));
    needed.map(|(kind, name, size)| format!("uniform {kind} {name}{size};\n")).collect()
}
