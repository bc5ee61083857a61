//! The CUDA APIs, through programs in `cuda/` whose output was recorded on a GPU.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::sandbox::{Outcome, Sandbox, project_file, python_environment, toolchain};

pub const NUMBA: &[&str] = &["numba-cuda[cu13]==0.30.4", "cuda-toolkit==13.0.3", "numpy<2.5"];
pub const CUDA_12_RUNTIME: &[&str] = &["nvidia-cuda-runtime-cu12==12.6.77"];

fn source(name: &str) -> String {
    project_file(&format!("crates/lanescope/tests/cuda/{name}"))
}

#[track_caller]
fn assert_prints_as_recorded(outcome: &Outcome, name: &str) {
    let recorded = fs::read_to_string(source(&format!("{name}.txt"))).unwrap();
    for (line, expected) in outcome.stdout.lines().zip(recorded.lines()) {
        assert_eq!(line, expected, "\n{}", outcome.stderr);
    }
    assert_eq!(outcome.stdout, recorded, "\n{}", outcome.stderr);
}

#[track_caller]
fn runs_as_on_a_gpu(name: &str, nvcc_flags: &[&str]) -> Outcome {
    prints_as_on_a_gpu(name, nvcc_flags).succeeds()
}

#[track_caller]
fn prints_as_on_a_gpu(name: &str, nvcc_flags: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["run"]);
    command.args(nvcc_flags.iter().map(|flag| format!("--nvcc-flag={flag}")));
    let outcome = Outcome::of(command.arg(source(&format!("{name}.cu"))));
    assert_prints_as_recorded(&outcome, name);
    outcome
}

#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) {
    Outcome::of(Command::new("sh").current_dir(sandbox.path("")).args(["-c", script])).succeeds();
}

#[test]
fn memory_of_every_kind() {
    runs_as_on_a_gpu("memory", &[]);
}

#[test]
fn launches_attributes_and_occupancy() {
    runs_as_on_a_gpu("launches", &[])
        .says("bounded() was not launched: the block has 129 threads, and the kernel's launch");
}

#[test]
fn streams_events_and_graphs() {
    runs_as_on_a_gpu("graphs", &[]);
}

#[test]
fn work_is_queued_and_streams_overlap() {
    prints_as_on_a_gpu("streams", &["-lcuda"]).exits_with(1).says("in kernel crash");
}

#[test]
fn conditional_graph_nodes() {
    runs_as_on_a_gpu("conditional", &[]);
}

#[test]
fn contexts_own_their_objects_and_libraries_outlast_them() {
    prints_as_on_a_gpu("contexts", &["-lcuda"]).exits_with(1).says("in kernel crash");
}

#[test]
fn a_capture_forbids_what_a_graph_could_not_repeat() {
    prints_as_on_a_gpu("capture_rules", &["-lcuda"]).says("nothing() was not launched");
}

#[test]
fn graphs_hold_memory_only_until_it_is_freed() {
    runs_as_on_a_gpu("graph_memory", &["-lcuda"]);
}

#[test]
fn node_attributes_updates_and_user_objects() {
    prints_as_on_a_gpu("graph_updates", &["-lcuda"]).says("a cooperative launch has 100000 blocks");
}

#[test]
fn hints_are_checked_and_can_be_read_back() {
    runs_as_on_a_gpu("settings", &["-lcuda", "-Wno-deprecated-declarations"]);
}

#[test]
fn blocks_wait_for_later_blocks_with_and_without_limits() {
    for threads in ["--threads=1", "--threads=3"] {
        let outcome = Sandbox::new().lanescope(&["run", threads, &source("waits.cu")]).succeeds();
        assert_prints_as_recorded(&outcome, "waits");
    }
}

#[test]
fn sizes_of_cluster_are_checked() {
    prints_as_on_a_gpu("cluster_launches", &[])
        .says("plain() was not launched: clusters of 3x1x1 do not divide a grid of 8x1x1");
}

#[test]
fn mistakes_in_clusters_are_named() {
    let sandbox = Sandbox::new();
    let program = r#"
        #include <cooperative_groups.h>
        __global__ void __cluster_dims__(2) wrong(int rank) {
          __shared__ int value;
          auto cluster = cooperative_groups::this_cluster();
          *cluster.map_shared_rank(&value, rank) = 1;
          if (threadIdx.x < 32) cluster.sync(); else __syncthreads();
        }
        int main(int count, char**) { wrong<<<2, 64>>>(count), cudaDeviceSynchronize(); }"#;
    sandbox.write("a.cu", program);
    sandbox.lanescope(&["run", "a.cu"]).exits_with(1).says("waits at the cluster's barrier");
    sandbox.lanescope(&["run", "a.cu", "x"]).exits_with(1).says("in block 2 of a cluster of 2");
}

