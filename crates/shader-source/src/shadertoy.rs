//! What Shadertoy puts around the code of an Image tab.

use crate::glslang::{Dialect, Log};
use crate::text::Text;
use crate::{Stage, Words, glsl};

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

const CHANNELS: usize = 4;
/// Of GLSL ES.
const VERSION: u32 = 300;

/// Shadertoy shows the picture opaque, whatever alpha the shader leaves.
const MAIN: &str = "layout(location = 0) out vec4 lanescope_colour;
void main() {
    vec4 lanescope_pixel = vec4(0.0, 0.0, 0.0, 1.0);
    vec2 lanescope_place = gl_FragCoord.xy;
    mainImage(lanescope_pixel, lanescope_place);
    lanescope_colour = vec4(lanescope_pixel.xyz, 1.0);
}
";

/// A copy made for another player may declare uniforms itself, though perhaps under an `#ifdef`.
pub(crate) fn compile(text: &Text) -> Result<Words, Log> {
    let is_declared =
        |name: &str| text.has(&format!(r"\b(?:uniform\s[^;]*|(?:float|int|vec\d)\s+)\b{name}\b"));
    match with_any_channels(text, &|_| false) {
        Err(log) if log.says("redefinition") => with_any_channels(text, &is_declared),
        other => other,
    }
}

/// The site keeps a channel's kind beside the code. Here a channel is a picture until a call
/// refuses that, and then a cube map.
fn with_any_channels(text: &Text, left_out: &dyn Fn(&str) -> bool) -> Result<Words, Log> {
    // A Common tab may rename `mainImage`, in order to wrap it in a function of its own.
    let is_renamed = text.has(r"#\s*define\s+mainImage\s");
    let main = if is_renamed { &format!("#undef mainImage\n{MAIN}") } else { MAIN };
    let attempt = |cubes: [bool; CHANNELS]| {
        let ours = [&declarations(cubes, left_out), main];
        glsl::compile_between(ours, text, Stage::Fragment, Dialect::OpenGl, VERSION)
    };
    let mut furthest = match attempt([false; CHANNELS]) {
        Err(log) if log.says("no matching overload") => log,
        other => return other,
    };
    let used = [0, 1, 2, 3].map(|channel| text.has(&format!(r"\biChannel{channel}\b")));
    let mut choices: Vec<_> = (1u32..1 << CHANNELS).collect();
    choices.sort_by_key(|choice| choice.count_ones());
    let choices = choices
        .into_iter()
        .map(|choice| [0, 1, 2, 3].map(|channel| choice >> channel & 1 == 1))
        .filter(|cubes| cubes.iter().zip(used).all(|(cube, used)| used || !cube));
    for cubes in choices {
        match attempt(cubes) {
            Err(log) => furthest = furthest.or_further(log),
            compiled => return compiled,
        }
    }
    Err(furthest)
}

fn declarations(cubes: [bool; CHANNELS], left_out: &dyn Fn(&str) -> bool) -> String {
    let uniforms = UNIFORMS.map(|(kind, name, size)| (kind, name.to_owned(), size));
    let channels = cubes.iter().enumerate().map(|(channel, &cube)| {
        (if cube { "samplerCube" } else { "sampler2D" }, format!("iChannel{channel}"), "")
    });
    let mut code = String::from("#define HW_PERFORMANCE 1\n");
    for (kind, name, size) in uniforms.into_iter().chain(channels) {
        if !left_out(&name) {
            code += &format!("uniform {kind} {name}{size};\n");
        }
    }
    code
}
