// The order in which cuRAND's host API takes numbers from a generator's subsequences.
//
// A generator keeps the states of its first few thousand subsequences, which take turns to fill the output. A turn is one
// number, or one pair of normal numbers; with Philox it is always four numbers. A call goes on where the last one stopped.
// With three subsequences a, b and c, a call for four numbers gives a0 b0 c0 a1, and the next one starts at b1.
#pragma once

#include <curand/distributions.h>
#include <type_traits>

namespace curand_detail {

struct Position {
    int subsequences;  // How many take turns.
    int next;          // Whose turn it is.
    int used;          // How many numbers of that turn an earlier call has taken.
};

// The distributions. Each draws COUNT numbers at a time.
struct Words {
    static constexpr int COUNT = 1;
    template <class State> __host__ __device__ void draw(State* state, unsigned* numbers) const { numbers[0] = curand(state); }
};

struct Uniform {
    static constexpr int COUNT = 1;
    template <class State> __host__ __device__ void draw(State* state, float* numbers) const
    {
        numbers[0] = curand_uniform(state);
    }
    template <class State> __host__ __device__ void draw(State* state, double* numbers) const
    {
        numbers[0] = fine_uniform(state);
    }
};

template <class T> struct Normal {
    static constexpr int COUNT = 2;
    T mean, stddev;

    template <class State> __host__ __device__ void draw(State* state, T* numbers) const
    {
        if constexpr (std::is_same<T, float>::value) scale(curand_normal2(state), numbers);
        else scale(curand_normal2_double(state), numbers);
    }
    template <class Pair> __host__ __device__ void scale(Pair pair, T* numbers) const
    {
        numbers[0] = fma(stddev, pair.x, mean);
        numbers[1] = fma(stddev, pair.y, mean);
    }
};

template <class T> struct LogNormal {
    static constexpr int COUNT = 2;
    Normal<T> logarithm;

    template <class State> __host__ __device__ void draw(State* state, T* numbers) const
    {
        logarithm.draw(state, numbers);
        numbers[0] = exp(numbers[0]);
        numbers[1] = exp(numbers[1]);
    }
};

template <class State, class Distribution = Words>
constexpr int TURN = std::is_same<State, curandStatePhilox4_32_10>::value ? 4 : Distribution::COUNT;

// Sets up one subsequence as if `turns` turns of curandGenerate had been taken.
template <class State> __host__ __device__
void start(State* states, int subsequence, int subsequences, unsigned long long seed, unsigned long long turns)
{
    const unsigned long long own_turns = turns / subsequences + (subsequence < (int)(turns % subsequences));
    curand_init(seed, subsequence, own_turns * TURN<State>, states + subsequence);
}

// Takes all the turns of one subsequence.
template <class State, class T, class Distribution> __host__ __device__
void fill(State* states, int subsequence, Position position, T* output, long long count, Distribution distribution)
{
    constexpr int LENGTH = TURN<State, Distribution>;
    const int first_turn = (subsequence - position.next + position.subsequences) % position.subsequences;
    State state = states[subsequence];
    for (long long first = first_turn * LENGTH - position.used; first < count; first += position.subsequences * LENGTH) {
        State after = state;
        T numbers[LENGTH];
        for (int i = 0; i < LENGTH; i += Distribution::COUNT) distribution.draw(&after, numbers + i);
        for (int i = 0; i < LENGTH; ++i) {
            if (first + i >= 0 && first + i < count) output[first + i] = numbers[i];
        }
        // The next call takes an unfinished turn again.
        if (first + LENGTH <= count) state = after;
    }
    states[subsequence] = state;
}

#ifdef __CUDACC__
constexpr int BLOCK_THREADS = 64;

template <class State>
__global__ void start_all(State* states, int subsequences, unsigned long long seed, unsigned long long turns)
{
    start(states, blockIdx.x * blockDim.x + threadIdx.x, subsequences, seed, turns);
}

template <class State, class T, class Distribution>
__global__ void fill_all(State* states, Position position, T* output, long long count, Distribution distribution)
{
    fill(states, blockIdx.x * blockDim.x + threadIdx.x, position, output, count, distribution);
}
#endif

}  // namespace curand_detail
