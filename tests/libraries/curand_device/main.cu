// cuRAND's device API. Words and uniform numbers are hashed. Normal ones are printed to a few digits, since their last bits
// are the device's. Jumps are compared with single steps and with one another.
#include <curand_kernel.h>
#include <cstdio>

constexpr int THREADS = 64;

struct Results {
    unsigned words[THREADS][4];
    float uniform[THREADS][2];
    double uniform_double[THREADS][2];
    float normal[THREADS][7];
    double normal_double[THREADS][7];
    int mismatches[THREADS];
};

template <class State> __global__ void draw(unsigned long long seed, Results* results)
{
    const int t = threadIdx.x;
    State state;
    curand_init(seed * t, (seed >> 14) >> t, seed >> (63 - t), &state);
    for (int i = 0; i < 2; ++i) {
        results->words[t][i] = curand(&state);
        results->uniform[t][i] = curand_uniform(&state);
        results->uniform_double[t][i] = curand_uniform_double(&state);
    }
    // The third call leaves a spare number, which the log-normal one must not take.
    for (int i = 0; i < 3; ++i) {
        results->normal[t][i] = curand_normal(&state);
        results->normal_double[t][i] = curand_normal_double(&state);
    }
    for (int i = 3; i < 5; ++i) {
        results->normal[t][i] = curand_log_normal(&state, 0.1f, 0.5f);
        results->normal_double[t][i] = curand_log_normal_double(&state, 0.1, 0.5);
    }
    results->normal[t][5] = curand_normal2(&state).y;
    results->normal[t][6] = curand_log_normal2(&state, 0.1f, 0.5f).x;
    results->normal_double[t][5] = curand_normal2_double(&state).y;
    results->normal_double[t][6] = curand_log_normal2_double(&state, 0.1, 0.5).x;
    results->words[t][2] = curand(&state);
    skipahead_sequence(t, &state);
    results->words[t][3] = curand(&state);

    State stepped = state, jumped = state;
    for (int i = 0; i < 13 * t; ++i) curand(&stepped);
    skipahead(13ull * t, &jumped);
    results->mismatches[t] = curand(&stepped) != curand(&jumped);
}

// Thread t checks that two jumps by 2^t are one by 2^(t + 1), and that sixteen by 2^63 are a subsequence.
__global__ void double_jumps(Results* results)
{
    const int t = threadIdx.x;
    curandState twice, once;
    curand_init(5, 0, 0, &twice);
    for (int i = 0; i < (t < 63 ? 2 : 16); ++i) skipahead(1ull << t, &twice);
    curand_init(5, t == 63, 2ull << t, &once);
    results->mismatches[t] = curand(&twice) != curand(&once);
    if (t == 63) return;
    curand_init(5, 1ull << t, 0, &twice);
    skipahead_sequence(1ull << t, &twice);
    curand_init(5, 2ull << t, 0, &once);
    results->mismatches[t] += curand(&twice) != curand(&once);
}

__global__ void by_fours(Results* results)
{
    const int t = threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(77, ~0ull - t, ~0ull - t, &state);
    const uint4 words = curand4(&state);
    const float4 uniform = curand_uniform4(&state);
    results->words[t][0] = words.x ^ words.y * 3 ^ words.z * 5 ^ words.w * 7;
    results->uniform[t][0] = uniform.x - uniform.y;
    results->uniform[t][1] = uniform.z - uniform.w;
    results->uniform_double[t][0] = curand_uniform2_double(&state).y;
    results->uniform_double[t][1] = curand_uniform4_double(&state).z;
    results->normal[t][0] = curand_normal4(&state).w;
    results->normal[t][1] = curand_log_normal4(&state, 0.1f, 0.5f).z;
    results->normal_double[t][0] = curand_normal4_double(&state).w;
    results->normal_double[t][1] = curand_log_normal4_double(&state, 0.1, 0.5).z;
    results->words[t][1] = curand(&state);
}

template <class T> unsigned hash(const T& all)
{
    unsigned h = 2166136261u;
    for (size_t i = 0; i < sizeof all; ++i) h = (h ^ ((const unsigned char*)&all)[i]) * 16777619u;
    return h;
}

void report(const char* what, Results* results, int normals)
{
    if (cudaDeviceSynchronize() != cudaSuccess) printf("a launch failed\n");
    int mismatches = 0;
    for (int count : results->mismatches) mismatches += count;
    printf("%s: words %08x, uniform %08x and %08x, %d mismatches\n", what, hash(results->words), hash(results->uniform),
           hash(results->uniform_double), mismatches);
    for (int i = 0; i < normals; ++i) printf("  %6.3f %14.11f\n", results->normal[21][i], results->normal_double[21][i]);
    *results = Results();
}

int main()
{
    printf("sizes %zu %zu %zu, alignments %zu %zu %zu\n", sizeof(curandState), sizeof(curandStatePhilox4_32_10_t),
           sizeof(curandStateMRG32k3a), alignof(curandState), alignof(curandStatePhilox4_32_10_t), alignof(curandStateMRG32k3a));
    const unsigned long long seed = 0xf1e2d3c4b5a69788ull;
    Results* results;
    cudaMallocManaged(&results, sizeof(Results));
    *results = Results();
    draw<curandStateXORWOW_t><<<1, THREADS>>>(seed, results);
    report("XORWOW", results, 7);
    draw<curandStatePhilox4_32_10_t><<<1, THREADS>>>(seed, results);
    report("Philox", results, 7);
    draw<curandStateMRG32k3a_t><<<1, THREADS>>>(seed, results);
    report("MRG32k3a", results, 7);
    by_fours<<<1, THREADS>>>(results);
    report("Philox by fours", results, 2);
    double_jumps<<<1, THREADS>>>(results);
    report("XORWOW's jumps", results, 0);
}
