// cuRAND's default generator: Marsaglia's XORWOW ("Xorshift RNGs", 2003), a shift register of five words plus a counter.
//
// To jump n steps, write x^n modulo the register's characteristic polynomial as a sum of powers below 160. The register after
// n steps is then the XOR of the registers after those few steps (Haramoto and others, "Efficient jump ahead for F2-linear
// random number generators", 2008). So a jump costs 160 steps for each set bit of n.
#pragma once

#include <cuda_runtime.h>
#include <curand/xorwow_jumps.h>

struct curandStateXORWOW {
    unsigned d, v[5];
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
};
typedef curandStateXORWOW curandStateXORWOW_t, curandState_t, curandState;

namespace curand_detail {

constexpr unsigned XORWOW_INCREMENT = 362437;

__host__ __device__ inline void xorwow_step(unsigned* v)
{
    const unsigned t = v[0] ^ (v[0] >> 2);
    v[0] = v[1];
    v[1] = v[2];
    v[2] = v[3];
    v[3] = v[4];
    v[4] ^= (v[4] << 4) ^ t ^ (t << 1);
}

// Moves the register on by n * 2^exponent steps.
__host__ __device__ inline void xorwow_jump(unsigned* v, unsigned long long n, int exponent)
{
    for (int row = exponent - FIRST_JUMP; n != 0; n >>= 1, ++row) {
        if ((n & 1) == 0) continue;
        unsigned walker[5] = {v[0], v[1], v[2], v[3], v[4]}, sum[5] = {0, 0, 0, 0, 0};
        for (int word = 0; word < 5; ++word) {
            unsigned terms = XORWOW_JUMPS[row][word];
            for (int bit = 0; bit < 32; ++bit, terms >>= 1) {
                const unsigned is_term = 0u - (terms & 1);
                for (int i = 0; i < 5; ++i) sum[i] ^= walker[i] & is_term;
                xorwow_step(walker);
            }
        }
        for (int i = 0; i < 5; ++i) v[i] = sum[i];
    }
}

}  // namespace curand_detail

__host__ __device__ inline unsigned curand(curandStateXORWOW* state)
{
    curand_detail::xorwow_step(state->v);
    state->d += curand_detail::XORWOW_INCREMENT;
    return state->v[4] + state->d;
}

__host__ __device__ inline void skipahead(unsigned long long n, curandStateXORWOW* state)
{
    const int single_steps = n % (1 << curand_detail::FIRST_JUMP);
    for (int i = 0; i < single_steps; ++i) curand_detail::xorwow_step(state->v);
    curand_detail::xorwow_jump(state->v, n >> curand_detail::FIRST_JUMP, curand_detail::FIRST_JUMP);
    state->d += curand_detail::XORWOW_INCREMENT * (unsigned)n;
}

// Subsequences are 2^67 steps apart, which brings the counter round to where it was.
__host__ __device__ inline void skipahead_sequence(unsigned long long n, curandStateXORWOW* state)
{
    curand_detail::xorwow_jump(state->v, n, 67);
}

__host__ __device__ inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                                            curandStateXORWOW* state)
{
    // Marsaglia's starting words, changed by the two halves of the seed as cuRAND changes them.
    const unsigned low = ((unsigned)seed ^ 0xaad26b49u) * 1099087573u;
    const unsigned high = ((unsigned)(seed >> 32) ^ 0xf7dcefddu) * 2591861531u;
    curandStateXORWOW start = {6615241u + low + high,
                               {123456789u + low, 362436069u ^ low, 521288629u + high, 88675123u ^ high, 5783321u + low},
                               0, 0, 0.0f, 0.0};
    skipahead_sequence(subsequence, &start);
    skipahead(offset, &start);
    *state = start;
}
