// MRG32k3a (L'Ecuyer, "Good parameters and implementations for combined multiple recursive random number generators", 1999):
// the difference of two recurrences, each of which makes a word from its last three, modulo a prime.
//
// To jump n steps, write x^n modulo a recurrence's cubic as c0 + c1 x + c2 x^2. Then the word n places after any word w[i] is
// c0 w[i] + c1 w[i + 1] + c2 w[i + 2].
#pragma once

#include <cuda_runtime.h>

struct curandStateMRG32k3a {
    unsigned s1[3], s2[3];
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
};
typedef curandStateMRG32k3a curandStateMRG32k3a_t;

namespace curand_detail {

struct Quadratic { unsigned c0, c1, c2; };

// w[i + 3] = A2 w[i + 2] + A1 w[i + 1] - A0 w[i], modulo M.
template <unsigned M, unsigned A2, unsigned A1, unsigned A0> struct Recurrence {
    static constexpr unsigned MODULUS = M;

    // a b + c
    __host__ __device__ static unsigned multiply_add(unsigned a, unsigned b, unsigned c)
    {
        return ((unsigned long long)a * b + c) % M;
    }

    __host__ __device__ static unsigned step(unsigned* w)
    {
        const unsigned next = (1ull * A2 * w[2] + 1ull * A1 * w[1] + 1ull * A0 * (M - w[0])) % M;
        w[0] = w[1];
        w[1] = w[2];
        w[2] = next;
        return next;
    }

    // p x + factor q
    __host__ __device__ static Quadratic shift_and_add(Quadratic p, unsigned factor, Quadratic q)
    {
        return {multiply_add(factor, q.c0, multiply_add(p.c2, M - A0, 0)),
                multiply_add(factor, q.c1, multiply_add(p.c2, A1, p.c0)),
                multiply_add(factor, q.c2, multiply_add(p.c2, A2, p.c1))};
    }

    // By Horner's rule.
    __host__ __device__ static Quadratic product(Quadratic p, Quadratic q)
    {
        return shift_and_add(shift_and_add(shift_and_add({0, 0, 0}, p.c2, q), p.c1, q), p.c0, q);
    }

    // Moves on by n * 2^exponent steps.
    __host__ __device__ static void jump(unsigned* w, unsigned long long n, int exponent)
    {
        if (n == 0) return;
        Quadratic power = {0, 1, 0}, total = {1, 0, 0};
        for (int i = 0; i < exponent; ++i) power = product(power, power);
        for (; n != 0; n >>= 1) {
            if (n & 1) total = product(total, power);
            power = product(power, power);
        }
        unsigned walker[3] = {w[0], w[1], w[2]};
        for (int i = 0; i < 3; ++i) {
            w[i] = multiply_add(total.c0, walker[0], multiply_add(total.c1, walker[1], multiply_add(total.c2, walker[2], 0)));
            step(walker);
        }
    }
};

using FirstRecurrence = Recurrence<4294967087u, 0, 1403580, 810728>;
using SecondRecurrence = Recurrence<4294944443u, 527612, 0, 1370589>;

__host__ __device__ inline void mrg_jump(curandStateMRG32k3a* state, unsigned long long n, int exponent)
{
    FirstRecurrence::jump(state->s1, n, exponent);
    SecondRecurrence::jump(state->s2, n, exponent);
}

}  // namespace curand_detail

// A whole number from 1 to the first modulus.
__host__ __device__ inline double curand_MRG32k3a(curandStateMRG32k3a* state)
{
    const unsigned first = curand_detail::FirstRecurrence::step(state->s1);
    const unsigned second = curand_detail::SecondRecurrence::step(state->s2);
    return first > second ? first - second : first - second + curand_detail::FirstRecurrence::MODULUS;
}

// Stretched to all 32 bits.
__host__ __device__ inline unsigned curand(curandStateMRG32k3a* state)
{
    return (unsigned)(curand_MRG32k3a(state) * 1.000000048662);
}

__host__ __device__ inline void skipahead(unsigned long long n, curandStateMRG32k3a* state)
{
    curand_detail::mrg_jump(state, n, 0);
}
__host__ __device__ inline void skipahead_subsequence(unsigned long long n, curandStateMRG32k3a* state)
{
    curand_detail::mrg_jump(state, n, 76);
}
__host__ __device__ inline void skipahead_sequence(unsigned long long n, curandStateMRG32k3a* state)
{
    curand_detail::mrg_jump(state, n, 127);
}

__host__ __device__ inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                                            curandStateMRG32k3a* state)
{
    // L'Ecuyer starts every word at 12345. Any seed but zero multiplies the words by its two halves in turn.
    const unsigned low = seed == 0 ? 1 : (unsigned)seed ^ 0x55555555u;
    const unsigned high = seed == 0 ? 1 : (unsigned)(seed >> 32) ^ 0xaaaaaaaau;
    curandStateMRG32k3a start = {};
    for (int i = 0; i < 3; ++i) {
        start.s1[i] = curand_detail::FirstRecurrence::multiply_add(i == 1 ? high : low, 12345, 0);
        start.s2[i] = curand_detail::SecondRecurrence::multiply_add(i == 1 ? low : high, 12345, 0);
    }
    skipahead_subsequence(subsequence, &start);
    skipahead(offset, &start);
    *state = start;
}
