// Atomics, fences, barriers and warp operations.
#define PORTPROOF_SCOPES(T, name, ...)                                                                \
    __device__ T name(T* address, __VA_ARGS__), name##_block(T* address, __VA_ARGS__), name##_system(T* address, __VA_ARGS__);
#define PORTPROOF_ATOMIC(T, name) PORTPROOF_SCOPES(T, name, T value)
#define PORTPROOF_INTEGER_ATOMICS(T)                                                                  \
    PORTPROOF_ATOMIC(T, atomicMin) PORTPROOF_ATOMIC(T, atomicMax)                                     \
    PORTPROOF_ATOMIC(T, atomicAnd) PORTPROOF_ATOMIC(T, atomicOr) PORTPROOF_ATOMIC(T, atomicXor)
#define PORTPROOF_WORD_ATOMICS(T)                                                                     \
    PORTPROOF_INTEGER_ATOMICS(T) PORTPROOF_ATOMIC(T, atomicAdd) PORTPROOF_ATOMIC(T, atomicExch)       \
    PORTPROOF_SCOPES(T, atomicCAS, T expected, T value)
PORTPROOF_WORD_ATOMICS(int) PORTPROOF_WORD_ATOMICS(unsigned) PORTPROOF_WORD_ATOMICS(unsigned long long)
PORTPROOF_INTEGER_ATOMICS(long long)
PORTPROOF_ATOMIC(int, atomicSub) PORTPROOF_ATOMIC(unsigned, atomicSub)
PORTPROOF_ATOMIC(unsigned, atomicInc) PORTPROOF_ATOMIC(unsigned, atomicDec)
PORTPROOF_ATOMIC(float, atomicExch) PORTPROOF_ATOMIC(float, atomicAdd) PORTPROOF_ATOMIC(double, atomicAdd)
__device__ unsigned short atomicCAS(unsigned short* address, unsigned short expected, unsigned short value);
// As on the GPU, each lane of a vector is atomic by itself.
__device__ inline float2 atomicAdd(float2* address, float2 value)
{
    float* lanes = (float*)address;
    return make_float2(atomicAdd(lanes, value.x), atomicAdd(lanes + 1, value.y));
}
__device__ inline float4 atomicAdd(float4* address, float4 value)
{
    float* lanes = (float*)address;
    return make_float4(atomicAdd(lanes, value.x), atomicAdd(lanes + 1, value.y), atomicAdd(lanes + 2, value.z), atomicAdd(lanes + 3, value.w));
}
__device__ void __threadfence(), __threadfence_block(), __threadfence_system();

// Clang itself declares __syncthreads.
__device__ int __syncthreads_count(int vote), __syncthreads_and(int vote), __syncthreads_or(int vote);
__device__ void __syncwarp(unsigned mask = 0xffffffff);
__device__ unsigned __activemask(), __ballot_sync(unsigned mask, int vote), __ballot(int vote);
__device__ int __all_sync(unsigned mask, int vote), __any_sync(unsigned mask, int vote), __uni_sync(unsigned mask, int vote);
__device__ int __all(int vote), __any(int vote);

#define PORTPROOF_SHUFFLE(T, name, Lane) \
    __device__ T name##_sync(unsigned mask, T value, Lane lane, int width = 32), name(T value, Lane lane, int width = 32);
#define PORTPROOF_WARP_TYPE(T)                                                                        \
    PORTPROOF_SHUFFLE(T, __shfl, int) PORTPROOF_SHUFFLE(T, __shfl_xor, int)                           \
    PORTPROOF_SHUFFLE(T, __shfl_up, unsigned) PORTPROOF_SHUFFLE(T, __shfl_down, unsigned)
PORTPROOF_WARP_TYPE(int) PORTPROOF_WARP_TYPE(unsigned) PORTPROOF_WARP_TYPE(long) PORTPROOF_WARP_TYPE(unsigned long)
PORTPROOF_WARP_TYPE(long long) PORTPROOF_WARP_TYPE(unsigned long long) PORTPROOF_WARP_TYPE(float) PORTPROOF_WARP_TYPE(double)

// These visit the lanes of the mask one by one, so any mask will do. A lane that has exited is left out.
__device__ inline int __own_lane() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32; }
template <class T> __device__ unsigned __match_any_sync(unsigned mask, T value)
{
    const unsigned present = __ballot_sync(mask, 1);
    unsigned same = 0;
    for (int lane = 0; lane < 32; ++lane) {
        const bool is_there = (present & mask) >> lane & 1;
        const T other = __shfl_sync(mask, value, is_there ? lane : __own_lane());
        bool is_same;
        if constexpr (std::is_same_v<T, float>) is_same = __float_as_int(other) == __float_as_int(value);
        else if constexpr (std::is_same_v<T, double>) is_same = __double_as_longlong(other) == __double_as_longlong(value);
        else is_same = other == value;
        if (is_there && is_same) same |= 1u << lane;
    }
    return same;
}
template <class T> __device__ unsigned __match_all_sync(unsigned mask, T value, int* all_match)
{
    const unsigned present = __ballot_sync(mask, 1);
    const unsigned same = __match_any_sync(mask, value);
    *all_match = same == (present & mask);
    return *all_match ? mask : 0;
}
template <char operation, class T> __device__ T __reduce_lanes(unsigned mask, T value)
{
    const unsigned present = __ballot_sync(mask, 1);
    T result = value;
    for (int lane = 0; lane < 32; ++lane) {
        const bool is_other = (present & mask) >> lane & 1 && lane != __own_lane();
        const T other = __shfl_sync(mask, value, is_other ? lane : __own_lane());
        if (is_other) {
            if constexpr (operation == '+') result = (unsigned)result + other;
            if constexpr (operation == '<') result = min(result, other);
            if constexpr (operation == '>') result = max(result, other);
            if constexpr (operation == '&') result &= other;
            if constexpr (operation == '|') result |= other;
            if constexpr (operation == '^') result ^= other;
        }
    }
    return result;
}
__device__ inline int __reduce_add_sync(unsigned mask, int value) { return __reduce_lanes<'+'>(mask, value); }
__device__ inline int __reduce_min_sync(unsigned mask, int value) { return __reduce_lanes<'<'>(mask, value); }
__device__ inline int __reduce_max_sync(unsigned mask, int value) { return __reduce_lanes<'>'>(mask, value); }
__device__ inline unsigned __reduce_add_sync(unsigned mask, unsigned value) { return __reduce_lanes<'+'>(mask, value); }
__device__ inline unsigned __reduce_min_sync(unsigned mask, unsigned value) { return __reduce_lanes<'<'>(mask, value); }
__device__ inline unsigned __reduce_max_sync(unsigned mask, unsigned value) { return __reduce_lanes<'>'>(mask, value); }
__device__ inline unsigned __reduce_and_sync(unsigned mask, unsigned value) { return __reduce_lanes<'&'>(mask, value); }
__device__ inline unsigned __reduce_or_sync(unsigned mask, unsigned value) { return __reduce_lanes<'|'>(mask, value); }
__device__ inline unsigned __reduce_xor_sync(unsigned mask, unsigned value) { return __reduce_lanes<'^'>(mask, value); }
