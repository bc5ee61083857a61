//! A Rust program as users of cudarc write one: its kernel is a string, compiled as it runs.

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};

const SOURCE: &str = r#"
extern "C" __global__ void digits(const int* numbers, int* counts, int length) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= length) return;
  for (int rest = numbers[i]; rest > 0; rest /= 10) counts[i]++;
}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let stream = context.default_stream();
    let digits =
        context.load_module(cudarc::nvrtc::compile_ptx(SOURCE)?)?.load_function("digits")?;

    let numbers = stream.clone_htod(&Vec::from_iter(0..1000))?;
    let mut counts = stream.alloc_zeros::<i32>(1000)?;
    let mut launch = stream.launch_builder(&digits);
    launch.arg(&numbers).arg(&mut counts).arg(&1000);
    // SAFETY: the arguments are those of the kernel.
    unsafe { launch.launch(LaunchConfig::for_num_elems(1000))? };
    println!("{} digits", stream.clone_dtoh(&counts)?.iter().sum::<i32>());
    Ok(())
}
