// Checks the arguments of a call, makes views of them, and puts its steps on the handle's stream.
#include "call.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <cstring>

namespace portproof::blas {
namespace {

// Halves are computed in float.
Type type_for(cudaDataType elements)
{
    return {elements == CUDA_R_64F || elements == CUDA_C_64F, elements == CUDA_C_32F || elements == CUDA_C_64F};
}

template <class T> T value_at(Pointer scalar)
{
    T value;
    std::memcpy(static_cast<void*>(&value), scalar.address, sizeof value);
    return value;
}

double2 value_on_host(Pointer scalar)
{
    switch (scalar.type) {
    case CUDA_R_16F: return {static_cast<float>(value_at<__half>(scalar)), 0};
    case CUDA_R_32F: return {value_at<float>(scalar), 0};
    case CUDA_R_64F: return {value_at<double>(scalar), 0};
    case CUDA_C_32F: return cuComplexFloatToDouble(value_at<cuComplex>(scalar));
    default: return value_at<cuDoubleComplex>(scalar);
    }
}

// The message of BLAS's XERBLA. It goes to the standard output, so it follows cuBLAS's quirks.
void complain(std::string routine, int position)
{
    const std::string family = routine.substr(1);
    if (family == "gemv" || family == "symv") return;
    if (routine.find("Batched") == std::string::npos) {
        for (char& letter : routine) letter = static_cast<char>(std::toupper(letter));
    }
    if (routine.size() < 6 && family != "trmm") routine.resize(6, ' ');
    std::printf(" ** On entry to %s parameter number %d had an illegal value\n", routine.c_str(), position);
}

void require_success(cudaError_t error)
{
    require_status(error != cudaErrorMemoryAllocation, CUBLAS_STATUS_ALLOC_FAILED);
    require_status(error == cudaSuccess, CUBLAS_STATUS_EXECUTION_FAILED);
}

}  // namespace

void require_status(bool holds, cublasStatus_t otherwise)
{
    if (!holds) throw otherwise;
}

cublasStatus_t guarded(cublasHandle_t handle, const std::function<void()>& body)
{
    if (!handle) return CUBLAS_STATUS_NOT_INITIALIZED;
    try {
        body();
        return CUBLAS_STATUS_SUCCESS;
    } catch (cublasStatus_t status) {
        return status;
    } catch (const std::bad_alloc&) {
        return CUBLAS_STATUS_ALLOC_FAILED;
    }
}

Matrix apply(cublasOperation_t operation, const Matrix& a)
{
    if (operation == CUBLAS_OP_N) return a;
    return operation == CUBLAS_OP_T ? a.transposed() : a.transposed().conjugated();
}

BlasCall::BlasCall(cublasContext& handle, const char* name, cudaDataType elements, Variant which)
    : type(type_for(elements)), variant(which), handle_(handle), name_(name)
{
}

void BlasCall::read(bool is_valid)
{
    ++position_;
    if (is_valid) return;
    complain(name_ + std::strlen("cublas"), position_);
    throw CUBLAS_STATUS_INVALID_VALUE;
}

void BlasCall::read_triangular(cublasFillMode_t uplo, cublasOperation_t operation, cublasDiagType_t diag)
{
    read_triangle(uplo);
    read_operation(operation);
    read(static_cast<unsigned>(diag) <= CUBLAS_DIAG_UNIT);
}

Matrix BlasCall::view(Pointer start) const
{
    Matrix made;
    made.place.pointer = start.address;
    if (start.is_indirect) made.flags |= kIndirect;
    if (start.type == CUDA_R_16F) made.flags |= kHalfElements;
    if (start.type == CUDA_R_16BF) made.flags |= kBfloatElements;
    if (!type_for(start.type).is_complex) made.flags |= kRealElements;
    return made;
}

Matrix BlasCall::read_scalar(Pointer scalar)
{
    ++position_;
    require_status(scalar.address);
    if (handle_.pointer_mode == CUBLAS_POINTER_MODE_DEVICE) return view(scalar);
    const double2 value = value_on_host(scalar);
    return constant(type, value.x, value.y);
}

Matrix BlasCall::vector(const Array& x, int n) const
{
    Matrix made = view(x.start);
    made.rows = std::max(n, 0);
    made.row_step = x.step;
    made.batch_step = x.stride;
    made.offset = x.step < 0 ? (1 - made.rows) * x.step : 0;
    return made;
}

Matrix BlasCall::read_vector(const Array& x, int n)
{
    ++position_;
    read(x.step != 0);
    return vector(x, n);
}

Matrix BlasCall::read_any_vector(const Array& x, int n)
{
    position_ += 2;
    return vector(x, n);
}

Matrix BlasCall::read_matrix(const Array& a, int rows, int columns, cublasOperation_t operation, Format format)
{
    ++position_;
    Matrix made = view(a.start);
    made.rows = operation == CUBLAS_OP_N ? rows : columns;
    made.columns = operation == CUBLAS_OP_N ? columns : rows;
    made.row_step = 1;
    made.column_step = a.step;
    made.batch_step = a.stride;
    if (format.kind == Format::kFull) read(a.step >= std::max<int64_t>(made.rows, 1));
    if (format.kind == Format::kBand) {
        // Each diagonal is a row of the array, so the element (i, j) is at above + i - j + j * step.
        read(a.step > int64_t{format.below} + format.above);
        made.flags |= kBanded;
        made.below = format.below;
        made.above = format.above;
        made.offset = format.above;
        made.column_step = a.step - 1;
    }
    return apply(operation, made);
}

Matrix BlasCall::read_half(const Array& a, int n, cublasFillMode_t uplo, Format format)
{
    const bool is_upper = uplo == CUBLAS_FILL_MODE_UPPER;
    const int diagonals = format.kind == Format::kBand ? format.below : static_cast<int>(Layout::kAll);
    format.below = is_upper ? 0 : diagonals;
    format.above = is_upper ? diagonals : 0;
    Matrix made = read_matrix(a, n, n, CUBLAS_OP_N, format);
    made.below = format.below;
    made.above = format.above;
    if (format.kind == Format::kPacked) {
        made.flags |= is_upper ? kPackedUpper : kPackedLower;
        made.row_step = made.column_step = n;
    }
    return made;
}

void BlasCall::submit(const std::function<void(Job&, Type)>& steps) const
{
    require_success(api([&] {
        portproof::submit(handle_.stream, Job::work(handle_.workspace, [steps, type = type](Job& job) { steps(job, type); }));
    }));
}

void BlasCall::submit_product(const Matrix& alpha, const Matrix& a, const Matrix& b, const Matrix& beta, const Matrix& c) const
{
    submit([=](Job& job, Type element) { multiply(job, element, alpha, a, b, beta, c); });
}

void BlasCall::submit_for_result(void* result, size_t bytes, const std::function<void(Job&, Type, Place)>& steps) const
{
    require_status(result);
    if (handle_.pointer_mode == CUBLAS_POINTER_MODE_DEVICE) {
        return submit([=](Job& job, Type element) {
            require_device_memory(result, "cuBLAS, in device pointer mode,");
            steps(job, element, {result, nullptr});
        });
    }
    // Not straight to `result`, which may be managed memory that the device has on loan.
    cuDoubleComplex answer = {};
    const auto steps_and_read = [&](Job& job) {
        const cl::Buffer buffer = job.buffer(kResult, sizeof answer);
        steps(job, type, {nullptr, buffer});
        check(cl::EnqueueReadBuffer(job.queue(), buffer, 0, 0, bytes, &answer, 0, nullptr, nullptr), "clEnqueueReadBuffer");
    };
    require_success(api([&] {
        const std::shared_ptr<Stream> stream = live_stream(handle_.stream);
        portproof::submit(handle_.stream, Job::work(handle_.workspace, steps_and_read));
        finish(*stream);
        require(!lasting_error(), lasting_error());
    }));
    std::memcpy(result, &answer, bytes);
}

}  // namespace portproof::blas
