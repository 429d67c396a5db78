// The calls of CLBlast.
//
// CLBlast compiles a program for each routine, in seconds, and takes its scalars only from the host. So it gets just plain
// products of dense copies. Alpha and beta are applied as the product is scattered, where they may be in device memory.
#include <clblast_c.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "matrix.h"

namespace portproof::blas {
namespace {

constexpr CLBlastLayout kColumnMajor = CLBlastLayoutColMajor;
// CLBlast puts the batch on the third axis of a launch, which GPUs limit.
constexpr int64_t kMostBatches = 32768;
// A batch is cut so that its staging buffers stay below this many elements.
constexpr int64_t kMostBatchElements = 1 << 26;

cl_mem memory(cl::Buffer buffer) { return reinterpret_cast<cl_mem>(buffer); }
cl_command_queue queue_of(const Job& job) { return reinterpret_cast<cl_command_queue>(job.queue()); }

// CLBlast is opened after the drivers. Linked in, it would load the system's libstdc++ first, and a driver that brings a
// newer one would then fail to load.
void* symbol(const char* name)
{
    static void* library = nullptr;
    if (!library) library = dlopen("libclblast.so.1", RTLD_NOW);
    void* const found = library ? dlsym(library, name) : nullptr;
    if (!found) {
        give_up(cudaErrorNotSupported, std::string("cuBLAS needs CLBlast, which Debian has in libclblast1: ") + dlerror());
    }
    return found;
}

// Calls a routine, and gives up if it fails.
template <class Function> struct Routine;
template <class... Parameters> struct Routine<CLBlastStatusCode(Parameters...)> {
    const char* name;

    void operator()(Parameters... arguments) const
    {
        const CLBlastStatusCode status = reinterpret_cast<CLBlastStatusCode (*)(Parameters...)>(symbol(name))(arguments...);
        if (status != CLBlastSuccess) {
            give_up(cudaErrorLaunchFailure, std::string(name) + " failed with the code " + std::to_string(status));
        }
    }
};

// CLBlast's four types of number, in the order S, D, C, Z.
template <class T> constexpr size_t kTypeNumber = std::is_floating_point_v<T> ? sizeof(T) / 8 : 2 + sizeof(T) / 16;
template <class T> constexpr T kOne = {1};

#define NAMED(name) Routine<decltype(CLBlast##name)>{"CLBlast" #name}
#define FOR_TYPE(T, real_name, complex_name) \
    std::get<kTypeNumber<T>>(std::tuple(NAMED(S##real_name), NAMED(D##real_name), NAMED(C##complex_name), NAMED(Z##complex_name)))
#define CLBLAST(T, name) FOR_TYPE(T, name, name)

void require_indexable(size_t elements)
{
    if (elements > INT32_MAX) {
        give_up(cudaErrorNotSupported, "CLBlast cannot index the " + std::to_string(elements) + " elements of this operand");
    }
}

// A factor as CLBlast takes it.
struct Operand {
    cl_mem buffer;
    CLBlastTranspose transpose;
    size_t rows, columns;
};

// It is copied in the order of its memory, and CLBlast transposes it.
Operand operand(Job& job, Type type, Staging where, const Matrix& matrix)
{
    const bool is_by_rows = matrix.rows > 1 && matrix.columns > 1 && std::abs(matrix.row_step) > std::abs(matrix.column_step);
    require_indexable(matrix.rows * matrix.columns);
    const Matrix copy = stage(job, type, where, is_by_rows ? matrix.transposed() : matrix);
    return {memory(copy.place.buffer), is_by_rows ? CLBlastTransposeYes : CLBlastTransposeNo, size_t(copy.rows),
            size_t(copy.columns)};
}

template <class T> void multiply_band(Job& job, Type type, const Matrix& a, const Operand& x, cl_mem out)
{
    Matrix band = dense({}, a.rows, a.columns).with(kBanded);
    const int64_t reach = std::max(a.below, a.above);
    const bool is_mirrored = a.flags & (kSymmetric | kHermitian);
    band.below = is_mirrored ? reach : a.below;
    // CLBlast takes a band of one diagonal for a full matrix.
    band.above = std::max<int64_t>(is_mirrored ? reach : a.above, 1);
    const int64_t height = band.below + band.above + 1;
    require_indexable(height * a.columns);
    band.place.buffer = job.buffer(kLeft, height * a.columns * sizeof(T));
    band.offset = band.above;
    band.column_step = height - 1;
    assign(job, type, band, {constant(type, 1), a});
    cl_command_queue queue = queue_of(job);
    CLBLAST(T, gbmv)(kColumnMajor, CLBlastTransposeNo, a.rows, a.columns, band.below, band.above, kOne<T>,
                     memory(band.place.buffer), 0, height, x.buffer, 0, 1, T(), out, 0, 1, &queue, nullptr);
}

template <class T> void dot(Job& job, size_t count, cl_mem x, cl_mem y, cl_mem out)
{
    cl_command_queue queue = queue_of(job);
    FOR_TYPE(T, dot, dotu)(count, out, 0, x, 0, 1, y, 0, 1, &queue, nullptr);
}

// With our own spare buffer, since CLBlast would otherwise allocate one in every call.
template <class T> void gemm(Job& job, size_t m, size_t n, size_t k, const Operand& a, const Operand& b, cl_mem out)
{
    cl_command_queue queue = queue_of(job);
    size_t spare_bytes = 0;
    CLBLAST(T, GemmTempBufferSize)(kColumnMajor, a.transpose, b.transpose, m, n, k, 0, a.rows, 0, b.rows, 0, m, &queue,
                                   &spare_bytes);
    require_indexable(spare_bytes / sizeof(T));
    const cl_mem spare = spare_bytes ? memory(job.buffer(kSpare, spare_bytes)) : nullptr;
    CLBLAST(T, gemmWithTempBuffer)(kColumnMajor, a.transpose, b.transpose, m, n, k, kOne<T>, a.buffer, 0, a.rows, b.buffer, 0,
                                   b.rows, T(), out, 0, m, &queue, nullptr, spare);
}

// The dense product, by the routine that suits its shape.
template <class T> Matrix product(Job& job, Type type, const Matrix& left, const Matrix& right)
{
    const size_t m = left.rows, n = right.columns, k = left.columns, batches = left.batches;
    require_indexable(m * n);
    const Matrix result = dense({nullptr, job.buffer(kProduct, m * n * batches * sizeof(T))}, left.rows, right.columns, left.batches);
    const cl_mem out = memory(result.place.buffer);
    cl_command_queue queue = queue_of(job);
    // CLBlast's products with a vector read their output even when beta is zero.
    if (n == 1) assign(job, type, result, {constant(type, 0), {}});
    const Operand b = operand(job, type, kRight, right);
    if (left.flags & kBanded) {
        multiply_band<T>(job, type, left, b, out);
        return result;
    }
    const Operand a = operand(job, type, kLeft, left);
    if (batches > 1) {
        CLBLAST(T, gemmStridedBatched)(kColumnMajor, a.transpose, b.transpose, m, n, k, kOne<T>, a.buffer, 0, a.rows, m * k,
                                       b.buffer, 0, b.rows, k * n, T(), out, 0, m, m * n, batches, &queue, nullptr);
    } else if (m == 1 && n == 1) {
        dot<T>(job, k, a.buffer, b.buffer, out);
    } else if (n == 1) {
        CLBLAST(T, gemv)(kColumnMajor, a.transpose, a.rows, a.columns, kOne<T>, a.buffer, 0, a.rows, b.buffer, 0, 1, T(), out, 0,
                         1, &queue, nullptr);
    } else {
        gemm<T>(job, m, n, k, a, b, out);
    }
    return result;
}

Matrix product(Job& job, Type type, const Matrix& a, const Matrix& b)
{
    if (!type.is_complex) return type.is_double ? product<double>(job, type, a, b) : product<float>(job, type, a, b);
    return type.is_double ? product<cl_double2>(job, type, a, b) : product<cl_float2>(job, type, a, b);
}

}  // namespace

void multiply(Job& job, Type type, const Matrix& alpha, const Matrix& a, const Matrix& b, const Matrix& beta, const Matrix& c)
{
    if (c.is_empty()) return;
    if (a.columns == 0 || alpha.is_zero()) return assign(job, type, c, {beta, c});
    const int64_t largest = std::max({a.rows * a.columns, b.rows * b.columns, c.rows * c.columns});
    const int64_t at_once = std::clamp<int64_t>(kMostBatchElements / largest, 1, kMostBatches);
    for (int64_t first = 0; first < c.batches; first += at_once) {
        const auto cut = [&](Matrix matrix) {
            matrix.first_batch += first;
            matrix.batches = std::min(at_once, c.batches - first);
            return matrix;
        };
        combine(job, type, cut(c), {alpha, product(job, type, cut(a), cut(b))}, {beta, cut(c)});
    }
}

Matrix sum_of_magnitudes(Job& job, Type real, cl::Buffer numbers, size_t count)
{
    require_indexable(count);
    const cl::Buffer sum = job.buffer(kProduct, real.bytes());
    cl_command_queue queue = queue_of(job);
    (real.is_double ? NAMED(Dasum) : NAMED(Sasum))(count, memory(sum), 0, memory(numbers), 0, 1, &queue, nullptr);
    return dense({nullptr, sum}, 1, 1);
}

Matrix sum_of_squares(Job& job, Type real, cl::Buffer numbers, size_t count)
{
    require_indexable(count);
    const cl::Buffer sum = job.buffer(kProduct, real.bytes());
    (real.is_double ? dot<double> : dot<float>)(job, count, memory(numbers), memory(numbers), memory(sum));
    return dense({nullptr, sum}, 1, 1);
}

}  // namespace portproof::blas
