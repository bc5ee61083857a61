//! Links the small libraries that lead a program to the CUDA runtime library, which is the core.
//! The core holds both APIs and answers to the driver's name; the `embed` crate links it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const NO_SYMBOLS: &str = "{ local: *; };";
const CUDA_MAJOR_VERSIONS: [u32; 2] = [12, 13];

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=LANESCOPE_RUNTIME_LIBRARY");

    let exported = "{ global: cu[A-Z]*; cuda*; cublas*; __cuda*; nvrtc*; InitializeInjection*; __?san_default_*; local: *; };";
    fs::write(out.join("core.map"), exported).expect("OUT_DIR is writable");

    // The core is not built yet, and a face needs only its name.
    let core = out.join("core_stub.so");
    link(&core, "libcuda.so.1", NO_SYMBOLS, &mut Command::new("cc"));
    for major in CUDA_MAJOR_VERSIONS {
        link_face(major, &core);
        link_nvrtc_face(major, &core);
    }
}

/// A face is empty. It gives the loader the name and symbol version that a program asks for, and
/// the core supplies the symbols.
fn link_face(major: u32, core: &Path) {
    let name = format!("libcudart.so.{major}");
    let face = core.with_file_name(format!("liblanescope_cudart{major}.so"));
    let mut cc = Command::new("cc");
    cc.args(["-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN"]).arg(core);
    link(&face, &name, &format!("{name} {{ local: *; }};"), &mut cc);
}

/// What a program gets that opens `libnvrtc.so` by hand. It is empty too, and leads first to the
/// core, which stands before two functions, and then to NVRTC in the folder `toolkit` beside it.
fn link_nvrtc_face(major: u32, core: &Path) {
    let stub = core.with_file_name("nvrtc_stub.so");
    link(&stub, &format!("libnvrtc.so.{major}"), NO_SYMBOLS, &mut Command::new("cc"));
    let mut cc = Command::new("cc");
    cc.args(["-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN/toolkit"]).args([core, &stub]);
    let face = core.with_file_name(format!("liblanescope_nvrtc{major}.so"));
    link(&face, "libnvrtc.so", NO_SYMBOLS, &mut cc);
}

fn link(library: &Path, soname: &str, version_script: &str, cc: &mut Command) {
    let script = library.with_extension("map");
    fs::write(&script, version_script).expect("OUT_DIR is writable");
    cc.args(["-shared", "-fPIC", "-x", "c", "/dev/null", "-o"]).arg(library);
    run(cc
        .arg(format!("-Wl,-soname,{soname}"))
        .args(["-Xlinker", "--version-script", "-Xlinker"])
        .arg(script));
}

fn run(command: &mut Command) {
    let status =
        command.status().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
