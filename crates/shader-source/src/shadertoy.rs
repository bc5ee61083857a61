//! What Shadertoy puts around the code of an Image tab.

use crate::glslang::{self, Dialect, Log};
use crate::text::Text;
use crate::{Compiled, Stage, glsl};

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

/// Shadertoy shows the picture opaque, whatever alpha the shader leaves.
const MAIN: &str = "layout(location = 0) out vec4 lanescope_colour;
void main() {
    vec4 lanescope_pixel = vec4(0.0, 0.0, 0.0, 1.0);
    vec2 lanescope_place = gl_FragCoord.xy;
    mainImage(lanescope_pixel, lanescope_place);
    lanescope_colour = vec4(lanescope_pixel.xyz, 1.0);
}
";

/// The site keeps a channel's kind beside the code. Here a channel is a picture until a call
/// refuses that, and then a cube map.
pub(crate) fn compile(text: &Text) -> Result<Compiled, Log> {
    let attempt = |cubes: [bool; CHANNELS]| {
        let code = glsl::surround(&declarations(text, cubes), text, MAIN);
        glslang::compile(&code, text, Stage::Fragment, Dialect::OpenGl)
    };
    let log = match attempt([false; CHANNELS]) {
        Ok(compiled) => return Ok(compiled),
        Err(log) => log,
    };
    if !log.complaints().iter().any(|complaint| complaint.message.contains("no matching overload"))
    {
        return Err(log);
    }
    let used = [0, 1, 2, 3].map(|channel| text.has(&format!(r"\biChannel{channel}\b")));
    let mut choices: Vec<_> = (1u32..1 << CHANNELS).collect();
    choices.sort_by_key(|choice| choice.count_ones());
    choices
        .into_iter()
        .map(|choice| [0, 1, 2, 3].map(|channel| choice >> channel & 1 == 1))
        .filter(|cubes| cubes.iter().zip(used).all(|(cube, used)| used || !cube))
        .find_map(|cubes| attempt(cubes).ok())
        .ok_or(log)
}

/// Leaves out what a copy made for another player declares itself.
fn declarations(text: &Text, cubes: [bool; CHANNELS]) -> String {
    let uniforms = UNIFORMS.map(|(kind, name, size)| (kind, name.to_owned(), size));
    let channels = cubes.iter().enumerate().map(|(channel, &cube)| {
        (if cube { "samplerCube" } else { "sampler2D" }, format!("iChannel{channel}"), "")
    });
    let mut code = String::from("#define HW_PERFORMANCE 1\n");
    for (kind, name, size) in uniforms.into_iter().chain(channels) {
        if !text.has(&format!(r"(?m)^\s*uniform\s[^;]*\b{name}\b")) {
            code += &format!("uniform {kind} {name}{size};\n");
        }
    }
    code
}
