/* The routines of cuBLAS that the adapter has. The includer defines PORTPROOF_BLAS, and PORTPROOF_BLAS_V2 for those that have
   a second name. Each takes the name, the family in blas_parameters.h, the variant, and the types of elements and scalars. */

/* For example, PORTPROOF_ALL(_V2, gemm, ...) gives cublasSgemm, cublasDgemm, cublasCgemm and cublasZgemm. */
#define PORTPROOF_REAL(v2, name, family, variant)                    \
    PORTPROOF_BLAS##v2(cublasS##name, family, variant, float, float) \
    PORTPROOF_BLAS##v2(cublasD##name, family, variant, double, double)
#define PORTPROOF_COMPLEX(v2, name, family, variant)                         \
    PORTPROOF_BLAS##v2(cublasC##name, family, variant, cuComplex, cuComplex) \
    PORTPROOF_BLAS##v2(cublasZ##name, family, variant, cuDoubleComplex, cuDoubleComplex)
#define PORTPROOF_ALL(v2, name, family, variant) \
    PORTPROOF_REAL(v2, name, family, variant) PORTPROOF_COMPLEX(v2, name, family, variant)
/* Complex elements with real scalars. */
#define PORTPROOF_MIXED(for_float, for_double, family, variant)             \
    PORTPROOF_BLAS_V2(cublas##for_float, family, variant, cuComplex, float) \
    PORTPROOF_BLAS_V2(cublas##for_double, family, variant, cuDoubleComplex, double)

/* Level 1. */
PORTPROOF_BLAS_V2(cublasIsamax, IAMAX, kPlain, float, float)
PORTPROOF_BLAS_V2(cublasIdamax, IAMAX, kPlain, double, double)
PORTPROOF_MIXED(Icamax, Izamax, IAMAX, kPlain)
PORTPROOF_BLAS_V2(cublasIsamin, IAMAX, kLeast, float, float)
PORTPROOF_BLAS_V2(cublasIdamin, IAMAX, kLeast, double, double)
PORTPROOF_MIXED(Icamin, Izamin, IAMAX, kLeast)
PORTPROOF_REAL(_V2, asum, NORM, kPlain)
PORTPROOF_MIXED(Scasum, Dzasum, NORM, kPlain)
PORTPROOF_REAL(_V2, nrm2, NORM, kEuclidean)
PORTPROOF_MIXED(Scnrm2, Dznrm2, NORM, kEuclidean)
PORTPROOF_ALL(_V2, axpy, AXPY, kPlain)
PORTPROOF_ALL(_V2, copy, COPY, kPlain)
PORTPROOF_ALL(_V2, swap, SWAP, kPlain)
PORTPROOF_REAL(_V2, dot, DOT, kPlain)
PORTPROOF_COMPLEX(_V2, dotu, DOT, kPlain)
PORTPROOF_COMPLEX(_V2, dotc, DOT, kConjugate)
PORTPROOF_ALL(_V2, scal, SCAL, kPlain)
PORTPROOF_MIXED(Csscal, Zdscal, SCAL, kPlain)
PORTPROOF_REAL(_V2, rot, REAL_ROT, kPlain)
PORTPROOF_MIXED(Csrot, Zdrot, REAL_ROT, kPlain)
PORTPROOF_MIXED(Crot, Zrot, ROT, kPlain)

/* Level 2. */
PORTPROOF_ALL(_V2, gemv, GEMV, kPlain)
PORTPROOF_ALL(_V2, gbmv, GBMV, kPlain)
PORTPROOF_ALL(_V2, symv, SYMV, kPlain)
PORTPROOF_REAL(_V2, sbmv, SBMV, kPlain)
PORTPROOF_REAL(_V2, spmv, SPMV, kPlain)
PORTPROOF_COMPLEX(_V2, hemv, SYMV, kConjugate)
PORTPROOF_COMPLEX(_V2, hbmv, SBMV, kConjugate)
PORTPROOF_COMPLEX(_V2, hpmv, SPMV, kConjugate)
PORTPROOF_ALL(_V2, trmv, TRMV, kPlain)
PORTPROOF_ALL(_V2, tbmv, TBMV, kPlain)
PORTPROOF_ALL(_V2, tpmv, TPMV, kPlain)
PORTPROOF_ALL(_V2, trsv, TRMV, kSolve)
PORTPROOF_ALL(_V2, tbsv, TBMV, kSolve)
PORTPROOF_ALL(_V2, tpsv, TPMV, kSolve)
PORTPROOF_REAL(_V2, ger, GER, kPlain)
PORTPROOF_COMPLEX(_V2, geru, GER, kPlain)
PORTPROOF_COMPLEX(_V2, gerc, GER, kConjugate)
PORTPROOF_ALL(_V2, syr, SYR, kPlain)
PORTPROOF_REAL(_V2, spr, SPR, kPlain)
PORTPROOF_MIXED(Cher, Zher, SYR, kConjugate)
PORTPROOF_MIXED(Chpr, Zhpr, SPR, kConjugate)
PORTPROOF_ALL(_V2, syr2, SYR2, kPlain)
PORTPROOF_REAL(_V2, spr2, SPR2, kPlain)
PORTPROOF_COMPLEX(_V2, her2, SYR2, kConjugate)
PORTPROOF_COMPLEX(_V2, hpr2, SPR2, kConjugate)

/* Level 3. */
PORTPROOF_ALL(_V2, gemm, GEMM, kPlain)
PORTPROOF_ALL(_V2, symm, SYMM, kPlain)
PORTPROOF_COMPLEX(_V2, hemm, SYMM, kConjugate)
PORTPROOF_ALL(_V2, syrk, SYRK, kPlain)
PORTPROOF_MIXED(Cherk, Zherk, SYRK, kConjugate)
PORTPROOF_ALL(_V2, syr2k, SYR2K, kPlain)
PORTPROOF_MIXED(Cher2k, Zher2k, SYR2K, kConjugate)
PORTPROOF_ALL(_V2, trmm, TRMM, kPlain)
PORTPROOF_ALL(_V2, trsm, TRSM, kPlain)

/* Beyond BLAS. */
PORTPROOF_ALL(, geam, GEAM, kPlain)
PORTPROOF_ALL(, dgmm, DGMM, kPlain)
PORTPROOF_COMPLEX(, gemm3m, GEMM, kPlain)
PORTPROOF_ALL(, gemmBatched, GEMM_BATCHED, kPlain)
PORTPROOF_ALL(, gemmStridedBatched, GEMM_STRIDED, kPlain)
PORTPROOF_ALL(, gemvBatched, GEMV_BATCHED, kPlain)
PORTPROOF_ALL(, gemvStridedBatched, GEMV_STRIDED, kPlain)
PORTPROOF_ALL(, trsmBatched, TRSM_BATCHED, kPlain)
#ifdef __cplusplus
PORTPROOF_BLAS(cublasHgemm, GEMM, kPlain, __half, __half)
PORTPROOF_BLAS(cublasHgemmBatched, GEMM_BATCHED, kPlain, __half, __half)
PORTPROOF_BLAS(cublasHgemmStridedBatched, GEMM_STRIDED, kPlain, __half, __half)
#endif

#undef PORTPROOF_MIXED
#undef PORTPROOF_ALL
#undef PORTPROOF_COMPLEX
#undef PORTPROOF_REAL
