// Times GEMM and FFTs, after checking their answers. Build with nvcc or `portproof cc`, and -lcublas -lcufft.
// An argument replaces the size 4096, and must be a multiple of 64.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cufft.h>

#include <algorithm>
#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

constexpr int kRuns = 9, kSamples = 24;
bool are_all_right = true;

void require(int status)
{
    if (status == 0) return;
    std::printf("a call failed with %d\n", status);
    std::exit(1);
}

unsigned random_below(unsigned count)
{
    static unsigned seed = 1;
    return ((seed = seed * 1664525u + 1013904223u) >> 8) % count;
}

// Small integers, on both sides.
template <class Real> struct Array {
    std::vector<Real> host;
    Real* device = nullptr;

    explicit Array(size_t count) : host(count)
    {
        for (Real& value : host) value = Real(random_below(7)) - 3;
        require(cudaMalloc(&device, count * sizeof(Real)));
        require(cudaMemcpy(device, host.data(), count * sizeof(Real), cudaMemcpyHostToDevice));
    }
    ~Array() { cudaFree(device); }
    void fetch() { require(cudaMemcpy(host.data(), device, host.size() * sizeof(Real), cudaMemcpyDeviceToHost)); }
};

void measure(const std::string& title, const std::function<int()>& run, const std::function<bool()>& is_right)
{
    require(run());
    const bool was_right = is_right();
    are_all_right &= was_right;
    cudaEvent_t start, end;
    require(cudaEventCreate(&start) | cudaEventCreate(&end));
    std::vector<float> times(kRuns);
    for (float& milliseconds : times) {
        require(cudaEventRecord(start));
        require(run());
        require(cudaEventRecord(end));
        require(cudaEventSynchronize(end));
        require(cudaEventElapsedTime(&milliseconds, start, end));
    }
    std::sort(times.begin(), times.end());
    std::printf("%-34s %10.3f ms  (%.3f to %.3f)  %s\n", title.c_str(), times[kRuns / 2], times.front(), times.back(),
                was_right ? "right" : "WRONG");
}

template <class Real, class Gemm> void time_gemm(cublasHandle_t handle, const std::string& name, Gemm gemm, int m, int n, int k)
{
    Array<Real> a(size_t(m) * k), b(size_t(k) * n), c(size_t(m) * n);
    const Real one = 1, zero = 0;
    const auto run = [&] {
        return gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a.device, m, b.device, k, &zero, c.device, m);
    };
    measure(name + " " + std::to_string(m) + " x " + std::to_string(n) + " x " + std::to_string(k), run, [&] {
        c.fetch();
        for (int sample = 0; sample < kSamples * 100; ++sample) {
            const size_t i = sample ? random_below(m) : m - 1, j = sample ? random_below(n) : n - 1;
            Real sum = 0;
            for (size_t term = 0; term < size_t(k); ++term) sum += a.host[i + term * m] * b.host[term + j * k];
            if (sum != c.host[i + j * m]) return false;
        }
        return true;
    });
}

// Checks some frequencies of the last transform of the batch against the plain sum.
template <class Real> void time_fft(const std::string& name, cufftType type, std::vector<int> sizes, int batch)
{
    const int parts = type == CUFFT_R2C ? 1 : 2, width = type == CUFFT_R2C ? sizes.back() / 2 + 1 : sizes.back();
    std::string title = name + " " + std::to_string(batch) + " of";
    size_t count = 1;
    for (const int size : sizes) title += " " + std::to_string(size), count *= size;
    const size_t out_count = count / sizes.back() * width;
    Array<Real> in(count * batch * parts), out(out_count * batch * 2);
    cufftHandle plan;
    require(cufftPlanMany(&plan, sizes.size(), sizes.data(), nullptr, 1, 0, nullptr, 1, 0, type, batch));
    const auto run = [&] {
        if (type == CUFFT_R2C) return cufftExecR2C(plan, (cufftReal*)in.device, (cufftComplex*)out.device);
        if (type == CUFFT_C2C) return cufftExecC2C(plan, (cufftComplex*)in.device, (cufftComplex*)out.device, CUFFT_FORWARD);
        return cufftExecZ2Z(plan, (cufftDoubleComplex*)in.device, (cufftDoubleComplex*)out.device, CUFFT_FORWARD);
    };
    measure(title, run, [&] {
        out.fetch();
        const Real *const x = &in.host[count * (batch - 1) * parts], *const y = &out.host[out_count * (batch - 1) * 2];
        for (int sample = 0; sample < kSamples / 6; ++sample) {
            const size_t place = random_below(out_count), frequency = place / width * sizes.back() + place % width;
            std::complex<double> sum = 0;
            for (size_t element = 0; element < count; ++element) {
                double turns = 0;
                size_t i = element, k = frequency;
                for (size_t axis = sizes.size(); axis-- > 0; i /= sizes[axis], k /= sizes[axis]) {
                    turns += double(i % sizes[axis] * (k % sizes[axis]) % sizes[axis]) / sizes[axis];
                }
                sum += std::complex<double>(x[element * parts], parts == 2 ? x[element * 2 + 1] : 0) *
                       std::polar(1.0, -2 * M_PI * turns);
            }
            const double bound = std::sqrt(count) * (sizeof(Real) == 4 ? 2e-5 : 1e-11);
            if (!(std::abs(sum - std::complex<double>(y[2 * place], y[2 * place + 1])) < bound)) return false;
        }
        return true;
    });
    require(cufftDestroy(plan));
}

int main(int argc, char** argv)
{
    const int n = argc > 1 ? std::atoi(argv[1]) : 4096;
    cublasHandle_t handle;
    require(cublasCreate(&handle));
    time_gemm<float>(handle, "SGEMM", cublasSgemm, n, n, n);
    time_gemm<double>(handle, "DGEMM", cublasDgemm, n, n, n);
    time_gemm<float>(handle, "SGEMM", cublasSgemm, n - 7, n / 2 + 3, n / 2 - 1);
    time_gemm<float>(handle, "SGEMM", cublasSgemm, n / 8, n / 8, n / 8);
    require(cublasDestroy(handle));
    time_fft<float>("C2C", CUFFT_C2C, {n}, n);
    time_fft<float>("C2C", CUFFT_C2C, {n + 3}, n / 4);
    time_fft<float>("C2C", CUFFT_C2C, {n * n / 4}, 1);
    time_fft<float>("C2C", CUFFT_C2C, {n, n}, 1);
    time_fft<float>("R2C", CUFFT_R2C, {n, n}, 1);
    time_fft<double>("Z2Z", CUFFT_Z2Z, {n / 16, n / 16, n / 16}, 1);
    return are_all_right ? 0 : 1;
}
