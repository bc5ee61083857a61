//! What keeps a program from being simulated, and the way round it.

/// The libraries that cannot do without the driver's private tables, by the start of their names.
const CLOSED_LIBRARIES: [(&str, &str); 10] = [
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

    #[error(
        "the program uses cuDNN, a closed library that runs only on NVIDIA's own driver\n  \
         In PyTorch, set `torch.backends.cudnn.enabled = False`, and it uses kernels of its own.\n  \
         With a GPU, `lanescope run --device gpu` profiles it."
    )]
    Cudnn,

    #[error(
        "the program calls NVIDIA's own cuBLAS, which runs only on NVIDIA's own driver\n  \
         lanescope stands in for cuBLAS where a program is linked with it or opens libcublas.so."
    )]
    OwnCublas,

    #[error(
        "a program with cuBLAS needs its headers, which --fetch-cublas installs, and \
         --nvcc-flag=-lcublas (or -lcublasLt)"
    )]
    UnlinkedCublas,

    /// With the name of the package.
    #[error(
        "the Python package {0} holds its own copy of the CUDA runtime, which works only on NVIDIA's \
         own driver\n  \
         `lanescope kernel` profiles one kernel from a source or a cubin, such as CuPy and Warp write.\n  \
         With a GPU, `lanescope run --device gpu` profiles the whole program."
    )]
    StaticRuntimeInWheel(&'a str),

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
    /// For the program or library at `path`, which has asked for the driver's private tables.
    pub fn of_file(path: &str) -> Obstacle<'_> {
        let file = path.rsplit('/').next().unwrap_or(path);
        let in_wheel = path.rsplit_once("-packages/").and_then(|(_, rest)| rest.split('/').next());
        match (Obstacle::closed_library(file), in_wheel) {
            (Some(closed), _) => closed,
            _ if file.starts_with("libcublas") => Obstacle::OwnCublas,
            (None, Some(package)) => Obstacle::StaticRuntimeInWheel(package),
            (None, None) => Obstacle::StaticRuntime(file),
        }
    }

    /// `name` is that of a library, a header or a function: `libcufft.so`, `cufft.h`, `cufftPlan1d`.
    pub fn closed_library(name: &str) -> Option<Obstacle<'static>> {
        let name = name.trim_start_matches("lib");
        if name.starts_with("cudnn") {
            return Some(Obstacle::Cudnn);
        }
        let known = CLOSED_LIBRARIES.iter().find(|(start, _)| name.starts_with(start));
        known.map(|(_, library)| Obstacle::ClosedLibrary(library))
    }
}
