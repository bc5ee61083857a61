//! PyTorch, Triton, cuBLAS, CuPy and Warp, from their real wheels. These are gigabytes, so the tests
//! run only under `scripts/test --wheels`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::{Outcome, Sandbox, project_file, python_environment, toolchain};

const OLDEST: &[&str] = &["torch==2.11.0", "numpy<2.5"];
const NEWEST: &[&str] = &["torch==2.16.0", "numpy<2.5"];
const GENERATORS: &[&str] = &["cupy-cuda13x==14.2.0", "warp-lang==1.20.1"];

fn test_file(name: &str) -> String {
    project_file(&format!("crates/lanescope/tests/{name}"))
}

/// Saves `p.json`.
fn profile(sandbox: &Sandbox, packages: &[&str], options: &[&str], words: &[&str]) -> Outcome {
    let mut command = sandbox.command(&["run", "-o", "p.json"]);
    command.args(options).arg(python_environment(packages).join("python")).args(words);
    command.env("TRITON_CACHE_DIR", sandbox.path("triton"));
    Outcome::of(command.env("TORCHINDUCTOR_CACHE_DIR", sandbox.path("inductor")))
}

/// The text of the line of Python that made each launch of the kernels with this in their names.
fn callers(sandbox: &Sandbox, kernel: &str) -> Vec<String> {
    let launches = sandbox.table("p.json", "launches").into_iter();
    let text = |row: crate::sandbox::Row| {
        let (file, line) = (&row["python_file"], row["python_line"].parse::<usize>().unwrap());
        fs::read_to_string(file).unwrap().lines().nth(line - 1).unwrap().trim().to_owned()
    };
    launches.filter(|row| row["kernel"].contains(kernel)).map(text).collect()
}

fn trains_a_transformer(packages: &[&str]) {
    let sandbox = Sandbox::new();
    let run = profile(&sandbox, packages, &[], &[&project_file("examples/python/train.py")]);
    run.succeeds().says("calls of cuBLAS (").says("Launched from train.py:");
    assert_eq!(callers(&sandbox, "nll_loss_backward"), ["loss.backward()"; 3]);
    assert_eq!(callers(&sandbox, "vectorized_layer_norm"), ["hidden = self.encoder(hidden)"; 12]);
}

fn autotunes_a_triton_kernel(packages: &[&str]) {
    let sandbox = Sandbox::new();
    let run = profile(&sandbox, packages, &[], &[&test_file("python/autotuned.py")]);
    run.succeeds().says("2 launches of 1 kernel").says("trial launches of autotuning");

    // The same kernel alone, from Triton's cache.
    let folders = fs::read_dir(sandbox.path("triton")).unwrap().flatten();
    let mut cubins = folders.map(|folder| folder.path().join("product.cubin"));
    let cubin = cubins.find(|cubin| cubin.exists()).unwrap();
    let mut alone = sandbox.command(&[Path::new("kernel"), &cubin]);
    for argument in ["f16[64,64]", "f16[64,64]", "f32[64,64]", "i32=64"] {
        alone.args(["--arg", argument]);
    }
    Outcome::of(&mut alone).refuses("needs 6 --arg").says("Give each as --arg u64=0");
    Outcome::of(alone.args(["--arg", "u64=0"].repeat(2))).succeeds().prints("block 128x1x1");
}

fn runs_a_compiled_function(packages: &[&str]) {
    let sandbox = Sandbox::new();
    profile(&sandbox, packages, &[], &[&test_file("python/compiled.py")]).succeeds();
    assert_eq!(callers(&sandbox, "backward_data"), ["result.backward()"]);
}

macro_rules! with_each_pytorch {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            #[ignore = "needs scripts/test --wheels"]
            fn oldest() {
                super::$test(super::OLDEST);
            }

            #[test]
            #[ignore = "needs scripts/test --wheels"]
            fn newest() {
                super::$test(super::NEWEST);
            }
        }
    )*};
}

with_each_pytorch!(trains_a_transformer, autotunes_a_triton_kernel, runs_a_compiled_function);

