// Each kernel runs as two blocks of 64 threads on 128 zeros, and must be refused on the line that says how.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;
#define T threadIdx.x
#define I (blockIdx.x * 64 + threadIdx.x)

__global__ void innocent(int* o) { o[I] = 7; }

__global__ void negative_shift(int* o) { o[I] = 8 >> (o[I] - 1); }  // declined: shift count
__global__ void wide_long_shift(int* o) { o[I] = 1ULL << (T + 1); }  // declined: shift count
__global__ void zero_divisor(int* o) { o[I] = 5 % o[I]; }  // declined: divided by zero
__global__ void smallest_by_minus_one(int* o) { o[I] = (INT_MIN + o[I]) / (o[I] - 1); }  // declined: by -1
__global__ void negative_to_unsigned(int* o) { o[I] = (unsigned)(o[I] - 2.0); }  // declined: out of range
__global__ void large_to_byte(int* o) { unsigned char c = T * 5.0f; o[I] = c; }  // declined: out of range
__global__ void nan_bits(int* o) { o[I] = __float_as_int(0.0f / o[I]); }  // declined: computed NaN
__global__ void array_index(int* o) { int a[4] = {}; a[T % 4] = 1; o[I] = a[T % 5]; }  // declined: declared bounds
__device__ int no_value(int x) { if (x > 0) return 1; }  // declined: without returning
__global__ void missing_return(int* o) { o[I] = no_value(o[I]); }

__global__ void missing_barrier(int* o)
{
    __shared__ int s[64];
    s[T] = T;
    o[I] = s[T / 2];  // declined: same shared memory
}
__global__ void overwritten_too_soon(int* o)
{
    __shared__ char s[64];
    s[T] = T;
    __syncthreads();
    o[I] = s[(T + 1) % 63 + 1];
    s[T] = 100;  // declined: same shared memory
}
__global__ void syncwarp_across_warps(int* o)
{
    __shared__ int s[64];
    s[T] = T;
    __syncwarp();
    o[I] = s[T ^ 32];  // declined: same shared memory
}
__global__ void syncwarp_of_other_lanes(int* o)
{
    extern __shared__ int d[];
    d[T] = T;
    __syncwarp(T & 16 ? 0xffff0000 : 0xffff);
    o[I] = d[T ^ 16];  // declined: same shared memory
}
__global__ void sum_read_too_soon(int* o)
{
    __shared__ int sum;
    if (T == 0) sum = 0;
    __syncthreads();
    atomicAdd(&sum, 1);  // declined: same shared memory
    if (T == 0) o[I] = sum;
}
__global__ void maximum_read_too_soon(int* o)
{
    __shared__ int top;
    if (T == 0) top = 0;
    __syncthreads();
    atomicMax(&top, T);  // declined: same shared memory
    o[I] = top;
}
__global__ void lockstep_in_global(int* o) { if (blockIdx.x == 0) o[0] += 1; }  // declined: same global memory
__global__ void race_between_blocks(int* o) { if (T == 0) o[0] = blockIdx.x + 1; }  // declined: same global memory
__global__ void unset_shared(int* o) { __shared__ int s[64]; o[I] = s[T]; }  // declined: before any thread has written
__global__ void unset_sum(int* o) { __shared__ int s; atomicAdd(&s, 1); }  // declined: before any thread has written

__global__ void divergent_barrier(int* o) { if (T < 32) __syncthreads(); else __syncthreads(); }  // declined: barrier is divergent
__global__ void divergent_shuffle(int* o)
{
    if (T < 16) o[I] = __shfl_sync(~0u, 1, 0);  // declined: warp operation is divergent
    __syncthreads();
}
__global__ void exited_lane(int* o) { if (T < 20) o[I] = __shfl_down_sync(~0u, 1, 4); }  // declined: lane that has exited
__global__ void outside_mask(int* o) { o[I] = __ballot_sync(1, 1); }  // declined: leaves it out
__global__ void odd_width(int* o) { o[I] = __shfl_sync(~0u, 1, 0, 3); }  // declined: power of two
__global__ void mask_in_branch(int* o) { if (T % 2) o[I] = __activemask(); }  // declined: __activemask
__global__ void maskless(int* o) { o[I] = __shfl(1, 0); }  // declined: without a mask
__global__ void endless_wait(int* o) { while (atomicAdd(o, 0) == 0) {} }  // declined: keeps waiting
__global__ void grid_barrier(int* o) { cg::this_grid().sync(); }  // declined: across the grid
__global__ void coalesced(int* o) { o[I] = cg::coalesced_threads().size(); }  // declined: coalesced_threads

