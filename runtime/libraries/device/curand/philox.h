// Philox4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3", 2011), which makes four words from a key and
// a counter. The seed is the key, the subsequence is the counter's high half, and the offset divided by four is its low half.
#pragma once

#include <cuda_runtime.h>

struct curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    unsigned STATE;  // How many words of `output` have been used.
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
};
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;

__host__ __device__ inline uint4 curand_Philox4x32_10(uint4 words, uint2 key)
{
    for (int round = 0; round < 10; ++round) {
        const unsigned long long a = 0xd2511f53ull * words.x, b = 0xcd9e8d57ull * words.z;
        words = make_uint4((unsigned)(b >> 32) ^ words.y ^ key.x, (unsigned)b,
                           (unsigned)(a >> 32) ^ words.w ^ key.y, (unsigned)a);
        key.x += 0x9e3779b9u;
        key.y += 0xbb67ae85u;
    }
    return words;
}

namespace curand_detail {

// Adds to the two halves of the counter, and makes its four words.
__host__ __device__ inline void philox_advance(curandStatePhilox4_32_10* state, unsigned long long low, unsigned long long high)
{
    const uint4 counter = state->ctr;
    const unsigned long long new_low = ((unsigned long long)counter.y << 32 | counter.x) + low;
    const unsigned long long new_high = ((unsigned long long)counter.w << 32 | counter.z) + high + (new_low < low);
    state->ctr = make_uint4((unsigned)new_low, (unsigned)(new_low >> 32), (unsigned)new_high, (unsigned)(new_high >> 32));
    state->output = curand_Philox4x32_10(state->ctr, state->key);
}

}  // namespace curand_detail

__host__ __device__ inline unsigned curand(curandStatePhilox4_32_10* state)
{
    const uint4 words = state->output;
    const unsigned used = state->STATE;
    state->STATE = (used + 1) % 4;
    if (used == 3) curand_detail::philox_advance(state, 1, 0);
    return used == 0 ? words.x : used == 1 ? words.y : used == 2 ? words.z : words.w;
}

// The same words as from four calls of curand.
__host__ __device__ inline uint4 curand4(curandStatePhilox4_32_10* state)
{
    const uint4 old = state->output;
    curand_detail::philox_advance(state, 1, 0);
    const uint4 next = state->output;
    if (state->STATE == 1) return make_uint4(old.y, old.z, old.w, next.x);
    if (state->STATE == 2) return make_uint4(old.z, old.w, next.x, next.y);
    if (state->STATE == 3) return make_uint4(old.w, next.x, next.y, next.z);
    return old;
}

__host__ __device__ inline void skipahead(unsigned long long n, curandStatePhilox4_32_10* state)
{
    const unsigned used = state->STATE + (unsigned)(n % 4);
    state->STATE = used % 4;
    curand_detail::philox_advance(state, n / 4 + used / 4, 0);
}

__host__ __device__ inline void skipahead_sequence(unsigned long long n, curandStatePhilox4_32_10* state)
{
    curand_detail::philox_advance(state, 0, n);
}

__host__ __device__ inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                                            curandStatePhilox4_32_10* state)
{
    curandStatePhilox4_32_10 start = {};
    start.key = make_uint2((unsigned)seed, (unsigned)(seed >> 32));
    start.STATE = offset % 4;
    curand_detail::philox_advance(&start, offset / 4, subsequence);
    *state = start;
}
