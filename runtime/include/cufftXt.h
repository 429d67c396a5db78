/* Of cuFFT's extensions, only the plans whose types are chosen at run time. There are no callbacks, and a plan has one device. */
#ifndef _CUFFTXT_H_
#define _CUFFTXT_H_

#include "cufft.h"

#ifdef __cplusplus
extern "C" {
#endif

cufftResult cufftXtMakePlanMany(cufftHandle plan, int rank, long long* n, long long* inembed, long long istride, long long idist,
                                cudaDataType in_type, long long* onembed, long long ostride, long long odist,
                                cudaDataType out_type, long long batch, size_t* work_bytes, cudaDataType compute_type);
cufftResult cufftXtExec(cufftHandle plan, void* in, void* out, int direction);

#ifdef __cplusplus
}
#endif
#endif
