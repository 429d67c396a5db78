// Compares cuFFT with a plain DFT, for real and complex data in the basic and the advanced layout, in place and not.
//
// The gaps of each array hold a marker, which must survive out of place. With -DWIDE it tries many more sizes.
#include <cuda_runtime.h>
#include <cufft.h>

#include <complex>
#include <cstdio>
#include <string>
#include <vector>

using Number = std::complex<double>;
using Sizes = std::vector<int>;
constexpr double kMarker = 12345;

unsigned seed = 1;
double any() { return int((seed = seed * 1664525u + 1013904223u) >> 16) % 2001 / 1000.0 - 1; }

// Of every `stride`th number, by the smallest prime factor first. For a prime it is the plain sum.
std::vector<Number> dft(const Number* x, size_t n, size_t stride, int direction)
{
    if (n == 1) return {x[0]};
    size_t factor = 2;
    while (n % factor) ++factor;
    std::vector<Number> sums(n), roots(n);
    for (size_t k = 0; k < n; ++k) roots[k] = std::polar(1.0, direction * 2 * M_PI * k / n);
    for (size_t first = 0; first < factor; ++first) {
        const std::vector<Number> part = dft(x + first * stride, n / factor, stride * factor, direction);
        for (size_t k = 0; k < n; ++k) sums[k] += part[k % part.size()] * roots[first * k % n];
    }
    return sums;
}

std::vector<Number> transformed(std::vector<Number> x, const Sizes& sizes, int direction)
{
    size_t stride = 1;
    for (size_t axis = sizes.size(); axis-- > 0; stride *= sizes[axis]) {
        for (size_t start = 0; start < x.size(); ++start) {
            if (start / stride % sizes[axis]) continue;
            const std::vector<Number> line = dft(&x[start], sizes[axis], stride, direction);
            for (size_t k = 0; k < line.size(); ++k) x[start + k * stride] = line[k];
        }
    }
    return x;
}

enum Layout { kBasic, kInPlace, kEmbedded, kInterleaved };
const char* const kLayoutNames[] = {"basic", "in place", "embedded", "interleaved"};

// The input or the output. It stores the first `width` numbers of each row, each as `parts` reals.
struct Side {
    int width, parts;
    Sizes embed;
    int stride = 1, distance = 1;

    Side(const Sizes& sizes, int batch, Layout layout, bool is_real, bool is_half) : parts(is_real ? 1 : 2), embed(sizes)
    {
        width = embed.back() = is_half ? sizes.back() / 2 + 1 : sizes.back();
        if (layout == kInPlace && is_real) embed.back() = 2 * (width / 2 + 1);
        if (layout == kEmbedded) stride = parts + 1;
        for (int& size : embed) distance *= size += layout == kEmbedded ? 2 * parts : 0;
        if (layout == kEmbedded) distance = distance * stride + 6;
        if (layout == kInterleaved) stride = batch, distance = 1;
    }

    // Calls `visit` with the number of each stored element in the packed array, and its place among the reals.
    template <class Visit> void each(const Sizes& sizes, size_t count, const Visit& visit) const
    {
        for (size_t element = 0; element < count; ++element) {
            if (int(element % sizes.back()) >= width) continue;
            size_t rest = element, index = 0, step = stride;
            for (size_t axis = sizes.size(); axis-- > 0; rest /= sizes[axis], step *= embed[axis]) {
                index += rest % sizes[axis] * step;
            }
            visit(element, (index + rest * distance) * parts);
        }
    }

    template <class Real> std::vector<Real> image(const Sizes& sizes, const std::vector<Number>& x) const
    {
        std::vector<Real> made;
        each(sizes, x.size(), [&](size_t element, size_t place) {
            if (made.size() < place + 4) made.resize(place + 4, kMarker);
            made[place] = x[element].real();
            if (parts == 2) made[place + 1] = x[element].imag();
        });
        return made;
    }
};

cufftResult execute(cufftHandle plan, cufftType type, void* in, void* out, int direction)
{
    switch (type) {
    case CUFFT_C2C: return cufftExecC2C(plan, (cufftComplex*)in, (cufftComplex*)out, direction);
    case CUFFT_R2C: return cufftExecR2C(plan, (cufftReal*)in, (cufftComplex*)out);
    case CUFFT_C2R: return cufftExecC2R(plan, (cufftComplex*)in, (cufftReal*)out);
    case CUFFT_Z2Z: return cufftExecZ2Z(plan, (cufftDoubleComplex*)in, (cufftDoubleComplex*)out, direction);
    case CUFFT_D2Z: return cufftExecD2Z(plan, (cufftDoubleReal*)in, (cufftDoubleComplex*)out);
    default: return cufftExecZ2D(plan, (cufftDoubleComplex*)in, (cufftDoubleReal*)out);
    }
}

cufftResult make_plan(cufftHandle* plan, Sizes n, int batch, cufftType type, Layout layout, Side from, Side to)
{
    if (layout >= kEmbedded) {
        return cufftPlanMany(plan, n.size(), n.data(), from.embed.data(), from.stride, from.distance, to.embed.data(), to.stride,
                             to.distance, type, batch);
    }
    if (n.size() == 1) return cufftPlan1d(plan, n[0], type, batch);
    if (batch > 1) return cufftPlanMany(plan, n.size(), n.data(), nullptr, 7, 9, nullptr, 5, 3, type, batch);
    return n.size() == 2 ? cufftPlan2d(plan, n[0], n[1], type) : cufftPlan3d(plan, n[0], n[1], n[2], type);
}