/// Each file has its own `$str`, and its own routine for division.
#[test]
fn linked_files_keep_their_local_symbols_apart() {
    let sandbox = Sandbox::new();
    let part = |name| {
        format!(
            "#include <cstdio>\n__device__ void {name}(double x) {{ printf(\"{name} %g\\n\", 1 / x); }}"
        )
    };
    let main = "
        __device__ void second(double);
        __global__ void both(double x) { first(x), second(2 * x); }
        int main() { both<<<1, 1>>>(4), cudaDeviceSynchronize(); }";
    sandbox.write("a.cu", &(part("first") + main)).write("b.cu", part("second"));
    sandbox.lanescope(&["build", "nvcc", "-rdc=true", "a.cu", "b.cu", "-o", "ab"]).succeeds();
    sandbox.lanescope(&["run", "./ab"]).succeeds().prints("first 0.25\nsecond 0.125\n");
}

#[test]
fn kernels_launch_kernels() {
    prints_as_on_a_gpu("child_grids", &["-rdc=true"]).says("lanescope does not count");
}

#[test]
fn child_grids_follow_their_parent_in_the_profile_and_it_may_wait_for_them() {
    let sandbox = Sandbox::new();
    let program = r#"
        __device__ volatile int done;
        __global__ void child() { done = 1; }
        __global__ void parent() { child<<<blockIdx.x + 3, 1>>>(); }
        __global__ void waiting() {
          done = 0, child<<<5, 1>>>();
          while (!done) {}
        }
        int main() { parent<<<2, 1>>>(), waiting<<<1, 1>>>(); return cudaDeviceSynchronize(); }"#;
    sandbox.write("a.cu", program);
    sandbox.lanescope(&["run", "--nvcc-flag=-rdc=true", "-o", "p.json", "a.cu"]).succeeds();
    let launches = sandbox.table("p.json", "launches");
    let mut blocks: Vec<_> = launches.iter().map(|launch| &launch["grid"][..1]).collect();
    // A child that is waited for may end before its parent.
    blocks[3..].sort();
    assert_eq!(blocks, ["2", "3", "4", "1", "5"]);
}

/// A race, but one that no GPU loses.
#[test]
fn every_warp_reads_after_a_barrier_before_any_has_gone_far() {
    let program = r#"
        __managed__ int seen[64], later;
        __global__ void reuse() {
          __shared__ volatile int value;
          if (threadIdx.x == 0) value = 1;
          __syncthreads();
          int first = value;
          if (threadIdx.x == 0) value = __ldcv(&later);
          seen[threadIdx.x] = first;
        }
        int main() { reuse<<<1, 64>>>(), cudaDeviceSynchronize(); return seen[63] != 1; }"#;
    Sandbox::new().write("a.cu", program).lanescope(&["run", "a.cu"]).succeeds();
}

#[test]
fn the_drivers_barrier_across_a_grid() {
    runs_as_on_a_gpu("grid_barrier", &["-rdc=true"]);
}

#[test]
fn a_block_that_misses_the_drivers_barrier_is_a_deadlock() {
    let sandbox = Sandbox::new();
    let program = r#"
        __global__ void some() {
          if (blockIdx.x != 2) cudaCGSynchronize(cudaCGGetIntrinsicHandle(cudaCGScopeGrid), 0);
        }
        int main() { cudaLaunchCooperativeKernel((void*)some, 4, 64, nullptr); }"#;
    let run = sandbox.write("a.cu", program).lanescope(&["run", "--nvcc-flag=-rdc=true", "a.cu"]);
    run.exits_with(1).says("a block waits at the grid's barrier, and another has ended");
}

#[test]
fn a_graph_is_drawn_with_its_nodes_and_edges() {
    let sandbox = Sandbox::new();
    let program = r#"
        extern "C" __global__ void step() {}
        int main() {
          cudaGraph_t graph;
          cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
          for (int blocks : {2, 3}) step<<<blocks, 32, 0, cudaStreamPerThread>>>();
          cudaStreamEndCapture(cudaStreamPerThread, &graph);
          return cudaGraphDebugDotPrint(graph, "graph.dot", 0);
        }"#;
    sandbox.write("a.cu", program).lanescope(&["run", "a.cu"]).succeeds();
    let picture = sandbox.read("graph.dot");
    assert!(picture.contains(r"step\n<<<3x1x1, 32x1x1, 0>>>"), "{picture}");
    assert_eq!(picture.matches(" -> ").count(), 1, "{picture}");
}

