// cuRAND's host API: the order of its numbers, across calls, distributions, seeds and offsets.
// Words and uniform numbers are hashed. Normal ones are printed to a few digits, since their last bits are the device's.
// -DWIDE adds cases that take long to compile.
#include <curand.h>
#include <cstdio>
#include <vector>

static void* output;

template <class T> std::vector<T> fetch(size_t count)
{
    std::vector<T> numbers(count);
    cudaDeviceSynchronize();
    if (count > 0) cudaMemcpy(numbers.data(), output, count * sizeof(T), cudaMemcpyDeviceToHost);
    return numbers;
}

template <class T> unsigned hash(const std::vector<T>& numbers)
{
    unsigned h = 2166136261u;
    for (size_t i = 0; i < numbers.size() * sizeof(T); ++i) h = (h ^ ((const unsigned char*)numbers.data())[i]) * 16777619u;
    return h;
}

template <class T> void exact(const char* what, curandStatus_t status, size_t count)
{
    printf("  %-34s %6zu: status %d, hash %08x\n", what, count, status, hash(fetch<T>(count)));
}

template <class T> void rounded(const char* what, curandStatus_t status, size_t count, int digits)
{
    printf("  %-34s %6zu: status %d", what, count, status);
    if (status == CURAND_STATUS_SUCCESS) {
        const std::vector<T> numbers = fetch<T>(count);
        for (size_t i : {size_t(0), size_t(1), count / 2, count - 1}) printf(" %.*f", digits, (double)numbers[i]);
    }
    printf("\n");
}

void words(curandGenerator_t generator, const char* what, size_t count)
{
    exact<unsigned>(what, curandGenerate(generator, (unsigned*)output, count), count);
}

void exercise(const char* name, curandRngType_t type)
{
    float* floats = (float*)output;
    double* doubles = (double*)output;
    curandGenerator_t generator;
    printf("%s: status %d\n", name, curandCreateGenerator(&generator, type));
    words(generator, "words with no seed", 5);
    curandSetPseudoRandomGeneratorSeed(generator, 1234);
    curandSetGeneratorOffset(generator, 0);
    for (size_t count : {0, 1, 4099, 300001}) words(generator, "words", count);
    exact<float>("uniform", curandGenerateUniform(generator, floats, 10001), 10001);
    exact<double>("uniform double", curandGenerateUniformDouble(generator, doubles, 270003), 270003);
    rounded<float>("normal", curandGenerateNormal(generator, floats, 9002, 1.0f, 2.0f), 9002, 2);
    rounded<float>("normal, odd count", curandGenerateNormal(generator, floats, 7, 0.0f, 1.0f), 7, 2);
    rounded<double>("log-normal double", curandGenerateLogNormalDouble(generator, doubles, 6, 0.5, 0.25), 6, 9);
#ifdef WIDE
    rounded<float>("log-normal", curandGenerateLogNormal(generator, floats, 6, 0.0f, 0.5f), 6, 2);
    rounded<double>("normal double", curandGenerateNormalDouble(generator, doubles, 9002, -1.0, 0.5), 9002, 9);
#endif
    words(generator, "words after those", 300000);

    curandSetPseudoRandomGeneratorSeed(generator, 1234);
    words(generator, "words after the same seed", 5001);
    curandSetPseudoRandomGeneratorSeed(generator, 0x123456789abcdefull);
    words(generator, "words after a new seed", 5001);
    curandGenerateSeeds(generator);
    words(generator, "words after curandGenerateSeeds", 5001);
    curandSetGeneratorOffset(generator, 1000000000007ull);
    exact<double>("uniform double after an offset", curandGenerateUniformDouble(generator, doubles, 5001), 5001);

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    curandSetStream(generator, stream);
    curandSetGeneratorOrdering(generator, CURAND_ORDERING_PSEUDO_LEGACY);
    curandSetGeneratorOffset(generator, 3);
    words(generator, "legacy order, in a stream", 300000);
    curandDestroyGenerator(generator);
    cudaStreamDestroy(stream);
}

int main()
{
    cudaMalloc(&output, 300001 * sizeof(double));
    exercise("XORWOW", CURAND_RNG_PSEUDO_DEFAULT);
    exercise("Philox", CURAND_RNG_PSEUDO_PHILOX4_32_10);
    exercise("MRG32k3a", CURAND_RNG_PSEUDO_MRG32K3A);

    curandGenerator_t generator;
    std::vector<float> numbers(5001);
    curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_XORWOW);
    curandSetPseudoRandomGeneratorSeed(generator, 99);
    curandGenerateUniform(generator, numbers.data(), numbers.size());
    printf("a generator on the host: hash %08x\n", hash(numbers));
    curandDestroyGenerator(generator);
    cudaFree(output);
}
