// The macros that nvcc 13.0 has in device code on 64-bit Linux, beyond those of nvrtc_prelude.cuh.
// The front end reads this to decide `#if`. No compiler does.
#define __CUDA_ARCH__ __CUDA_ARCH__
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define CUDART_VERSION 13000
#define CUDA_VERSION 13000
#define __CUDART_API_VERSION 13000
#define __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_API_H__
#define __DRIVER_TYPES_H__
#define __VECTOR_TYPES_H__
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __forceinline__
#define __launch_bounds__
#define __align__

#define __cplusplus 201703L
#define __STDC__ 1
#define __GNUC__ 12
#define __GNUC_MINOR__ 0
#define __GNUC_PATCHLEVEL__ 0
#define __GNUG__ 12
#define __GLIBC__ 2
#define __has_include __has_include
#define __linux__ 1
#define __linux 1
#define __unix__ 1
#define __unix 1
#define __x86_64__ 1
#define __x86_64 1
#define __amd64__ 1
#define __LP64__ 1
#define _LP64 1
#define _GNU_SOURCE 1
#define __WORDSIZE 64
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_INT128__ 16
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ 1234
#define LITTLE_ENDIAN 1234
#define BIG_ENDIAN 4321
#define BYTE_ORDER 1234

#define NULL 0
#define assert
#define EOF (-1)
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define BUFSIZ 8192
#define PATH_MAX 4096
#define NAME_MAX 255
#define LINE_MAX 2048
#define MAX_INPUT 255
#define LONG_BIT 64
#define WORD_BIT 32
#define CLOCKS_PER_SEC 1000000
