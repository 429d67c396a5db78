// A generator of cuRAND's host API, and where its work is done. In a .cu file kernels do it. A file that the host compiler
// builds alone has no kernels, so there the CPU makes the same numbers, and they are copied to the device.
#pragma once

#include <curand/ordering.h>
#include <curand/types.h>
#include <stdlib.h>

struct curandGenerator_st {
    enum Memory { DEVICE, HOST };

    curandRngType_t type;
    Memory memory;
    curandOrdering_t ordering = CURAND_ORDERING_PSEUDO_DEFAULT;
    cudaStream_t stream = nullptr;
    unsigned long long seed = 0;
    // Each finished turn adds one, so a new seed does not start again from zero. That is how cuRAND behaves.
    unsigned long long offset = 0;
    curand_detail::Position position = {0, 0, 0};
    void* states = nullptr;
    bool has_started = false;  // Whether `states` is set up for the settings above.
};

namespace curand_detail {

// The functions from here on differ between the two kinds of file, so each file has its own.
namespace {

#ifdef __CUDACC__
// Runs `launch`, and tells its failure from an error that the program has yet to collect.
template <class Launch> curandStatus_t checked(Launch launch)
{
    const cudaError_t earlier = cudaPeekAtLastError();
    launch();
    return cudaPeekAtLastError() == earlier ? CURAND_STATUS_SUCCESS : CURAND_STATUS_LAUNCH_FAILURE;
}
#endif

// Runs `work` on a copy in host memory of `count` items of device memory, and copies them back.
template <class T, class Work> curandStatus_t on_copy(curandGenerator_t generator, T* items, size_t count, Work work)
{
    if (generator->memory == curandGenerator_st::HOST) return work(items);
    T* copy = (T*)malloc(count * sizeof(T));
    if (!copy) return CURAND_STATUS_ALLOCATION_FAILED;
    const auto transfer = [&](T* to, const T* from, cudaMemcpyKind kind) {
        const bool failed = cudaMemcpyAsync(to, from, count * sizeof(T), kind, generator->stream) != cudaSuccess;
        return failed || cudaStreamSynchronize(generator->stream) ? CURAND_STATUS_LAUNCH_FAILURE : CURAND_STATUS_SUCCESS;
    };
    curandStatus_t status = transfer(copy, items, cudaMemcpyDeviceToHost);
    if (!status) status = work(copy);
    if (!status) status = transfer(items, copy, cudaMemcpyHostToDevice);
    free(copy);
    return status;
}

inline int subsequences_of(curandGenerator_t generator, curandOrdering_t ordering)
{
    if (generator->type == CURAND_RNG_PSEUDO_PHILOX4_32_10) return 65536;
    return generator->type == CURAND_RNG_PSEUDO_MRG32K3A && ordering != CURAND_ORDERING_PSEUDO_LEGACY ? 81920 : 4096;
}

template <class State> curandStatus_t start_generator(curandGenerator_t generator)
{
    if (!generator->states) {
        const size_t bytes = subsequences_of(generator, CURAND_ORDERING_PSEUDO_DEFAULT) * sizeof(State);
        if (generator->memory == curandGenerator_st::HOST) generator->states = malloc(bytes);
        else if (cudaMalloc(&generator->states, bytes)) generator->states = nullptr;
        if (!generator->states) return CURAND_STATUS_ALLOCATION_FAILED;
    }
    State* states = (State*)generator->states;
    const int subsequences = subsequences_of(generator, generator->ordering);
    const unsigned long long seed = generator->seed, turns = generator->offset / TURN<State>;
    generator->position.subsequences = subsequences;
    generator->position.next = turns % subsequences;
    if (generator->offset != 0) generator->position.used = generator->offset % TURN<State>;
#ifdef __CUDACC__
    if (generator->memory == curandGenerator_st::DEVICE) {
        return checked([&] {
            start_all<State><<<subsequences / BLOCK_THREADS, BLOCK_THREADS, 0, generator->stream>>>(
                states, subsequences, seed, turns);
        });
    }
#endif
    return on_copy(generator, states, subsequences, [&](State* copy) {
        for (int i = 0; i < subsequences; ++i) start(copy, i, subsequences, seed, turns);
        return CURAND_STATUS_SUCCESS;
    });
}

template <class State, class T, class Distribution>
curandStatus_t fill_output(curandGenerator_t generator, T* output, long long count, Distribution distribution)
{
    State* states = (State*)generator->states;
    const Position position = generator->position;
#ifdef __CUDACC__
    if (generator->memory == curandGenerator_st::DEVICE) {
        return checked([&] {
            fill_all<State, T, Distribution><<<position.subsequences / BLOCK_THREADS, BLOCK_THREADS, 0, generator->stream>>>(
                states, position, output, count, distribution);
        });
    }
#endif
    return on_copy(generator, states, position.subsequences, [&](State* states_copy) {
        return on_copy(generator, output, count, [&](T* output_copy) {
            for (int i = 0; i < position.subsequences; ++i) fill(states_copy, i, position, output_copy, count, distribution);
            return CURAND_STATUS_SUCCESS;
        });
    });
}

template <class State, class T, class Distribution>
curandStatus_t generate_from(curandGenerator_t generator, T* output, size_t count, Distribution distribution)
{
    constexpr int LENGTH = TURN<State, Distribution>;
    if (LENGTH == 2 && count % 2 != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    if (count == 0) return CURAND_STATUS_SUCCESS;
    curandStatus_t status = generator->has_started ? CURAND_STATUS_SUCCESS : start_generator<State>(generator);
    if (!status) status = fill_output<State>(generator, output, count, distribution);
    if (status) return status;

    Position& position = generator->position;
    const size_t turns = (position.used + count) / LENGTH;
    position.used = (position.used + count) % LENGTH;
    position.next = (position.next + turns) % position.subsequences;
    generator->offset += turns;
    generator->has_started = true;
    return CURAND_STATUS_SUCCESS;
}

template <class T, class Distribution>
curandStatus_t generate(curandGenerator_t generator, T* output, size_t count, Distribution distribution)
{
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (generator->type == CURAND_RNG_PSEUDO_PHILOX4_32_10) {
        return generate_from<curandStatePhilox4_32_10>(generator, output, count, distribution);
    }
    if (generator->type == CURAND_RNG_PSEUDO_MRG32K3A) {
        return generate_from<curandStateMRG32k3a>(generator, output, count, distribution);
    }
    return generate_from<curandStateXORWOW>(generator, output, count, distribution);
}

inline curandStatus_t create(curandGenerator_t* generator, curandRngType_t type, curandGenerator_st::Memory memory)
{
    const bool is_known = type == CURAND_RNG_PSEUDO_DEFAULT || type == CURAND_RNG_PSEUDO_XORWOW ||
                          type == CURAND_RNG_PSEUDO_MRG32K3A || type == CURAND_RNG_PSEUDO_PHILOX4_32_10;
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    *generator = nullptr;
    if (!is_known) return CURAND_STATUS_TYPE_ERROR;
    *generator = new curandGenerator_st;
    (*generator)->type = type;
    (*generator)->memory = memory;
    return CURAND_STATUS_SUCCESS;
}

}  // namespace
}  // namespace curand_detail