/// Nsight Compute 2025.3 chose the same launches of such a program.
#[test]
fn the_program_starts_and_stops_profiling_for_all_its_threads_and_contexts() {
    let sandbox = Sandbox::new();
    let program = r#"
        #include <thread>
        #include <cuda_profiler_api.h>
        __global__ void k() {}
        void launch(int blocks) { k<<<blocks, 1>>>(); }
        int main() {
          launch(1), cudaProfilerStart(), launch(2), cudaProfilerStart(), cudaProfilerStop(), launch(3);
          std::thread(launch, 4).join();
          cudaDeviceReset(), launch(5), cudaProfilerStart(), launch(6), cudaDeviceReset(), launch(7);
        }"#;
    sandbox.write("a.cu", program);
    for (options, blocks) in [
        ("", "1 2 6 7"),
        ("--profile-from-start off", "2 6 7"),
        ("--launch-skip 2 --launch-count 1", "6"),
        ("--profile-from-start off --launch-skip 1 --launch-count 1", "6"),
    ] {
        let words = format!("run -o p.json {options} a.cu");
        sandbox.lanescope(&words.split_whitespace().collect::<Vec<_>>()).succeeds();
        let grids = sandbox.column("p.json", "launches", "grid").join(" ");
        assert_eq!(grids.replace("x1x1", ""), blocks, "{options}");
    }
}

#[test]
fn a_host_pointer_faults_even_where_overruns_are_tolerated() {
    let sandbox = Sandbox::new();
    let program = r#"
        #include <cstdlib>
        int global[32];
        __global__ void fill(int* to) { to[threadIdx.x] = 1; }
        int main(int, char** words) {
          int *device, local[32], *heap = (int*)malloc(1 << 16), *large = (int*)malloc(1 << 20);
          cudaMalloc(&device, 128), cudaMalloc(&device, 1 << 20), cudaHostRegister(heap, 128, 0);
          int* places[] = {global, local, heap + 4096, large};
          fill<<<1, 32>>>(places[atoi(words[1])]);
          return cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 7 : 0;
        }"#;
    sandbox.write("a.cu", program);
    for place in ["0", "1", "2", "3"] {
        let run = sandbox.lanescope(&["run", "--tolerate-overruns", "a.cu", place]);
        run.exits_with(7).says("is in ordinary host memory");
    }
}

#[test]
fn a_program_with_address_sanitizer_runs_without_a_report() {
    let sandbox = Sandbox::new();
    let (flag, program) = (
        "--nvcc-flag=-Xcompiler=-fsanitize=address",
        "
        #include <thread>
        __global__ void set(int* to) { *to = 7; }
        int main() {
          int *device, got = 0;
          std::thread([&] { cudaMalloc(&device, 4), set<<<1, 1>>>(device); }).join();
          cudaMemcpy(&got, device, 4, cudaMemcpyDefault);
          return got != 7;
        }",
    );
    sandbox.write("a.cu", program);
    sandbox.lanescope(&["run", flag, "a.cu"]).succeeds().says("1 launch");
    // As a test runner does, this replaces the options that lanescope sets.
    sandbox.lanescope(&["build", "nvcc", "-Xcompiler=-fsanitize=address", "a.cu"]).succeeds();
    let run = sandbox.lanescope(&["run", "env", "ASAN_OPTIONS=protect_shadow_gap=0", "./a.out"]);
    run.succeeds().says("1 launch");
}

