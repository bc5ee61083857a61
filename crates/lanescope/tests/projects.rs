//! `lanescope build` on unchanged projects, and programs that were built without it.

use std::fs;
use std::process::Command;

use toolchain::Tool;

use crate::sandbox::{Outcome, Sandbox, project_file, python_environment, toolchain};

pub const CMAKE: &[&str] = &["cmake==4.1.0"];
const ONE_KERNEL: &str =
    "__global__ void k() {}\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in fs::read_dir(project_file("crates/lanescope/tests/project")).unwrap().flatten() {
        fs::copy(file.path(), sandbox.path(file.file_name().to_str().unwrap())).unwrap();
    }
    sandbox
}

#[test]
fn an_old_makefile_builds_with_line_information() {
    let sandbox = project();
    sandbox.lanescope(&["build", "make"]).succeeds();
    sandbox.lanescope(&["run", "-o", "p.json", "./app", "32"]).succeeds().prints("sum 376");
    let files = sandbox.column("p.json", "instructions", "file");
    assert!(files.iter().any(|file| file.ends_with("halve.cu")), "{files:?}");
}

#[test]
fn a_cmake_project_builds_and_ctest_gives_one_profile() {
    let sandbox = project();
    let tools = python_environment(CMAKE);
    let [cmake, ctest] = ["cmake", "ctest"].map(|name| tools.join(name).display().to_string());
    sandbox.lanescope(&["build", &cmake, "-B", "out"]).succeeds();
    // Once configured, it needs no more help.
    Outcome::of(Command::new(cmake).arg("--build").arg(sandbox.path("out"))).succeeds();
    sandbox.lanescope(&["run", "-o", "p.json", &ctest, "--test-dir", "out"]).succeeds();
    assert_eq!(sandbox.column("p.json", "launches", "block"), ["32x1x1", "64x1x1"]);
}

#[test]
fn link_time_optimisation_stays_on() {
    let sandbox = Sandbox::new();
    sandbox.write("twice.cu", "__device__ int twice(int x) { return 2 * x; }").write(
        "main.cu",
        "__device__ int twice(int), x = 3;
         __global__ void k() { x = twice(x); }
         int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }",
    );
    // As CMake does with INTERPROCEDURAL_OPTIMIZATION.
    let build =
        "nvcc --generate-code=arch=compute_80,code=[compute_80,lto_80] -dc main.cu twice.cu &&
                 nvcc -gencode arch=compute_80,code=[compute_80,sm_80] -dlto main.o twice.o -o app";
    sandbox.lanescope(&["build", "sh", "-c", build]).succeeds();
    sandbox.lanescope(&["run", "-o", "p.json", "./app"]).succeeds();
    let flags = ["--nvcc-flag=-dlto", "--nvcc-flag=-rdc=true", "--nvcc-flag=twice.cu"];
    sandbox.lanescope(&[&["run", "-o", "q.json"], &flags[..], &["main.cu"]].concat()).succeeds();
    for profile in ["p.json", "q.json"] {
        let code = sandbox.column(profile, "instructions", "instruction");
        assert!(!code.is_empty() && !code.iter().any(|it| it.contains("CALL")), "{code:?}");
    }
}

#[test]
fn a_builds_exit_status_passes_through() {
    Sandbox::new().lanescope(&["build", "sh", "-c", "exit 7"]).exits_with(7);
}

#[test]
fn a_statically_linked_program_is_told_how_to_build() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cu", ONE_KERNEL);
    let mut nvcc = Command::new(toolchain().path_of(Tool::Nvcc));
    nvcc.current_dir(sandbox.path("")).args(["a.cu", "-L"]).arg(toolchain().root().join("lib"));
    Outcome::of(&mut nvcc).succeeds();
    sandbox.lanescope(&["run", "./a.out"]).refuses("statically linked").says("lanescope build");
    let through_a_script = sandbox.lanescope(&["run", "sh", "-c", "./a.out; true"]);
    through_a_script.exits_with(1).says("statically linked").says("lanescope build");
}

#[test]
fn a_program_built_for_cuda_11_is_refused_before_it_misreads_a_structure() {
    let sandbox = Sandbox::new();
    sandbox.write("cudart.c", "int cudaFree() { return 0; }");
    sandbox.write("a.c", "int cudaFree(); int main() { return cudaFree(0); }");
    let build = "cc -shared cudart.c -Wl,-soname,libcudart.so.11.0,--default-symver -o cudart.so && \
                 cc a.c cudart.so";
    Outcome::of(Command::new("sh").current_dir(sandbox.path("")).args(["-c", build])).succeeds();
    sandbox.lanescope(&["run", "./a.out"]).refuses("built for libcudart.so.11.0");
}

#[test]
fn a_closed_library_is_named_whether_or_not_it_is_installed() {
    let sandbox = Sandbox::new();
    sandbox.write("net.cu", "#include <cudnn.h>");
    sandbox.lanescope(&["run", "net.cu"]).refuses("cuDNN, a closed library");
    sandbox.write("blas.cu", "#include <cublas_v2.h>\nint main() { return cublasCreate(0); }");
    sandbox.lanescope(&["run", "blas.cu"]).refuses("--fetch-cublas");

    let program = "
        #include <curand.h>
        int main() {
          curandGenerator_t generator;
          float* numbers;
          cudaMalloc(&numbers, 16);
          return curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT)
              || curandGenerateUniform(generator, numbers, 4);
        }";
    sandbox.write("random.cu", program);
    let run = sandbox.lanescope(&["run", "--nvcc-flag=-lcurand", "random.cu"]);
    run.exits_with(1).says("cuRAND's host API, a closed library");
}
