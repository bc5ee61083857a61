//! Results against Mesa's lavapipe, as `benchmarks/shaders/lavapipe.py --record` saved them.

use std::fs;

use super::{SHADERS, Studio};
use crate::sandbox::project_file;

fn agrees(file: &str) {
    let studio = Studio::of(&[file, "tiles.png"]);
    let code = studio.0.read(file);
    let options = code.lines().next().unwrap().strip_prefix("// options:").unwrap_or_default();
    let recorded = project_file(&format!("{SHADERS}/lavapipe/{}", file.split('.').next().unwrap()));
    if options.contains("--groups") {
        let theirs = fs::read_to_string(recorded + ".txt").unwrap();
        let theirs: Vec<u32> =
            theirs.split_whitespace().map(|word| word.parse().unwrap()).collect();
        return assert!(studio.words(&format!("{file} {options}"), 0) == theirs);
    }
    let theirs = image::open(recorded + ".png").unwrap().into_rgba8();
    let ours =
        studio.draw(&format!("{file} {options} --size {}x{}", theirs.width(), theirs.height()));
    let pairs = ours.pixels().zip(theirs.pixels());
    let close = pairs.filter(|(a, b)| (0..4).all(|channel| a[channel].abs_diff(b[channel]) <= 2));
    let share = close.count() as f64 / theirs.pixels().len() as f64;
    assert!(share >= 0.99, "only {share} of the pixels agree");
}

macro_rules! tests {
    ($($name:ident.$extension:ident)*) => {$(
        #[test]
        fn $name() {
            agrees(concat!(stringify!($name), ".", stringify!($extension)));
        }
    )*};
}

tests! {
    bands.glsl clouds.glsl edges.glsl functions.glsl mandelbrot.glsl mandelbulb.glsl raymarch.glsl
    voronoi.glsl zoom.glsl bits.comp sort.comp histogram.hlsl rings.hlsl collatz.wgsl julia.wgsl
}
