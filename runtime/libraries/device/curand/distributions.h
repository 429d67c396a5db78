// cuRAND's device API: uniform, normal and log-normal numbers from any of the generators.
//
// Uniform numbers lie in (0, 1] and have cuRAND's bits. Normal ones come in pairs, by Box and Muller's method, from the same
// words as in cuRAND. Their last bits depend on the device's logarithm, sine and cosine.
#pragma once

#include <curand/mrg32k3a.h>
#include <curand/philox.h>
#include <curand/xorwow.h>
#include <math.h>

namespace curand_detail {

constexpr float TWO_PI = 6.2831855f;

__host__ __device__ inline float uniform(unsigned word) { return word * 0x1p-32f + 0x1p-33f; }

__host__ __device__ inline double uniform_double(unsigned low, unsigned high)
{
    return (((unsigned long long)high << 21) ^ low) * 0x1p-53 + 0x1p-54;
}

__host__ __device__ inline float angle(unsigned word) { return word * (TWO_PI * 0x1p-32f) + TWO_PI * 0x1p-33f; }

__host__ __device__ inline float2 box_muller(float uniform, float radians)
{
    const float radius = sqrtf(-2.0f * logf(uniform));
#ifdef __CUDA_ARCH__
    return make_float2(__sinf(radians) * radius, __cosf(radians) * radius);
#else
    return make_float2(sinf(radians) * radius, cosf(radians) * radius);
#endif
}

__host__ __device__ inline double2 box_muller_double(double uniform, double turns)
{
    const double radius = sqrt(-2.0 * log(uniform));
#ifdef __CUDA_ARCH__
    return make_double2(sinpi(2.0 * turns) * radius, cospi(2.0 * turns) * radius);
#else
    return make_double2(sin(2.0 * turns * M_PI) * radius, cos(2.0 * turns * M_PI) * radius);
#endif
}

// A double with all 53 bits, or with as many as one step of MRG32k3a has.
template <class State> __host__ __device__ double fine_uniform(State* state)
{
    const unsigned low = curand(state);
    return uniform_double(low, curand(state));
}
__host__ __device__ inline double fine_uniform(curandStateMRG32k3a* state)
{
    return curand_MRG32k3a(state) * 2.3283065498378288e-10;
}

// A state keeps the second number of a pair for the next call, with a flag that says of which distribution it is.
enum Spare { NO_SPARE, SPARE_NORMAL, SPARE_LOG_NORMAL };

}  // namespace curand_detail

template <class State> __host__ __device__ float curand_uniform(State* state) { return curand_detail::uniform(curand(state)); }
__host__ __device__ inline float curand_uniform(curandStateMRG32k3a* state) { return (float)curand_detail::fine_uniform(state); }

template <class State> __host__ __device__ double curand_uniform_double(State* state)
{
    return curand_detail::fine_uniform(state);
}
// cuRAND spends only one word here.
__host__ __device__ inline double curand_uniform_double(curandStatePhilox4_32_10* state)
{
    return curand(state) * 0x1p-32 + 0x1p-32;
}

template <class State> __host__ __device__ float2 curand_normal2(State* state)
{
    const float uniform = curand_uniform(state);
    return curand_detail::box_muller(uniform, curand_detail::angle(curand(state)));
}
__host__ __device__ inline float2 curand_normal2(curandStateMRG32k3a* state)
{
    const float uniform = curand_uniform(state);
    return curand_detail::box_muller(uniform, curand_uniform(state) * curand_detail::TWO_PI);
}

template <class State> __host__ __device__ double2 curand_normal2_double(State* state)
{
    const double uniform = curand_detail::fine_uniform(state);
    return curand_detail::box_muller_double(uniform, curand_detail::fine_uniform(state));
}

template <class State> __host__ __device__ float2 curand_log_normal2(State* state, float mean, float stddev)
{
    const float2 pair = curand_normal2(state);
    return make_float2(expf(mean + stddev * pair.x), expf(mean + stddev * pair.y));
}

template <class State> __host__ __device__ double2 curand_log_normal2_double(State* state, double mean, double stddev)
{
    const double2 pair = curand_normal2_double(state);
    return make_double2(exp(mean + stddev * pair.x), exp(mean + stddev * pair.y));
}

