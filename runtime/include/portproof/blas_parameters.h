/* The parameters of each family of routines in blas_routines.h. T is the type of the elements, and S that of the scalars. */
#pragma once

#define PORTPROOF_GEMM_SIZES cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k

/* Level 1. */
#define PORTPROOF_IAMAX(T, S) (cublasHandle_t handle, int n, const T* x, int incx, int* result)
#define PORTPROOF_NORM(T, S) (cublasHandle_t handle, int n, const T* x, int incx, S* result)
#define PORTPROOF_AXPY(T, S) (cublasHandle_t handle, int n, const S* alpha, const T* x, int incx, T* y, int incy)
#define PORTPROOF_COPY(T, S) (cublasHandle_t handle, int n, const T* x, int incx, T* y, int incy)
#define PORTPROOF_SWAP(T, S) (cublasHandle_t handle, int n, T* x, int incx, T* y, int incy)
#define PORTPROOF_DOT(T, S) (cublasHandle_t handle, int n, const T* x, int incx, const T* y, int incy, T* result)
#define PORTPROOF_SCAL(T, S) (cublasHandle_t handle, int n, const S* alpha, T* x, int incx)
#define PORTPROOF_ROT(T, S) (cublasHandle_t handle, int n, T* x, int incx, T* y, int incy, const S* c, const T* s)
#define PORTPROOF_REAL_ROT(T, S) (cublasHandle_t handle, int n, T* x, int incx, T* y, int incy, const S* c, const S* s)

/* Level 2. */
#define PORTPROOF_GEMV(T, S) \
    (cublasHandle_t handle, cublasOperation_t trans, int m, int n, const S* alpha, const T* A, int lda, const T* x, int incx, \
     const S* beta, T* y, int incy)
#define PORTPROOF_GBMV(T, S) \
    (cublasHandle_t handle, cublasOperation_t trans, int m, int n, int kl, int ku, const S* alpha, const T* A, int lda, \
     const T* x, int incx, const S* beta, T* y, int incy)
#define PORTPROOF_SYMV(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, int n, const S* alpha, const T* A, int lda, const T* x, int incx, \
     const S* beta, T* y, int incy)
#define PORTPROOF_SBMV(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, int n, int k, const S* alpha, const T* A, int lda, const T* x, int incx, \
     const S* beta, T* y, int incy)
#define PORTPROOF_SPMV(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, int n, const S* alpha, const T* AP, const T* x, int incx, const S* beta, \
     T* y, int incy)
#define PORTPROOF_TRMV(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, int n, const T* A, \
     int lda, T* x, int incx)
#define PORTPROOF_TBMV(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, int n, int k, const T* A, \
     int lda, T* x, int incx)
#define PORTPROOF_TPMV(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, int n, const T* AP, T* x, \
     int incx)
#define PORTPROOF_GER(T, S) \
    (cublasHandle_t handle, int m, int n, const S* alpha, const T* x, int incx, const T* y, int incy, T* A, int lda)
#define PORTPROOF_SYR(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, int n, const S* alpha, const T* x, int incx, T* A, int lda)
#define PORTPROOF_SPR(T, S) (cublasHandle_t handle, cublasFillMode_t uplo, int n, const S* alpha, const T* x, int incx, T* AP)
#define PORTPROOF_SYR2(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, int n, const S* alpha, const T* x, int incx, const T* y, int incy, T* A, \
     int lda)
#define PORTPROOF_SPR2(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, int n, const S* alpha, const T* x, int incx, const T* y, int incy, T* AP)

/* Level 3. */
#define PORTPROOF_GEMM(T, S) \
    (PORTPROOF_GEMM_SIZES, const S* alpha, const T* A, int lda, const T* B, int ldb, const S* beta, T* C, int ldc)
#define PORTPROOF_SYMM(T, S) \
    (cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n, const S* alpha, const T* A, int lda, \
     const T* B, int ldb, const S* beta, T* C, int ldc)
#define PORTPROOF_SYRK(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, const S* alpha, const T* A, \
     int lda, const S* beta, T* C, int ldc)
#define PORTPROOF_SYR2K(T, S) \
    (cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, const T* alpha, const T* A, \
     int lda, const T* B, int ldb, const S* beta, T* C, int ldc)
#define PORTPROOF_TRMM(T, S) \
    (cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, \
     int m, int n, const S* alpha, const T* A, int lda, const T* B, int ldb, T* C, int ldc)
#define PORTPROOF_TRSM(T, S) \
    (cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, \
     int m, int n, const S* alpha, const T* A, int lda, T* B, int ldb)
#define PORTPROOF_GEAM(T, S) \
    (cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, const S* alpha, const T* A, \
     int lda, const S* beta, const T* B, int ldb, T* C, int ldc)
#define PORTPROOF_DGMM(T, S) \
    (cublasHandle_t handle, cublasSideMode_t side, int m, int n, const T* A, int lda, const T* x, int incx, T* C, int ldc)

/* Batches. */
#define PORTPROOF_GEMM_BATCHED(T, S) \
    (PORTPROOF_GEMM_SIZES, const S* alpha, const T* const A[], int lda, const T* const B[], int ldb, const S* beta, \
     T* const C[], int ldc, int count)
#define PORTPROOF_GEMM_STRIDED(T, S) \
    (PORTPROOF_GEMM_SIZES, const S* alpha, const T* A, int lda, long long stride_a, const T* B, int ldb, long long stride_b, \
     const S* beta, T* C, int ldc, long long stride_c, int count)
#define PORTPROOF_GEMV_BATCHED(T, S) \
    (cublasHandle_t handle, cublasOperation_t trans, int m, int n, const S* alpha, const T* const A[], int lda, \
     const T* const x[], int incx, const S* beta, T* const y[], int incy, int count)
#define PORTPROOF_GEMV_STRIDED(T, S) \
    (cublasHandle_t handle, cublasOperation_t trans, int m, int n, const S* alpha, const T* A, int lda, long long stride_a, \
     const T* x, int incx, long long stride_x, const S* beta, T* y, int incy, long long stride_y, int count)
#define PORTPROOF_TRSM_BATCHED(T, S) \
    (cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, \
     int m, int n, const S* alpha, const T* const A[], int lda, T* const B[], int ldb, int count)

/* With types that are chosen at run time. */
#define PORTPROOF_GEMM_EX(Compute) \
    (PORTPROOF_GEMM_SIZES, const void* alpha, const void* A, cudaDataType a_type, int lda, const void* B, \
     cudaDataType b_type, int ldb, const void* beta, void* C, cudaDataType c_type, int ldc, Compute compute, \
     cublasGemmAlgo_t)
#define PORTPROOF_GEMM_BATCHED_EX(Compute) \
    (PORTPROOF_GEMM_SIZES, const void* alpha, const void* const A[], cudaDataType a_type, int lda, const void* const B[], \
     cudaDataType b_type, int ldb, const void* beta, void* const C[], cudaDataType c_type, int ldc, int count, \
     Compute compute, cublasGemmAlgo_t)
#define PORTPROOF_GEMM_STRIDED_EX(Compute) \
    (PORTPROOF_GEMM_SIZES, const void* alpha, const void* A, cudaDataType a_type, int lda, long long stride_a, const void* B, \
     cudaDataType b_type, int ldb, long long stride_b, const void* beta, void* C, cudaDataType c_type, int ldc, \
     long long stride_c, int count, Compute compute, cublasGemmAlgo_t)
