/* The part of cuBLAS that portproof's adapter has. A call that is not here does not compile. */
#ifndef CUBLAS_V2_H_
#define CUBLAS_V2_H_
#define CUBLAS_API_H_

#include <stdint.h>

#include "cuComplex.h"
#include "driver_types.h"
#include "library_types.h"
#ifdef __cplusplus
#include "cuda_bf16.h"
#include "cuda_fp16.h"
#endif

#define CUBLAS_VER_MAJOR 13
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 130000

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0, CUBLAS_STATUS_NOT_INITIALIZED = 1, CUBLAS_STATUS_ALLOC_FAILED = 3, CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8, CUBLAS_STATUS_MAPPING_ERROR = 11, CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR = 14, CUBLAS_STATUS_NOT_SUPPORTED = 15, CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_HERMITAN = CUBLAS_OP_C, CUBLAS_OP_CONJG } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;

/* The next three permit less precision or choose a kernel. The adapter always computes in full float or double. */
typedef enum {
    CUBLAS_DEFAULT_MATH, CUBLAS_TENSOR_OP_MATH, CUBLAS_PEDANTIC_MATH, CUBLAS_TF32_TENSOR_OP_MATH,
    CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
    CUBLAS_COMPUTE_16F = 64, CUBLAS_COMPUTE_16F_PEDANTIC = 65, CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_PEDANTIC = 69,
    CUBLAS_COMPUTE_64F = 70, CUBLAS_COMPUTE_64F_PEDANTIC = 71, CUBLAS_COMPUTE_32F_FAST_16F = 74,
    CUBLAS_COMPUTE_32F_FAST_16BF = 75, CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;
typedef enum {
    CUBLAS_GEMM_DEFAULT = -1, CUBLAS_GEMM_DFALT = -1, CUBLAS_GEMM_ALGO0 = 0, CUBLAS_GEMM_ALGO23 = 23,
    CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99, CUBLAS_GEMM_DFALT_TENSOR_OP = 99, CUBLAS_GEMM_ALGO0_TENSOR_OP = 100,
    CUBLAS_GEMM_ALGO15_TENSOR_OP = 115
} cublasGemmAlgo_t;

typedef cudaDataType cublasDataType_t;
typedef struct cublasContext* cublasHandle_t;

#ifdef __cplusplus
extern "C" {
#endif

/* Declares a call under two names. As in cuBLAS, the linker sees only the one that ends in _v2. */
#define PORTPROOF_V2(name, parameters) \
    cublasStatus_t name##_v2 parameters; \
    cublasStatus_t name parameters __asm__(#name "_v2");

/* Handles. */
PORTPROOF_V2(cublasCreate, (cublasHandle_t* handle))
PORTPROOF_V2(cublasDestroy, (cublasHandle_t handle))
PORTPROOF_V2(cublasGetVersion, (cublasHandle_t handle, int* version))
PORTPROOF_V2(cublasSetStream, (cublasHandle_t handle, cudaStream_t stream))
PORTPROOF_V2(cublasGetStream, (cublasHandle_t handle, cudaStream_t* stream))
PORTPROOF_V2(cublasSetPointerMode, (cublasHandle_t handle, cublasPointerMode_t mode))
PORTPROOF_V2(cublasGetPointerMode, (cublasHandle_t handle, cublasPointerMode_t* mode))
PORTPROOF_V2(cublasSetWorkspace, (cublasHandle_t handle, void* workspace, size_t bytes))
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode);
cublasStatus_t cublasGetProperty(libraryPropertyType property, int* value);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);

/* Copies between host and device. */
#define PORTPROOF_VECTOR int n, int element_bytes, const void *from, int from_step, void *to, int to_step
#define PORTPROOF_MATRIX int rows, int columns, int element_bytes, const void *from, int from_ld, void *to, int to_ld
cublasStatus_t cublasSetVector(PORTPROOF_VECTOR);
cublasStatus_t cublasGetVector(PORTPROOF_VECTOR);
cublasStatus_t cublasSetMatrix(PORTPROOF_MATRIX);
cublasStatus_t cublasGetMatrix(PORTPROOF_MATRIX);
cublasStatus_t cublasSetVectorAsync(PORTPROOF_VECTOR, cudaStream_t stream);
cublasStatus_t cublasGetVectorAsync(PORTPROOF_VECTOR, cudaStream_t stream);
cublasStatus_t cublasSetMatrixAsync(PORTPROOF_MATRIX, cudaStream_t stream);
cublasStatus_t cublasGetMatrixAsync(PORTPROOF_MATRIX, cudaStream_t stream);
#undef PORTPROOF_VECTOR
#undef PORTPROOF_MATRIX

/* The routines of BLAS. */
#include "portproof/blas_parameters.h"
#define PORTPROOF_BLAS_V2(name, family, variant, T, S) PORTPROOF_V2(name, PORTPROOF_##family(T, S))
#define PORTPROOF_BLAS(name, family, variant, T, S) cublasStatus_t name PORTPROOF_##family(T, S);
#include "portproof/blas_routines.h"
#undef PORTPROOF_BLAS
#undef PORTPROOF_BLAS_V2
#undef PORTPROOF_V2

/* GEMM with types that are chosen at run time: half, bfloat16, float, double and the two complex ones. */
cublasStatus_t cublasSgemmEx(PORTPROOF_GEMM_SIZES, const float* alpha, const void* A, cudaDataType a_type, int lda, const void* B,
                             cudaDataType b_type, int ldb, const float* beta, void* C, cudaDataType c_type, int ldc);
cublasStatus_t cublasGemmEx PORTPROOF_GEMM_EX(cublasComputeType_t);
cublasStatus_t cublasGemmBatchedEx PORTPROOF_GEMM_BATCHED_EX(cublasComputeType_t);
cublasStatus_t cublasGemmStridedBatchedEx PORTPROOF_GEMM_STRIDED_EX(cublasComputeType_t);

#ifdef __cplusplus
}

/* The forms of CUDA 10. */
cublasStatus_t cublasGemmEx PORTPROOF_GEMM_EX(cudaDataType);
cublasStatus_t cublasGemmBatchedEx PORTPROOF_GEMM_BATCHED_EX(cudaDataType);
cublasStatus_t cublasGemmStridedBatchedEx PORTPROOF_GEMM_STRIDED_EX(cudaDataType);
#endif
#endif
