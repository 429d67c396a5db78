// The routines under their names in cuBLAS. Each hands its parameters, as blas_parameters.h names them, to its family's function.
#include "call.h"

using namespace portproof::blas;

#define RUN_IAMAX iamax(call, n, {x, incx}, result)
#define RUN_NORM norm(call, n, {x, incx}, result)
#define RUN_AXPY axpy(call, n, alpha, {x, incx}, {y, incy})
#define RUN_COPY copy(call, n, {x, incx}, {y, incy})
#define RUN_SWAP exchange(call, n, {x, incx}, {y, incy})
#define RUN_DOT dot(call, n, {x, incx}, {y, incy}, result)
#define RUN_SCAL scal(call, n, alpha, {x, incx})
#define RUN_ROT rot(call, n, {x, incx}, {y, incy}, c, s)
#define RUN_REAL_ROT RUN_ROT

#define RUN_GEMV gemv(call, trans, m, n, {}, alpha, {A, lda}, {x, incx}, beta, {y, incy}, 1)
#define RUN_GBMV gemv(call, trans, m, n, {Format::kBand, kl, ku}, alpha, {A, lda}, {x, incx}, beta, {y, incy}, 1)
#define RUN_SYMV symv(call, uplo, n, {}, alpha, {A, lda}, {x, incx}, beta, {y, incy})
#define RUN_SBMV symv(call, uplo, n, {Format::kBand, k}, alpha, {A, lda}, {x, incx}, beta, {y, incy})
#define RUN_SPMV symv(call, uplo, n, {Format::kPacked}, alpha, {AP}, {x, incx}, beta, {y, incy})
#define RUN_TRMV trmv(call, uplo, trans, diag, n, {}, {A, lda}, {x, incx})
#define RUN_TBMV trmv(call, uplo, trans, diag, n, {Format::kBand, k}, {A, lda}, {x, incx})
#define RUN_TPMV trmv(call, uplo, trans, diag, n, {Format::kPacked}, {AP}, {x, incx})
#define RUN_GER ger(call, m, n, alpha, {x, incx}, {y, incy}, {A, lda})
#define RUN_SYR syr(call, uplo, n, {}, alpha, {x, incx}, {A, lda})
#define RUN_SPR syr(call, uplo, n, {Format::kPacked}, alpha, {x, incx}, {AP})
#define RUN_SYR2 syr2(call, uplo, n, {}, alpha, {x, incx}, {y, incy}, {A, lda})
#define RUN_SPR2 syr2(call, uplo, n, {Format::kPacked}, alpha, {x, incx}, {y, incy}, {AP})

#define RUN_GEMM gemm(call, {transa, transb, m, n, k}, alpha, {A, lda}, {B, ldb}, beta, {C, ldc})
#define RUN_SYMM symm(call, side, uplo, m, n, alpha, {A, lda}, {B, ldb}, beta, {C, ldc})
#define RUN_SYRK syrk(call, uplo, trans, n, k, alpha, {A, lda}, beta, {C, ldc})
#define RUN_SYR2K syr2k(call, uplo, trans, n, k, alpha, {A, lda}, {B, ldb}, beta, {C, ldc})
#define RUN_TRMM trmm(call, {side, uplo, trans, diag, m, n}, alpha, {A, lda}, {B, ldb}, {C, ldc})
#define RUN_TRSM trsm(call, {side, uplo, trans, diag, m, n}, alpha, {A, lda}, {B, ldb})
#define RUN_GEAM geam(call, transa, transb, m, n, alpha, {A, lda}, beta, {B, ldb}, {C, ldc})
#define RUN_DGMM dgmm(call, side, m, n, {A, lda}, {x, incx}, {C, ldc})

#define RUN_GEMM_BATCHED gemm(call, {transa, transb, m, n, k, count}, alpha, {A, lda}, {B, ldb}, beta, {C, ldc})
#define RUN_GEMM_STRIDED \
    gemm(call, {transa, transb, m, n, k, count}, alpha, {A, lda, stride_a}, {B, ldb, stride_b}, beta, {C, ldc, stride_c})
#define RUN_GEMV_BATCHED gemv(call, trans, m, n, {}, alpha, {A, lda}, {x, incx}, beta, {y, incy}, count)
#define RUN_GEMV_STRIDED \
    gemv(call, trans, m, n, {}, alpha, {A, lda, stride_a}, {x, incx, stride_x}, beta, {y, incy, stride_y}, count)
#define RUN_TRSM_BATCHED trsm(call, {side, uplo, trans, diag, m, n, count}, alpha, {A, lda}, {B, ldb})

