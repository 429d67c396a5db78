// Handles and their settings, copies between host and device, and the names of errors.
#include "call.h"

using namespace portproof;
using namespace portproof::blas;

namespace {

template <class T> cublasStatus_t get(cublasHandle_t handle, T* value, T cublasContext::*setting)
{
    return guarded(handle, [&] {
        require_status(value);
        *value = handle->*setting;
    });
}

template <class T> cublasStatus_t set(cublasHandle_t handle, T cublasContext::*setting, T value, bool is_valid)
{
    return guarded(handle, [&] {
        require_status(is_valid);
        handle->*setting = value;
    });
}

enum class Wait { kNo, kYes };

// A vector is a matrix of one row.
cublasStatus_t copy_matrix(int rows, int columns, int element_bytes, const void* from, int from_ld, void* to, int to_ld,
                           cudaStream_t stream, Wait wait)
{
    if (rows < 0 || columns < 0 || element_bytes <= 0 || from_ld <= 0 || to_ld <= 0) return CUBLAS_STATUS_INVALID_VALUE;
    const size_t bytes = element_bytes;
    const cudaError_t error = wait == Wait::kYes
        ? cudaMemcpy2D(to, to_ld * bytes, from, from_ld * bytes, rows * bytes, columns, cudaMemcpyDefault)
        : cudaMemcpy2DAsync(to, to_ld * bytes, from, from_ld * bytes, rows * bytes, columns, cudaMemcpyDefault, stream);
    return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_MAPPING_ERROR;
}

struct StatusText {
    cublasStatus_t status;
    const char *name, *text;
};

// Programs print these, so they are cuBLAS's.
StatusText text_of(cublasStatus_t status)
{
#define ROW(status, text) {status, #status, text}
    static const StatusText all[] = {
        ROW(CUBLAS_STATUS_SUCCESS, "success"),
        ROW(CUBLAS_STATUS_NOT_INITIALIZED, "the library was not initialized"),
        ROW(CUBLAS_STATUS_ALLOC_FAILED, "the resource allocation failed"),
        ROW(CUBLAS_STATUS_INVALID_VALUE, "an unsupported value or parameter was passed to the function"),
        ROW(CUBLAS_STATUS_ARCH_MISMATCH, "the function requires an architectural feature absent from the device"),
        ROW(CUBLAS_STATUS_MAPPING_ERROR, "an access to GPU memory space failed"),
        ROW(CUBLAS_STATUS_EXECUTION_FAILED, "the function failed to launch on the GPU"),
        ROW(CUBLAS_STATUS_INTERNAL_ERROR, "an internal operation failed"),
        ROW(CUBLAS_STATUS_NOT_SUPPORTED, "the requested functionality is not supported"),
        ROW(CUBLAS_STATUS_LICENSE_ERROR, "the license check failed"),
    };
#undef ROW
    for (const StatusText& row : all) {
        if (row.status == status) return row;
    }
    return {status, "unrecognized status", "unrecognized status"};
}

}  // namespace

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle)
{
    if (!handle) return CUBLAS_STATUS_INVALID_VALUE;
    return api([&] { *handle = new cublasContext(); }) == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

// As in cuBLAS, this waits for the device.
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle)
{
    return guarded(handle, [&] {
        api([&] {
            finish(current_device());
            delete handle;
        }, Call::kRelease);
    });
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int* version)
{
    if (!version) return CUBLAS_STATUS_INVALID_VALUE;
    *version = CUBLAS_VERSION;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType property, int* value)
{
    if (!value || static_cast<unsigned>(property) > PATCH_LEVEL) return CUBLAS_STATUS_INVALID_VALUE;
    const int version[] = {CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
    *value = version[property];
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    return set(handle, &cublasContext::stream, stream, true);
}
cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t* stream)
{
    return get(handle, stream, &cublasContext::stream);
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t mode)
{
    return set(handle, &cublasContext::pointer_mode, mode, static_cast<unsigned>(mode) <= CUBLAS_POINTER_MODE_DEVICE);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    const unsigned plain_mode = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    return set(handle, &cublasContext::math_mode, mode, plain_mode <= CUBLAS_TF32_TENSOR_OP_MATH);
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode)
{
    return set(handle, &cublasContext::atomics_mode, mode, static_cast<unsigned>(mode) <= CUBLAS_ATOMICS_ALLOWED);
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t* mode)
{
    return get(handle, mode, &cublasContext::pointer_mode);
}
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode)
{
    return get(handle, mode, &cublasContext::math_mode);
}
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode)
{
    return get(handle, mode, &cublasContext::atomics_mode);
}

// The program offers memory, which CLBlast could not use.
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, size_t)
{
    return guarded(handle, [&] { require_status(reinterpret_cast<uintptr_t>(workspace) % 256 == 0); });
}

#define DEFINE_COPIES(way)                                                                                                   \
    cublasStatus_t cublas##way##Vector(int n, int bytes, const void* from, int from_step, void* to, int to_step)             \
    {                                                                                                                        \
        return copy_matrix(1, n, bytes, from, from_step, to, to_step, nullptr, Wait::kYes);                                  \
    }                                                                                                                        \
    cublasStatus_t cublas##way##Matrix(int rows, int columns, int bytes, const void* from, int from_ld, void* to, int to_ld) \
    {                                                                                                                        \
        return copy_matrix(rows, columns, bytes, from, from_ld, to, to_ld, nullptr, Wait::kYes);                             \
    }                                                                                                                        \
    cublasStatus_t cublas##way##VectorAsync(int n, int bytes, const void* from, int from_step, void* to, int to_step,        \
                                            cudaStream_t stream)                                                             \
    {                                                                                                                        \
        return copy_matrix(1, n, bytes, from, from_step, to, to_step, stream, Wait::kNo);                                    \
    }                                                                                                                        \
    cublasStatus_t cublas##way##MatrixAsync(int rows, int columns, int bytes, const void* from, int from_ld, void* to,       \
                                            int to_ld, cudaStream_t stream)                                                  \
    {                                                                                                                        \
        return copy_matrix(rows, columns, bytes, from, from_ld, to, to_ld, stream, Wait::kNo);                               \
    }
DEFINE_COPIES(Set)
DEFINE_COPIES(Get)

const char* cublasGetStatusName(cublasStatus_t status) { return text_of(status).name; }
const char* cublasGetStatusString(cublasStatus_t status) { return text_of(status).text; }
