/* cuRAND's host API, for XORWOW, Philox and MRG32k3a. It has no library, so a C file may name its types but not call it. */
#pragma once

#include <curand/types.h>

#ifndef __cplusplus

#define PORTPROOF_NEEDS_CXX(name) \
    curandStatus_t name() __attribute__((error("portproof has cuRAND for C++ and CUDA files only; build this one with -x cu")));
PORTPROOF_NEEDS_CXX(curandCreateGenerator) PORTPROOF_NEEDS_CXX(curandCreateGeneratorHost)
PORTPROOF_NEEDS_CXX(curandDestroyGenerator) PORTPROOF_NEEDS_CXX(curandSetStream)
PORTPROOF_NEEDS_CXX(curandSetPseudoRandomGeneratorSeed) PORTPROOF_NEEDS_CXX(curandSetGeneratorOffset)
PORTPROOF_NEEDS_CXX(curandSetGeneratorOrdering) PORTPROOF_NEEDS_CXX(curandGenerateSeeds) PORTPROOF_NEEDS_CXX(curandGetVersion)
PORTPROOF_NEEDS_CXX(curandGenerate) PORTPROOF_NEEDS_CXX(curandGenerateUniform) PORTPROOF_NEEDS_CXX(curandGenerateUniformDouble)
PORTPROOF_NEEDS_CXX(curandGenerateNormal) PORTPROOF_NEEDS_CXX(curandGenerateNormalDouble)
PORTPROOF_NEEDS_CXX(curandGenerateLogNormal) PORTPROOF_NEEDS_CXX(curandGenerateLogNormalDouble)
#undef PORTPROOF_NEEDS_CXX

#else
// Programs often include this header inside extern "C".
extern "C++" {

#include <curand/generator.h>

static inline curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type)
{
    return curand_detail::create(generator, type, curandGenerator_st::DEVICE);
}

static inline curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t type)
{
    return curand_detail::create(generator, type, curandGenerator_st::HOST);
}

inline curandStatus_t curandDestroyGenerator(curandGenerator_t generator)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (generator->memory == curandGenerator_st::HOST) free(generator->states);
    else cudaFree(generator->states);
    delete generator;
    return CURAND_STATUS_SUCCESS;
}

inline curandStatus_t curandGetVersion(int* version)
{
    *version = CURAND_VERSION;
    return CURAND_STATUS_SUCCESS;
}

inline curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

inline curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (seed != generator->seed) generator->has_started = false;
    generator->seed = seed;
    return CURAND_STATUS_SUCCESS;
}

inline curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    generator->has_started = false;
    generator->offset = offset;
    generator->position.used = 0;
    return CURAND_STATUS_SUCCESS;
}

inline curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    const bool is_known = ordering == CURAND_ORDERING_PSEUDO_BEST || ordering == CURAND_ORDERING_PSEUDO_DEFAULT ||
                          ordering == CURAND_ORDERING_PSEUDO_LEGACY;
    if (!is_known) return CURAND_STATUS_OUT_OF_RANGE;
    if (ordering != generator->ordering) generator->has_started = false;
    generator->ordering = ordering;
    return CURAND_STATUS_SUCCESS;
}

// The states are set up again, by the next call that draws from them.
inline curandStatus_t curandGenerateSeeds(curandGenerator_t generator)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    generator->has_started = false;
    return CURAND_STATUS_SUCCESS;
}

// These are templates so that a program has the kernels of only those that it calls.
template <class Distribution = curand_detail::Words>
static curandStatus_t curandGenerate(curandGenerator_t generator, unsigned* output, size_t count)
{
    return curand_detail::generate(generator, output, count, Distribution{});
}

template <class Distribution = curand_detail::Uniform>
static curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* output, size_t count)
{
    return curand_detail::generate(generator, output, count, Distribution{});
}

template <class Distribution = curand_detail::Uniform>
static curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* output, size_t count)
{
    return curand_detail::generate(generator, output, count, Distribution{});
}

template <class Distribution = curand_detail::Normal<float>>
static curandStatus_t curandGenerateNormal(curandGenerator_t generator, float* output, size_t count, float mean, float stddev)
{
    return curand_detail::generate(generator, output, count, Distribution{mean, stddev});
}

template <class Distribution = curand_detail::Normal<double>>
static curandStatus_t
curandGenerateNormalDouble(curandGenerator_t generator, double* output, size_t count, double mean, double stddev)
{
    return curand_detail::generate(generator, output, count, Distribution{mean, stddev});
}

template <class Distribution = curand_detail::LogNormal<float>>
static curandStatus_t curandGenerateLogNormal(curandGenerator_t generator, float* output, size_t count, float mean, float stddev)
{
    return curand_detail::generate(generator, output, count, Distribution{{mean, stddev}});
}

template <class Distribution = curand_detail::LogNormal<double>>
static curandStatus_t
curandGenerateLogNormalDouble(curandGenerator_t generator, double* output, size_t count, double mean, double stddev)
{
    return curand_detail::generate(generator, output, count, Distribution{{mean, stddev}});
}

}  // extern "C++"
#endif
