/* The part of cuFFT that portproof's adapter has. A call that is not here does not compile. */
#ifndef _CUFFT_H_
#define _CUFFT_H_

#include "cuComplex.h"
#include "driver_types.h"
#include "library_types.h"

#define CUFFT_VER_MAJOR 12
#define CUFFT_VER_MINOR 0
#define CUFFT_VER_PATCH 0
#define CUFFT_VERSION 12000

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1
#define CUFFT_PLAN_NULL -1

/* With those that CUDA 13 has dropped, since older programs name them all. */
typedef enum cufftResult_t {
    CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_TYPE, CUFFT_INVALID_VALUE, CUFFT_INTERNAL_ERROR,
    CUFFT_EXEC_FAILED, CUFFT_SETUP_FAILED, CUFFT_INVALID_SIZE, CUFFT_UNALIGNED_DATA, CUFFT_INCOMPLETE_PARAMETER_LIST,
    CUFFT_INVALID_DEVICE, CUFFT_PARSE_ERROR, CUFFT_NO_WORKSPACE, CUFFT_NOT_IMPLEMENTED, CUFFT_LICENSE_ERROR, CUFFT_NOT_SUPPORTED,
    CUFFT_MISSING_DEPENDENCY, CUFFT_NVRTC_FAILURE, CUFFT_NVJITLINK_FAILURE, CUFFT_NVSHMEM_FAILURE
} cufftResult;

typedef enum cufftType_t {
    CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c, CUFFT_Z2Z = 0x69, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c
} cufftType;

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

#ifdef __cplusplus
extern "C" {
#endif

/* The ways to describe a transform. The last size is the one whose elements are next to each other. */
#define PORTPROOF_FFT_1D int nx, cufftType type, int batch
#define PORTPROOF_FFT_2D int nx, int ny, cufftType type
#define PORTPROOF_FFT_3D int nx, int ny, int nz, cufftType type
#define PORTPROOF_FFT_MANY(Int) \
    int rank, Int *n, Int *inembed, Int istride, Int idist, Int *onembed, Int ostride, Int odist, cufftType type, Int batch

cufftResult cufftPlan1d(cufftHandle* plan, PORTPROOF_FFT_1D);
cufftResult cufftPlan2d(cufftHandle* plan, PORTPROOF_FFT_2D);
cufftResult cufftPlan3d(cufftHandle* plan, PORTPROOF_FFT_3D);
cufftResult cufftPlanMany(cufftHandle* plan, PORTPROOF_FFT_MANY(int));

cufftResult cufftCreate(cufftHandle* plan);
cufftResult cufftMakePlan1d(cufftHandle plan, PORTPROOF_FFT_1D, size_t* work_bytes);
cufftResult cufftMakePlan2d(cufftHandle plan, PORTPROOF_FFT_2D, size_t* work_bytes);
cufftResult cufftMakePlan3d(cufftHandle plan, PORTPROOF_FFT_3D, size_t* work_bytes);
cufftResult cufftMakePlanMany(cufftHandle plan, PORTPROOF_FFT_MANY(int), size_t* work_bytes);
cufftResult cufftMakePlanMany64(cufftHandle plan, PORTPROOF_FFT_MANY(long long), size_t* work_bytes);
cufftResult cufftDestroy(cufftHandle plan);

/* These give the size of the plan's staging buffer. A plan always allocates that itself, and leaves a work area alone. */
cufftResult cufftEstimate1d(PORTPROOF_FFT_1D, size_t* work_bytes);
cufftResult cufftEstimate2d(PORTPROOF_FFT_2D, size_t* work_bytes);
cufftResult cufftEstimate3d(PORTPROOF_FFT_3D, size_t* work_bytes);
cufftResult cufftEstimateMany(PORTPROOF_FFT_MANY(int), size_t* work_bytes);
cufftResult cufftGetSize1d(cufftHandle plan, PORTPROOF_FFT_1D, size_t* work_bytes);
cufftResult cufftGetSize2d(cufftHandle plan, PORTPROOF_FFT_2D, size_t* work_bytes);
cufftResult cufftGetSize3d(cufftHandle plan, PORTPROOF_FFT_3D, size_t* work_bytes);
cufftResult cufftGetSizeMany(cufftHandle plan, PORTPROOF_FFT_MANY(int), size_t* work_bytes);
cufftResult cufftGetSizeMany64(cufftHandle plan, PORTPROOF_FFT_MANY(long long), size_t* work_bytes);
cufftResult cufftGetSize(cufftHandle plan, size_t* work_bytes);
cufftResult cufftSetAutoAllocation(cufftHandle plan, int allocates);
cufftResult cufftSetWorkArea(cufftHandle plan, void* area);

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction);
cufftResult cufftExecR2C(cufftHandle plan, cufftReal* in, cufftComplex* out);
cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* in, cufftReal* out);
cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleComplex* out, int direction);
cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* in, cufftDoubleComplex* out);
cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleReal* out);

cufftResult cufftGetVersion(int* version);
cufftResult cufftGetProperty(libraryPropertyType property, int* value);

#ifdef __cplusplus
}
#endif
#endif
