//! What keeps a program from being simulated, and the way round it.

/// The libraries that cannot do without the driver's private tables, by the start of their names.
const CLOSED_LIBRARIES: [(&str, &str); 12] = [
    ("cublas", "cuBLAS"),
    ("cudnn", "cuDNN"),
    ("cudss", "cuDSS"),
    ("cufft", "cuFFT"),
    ("curand", "cuRAND's host API"),
    ("cusolver", "cuSOLVER"),
    ("cusparse", "cuSPARSE"),
    ("cutensor", "cuTENSOR"),
    ("nccl", "NCCL"),
    ("npp", "NPP"),
    ("nvinfer", "TensorRT"),
    ("nvjpeg", "nvJPEG"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle<'a> {
    #[error(
        "the program uses {0}, a closed library that runs only on NVIDIA's own driver\n  \
         With a GPU, `lanescope run --device gpu` profiles it."
    )]
    ClosedLibrary(&'static str),

    /// With the name of the program or library.
    #[error(
        "{0} is statically linked with the CUDA runtime, which works only on NVIDIA's own driver\n  \
         Build it afresh with `lanescope build COMMAND`, as in `lanescope build make -B`.\n  \
         With a GPU, `lanescope run --device gpu` profiles it as it is."
    )]
    StaticRuntime(&'a str),

    /// With the name of the runtime's library.
    #[error(
        "the program was built for {0}, and lanescope stands in only for CUDA 12 and 13\n  \
         Build it afresh with `lanescope build COMMAND`, as in `lanescope build make -B`."
    )]
    OtherRuntime(&'a str),
}

impl Obstacle<'_> {
    /// `name` is that of a library, a header or a function: `libcufft.so`, `cufft.h`, `cufftPlan1d`.
    pub fn closed_library(name: &str) -> Option<Obstacle<'static>> {
        let name = name.trim_start_matches("lib");
        let known = CLOSED_LIBRARIES.iter().find(|(start, _)| name.starts_with(start));
        known.map(|(_, library)| Obstacle::ClosedLibrary(library))
    }
}