#define DEFINE(symbol, name, family, variant, T, S)                                                   \
    cublasStatus_t symbol PORTPROOF_##family(T, S)                                                    \
    {                                                                                                 \
        if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;                                            \
        BlasCall call(*handle, #name, Pointer(static_cast<const T*>(nullptr)).type, Variant::variant);    \
        try {                                                                                         \
            RUN_##family;                                                                             \
            return CUBLAS_STATUS_SUCCESS;                                                             \
        } catch (cublasStatus_t status) {                                                             \
            return status;                                                                            \
        }                                                                                             \
    }
#define PORTPROOF_BLAS(name, family, variant, T, S) DEFINE(name, name, family, variant, T, S)
#define PORTPROOF_BLAS_V2(name, family, variant, T, S) DEFINE(name##_v2, name, family, variant, T, S)
#include <portproof/blas_routines.h>

namespace {

// The type of alpha and beta.
cudaDataType scalar_type(cublasComputeType_t compute, cudaDataType c_type)
{
    if (compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC) return CUDA_R_16F;
    const bool is_complex = c_type == CUDA_C_32F || c_type == CUDA_C_64F;
    if (compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC) return is_complex ? CUDA_C_64F : CUDA_R_64F;
    return is_complex ? CUDA_C_32F : CUDA_R_32F;
}

cudaDataType scalar_type(cudaDataType compute, cudaDataType) { return compute; }

// All types are the same, or else the factors have 16 bits and the sum is a float.
bool is_supported(cudaDataType scalars, cudaDataType a, cudaDataType b, cudaDataType c)
{
    if (a != b) return false;
    if (scalars == CUDA_R_32F && (a == CUDA_R_16F || a == CUDA_R_16BF)) return c == a || c == CUDA_R_32F;
    return a == scalars && c == scalars &&
           (a == CUDA_R_16F || a == CUDA_R_32F || a == CUDA_R_64F || a == CUDA_C_32F || a == CUDA_C_64F);
}

cublasStatus_t gemm_ex(cublasHandle_t handle, const char* name, GemmShape shape, cudaDataType scalars, const void* alpha, Array a,
                       Array b, const void* beta, Array c)
{
    return guarded(handle, [&] {
        // cuBLAS has kernels for bytes, so a program will not expect this refusal.
        if (a.start.type == CUDA_R_8I || a.start.type == CUDA_C_8I) {
            const std::string cause = std::string(name) + " is not supported for 8-bit integers";
            portproof::api([&] { portproof::give_up(cudaErrorNotSupported, cause); });
        }
        require_status(is_supported(scalars, a.start.type, b.start.type, c.start.type), CUBLAS_STATUS_NOT_SUPPORTED);
        BlasCall call(*handle, name, scalars, Variant::kPlain);
        gemm(call, shape, {alpha, scalars}, a, b, {beta, scalars}, c);
    });
}

}  // namespace

cublasStatus_t cublasSgemmEx(PORTPROOF_GEMM_SIZES, const float* alpha, const void* A, cudaDataType a_type, int lda, const void* B,
                             cudaDataType b_type, int ldb, const float* beta, void* C, cudaDataType c_type, int ldc)
{
    return gemm_ex(handle, __func__, {transa, transb, m, n, k}, CUDA_R_32F, alpha, {{A, a_type}, lda}, {{B, b_type}, ldb}, beta,
                   {{C, c_type}, ldc});
}

#define DEFINE_EX(Compute)                                                                                                   \
    cublasStatus_t cublasGemmEx PORTPROOF_GEMM_EX(Compute)                                                                   \
    {                                                                                                                        \
        return gemm_ex(handle, __func__, {transa, transb, m, n, k}, scalar_type(compute, c_type), alpha, {{A, a_type}, lda}, \
                       {{B, b_type}, ldb}, beta, {{C, c_type}, ldc});                                                        \
    }                                                                                                                        \
    cublasStatus_t cublasGemmBatchedEx PORTPROOF_GEMM_BATCHED_EX(Compute)                                                    \
    {                                                                                                                        \
        return gemm_ex(handle, __func__, {transa, transb, m, n, k, count}, scalar_type(compute, c_type), alpha,              \
                       {{static_cast<const void*>(A), a_type, true}, lda}, {{static_cast<const void*>(B), b_type, true}, ldb}, beta, {{static_cast<const void*>(C), c_type, true}, ldc}); \
    }                                                                                                                        \
    cublasStatus_t cublasGemmStridedBatchedEx PORTPROOF_GEMM_STRIDED_EX(Compute)                                             \
    {                                                                                                                        \
        return gemm_ex(handle, __func__, {transa, transb, m, n, k, count}, scalar_type(compute, c_type), alpha,              \
                       {{A, a_type}, lda, stride_a}, {{B, b_type}, ldb, stride_b}, beta, {{C, c_type}, ldc, stride_c});      \
    }
DEFINE_EX(cublasComputeType_t)
DEFINE_EX(cudaDataType)
