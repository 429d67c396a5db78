// The commonest names of the device libraries, declared so that a refusal can say which one it was.
#pragma once
struct curandStateXORWOW { unsigned state[12]; };
struct curandStatePhilox4_32_10 { unsigned state[16]; };
struct curandStateMRG32k3a { unsigned state[12]; };
typedef curandStateXORWOW curandState, curandState_t, curandStateXORWOW_t;
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;
typedef curandStateMRG32k3a curandStateMRG32k3a_t;
template <class State> __device__ void curand_init(unsigned long long seed, unsigned long long sequence, unsigned long long offset, State* state);
#define PORTPROOF_CURAND(T, name) template <class State, class... Rest> __device__ T name(State* state, Rest... rest);
PORTPROOF_CURAND(unsigned, curand) PORTPROOF_CURAND(unsigned, curand_poisson) PORTPROOF_CURAND(uint4, curand4)
PORTPROOF_CURAND(float, curand_uniform) PORTPROOF_CURAND(double, curand_uniform_double) PORTPROOF_CURAND(float4, curand_uniform4)
PORTPROOF_CURAND(float, curand_normal) PORTPROOF_CURAND(double, curand_normal_double) PORTPROOF_CURAND(float4, curand_normal4)
PORTPROOF_CURAND(float2, curand_normal2) PORTPROOF_CURAND(float, curand_log_normal)

namespace nvcuda::wmma {
struct matrix_a; struct matrix_b; struct accumulator; struct row_major; struct col_major;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };
template <class Use, int m, int n, int k, class T, class Layout = void> struct fragment {
    static constexpr int num_elements = 8;
    float x[8];
};
template <class... T> __device__ void fill_fragment(const T&...);
template <class... T> __device__ void load_matrix_sync(const T&...);
template <class... T> __device__ void store_matrix_sync(const T&...);
template <class... T> __device__ void mma_sync(const T&...);
}  // namespace nvcuda::wmma

namespace cub {
#define PORTPROOF_CUB_METHOD(name) template <class... A> __device__ T name(const A&...);
#define PORTPROOF_CUB(name)                                                                                        \
    template <class T, auto... options> struct name {                                                              \
        struct TempStorage { T value; };                                                                           \
        __device__ name();                                                                                         \
        __device__ name(TempStorage& storage);                                                                     \
        PORTPROOF_CUB_METHOD(Sum) PORTPROOF_CUB_METHOD(Reduce) PORTPROOF_CUB_METHOD(Load) PORTPROOF_CUB_METHOD(Store) \
        PORTPROOF_CUB_METHOD(InclusiveSum) PORTPROOF_CUB_METHOD(ExclusiveSum) PORTPROOF_CUB_METHOD(Sort)           \
        PORTPROOF_CUB_METHOD(InclusiveScan) PORTPROOF_CUB_METHOD(ExclusiveScan)                                    \
    };
PORTPROOF_CUB(BlockReduce) PORTPROOF_CUB(BlockScan) PORTPROOF_CUB(BlockLoad) PORTPROOF_CUB(BlockStore)
PORTPROOF_CUB(BlockRadixSort) PORTPROOF_CUB(WarpReduce) PORTPROOF_CUB(WarpScan)
struct Sum {}; struct Min {}; struct Max {};
}  // namespace cub
namespace thrust {}