#[test]
#[ignore = "needs scripts/test --wheels"]
fn the_advice_on_cudnn_works() {
    let (sandbox, script) = (Sandbox::new(), test_file("python/convolution.py"));
    let refused = profile(&sandbox, NEWEST, &[], &[&script, "cudnn"]);
    refused.exits_with(1).says("torch.backends.cudnn.enabled = False");
    profile(&sandbox, NEWEST, &["--nvtx-include", "attention"], &[&script, "without"]).succeeds();
    assert_eq!(sandbox.column("p.json", "launches", "nvtx_range"), ["attention"]);
}

#[test]
#[ignore = "needs scripts/test --wheels"]
fn cublas_computes_what_it_does_on_a_gpu() {
    let flags = ["--fetch-cublas", "--nvcc-flag=-lcublas", "--nvcc-flag=-lcublasLt"];
    let mut command = Sandbox::new().command(&["run"]);
    let run = Outcome::of(command.args(flags).arg(test_file("cuda/cublas.cu")));
    let run = run.succeeds().says("cublasSgemm did nothing: an argument is invalid");
    let recorded = fs::read_to_string(test_file("cuda/cublas.txt")).unwrap();
    let expected = recorded.lines().filter(|line| !line.starts_with(" ** On entry to"));
    expected.clone().zip(run.stdout.lines()).for_each(|(gpu, here)| assert_eq!(here, gpu));
    assert_eq!(run.stdout.lines().count(), expected.count());
}

#[test]
#[ignore = "needs scripts/test --wheels"]
fn what_cupy_and_warp_write_runs_as_a_lone_kernel() {
    let (sandbox, bin) = (Sandbox::new(), python_environment(GENERATORS));
    let (python, cupy_source) = (bin.join("python"), test_file("python/cupy_array.cu"));
    let package = "import cupy; print(cupy.__path__[0], end='')";
    let headers = Outcome::of(Command::new(&python).args(["-c", package])).succeeds().stdout;
    let mut nvcc = Command::new(toolchain().root().join("bin/nvcc"));
    nvcc.args(["-cubin", "-arch=sm_90", &cupy_source, &format!("-I{headers}/_core/include"), "-o"]);
    Outcome::of(nvcc.arg(sandbox.path("twice.cubin"))).succeeds();
    let mut generate = Command::new(&python);
    generate.current_dir(sandbox.path("")).arg(test_file("python/generated.py")).arg("twice.cubin");
    Outcome::of(&mut generate).succeeds();

    let result_of = |file: &Path, arguments: &[&str], saved: &str| {
        let mut command = sandbox.command(&[Path::new("kernel"), file]);
        command.args(arguments.iter().flat_map(|argument| ["--arg", argument]));
        command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
        Outcome::of(command.args(["--save-buffers", "out"])).succeeds();
        let bytes = fs::read(sandbox.path(saved)).unwrap();
        Vec::from_iter(
            bytes[bytes.len() - 12..].as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)),
        )
    };
    let written = fs::read_dir(sandbox.path("warp")).unwrap().flatten().map(|file| file.path());
    let of_warp: Vec<PathBuf> =
        written.filter(|file| file.extension().unwrap() != "meta").collect();
    assert_eq!(of_warp.len(), 2, "a source and a cubin");
    for file in of_warp {
        let array = "f32[3]=1,9,16,u64=0,i32=3,0,0,0,i32=4,0,0,0,u16=1,0";
        let result = result_of(&file, &["u32=3,u64=3,1", array, "f32=2"], "out/arg1_0.npy");
        assert_eq!(result, [1.0, 3.0, 4.0]);
    }
    for file in [sandbox.path("cupy/kernel.cubin"), cupy_source.into()] {
        assert_eq!(
            result_of(&file, &["f32[3]=1,2,3,i64=3,3,4"], "out/arg0_0.npy"),
            [2.0, 4.0, 6.0]
        );
    }

    let script = "import cupy; cupy.arange(3)";
    let mut run = sandbox.command(&[Path::new("run"), &python]);
    let refused = Outcome::of(run.args(["-c", script])).exits_with(1).says("lanescope kernel");
    assert!(!refused.stderr.contains("make -B"), "{}", refused.stderr);
}
