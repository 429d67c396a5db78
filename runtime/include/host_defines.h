/* CUDA's qualifiers, as host code sees them. */
#ifndef __HOST_DEFINES_H__
#define __HOST_DEFINES_H__

#define __host__
#define __device__
#ifdef __CUDACC__
/* As with nvcc, two libraries may each have a kernel of one name. A static kernel ignores this, with a warning. */
#define __global__ __attribute__((visibility("hidden")))
#pragma GCC diagnostic ignored "-Wattributes"
#else
#define __global__
#endif
#define __shared__
#define __constant__
#define __managed__
#define __grid_constant__
#define __inline_hint__
#define __launch_bounds__(...)
#define __maxnreg__(registers)
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define CUDARTAPI
#define CUDART_CB

#endif
