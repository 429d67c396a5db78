#include <cuda_runtime.h>
#include <cuComplex.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cmath>
#include <cfloat>
namespace cg = cooperative_groups;
#define EXP expf
struct Body { float4 p; float m; int id; };
template <class T> struct SharedMemory { __device__ operator T*() { extern __shared__ int __smem[]; return (T*)__smem; } };
__device__ float twice(float x) { return 2 * x; }
__device__ double twice(double x) { return 2 * x; }
template <class T, int N> __global__ void dot(const T* __restrict__ a, const T* b, T* out, int n) {
  T* s = SharedMemory<T>();
  T sum = 0;
  a += blockIdx.x, out += blockIdx.x;
  for (int i = threadIdx.x; i < n; i += N) sum += a[i] * std::exp(b[i]);
  for (int o = 16; o; o /= 2) sum += __shfl_down_sync(0xffffffff, sum, o);
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  T m = cg::reduce(tile, a[threadIdx.x], cg::plus<T>());
  s[threadIdx.x] = sum + twice(m); __syncthreads();
  if (threadIdx.x % 32 == 0) atomicAdd(out, max(s[threadIdx.x], T(-FLT_MAX)));
}
__global__ void forces(const Body* b, float3* f, cuFloatComplex* z, int n, float2 eps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float3 a = make_float3(0.f, 0.f, 0.f); cuFloatComplex w = make_cuFloatComplex(0, 0);
  for (int j = 0; j < n; j++) {
    float dx = b[j].p.x - b[i].p.x; float r = rsqrtf(dx * dx + eps.x);
    a.x += b[j].m * dx * r * r * r; a.y += EXP(-dx*dx); a.z += fminf(__fdividef(dx, 3.f), powf(eps.y, 2));
    float s, c; sincosf(dx, &s, &c); w = cuCaddf(w, cuCmulf(make_cuFloatComplex(c, s), make_cuFloatComplex(dx, 1.0f)));
  }
  f[i] = a; z[i] = w;
}