template <class Real> const char* verdict(const Sizes& sizes, int batch, cufftType type, int direction, Layout layout)
{
    const bool from_real = type == CUFFT_R2C || type == CUFFT_D2Z, to_real = type == CUFFT_C2R || type == CUFFT_Z2D;
    size_t count = batch;
    for (const int size : sizes) count *= size;
    std::vector<Number> x(count);
    for (Number& one : x) one.real(any()), one.imag(from_real || to_real ? 0 : any());
    if (to_real) x = transformed(x, sizes, CUFFT_FORWARD);
    const std::vector<Number> wanted = transformed(x, sizes, direction);

    const Side from(sizes, batch, layout, from_real, to_real), to(sizes, batch, layout, to_real, from_real);
    const std::vector<Real> input = from.image<Real>(sizes, x), right = to.image<Real>(sizes, wanted);
    std::vector<Real> output(right.size(), kMarker);
    Real *in, *out;
    cudaMalloc(&in, (input.size() + output.size()) * sizeof(Real));
    cudaMalloc(&out, output.size() * sizeof(Real));
    cudaMemcpy(in, input.data(), input.size() * sizeof(Real), cudaMemcpyHostToDevice);
    cudaMemcpy(out, output.data(), output.size() * sizeof(Real), cudaMemcpyHostToDevice);
    cufftHandle plan;
    if (make_plan(&plan, sizes, batch, type, layout, from, to) != CUFFT_SUCCESS) return "no plan";
    if (execute(plan, type, in, layout == kInPlace ? in : out, direction) != CUFFT_SUCCESS) return "not run";
    cudaMemcpy(output.data(), layout == kInPlace ? in : out, output.size() * sizeof(Real), cudaMemcpyDeviceToHost);
    cufftDestroy(plan);
    cudaFree(in);
    cudaFree(out);

    double error = 0, total = 0;
    to.each(sizes, count, [&](size_t, size_t place) {
        for (size_t i = place; i < place + to.parts; ++i) {
            error += std::pow(double(output[i]) - right[i], 2);
            total += std::pow(double(right[i]), 2);
            output[i] = kMarker;
        }
    });
    if (!(std::sqrt(error / total) < (sizeof(Real) == 4 ? 2e-6 : 5e-14))) return "wrong";
    return layout == kInPlace || output == std::vector<Real>(output.size(), kMarker) ? "right" : "gaps written";
}

template <class Real>
void compare(const Sizes& sizes, int batch, std::vector<Layout> layouts = {kBasic, kInPlace, kEmbedded, kInterleaved})
{
    const bool is_double = sizeof(Real) == 8;
    std::string title = std::to_string(batch) + " of";
    for (const int size : sizes) title += " " + std::to_string(size);
    for (const Layout layout : layouts) {
        const char* const forward = verdict<Real>(sizes, batch, is_double ? CUFFT_Z2Z : CUFFT_C2C, CUFFT_FORWARD, layout);
        const char* const inverse = verdict<Real>(sizes, batch, is_double ? CUFFT_Z2Z : CUFFT_C2C, CUFFT_INVERSE, layout);
        const char* const from_real = verdict<Real>(sizes, batch, is_double ? CUFFT_D2Z : CUFFT_R2C, CUFFT_FORWARD, layout);
        const char* const to_real = verdict<Real>(sizes, batch, is_double ? CUFFT_Z2D : CUFFT_C2R, CUFFT_INVERSE, layout);
        std::printf("%s, %s, %s: forward %s, inverse %s, from real %s, to real %s\n", is_double ? "double" : "float",
                    title.c_str(), kLayoutNames[layout], forward, inverse, from_real, to_real);
        std::fflush(stdout);
    }
}

int main()
{
    compare<float>({1}, 3, {kBasic, kInPlace});
    compare<float>({15}, 3);
    compare<double>({6, 8}, 2);
    compare<float>({3, 4, 5}, 1, {kBasic, kInPlace, kEmbedded});
#ifdef WIDE
    const Sizes lines[] = {{2}, {17}, {97}, {143}, {1000}, {1024}, {4096}, {4099}, {8192}, {6561}, {10007}, {65536}, {100000},
                           {17 * 4096}, {1 << 20}, {1, 9}, {9, 1}, {17, 19}, {64, 64}, {100, 37}, {2, 5000}, {5000, 3}, {1031, 6},
                           {512, 512}, {5, 1, 4}, {32, 32, 32}, {19, 10, 23}, {48, 50, 18}};
    for (const Sizes& sizes : lines) {
        compare<float>(sizes, 1, {kInPlace});
        compare<double>(sizes, 3, {kBasic});
    }
    compare<float>({8}, 100003, {kBasic});
    compare<float>({4, 6}, 70001, {kBasic});
    compare<float>({37}, 70001, {kBasic});
#endif
}
