#!/bin/sh
# Stands in for nvcc under `lanescope build`. Whatever GPUs and runtime the project asks for, it
# builds for sm_@ARCH@ with the shared runtime and line information. Link-time optimisation stays.
root=$(dirname "$(dirname "$0")")
arch=@ARCH@ lineinfo=-lineinfo value_follows= lto= machine_code=

for word do
  shift
  case $value_follows$word in
    -arch | --gpu-architecture | -code | --gpu-code | -gencode | --generate-code | -cudart | --cudart)
      value_follows=$word= ;;
    -arch=* | --gpu-architecture=* | -code=* | --gpu-code=* | -gencode=* | --generate-code=* | -cudart=* | --cudart=*)
      value_follows=
      case $word in *_@ARCH@a*) arch=@ARCH@a ;; *_@ARCH@f*) [ $arch = @ARCH@a ] || arch=@ARCH@f ;; esac
      case $word in *lto_*) lto=yes ;; esac
      case $word in *sm_*) machine_code=yes ;; esac ;;
    -G | --device-debug)
      lineinfo=
      set -- "$@" "$word" ;;
    *)
      set -- "$@" "$word" ;;
  esac
done

# Code for the linker to optimise comes with machine code only where the project asks for both.
target=-arch=sm_$arch
if [ $lto ]; then
  target="-gencode=arch=compute_$arch,code=[compute_$arch,lto_$arch${machine_code:+,sm_$arch}]"
elif [ $arch != @ARCH@ ]; then
  # -arch=sm_90a would also compile for plain sm_90, which has no wgmma.
  target="-gencode=arch=compute_$arch,code=[compute_$arch,sm_$arch]"
fi

# These flags are for an nvcc that a project calls by its own path, and would repeat the ones below.
NVCC_APPEND_FLAGS=${NVCC_APPEND_FLAGS%"@APPENDED@"}
exec "$root/tools/nvcc" "$target" $lineinfo -cudart=shared -L"$root/lib64" -L"$root/lib64/stubs" "$@"
