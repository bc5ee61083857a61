//! GLSL's preprocessor.

use super::{Studio, toy};

#[test]
fn the_macros_are_those_of_the_shaders_own_version() {
    let main = "out vec4 c; void main() { c = vec4(1); }";
    let main_image = "void mainImage(out vec4 c, vec2 p) { c = vec4(1); }";
    for (version, holds, code) in [
        ("#version 300 es", "GL_ES == 1 && __VERSION__ == 300 && !defined(GL_core_profile)", main),
        ("#version 310 es", "GL_ES && __VERSION__ == 310 && !defined(GL_ARB_gpu_shader5)", main),
        ("", "GL_ES && __VERSION__ == 100 && GL_OES_standard_derivatives", main),
        ("", "GL_ES && __VERSION__ == 300 && HW_PERFORMANCE", main_image),
        ("#version 330", "!defined(GL_ES) && __VERSION__ == 330 && !defined(GL_SPIRV)", main),
        ("/*\n#version 100\n*/\n#version 450", "__VERSION__ == 450 && VULKAN", main),
    ] {
        let studio = Studio::with("a.frag", format!("{version}\n#if {holds}\n{code}\n#endif"));
        assert_eq!(studio.draw("a.frag --size 1x1")[(0, 0)].0, [255; 4], "{holds}");
    }
}

#[test]
fn only_an_include_that_is_reached_counts() {
    let code = "#if 0\n#include \"lib/once.glsl\"\n#include \"missing.glsl\"\n#endif
        /*\n#include \"missing.glsl\"\n*/
        #include <lib/once.glsl>
        #include \"lib/../lib/once.glsl\" // again
        void mainImage(out vec4 c, vec2 p) { if (p.x < 1.) c = vec4(grey(p.x)); }";
    let studio = Studio::with("a.glsl", code);
    studio.0.write("lib/once.glsl", "#pragma once\n#include \"inner.glsl\"\nfloat grey(float x) { if (x < 0.) return 0.; return GREY; }");
    studio.0.write("lib/inner.glsl", "// #pragma once\n#define GREY 0.2");
    let mut splits = studio.splits("a.glsl --size 2x2");
    splits.sort();
    assert_eq!(splits, ["10 1/1", "3 0/1"]);
}

#[test]
fn a_bad_include_is_named_with_its_line() {
    toy("#include \"missing.glsl\"")
        .shader("a.glsl")
        .refuses("a.glsl:2:")
        .says("cannot find missing.glsl");
    toy("#include \"a.glsl\"").shader("a.glsl").refuses("includes are nested too deeply");
}

#[test]
fn only_global_declarations_take_the_place_of_shadertoys() {
    let code = "uniform vec3 iResolution;
        #if 0
        uniform float iTime;
        #endif
        float twice(float iFrame) { return 2. * iFrame; }
        void mainImage(out vec4 c, vec2 p) { c = vec4(iResolution.x, iTime, twice(float(iFrame)), 0); }";
    assert_eq!(Studio::with("a.glsl", code).draw("a.glsl --size 1x1")[(0, 0)].0, [255, 0, 0, 255]);
}
