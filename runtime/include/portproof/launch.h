// What migrated host code calls: launches, and the tables that tie kernels and variables to a port.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "../driver_types.h"
#include "captures.h"

// `CUDA_LAUNCH(grid, block) kernel(x);` stands for `kernel<<<grid, block>>>(x);`.
#define CUDA_LAUNCH(...) ::portproof::Configured(__VA_ARGS__).fails() ? (void)0 :

namespace portproof {

// Holds for the next kernel that this thread calls.
class Configured {
public:
    Configured(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0);
    // Ends the program if what was called was no migrated kernel.
    ~Configured();
    bool fails() const { return false; }

private:
    size_t depth_;
    int exceptions_;
};
void launch_configured(const void* kernel, void** arguments, const size_t* sizes, size_t count);

template <class T> struct Unqualified : std::remove_cv<T> {};
template <class T> struct Unqualified<T* __restrict__> { typedef T* type; };
template <class... A> struct Stub { typedef void (*Pointer)(typename Unqualified<A>::type...); };

// The body of each kernel on the host.
template <class... A> void launch(typename Stub<A...>::Pointer kernel, const A&... arguments)
{
    void* values[] = {(void*)__builtin_addressof(arguments)..., nullptr};
    const size_t sizes[] = {sizeof(A)..., 0};
    launch_configured((const void*)kernel, values, sizes, sizeof...(A));
}

// The body of each device function on the host.
[[noreturn]] void moved_to_port();

// Where a parameter of a port's kernel comes from.
struct Parameter {
    enum Kind { kValue, kPointer, kTexture, kPointerInValue, kVariable, kPointerInVariable, kShared, kMessages } kind;
    size_t number;  // Of the launch's argument, or of the port's variable.
    size_t bytes;   // The size of a value, or the place of a pointer inside one.
    bool is_large;  // The value comes in a buffer, on devices that take few bytes of parameters.

    constexpr bool is_argument() const { return kind <= kTexture; }
};
constexpr Parameter value(size_t argument, size_t bytes) { return {Parameter::kValue, argument, bytes, false}; }
constexpr Parameter large_value(size_t argument, size_t bytes) { return {Parameter::kValue, argument, bytes, true}; }
constexpr Parameter pointer(size_t argument) { return {Parameter::kPointer, argument, sizeof(void*), false}; }
constexpr Parameter texture(size_t argument) { return {Parameter::kTexture, argument, sizeof(cudaTextureObject_t), false}; }
constexpr Parameter pointer_in_value(size_t argument, size_t offset) { return {Parameter::kPointerInValue, argument, offset, false}; }
constexpr Parameter variable(size_t number) { return {Parameter::kVariable, number, 0, false}; }
constexpr Parameter pointer_in_variable(size_t number, size_t offset) { return {Parameter::kPointerInVariable, number, offset, false}; }
constexpr Parameter dynamic_shared() { return {Parameter::kShared, 0, 0, false}; }
constexpr Parameter messages() { return {Parameter::kMessages, 0, 0, false}; }

enum KernelFlags : unsigned {
    kFlatX = 1,  // A block may have only one thread along x.
    kFlatY = 2,
    kFlatZ = 4,
    kFollowsPointers = 8,  // It reads pointers from memory.
};

struct PortKernel {
    const char* cuda_name;
    const char* name;
    std::initializer_list<Parameter> parameters;
    unsigned flags;
    unsigned most_threads;  // From __launch_bounds__, or 0.
    size_t shared_bytes;    // Of its __shared__ variables.
    const char* case_name;  // What `portproof capture` calls it.
};

struct PortVariable {
    const char* cuda_name;  // Null if the host cannot name it.
    size_t bytes;
    const char* unit;  // That of the file that defines it, if that is another.
};

enum Arithmetic : unsigned { kNoContraction = 1, kFlushDenormals = 2, kApproximateDivision = 4 };

// The OpenCL of one .cu file.
struct Port {
    const char* file;
    const char* unit;  // Tells it from all others.
    const char* source;
    const char* cpu_form;  // What follows it on PoCL. It may be empty.
    unsigned arithmetic;
    std::initializer_list<PortKernel> kernels;
    std::initializer_list<PortVariable> variables;
    std::initializer_list<size_t> initialised;  // The variables that portproof_initialise takes.
    const char* origin;  // Its CUDA file and the defines, as JSON for `portproof capture`.
};

struct HostKernel {
    const char* cuda_name;
    const void* stub;
};

enum class Storage { kDevice, kFixed, kManaged };

struct HostVariable {
    const char* cuda_name;
    void* address;
    size_t bytes;
    Storage storage;
};

template <class T> HostVariable symbol(const char* cuda_name, T& variable, Storage storage = Storage::kDevice)
{
    return {cuda_name, (void*)__builtin_addressof(variable), sizeof(T), std::is_const<T>::value ? Storage::kFixed : storage};
}

// Made before any static object of the program's, so that those can launch kernels.
struct Registration {
    Registration(const Port& (*port)(), std::initializer_list<HostKernel> kernels, std::initializer_list<HostVariable> variables);
};

}  // namespace portproof