template <class State> __host__ __device__ float curand_normal(State* state)
{
    if (state->boxmuller_flag == curand_detail::SPARE_NORMAL) {
        state->boxmuller_flag = curand_detail::NO_SPARE;
        return state->boxmuller_extra;
    }
    const float2 pair = curand_normal2(state);
    state->boxmuller_flag = curand_detail::SPARE_NORMAL;
    state->boxmuller_extra = pair.y;
    return pair.x;
}

template <class State> __host__ __device__ double curand_normal_double(State* state)
{
    if (state->boxmuller_flag_double == curand_detail::SPARE_NORMAL) {
        state->boxmuller_flag_double = curand_detail::NO_SPARE;
        return state->boxmuller_extra_double;
    }
    const double2 pair = curand_normal2_double(state);
    state->boxmuller_flag_double = curand_detail::SPARE_NORMAL;
    state->boxmuller_extra_double = pair.y;
    return pair.x;
}

template <class State> __host__ __device__ float curand_log_normal(State* state, float mean, float stddev)
{
    if (state->boxmuller_flag == curand_detail::SPARE_LOG_NORMAL) {
        state->boxmuller_flag = curand_detail::NO_SPARE;
        return state->boxmuller_extra;
    }
    const float2 pair = curand_log_normal2(state, mean, stddev);
    state->boxmuller_flag = curand_detail::SPARE_LOG_NORMAL;
    state->boxmuller_extra = pair.y;
    return pair.x;
}

template <class State> __host__ __device__ double curand_log_normal_double(State* state, double mean, double stddev)
{
    if (state->boxmuller_flag_double == curand_detail::SPARE_LOG_NORMAL) {
        state->boxmuller_flag_double = curand_detail::NO_SPARE;
        return state->boxmuller_extra_double;
    }
    const double2 pair = curand_log_normal2_double(state, mean, stddev);
    state->boxmuller_flag_double = curand_detail::SPARE_LOG_NORMAL;
    state->boxmuller_extra_double = pair.y;
    return pair.x;
}

// Only Philox has the rest, which use four words at a time.
__host__ __device__ inline float4 curand_uniform4(curandStatePhilox4_32_10* state)
{
    const uint4 words = curand4(state);
    return make_float4(curand_detail::uniform(words.x), curand_detail::uniform(words.y), curand_detail::uniform(words.z),
                       curand_detail::uniform(words.w));
}

__host__ __device__ inline double2 curand_uniform2_double(curandStatePhilox4_32_10* state)
{
    const uint4 words = curand4(state);
    return make_double2(curand_detail::uniform_double(words.x, words.y), curand_detail::uniform_double(words.z, words.w));
}

__host__ __device__ inline float4 curand_normal4(curandStatePhilox4_32_10* state)
{
    const uint4 words = curand4(state);
    const float2 first = curand_detail::box_muller(curand_detail::uniform(words.x), curand_detail::angle(words.y));
    const float2 second = curand_detail::box_muller(curand_detail::uniform(words.z), curand_detail::angle(words.w));
    return make_float4(first.x, first.y, second.x, second.y);
}

__host__ __device__ inline float4 curand_log_normal4(curandStatePhilox4_32_10* state, float mean, float stddev)
{
    const float2 first = curand_log_normal2(state, mean, stddev);
    const float2 second = curand_log_normal2(state, mean, stddev);
    return make_float4(first.x, first.y, second.x, second.y);
}

__host__ __device__ inline double4 curand_uniform4_double(curandStatePhilox4_32_10* state)
{
    const double2 first = curand_uniform2_double(state);
    const double2 second = curand_uniform2_double(state);
    return make_double4(first.x, first.y, second.x, second.y);
}

__host__ __device__ inline double4 curand_normal4_double(curandStatePhilox4_32_10* state)
{
    const double2 first = curand_normal2_double(state);
    const double2 second = curand_normal2_double(state);
    return make_double4(first.x, first.y, second.x, second.y);
}

__host__ __device__ inline double4 curand_log_normal4_double(curandStatePhilox4_32_10* state, double mean, double stddev)
{
    const double2 first = curand_log_normal2_double(state, mean, stddev);
    const double2 second = curand_log_normal2_double(state, mean, stddev);
    return make_double4(first.x, first.y, second.x, second.y);
}
