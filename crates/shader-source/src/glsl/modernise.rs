//! Respells a shader for WebGL or old OpenGL as recent GLSL, line for line.

use crate::Stage;
use crate::text::{has, pattern};

/// Keywords of the newest GLSL, which older shaders use as names.
const LATER_KEYWORDS: &str = "buffer|shared|sample|patch|precise|subroutine|coherent|volatile\
    |restrict|readonly|writeonly|filter|input|output|active|common|partition|resource";

/// Built-in functions of the newest GLSL, which older shaders define for themselves.
const LATER_FUNCTIONS: &str = "fma|frexp|ldexp|bitCount|bitfieldReverse|bitfieldExtract\
    |bitfieldInsert|findLSB|findMSB|(?:un)?pack[SU]norm4x8|textureGather|barrier|round|trunc\
    |sinh|cosh|tanh|asinh|acosh|atanh|transpose|inverse|determinant|outerProduct|isnan|isinf";

/// Takes preprocessed code.
pub(super) fn modernise(code: &mut String, stage: Stage) {
    let variable = format!(
        r"\b(?:float|int|uint|bool|[biu]?vec\d|sampler2D)\s+({LATER_KEYWORDS}|flat|smooth|dmat\d|dvec\d)\b"
    );
    let function =
        format!(r"\b(?:void|float|int|uint|bool|[biu]?vec\d|mat\d)\s+({LATER_FUNCTIONS})\s*\(");
    // A file's name in a `#line` may look like a use.
    let other_use = format!(r"(?m)^#.*|\b({LATER_KEYWORDS})\s*[=,;.(\[)]");
    let mut users_names: Vec<String> = Vec::new();
    for declaration in [variable, function, other_use] {
        let declaration = pattern(&declaration);
        let names = declaration.captures_iter(code).filter_map(|found| found.get(1));
        users_names.extend(names.map(|name| name.as_str().into()));
    }
    if !users_names.is_empty() {
        users_names.sort();
        users_names.dedup();
        replace(code, &format!(r"\b({})\b", users_names.join("|")), "${1}_");
    }
    replace(code, r"\battribute\b", "in");
    replace(code, r"\bvarying\b", if stage == Stage::Vertex { "out" } else { "in" });
    replace(code, r"#extension GL_(OES_standard_derivatives|EXT_shader_texture_lod).*", "");
    if has(code, r"\btexture(2D|Cube)") && !has(code, r"vec4\s+texture(2D|Cube)") {
        if has(code, r"\b(?:sampler\w+|vec\d|float)\s+texture\b") {
            replace(code, r"\btexture\b", "texture_");
        }
        let old_name = r"\btexture(?:2D|3D|Cube)((?:Proj)?(?:Lod|Grad)?)(?:EXT)?(\s*\()";
        replace(code, old_name, "texture$1$2");
    }
}

/// Replaces every match outside `#line` marks. Neither may span lines.
fn replace(code: &mut String, regex: &str, with: &str) {
    let regex = pattern(regex);
    let replaced = code.split_inclusive('\n').map(|line| {
        if line.starts_with("#line ") { line.into() } else { regex.replace_all(line, with) }
    });
    *code = replaced.collect();
}