__device__ int lane_id() { int id; asm volatile("mov.u32 %0, %%smid;" : "=r"(id)); return id; }  // declined: inline PTX
__global__ void ptx(int* o) { o[I] = lane_id(); }
__global__ void sampled(int* o) { o[I] = tex2DLod<float>(cudaTextureObject_t(1), 0.5f, 0.5f, 1); }  // declined: mipmaps
__global__ void nested(int* o) { innocent<<<1, 1>>>(o); }  // declined: launch from device code
__global__ void extended(int* o) { long double x = o[I]; o[I] = x; }  // declined: long double
__global__ void extended_literal(int* o) { o[I] = T * 1.5L; }  // declined: long double
__global__ void timed(int* o) { o[I] = clock64(); }  // declined: clock
__global__ void heap(int* o) { o[I] = *(int*)malloc(4); }  // declined: heap

__device__ int advance(int* seed) { return *seed = *seed * 5 + 1; }
__device__ int draw(int* seed) { return advance(seed) % 8; }
struct Counter { int n; __device__ int next() { return ++n; } };
__global__ void two_draws(int* o) { int s = T; o[I] = make_int2(draw(&s), draw(&s)).x; }  // declined: changes `s`
__global__ void two_steps(int* o) { Counter c{0}; o[I] = make_int2(c.next(), c.next()).x; }  // declined: changes `c`
struct Die { int n; __device__ int operator()() { return n += 2; } };
__global__ void two_rolls(int* o) { Die roll{0}; o[I] = make_int2(roll(), roll()).x; }  // declined: changes `roll`
__global__ void two_takes(int* o) { int n = 0; auto take = [&] { return n++; }; o[I] = min(take(), 2 * take()); }  // declined: changes `take`
__global__ void two_tickets(int* o) { o[I] = make_int2(atomicAdd(o, 1), atomicAdd(o, 1)).x; }  // declined: changes `o`
__global__ void stale_operand(int* o) { int s = T; o[I] = s + draw(&s); }  // declined: reads `s`

__global__ void unset_local(int* o) { int sum; sum += o[I]; o[I] = sum; }  // declined: before it is set
__global__ void overflows(int* o) { o[I] = o[I] + INT_MAX + 1 < 0; }  // declined: a signed integer overflows
__global__ void profiling(int* o) { __prof_trigger(1); }  // declined: __prof_trigger

__global__ void past_the_end(int* o) { o[I + 1] = 1; }  // fault: at byte 512 of the nearest buffer
__global__ void before_the_start(int* o) { o[I] = o[-1]; }  // fault: at byte -4
__global__ void null_pointer(int* o) { *(int*)(size_t)o[I] = 1; }  // fault: null
__global__ void past_dynamic(int* o) { extern __shared__ int d[]; d[T + 200] = 1; }  // fault: 1024 bytes of dynamic
__global__ void past_static(int* o) { __shared__ int s[64]; *(s + T + 1) = 1; }  // fault: outside every shared variable
__global__ void misaligned(int* o) { if (I == 0) o[8] = ((const int4*)(o + 1 + o[0]))->x; }  // fault: misaligned
__global__ void asserted(int* o) { assert(T < 63); }  // fault: `T < 63` failed
__global__ void __launch_bounds__(32) bounded(int* o) { o[I] = 1; }  // fault: __launch_bounds__
__device__ int deep(volatile int* n) { volatile int m = *n + 1; return m < 0 ? 0 : deep(&m) + m; }  // fault: stack
__global__ void bottomless(int* o) { o[I] = deep(o + I); }
