#!/bin/sh
# Stands in for nvcc under `lanescope build`. Whatever GPUs and runtime the project asks for, it
# builds for sm_@ARCH@ with the shared runtime and line information.
root=$(dirname "$(dirname "$0")")
arch=sm_@ARCH@ lineinfo=-lineinfo value_follows=

for word do
  shift
  case $value_follows$word in
    -arch | --gpu-architecture | -code | --gpu-code | -gencode | --generate-code | -cudart | --cudart)
      value_follows=$word= ;;
    -arch=* | --gpu-architecture=* | -code=* | --gpu-code=* | -gencode=* | --generate-code=* | -cudart=* | --cudart=*)
      value_follows=
      case $word in *_@ARCH@a*) arch=sm_@ARCH@a ;; esac ;;
    -G | --device-debug)
      lineinfo=
      set -- "$@" "$word" ;;
    *)
      set -- "$@" "$word" ;;
  esac
done

# These flags are for an nvcc that a project calls by its own path, and would repeat the ones below.
NVCC_APPEND_FLAGS=${NVCC_APPEND_FLAGS%"@APPENDED@"}
exec "$root/tools/nvcc" -arch=$arch $lineinfo -cudart=shared -L"$root/lib64" -L"$root/lib64/stubs" "$@"
