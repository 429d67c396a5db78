// Just enough of CUDA for a host compiler to check the syntax and types of device code.
#include <assert.h>
#include <math.h>
#include <stdint.h>
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)
struct dim3 { unsigned x, y, z; };
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
template <class, class> constexpr bool same = false;
template <class T> constexpr bool same<T, T> = true;
