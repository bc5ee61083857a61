//! Macros, include folders, the language, and the file of inputs.

use super::Studio;

#[test]
fn macros_and_folders_reach_each_compiler_whatever_the_file_is_called() {
    let glsl = "#version 450\n#include \"part.h\"\nlayout(local_size_x = 1) in;
        layout(binding = 0) buffer V { uint v[]; }; void main() { v[0] = SUM; }";
    let hlsl = "#include \"part.h\"\nRWStructuredBuffer<uint> v;
        [numthreads(1, 1, 1)] void main() { v[0] = SUM; }";
    for (language, code) in [("glsl", glsl), ("hlsl", hlsl)] {
        let studio = Studio::with("a.in", code);
        std::fs::create_dir(studio.0.path("parts")).unwrap();
        studio.0.write("parts/part.h", "#define SUM (ONE + MORE)");
        let line = format!("a.in --language {language} -I parts -DONE -D MORE=40 --arg u32[1]");
        assert_eq!(studio.words(&line, 0), [41]);
    }
    Studio::with("a.wgsl", "").shader("a.wgsl -DONE").refuses("-D is for GLSL, HLSL and Slang");
}

#[test]
fn the_list_of_inputs_runs_as_it_is_and_its_guesses_count_as_made_up() {
    let code = "#version 450
        layout(constant_id = 0) const uint EXTRA = 100;
        layout(push_constant) uniform P { uint count; mat2 turn; };
        layout(binding = 0) buffer V { TYPE v[]; };
        layout(binding = 1) uniform sampler2D photo;
        void main() { if (count > 0) v[0] = count + EXTRA + uint(turn[0][1]) + textureSize(photo, 0).x; }";
    let studio = Studio::with("a.comp", code);
    let listed = studio.shader("a.comp -D TYPE=uint --list-inputs").succeeds().stdout;
    studio.0.write("in.txt", &listed);
    assert_eq!(studio.words("a.comp --inputs in.txt", 0)[0], 357);
    assert!(studio.report("a.comp --inputs in.txt").contains("depends on the made-up count"));

    let edited =
        listed.replace("? --", "--").replace("# --uniform EXTRA=100", "--uniform 'EXTRA=0'");
    studio.0.write("in.txt", format!("\u{feff}{}", edited.replace('\n', "\r\n")));
    assert_eq!(studio.words("a.comp --inputs in.txt --uniform count=4", 0)[0], 260);
    assert!(!studio.report("a.comp --inputs in.txt").contains("ade up"));

    studio.0.write("in.txt", "\n--image a.png");
    studio.shader("a.comp --inputs in.txt").refuses("in.txt:2: --image cannot stand in this file");
}