#[test]
fn a_program_for_a_newer_runtime_starts_and_is_refused_only_what_it_calls() {
    let sandbox = Sandbox::new();
    let program = r#"
        int cudaGraphCreate(), cudaGraphGetId(), cudaGreenCtxCreate(), cudaNotYetInvented();
        int main(int count) {
          void* graph;
          unsigned id = 0;
          if (count == 2) return cudaGreenCtxCreate() != 801;
          if (count == 3) return cudaNotYetInvented() != 801;
          return cudaGraphCreate(&graph, 0) || cudaGraphGetId(graph, &id) || !id;
        }"#;
    let names = ["cudaGraphCreate", "cudaGraphGetId", "cudaGreenCtxCreate", "cudaNotYetInvented"];
    sandbox.write("a.c", program).write("versions", "libcudart.so.13 { global: *; };");
    sandbox.write("runtime.c", names.map(|name| format!("void {name}() {{}}")).join("\n"));
    shell(
        &sandbox,
        "cc -shared runtime.c -o runtime.so -Wl,-soname,libcudart.so.13,--version-script,versions && \
         cc -w -std=c99 a.c ./runtime.so -Wl,-z,now",
    );
    sandbox.lanescope(&["run", "./a.out"]).succeeds();
    sandbox.lanescope(&["run", "./a.out", "1"]).exits_with(1).says("calls cudaGreenCtxCreate");
    sandbox.lanescope(&["run", "./a.out", "1", "2"]).exits_with(1).says("calls cudaNotYetInvented");
}

#[test]
fn textures_and_surfaces() {
    runs_as_on_a_gpu("textures", &[]);
}

#[test]
fn the_driver_api_beside_the_runtime() {
    runs_as_on_a_gpu("driver", &["-lcuda"]);
}

#[test]
fn virtual_memory() {
    runs_as_on_a_gpu("virtual_memory", &["-lcuda"]);
}

#[test]
fn printf_the_heap_and_virtual_calls() {
    runs_as_on_a_gpu("device_code", &[]);
}

#[test]
fn device_code_built_for_debugging() {
    runs_as_on_a_gpu("device_code", &["-G", "--default-stream=per-thread"]);
}

#[test]
fn relocatable_device_code_that_has_only_ptx_for_this_gpu() {
    runs_as_on_a_gpu("device_code", &["-rdc=true", "-arch=sm_75"]);
}

#[test]
fn kernels_call_into_another_file() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "odd.cu",
        "__constant__ int step = 3;\n__device__ int odd(int x) { return step * x; }",
    );
    let main = r#"
        #include <cstdio>
        extern __device__ int odd(int);
        __global__ void walk() { printf("%d ", threadIdx.x % 2 ? odd(threadIdx.x) : 0); }
        int main() { walk<<<1, 4>>>(); return cudaDeviceSynchronize(); }"#;
    sandbox.write("main.cu", main);
    let run = ["run", "-o", "p.json", "--nvcc-flag=-rdc=true", "--nvcc-flag=odd.cu", "main.cu"];
    sandbox.lanescope(&run).succeeds().prints("0 3 0 9 ");
    assert!(
        sandbox.column("p.json", "instructions", "file").iter().any(|it| it.ends_with("odd.cu"))
    );
}

#[test]
fn cuda_12_gets_its_own_structures_and_arguments() {
    let sandbox = Sandbox::new();
    let program = r#"
        #include <cuda_runtime_api.h>
        #include <stdio.h>
        int main() {
          struct cudaDeviceProp is;
          cudaGraph_t graph;
          cudaGraphNode_t nodes[2];
          size_t edges;
          int version;
          cudaGetDeviceProperties(&is, 0), cudaRuntimeGetVersion(&version), cudaGraphCreate(&graph, 0);
          for (int i = 0; i < 2; i++) cudaGraphAddEmptyNode(nodes + i, graph, 0, 0);
          cudaGraphAddDependencies(graph, nodes, nodes + 1, 1), cudaGraphGetEdges(graph, 0, 0, &edges);
          printf("%d %d %d %zu %d %zu\n", version / 1000, is.clockRate, is.multiProcessorCount,
                 is.sharedMemPerBlockOptin, is.clusterLaunch, edges);
          return cudaGetLastError();
        }"#;
    sandbox.write("a.c", program);
    let python = python_environment(CUDA_12_RUNTIME);
    let build = r#"cuda=$(echo "$0"/../lib/python*/site-packages/nvidia/cuda_runtime)
        cc a.c -I"$cuda/include" -I"$1/include" "$cuda/lib/libcudart.so.12""#;
    let mut shell = Command::new("sh");
    shell.current_dir(sandbox.path("")).args(["-c", build]).arg(python).arg(toolchain().root());
    Outcome::of(&mut shell).succeeds();
    sandbox.lanescope(&["run", "./a.out"]).succeeds().prints("12 1980000 132 232448 1 1\n");
}

