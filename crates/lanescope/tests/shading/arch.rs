//! `--arch`, which needs Mesa's RADV.

use std::fs;

use super::{Studio, kernel, toy};
use crate::sandbox::Outcome;

const FRACTAL: &str = "vec3 p = at.xyx / iResolution.y;
    for (int i = 0; i < 4; i++) { p = abs(p) * 1.3 - vec3(.9, .5, .3);
      if (p.x < p.y) p.xy = p.yx;
      if (p.z > .1) { p.z = p.z * .7 - p.x * .2; p.y = p.y * .9 + p.z * .1; p.x = p.x * .8 + .1; } }
    colour.xyz = p;";

const SAMPLES: &str = "textureLod(iChannel0, at, 0.0) * textureLod(iChannel0, at.yx, 1.0)";

/// Each as `LINE FATE`.
fn fates(studio: &Studio, line: &str) -> Vec<String> {
    let rows = studio.table(line, "conditionals");
    rows.iter().map(|row| format!("{} {}", row["line"], row["fate"])).collect()
}

#[test]
fn the_driver_says_what_each_conditional_became() {
    let studio = toy(&format!(
        "{FRACTAL}
        if (at.x < 3.0) colour += {SAMPLES};
        for (float x = at.x; x > 1.0; x *= 0.5) colour.x += sin(x);
        if (at.y < 3.0) {{ float unused = sin(at.x); }}
        int three = 3; if (three > 2) colour.y += at.x;"
    ));
    for gpu in ["navi21", "gfx1100", "vega10"] {
        assert_eq!(
            fates(&studio, &format!("a.glsl --size 16x16 --texture iChannel0=noise --arch {gpu}")),
            [
                "3 removed",
                "4 select",
                "5 select",
                "7 branch",
                "8 branch",
                "9 removed",
                "10 removed"
            ],
            "{gpu}"
        );
    }
}

#[test]
fn the_report_and_the_page_name_the_driver_and_show_its_code() {
    let studio = toy(FRACTAL);
    let report = studio.report("a.glsl --size 16x16 --arch gfx1030 -o a.json");
    for part in [
        "simulated for navi21, with fates from RADV of Mesa ",
        "No lane was ever idle",
        "4 waves of 64 lanes",
        "at 100% occupancy",
        "never checked on hardware",
    ] {
        assert!(report.contains(part), "{part}: {report}");
    }
    studio.run("report a.json --html a.html").succeeds();
    assert!(studio.0.read("a.html").contains("v_cndmask_b32"));
    assert!(studio.report("a.glsl --size 16x16").contains("estimates for an NVIDIA GPU"));
}

#[test]
fn only_rdna_has_waves_of_32() {
    let studio = toy(FRACTAL);
    studio.shader("a.glsl --size 8x8 --arch navi21 --wave 32").succeeds().prints("2 waves of 32");
    studio
        .shader("a.glsl --arch vega10 --wave 32")
        .exits_with(2)
        .says("waves of 32 lanes on vega10");
    studio.shader("a.glsl --arch sm_90").refuses("navi21 or gfx1030");
}

#[test]
fn a_hint_keeps_the_branch_that_the_driver_would_flatten() {
    let code = |hint: &str| {
        let main = "float4 main(float4 p : SV_Position) : SV_Target { float c = 0;";
        format!("{main}\n{hint} if (p.x < 8) c = sin(cos(sin(p.y)));\nreturn c; }}")
    };
    let line = "a.hlsl --size 128x8 --arch navi21";
    let report = Studio::with("a.hlsl", code("")).report(line);
    assert!(report.contains("leave it, as the driver flattened it"), "{report}");
    assert_eq!(fates(&Studio::with("a.hlsl", code("[branch]")), line), ["2 branch"]);
}

#[test]
fn specialisation_constants_reach_the_driver() {
    let studio = kernel(64, "if (i < LIMIT) v[i] = 1;");
    let head = studio.0.read("head.glsl");
    let constant = "layout(constant_id = 3) const uint LIMIT = 5;\nshared";
    studio.0.write("head.glsl", head.replace("shared", constant));
    let line = "a.comp --arg u32[64] --arch navi21";
    assert_eq!(fates(&studio, line), ["2 branch"]);
    assert_eq!(fates(&studio, &format!("{line} --uniform LIMIT=0")), ["2 removed"]);
}

#[test]
fn answers_are_cached_for_each_shader_and_gpu() {
    let studio = toy(FRACTAL);
    let entries = |options: &str| {
        let mut command = studio.command(&format!("shader a.glsl {options}"));
        Outcome::of(command.env("LANESCOPE_CACHE", studio.0.path("kept"))).succeeds();
        let all = fs::read_dir(studio.0.path("kept/radv")).unwrap();
        all.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count()
    };
    let runs =
        ["--size 8x8 --arch navi21", "--size 4x4 --arch gfx1030", "--size 8x8 --arch vega10"];
    assert_eq!(runs.map(entries), [1, 1, 2]);
}

#[test]
fn without_the_driver_it_says_how_to_get_it() {
    let studio = toy("");
    let without = |line| Outcome::of(studio.command(line).env("VK_ICD_FILENAMES", "none.json"));
    without("shader a.glsl --arch navi21").exits_with(2).says("apt install mesa-vulkan-drivers");
    without("doctor --fetch-slang").prints("apt install mesa-vulkan-drivers");
    studio.run("doctor --fetch-slang").prints("RADV of Mesa");
}

/// Nothing in a shader makes every version of the driver crash, so a library ends its process
/// at the first request.
#[test]
fn a_driver_that_crashes_ends_in_an_error() {
    let studio = toy("");
    let crash = "extern \"C\" char* program_invocation_name;
        #include <csignal>
        #include <cstring>
        #include <sys/syscall.h>
        #include <unistd.h>
        extern \"C\" ssize_t read(int file, void* bytes, size_t size) {
          ssize_t count = syscall(SYS_read, file, bytes, size);
          if (file == 0 && strstr(program_invocation_name, \"radv\")) raise(SIGKILL);
          return count;
        }";
    studio.0.write("crash.cpp", crash);
    let mut compiler = std::process::Command::new("g++");
    compiler
        .args(["-shared", "-fPIC", "crash.cpp", "-o", "crash.so"])
        .current_dir(studio.0.path(""));
    Outcome::of(&mut compiler).succeeds();
    let mut command = studio.command("shader a.glsl --arch navi21");
    command
        .env("LD_PRELOAD", studio.0.path("crash.so"))
        .env("LANESCOPE_CACHE", studio.0.path("kept"));
    Outcome::of(&mut command).refuses("could not compile the shader: it crashed");
}
