//! Every other function of cuBLAS 13.4 and cuBLASLt. NVIDIA's own must never see lanescope's handles,
//! so each is here, and fails the run by name. A name without `_v2` is from the legacy `cublas.h`.

use super::Status;
use crate::entry::Call;

fn refuse(call: Call) -> Status {
    Ok(crate::refusals::refuse(call)?)
}

/// Exports `cublas`, then each of the prefixes, then each of the names.
macro_rules! refuse {
    ([$($prefix:literal)+] $names:tt) => { $(refuse!($prefix $names);)+ };
    ($prefix:literal { $($name:ident)+ }) => {$(
        export_cublas!(@name concat!("cublas", $prefix, stringify!($name)), [] refuse (call: Call));
    )+};
}

refuse! { ["S" "D" "C" "Z"] {
    axpy copy gbmv gbmv_v2 gelsBatched gemm gemv geqrfBatched getrfBatched getriBatched getrsBatched
    matinvBatched rot rot_v2 rotg rotg_v2 scal swap symm symm_v2 symv_v2 syr2_v2 syr2k syr2k_v2
    syr_v2 syrk syrk_v2 syrkx tbmv tbmv_v2 tbsv tbsv_v2 tpmv tpmv_v2 tpsv tpsv_v2 tpttr trmm trmm_v2
    trmv trmv_v2 trsm trsmBatched trsm_v2 trsv trsv_v2 trttp
}}

refuse! { ["S" "D"] {
    asum dot gemmGroupedBatched ger nrm2 rotm rotm_v2 rotmg rotmg_v2 sbmv sbmv_v2 spmv spmv_v2 spr
    spr2 spr2_v2 spr_v2 symv syr syr2
}}

refuse! { ["C" "Z"] {
    dotc dotu gerc geru hbmv hbmv_v2 hemm hemm_v2 hemv hemv_v2 her her2 her2_v2 her2k her2k_v2
    her_v2 herk herk_v2 herkx hpmv hpmv_v2 hpr hpr2 hpr2_v2 hpr_v2
}}

refuse! { ["Lt"] {
    EmulationDescCreate EmulationDescDestroy EmulationDescGetAttribute EmulationDescInit_internal
    EmulationDescSetAttribute GroupedMatrixLayoutCreate GroupedMatrixLayoutInit_internal
    HeuristicsCacheGetCapacity MatmulAlgoCapGetAttribute MatmulAlgoConfigGetAttribute
    MatmulAlgoConfigSetAttribute MatmulAlgoGetIds MatmulAlgoInit MatrixTransform
    MatrixTransformDescCreate MatrixTransformDescDestroy MatrixTransformDescGetAttribute
    MatrixTransformDescInit_internal MatrixTransformDescSetAttribute
}}

refuse! { [""] {
    Alloc Cherk3mEx CherkEx Csrot Csrot_v2 Csscal Csyrk3mEx CsyrkEx Dzasum Dznrm2 Free
    GemmGroupedBatchedEx GetEmulationSpecialValuesSupport GetError
    GetFixedPointEmulationMantissaBitCountPointer GetFixedPointEmulationMantissaBitOffset
    GetFixedPointEmulationMantissaControl GetFixedPointEmulationMaxMantissaBitCount
    GetLoggerCallback GetVersion Icamax Icamin Idamax Idamin Init Isamax Isamin Izamax Izamin RotEx
    RotgEx RotmEx RotmgEx Scasum Scnrm2 SetEmulationSpecialValuesSupport
    SetFixedPointEmulationMantissaBitCountPointer SetFixedPointEmulationMantissaBitOffset
    SetFixedPointEmulationMantissaControl SetFixedPointEmulationMaxMantissaBitCount SetKernelStream
    Shutdown Uint8gemmBias Xerbla XtCreate Zdrot Zdrot_v2 Zdscal
}}
