// The exceptions that Thrust throws when the runtime fails.
#pragma once

#include <cuda_runtime.h>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

#ifndef __CUDA_ARCH__
namespace thrust {
namespace system {

using std::error_category;
using std::error_code;
using std::generic_category;
using std::system_category;

inline const error_category& cuda_category()
{
    struct Category : error_category {
        const char* name() const noexcept override { return "cuda"; }
        std::string message(int error) const override
        {
            return std::string(cudaGetErrorName(cudaError_t(error))) + ": " + cudaGetErrorString(cudaError_t(error));
        }
    };
    static const Category category;
    return category;
}

class system_error : public std::system_error {
public:
    using std::system_error::system_error;
};

class bad_alloc : public std::bad_alloc {
public:
    explicit bad_alloc(const std::string& cause) : message_("std::bad_alloc: " + cause) {}
    const char* what() const noexcept override { return message_.c_str(); }

private:
    std::string message_;
};

}  // namespace system

using system::cuda_category;
using system::error_category;
using system::error_code;
using system::generic_category;
using system::system_category;
using system::system_error;

namespace detail {

inline void check(cudaError_t error, const char* doing)
{
    if (error == cudaSuccess) return;
    cudaGetLastError();
    throw system_error(error, cuda_category(), doing);
}

}  // namespace detail
}  // namespace thrust
#endif
