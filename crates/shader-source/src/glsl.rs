//! GLSL of any version, for OpenGL, WebGL or Vulkan.

use std::path::Path;

use crate::glslang::{self, Dialect, Log};
use crate::text::{GENERATED, Text, pattern};
use crate::{Error, Options, Stage, Words, shadertoy, zeroing};

/// glslang makes SPIR-V only from recent GLSL, so a shader is compiled as one of these versions.
/// Setting up the newer one's built-in functions takes three times as long.
const OLDER: &str = "#version 430\n";
const NEWEST: &str = "#version 460\n";
const NAMED_LINES: &str = "#extension GL_GOOGLE_cpp_style_line_directive : enable\n";

/// Keywords of the newest GLSL, which older shaders use as names.
const LATER_KEYWORDS: &str = "buffer|shared|sample|patch|precise|subroutine|coherent|volatile\
    |restrict|readonly|writeonly|filter|input|output|active|common|partition|resource";

/// Built-in functions of the newest GLSL, which older shaders define for themselves.
const LATER_FUNCTIONS: &str = "fma|frexp|ldexp|bitCount|bitfieldReverse|bitfieldExtract\
    |bitfieldInsert|findLSB|findMSB|(?:un)?pack[SU]norm4x8|textureGather|barrier|round|trunc\
    |sinh|cosh|tanh|asinh|acosh|atanh|transpose|inverse|determinant|outerProduct|isnan|isinf";

pub(crate) fn compile(
    path: &Path,
    stage: Option<Stage>,
    options: &Options,
) -> Result<(Words, Text), Error> {
    let mut text = Text::read(path, options)?;
    let version = take_version(&mut text);
    let stage =
        stage.unwrap_or(if text.has(r"\blocal_size_") { Stage::Compute } else { Stage::Fragment });
    if stage == Stage::Fragment && !matches!(version, 310 | 320 | 400..) {
        modernise(&mut text);
    }
    let is_shadertoy = text.has(r"\bmainImage\b");
    if is_shadertoy {
        text.code = zeroing::initialise_inner_variables(&text.code);
    }
    let result = match (text.has(r"\bmain\s*\("), is_shadertoy) {
        (true, false) => compile_for_either_api(&text, stage, version),
        (false, true) => shadertoy::compile(&text),
        // Its `main` may be for another player, under an `#if`.
        (true, true) => compile_for_either_api(&text, stage, version)
            .or_else(|first| shadertoy::compile(&text).map_err(|second| first.or_further(second))),
        (false, false) => {
            let path = path.display();
            return Err(Error::Compile(format!("{path} has no function `main` or `mainImage`")));
        }
    };
    Ok((result.map_err(|log| log.into_error(&text))?, text))
}

/// Compiles the user's code between two pieces of ours.
pub(crate) fn compile_between(
    [before, after]: [&str; 2],
    text: &Text,
    stage: Stage,
    dialect: Dialect,
    version: u32,
) -> Result<Words, Log> {
    let ours = format!("#line 1 \"{GENERATED}\"\n");
    let is_newer =
        matches!(version, 310 | 320 | 440..) || text.has(r"#\s*extension\b|(Fine|Coarse)\s*\(");
    let header = if is_newer { NEWEST } else { OLDER };
    let mut code = [header, NAMED_LINES, &ours, before, &text.code, &ours, after].concat();
    // Browsers work out more constants than glslang, such as a matrix's inverse. Those become
    // variables: floats last, since an array's size may rest on one.
    let structures = pattern(r"\bstruct\s+(\w+)");
    let structures: String =
        structures.captures_iter(&text.code).map(|found| format!("|{}", &found[1])).collect();
    for types in [&format!(r"(?:mat\d\w*|vec\d{structures})"), "float"] {
        match glslang::compile(&code, stage, dialect) {
            Err(log) if log.says("global const initializers must be constant") => {
                let constant = format!(r"\bconst\b(\s+(?:(?:low|medium|high)p\s+)?{types}\b)");
                code = pattern(&constant).replace_all(&code, "$1").into_owned();
            }
            other => return other,
        }
    }
    glslang::compile(&code, stage, dialect)
}

/// Only errors tell the two dialects apart: each has declarations that the other forbids.
fn compile_for_either_api(text: &Text, stage: Stage, version: u32) -> Result<Words, Log> {
    let colour = if text.has(r"\bgl_Frag(Color|Data)\b") {
        "layout(location = 0) out vec4 lanescope_colours[1];\n\
         #define gl_FragColor lanescope_colours[0]\n\
         #define gl_FragData lanescope_colours\n"
    } else {
        ""
    };
    let attempt = |dialect| compile_between([colour, ""], text, stage, dialect, version);
    let (likely, other) = match version {
        450.. => (Dialect::Vulkan, Dialect::OpenGl),
        _ => (Dialect::OpenGl, Dialect::Vulkan),
    };
    attempt(likely).or_else(|first| attempt(other).map_err(|second| first.or_further(second)))
}

/// Removes the `#version` line. A shader without one is WebGL's.
fn take_version(text: &mut Text) -> u32 {
    const DIRECTIVE: &str = r"(?m)^[ \t]*#[ \t]*version[ \t]+(\d+).*";
    let version = pattern(DIRECTIVE).captures(&text.code).and_then(|found| found[1].parse().ok());
    text.replace(DIRECTIVE, "");
    version.unwrap_or(100)
}

/// Respells a fragment shader for WebGL or old OpenGL, line for line.
fn modernise(text: &mut Text) {
    let variable = format!(
        r"\b(?:float|int|uint|bool|[biu]?vec\d|sampler2D)\s+({LATER_KEYWORDS}|flat|smooth|dmat\d|dvec\d)\b"
    );
    let function =
        format!(r"\b(?:void|float|int|uint|bool|[biu]?vec\d|mat\d)\s+({LATER_FUNCTIONS})\s*\(");
    let other_use = format!(r"\b({LATER_KEYWORDS})\s*[=,;.(\[)]");
    let mut own_names: Vec<String> = Vec::new();
    for declaration in [variable, function, other_use] {
        let declaration = pattern(&declaration);
        own_names.extend(declaration.captures_iter(&text.code).map(|found| found[1].into()));
    }
    if !own_names.is_empty() {
        own_names.sort();
        own_names.dedup();
        text.replace(&format!(r"\b({})\b", own_names.join("|")), "${1}_");
    }
    text.replace(r"\bvarying\b", "in");
    // glslang forgets a macro that has no space after its name.
    text.replace(r"(#\s*define\s+\w+)([^\w\s(\\])", "$1 $2");
    text.replace(r"#\s*extension\s+GL_(OES_standard_derivatives|EXT_shader_texture_lod).*", "");
    if text.has(r"\btexture(2D|Cube)") && !text.has(r"(#\s*define|vec4)\s+texture(2D|Cube)") {
        if text.has(r"\b(?:sampler\w+|vec\d|float)\s+texture\b") {
            text.replace(r"\btexture\b", "texture_");
        }
        text.replace(
            r"\btexture(?:2D|3D|Cube)((?:Proj)?(?:Lod|Grad)?)(?:EXT)?(\s*\()",
            "texture$1$2",
        );
    }
}