#[test]
fn host_threads_and_forked_children_share_one_profile() {
    let sandbox = Sandbox::new();
    let run = sandbox.lanescope(&["run", "-o", "p.json", &source("threads.cu")]).succeeds();
    assert_eq!(
        run.stdout,
        "early child: 200\nparent: 200\nlate child: cudaErrorInitializationError\n"
    );
    assert_eq!(sandbox.table("p.json", "launches").len(), 400);
}

#[test]
fn what_is_not_supported_is_named_and_fails_the_run() {
    let sandbox = Sandbox::new();
    let program = source("unsupported.cu");
    let run = |case| sandbox.lanescope(&["run", "--nvcc-flag=-rdc=true", &program, case]);
    for (case, message) in [
        ("call", "the program calls cudaIpcGetMemHandle, which lanescope does not support"),
        ("clusters", "lanescope does not support kernels with `__block_size__`"),
        ("nested", "lanescope does not supply cudaMemcpy3DAsync in device code"),
    ] {
        run(case).exits_with(1).prints("cudaErrorNotSupported").says(message);
    }
}

#[test]
fn a_closed_library_is_named_as_the_obstacle() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "blas.c",
        "int cuGetExportTable(); int create() { return !cuGetExportTable(0, 0); }",
    );
    sandbox.write("a.c", "int create(); int main() { return create(); }");
    let build = "cc -shared -fPIC blas.c -o libcublas.so.13 && \
                 cc a.c ./libcublas.so.13 -Wl,--allow-shlib-undefined";
    shell(&sandbox, build);
    sandbox.lanescope(&["run", "./a.out"]).exits_with(1).says("calls NVIDIA's own cuBLAS");
}

#[test]
fn numba_runs_unchanged_with_its_own_lines() {
    let sandbox = Sandbox::new();
    let python = python_environment(NUMBA);
    let (python, script) = (python.join("python"), project_file("corpus/with_numba.py"));
    let run = sandbox.lanescope(&["run", "-o", "p.json", python.to_str().unwrap(), &script]);
    run.succeeds().prints("happy_steps 8461").says("while n > 0:");

    let script = "
import numpy
from numba import cuda

@cuda.jit
def meet(seen):
    cuda.atomic.add(seen, 8, 1)
    cuda.cg.this_grid().sync()
    seen[cuda.blockIdx.x] = seen[8]

seen = cuda.to_device(numpy.zeros(9, numpy.int32))
meet[8, 32](seen)
print(set(seen.copy_to_host().tolist()))";
    let run =
        sandbox.write("meet.py", script).lanescope(&["run", python.to_str().unwrap(), "meet.py"]);
    run.succeeds().prints("{256}");
}

#[test]
fn a_rust_program_with_cudarc_runs_unchanged_with_its_own_lines() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cudarc");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(project_file("crates/lanescope/tests/cudarc"));
    Outcome::of(cargo.args(["build", "--locked", "--examples", "--target-dir"]).arg(&target))
        .succeeds();
    let program = target.join("debug/examples/with-cudarc").display().to_string();
    let run = Sandbox::new().lanescope(&["run", &program]);
    run.succeeds().prints("2889 digits").says("default_program:5").says("for (int rest = numbers");
}

#[test]
fn a_program_linked_with_nvrtc_gets_source_lines_too() {
    let sandbox = Sandbox::new();
    let program = r#"
        #include <cuda.h>
        #include <nvrtc.h>
        char ptx[1 << 16];
        int main() {
          nvrtcProgram program;
          CUmodule module;
          CUfunction kernel;
          const char* source = "\nextern \"C\" __global__ void k() { if (threadIdx.x) __nanosleep(1); }";
          return nvrtcCreateProgram(&program, source, "made up.cu", 0, 0, 0)
              || nvrtcCompileProgram(program, 0, 0) || nvrtcGetPTX(program, ptx) || cudaFree(0)
              || cuModuleLoadData(&module, ptx) || cuModuleGetFunction(&kernel, module, "k")
              || cuLaunchKernel(kernel, 1, 1, 1, 2, 1, 1, 0, 0, 0, 0);
        }"#;
    sandbox.write("a.cu", program);
    let run = ["run", "-o", "p.json", "--nvcc-flag=-lnvrtc", "--nvcc-flag=-lcuda", "a.cu"];
    sandbox.lanescope(&run).succeeds();
    let first = &sandbox.table("p.json", "instructions")[0];
    assert!(first["file"].ends_with("/made up.cu") && first["line"] == "2", "{first:?}");
}
