/* CUDA's runtime API, with its forms for C++. */
#ifndef __CUDA_RUNTIME_H__
#define __CUDA_RUNTIME_H__

#include "cuda_runtime_api.h"

#ifdef __cplusplus
#ifdef __CUDACC__
#include "portproof/launch.h"
#include "portproof/names.h"
#endif

template <class T> cudaError_t cudaMalloc(T** pointer, size_t bytes) { return cudaMalloc((void**)pointer, bytes); }
template <class T> cudaError_t cudaMallocAsync(T** pointer, size_t bytes, cudaStream_t stream) { return cudaMallocAsync((void**)pointer, bytes, stream); }
template <class T> cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) { return cudaMallocPitch((void**)pointer, pitch, width, height); }
template <class T> cudaError_t cudaMallocManaged(T** pointer, size_t bytes, unsigned flags = cudaMemAttachGlobal) { return cudaMallocManaged((void**)pointer, bytes, flags); }
template <class T> cudaError_t cudaMallocHost(T** pointer, size_t bytes, unsigned flags = 0) { return cudaHostAlloc((void**)pointer, bytes, flags); }
template <class T> cudaError_t cudaHostAlloc(T** pointer, size_t bytes, unsigned flags) { return cudaHostAlloc((void**)pointer, bytes, flags); }
template <class T> cudaError_t cudaHostGetDevicePointer(T** on_device, void* on_host, unsigned flags) { return cudaHostGetDevicePointer((void**)on_device, on_host, flags); }
inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) { return cudaEventCreateWithFlags(event, flags); }

// The forms of CUDA 12 and older.
inline cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, int device, cudaStream_t stream = 0)
{
    return cudaMemPrefetchAsync(pointer, bytes, cudaMemLocation{device < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device}, 0, stream);
}
inline cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise advice, int device)
{
    return cudaMemAdvise(pointer, bytes, advice, cudaMemLocation{device < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device});
}
inline cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphNode_t* node, cudaGraphExecUpdateResult* result)
{
    cudaGraphExecUpdateResultInfo outcome = {cudaGraphExecUpdateError, nullptr, nullptr};
    const cudaError_t error = cudaGraphExecUpdate(executable, graph, &outcome);
    if (node) *node = outcome.errorNode;
    if (result) *result = outcome.result;
    return error;
}
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t*, char*, size_t)
{
    return cudaGraphInstantiate(executable, graph);
}

template <class T> cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice)
{
    return cudaMemcpyToSymbol((const void*)&symbol, from, bytes, offset, kind);
}
template <class T> cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = 0)
{
    return cudaMemcpyToSymbolAsync((const void*)&symbol, from, bytes, offset, kind, stream);
}
template <class T> cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost)
{
    return cudaMemcpyFromSymbol(to, (const void*)&symbol, bytes, offset, kind);
}
template <class T> cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = 0)
{
    return cudaMemcpyFromSymbolAsync(to, (const void*)&symbol, bytes, offset, kind, stream);
}
template <class T> cudaError_t cudaGetSymbolAddress(void** pointer, const T& symbol) { return cudaGetSymbolAddress(pointer, (const void*)&symbol); }
template <class T> cudaError_t cudaGetSymbolSize(size_t* bytes, const T& symbol) { return cudaGetSymbolSize(bytes, (const void*)&symbol); }

template <class T> cudaError_t cudaLaunchKernel(T* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes = 0, cudaStream_t stream = 0)
{
    return cudaLaunchKernel((const void*)kernel, grid, block, arguments, shared_bytes, stream);
}
template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* launch, void (*kernel)(Parameters...), Arguments&&... arguments)
{
    const auto with = [&](Parameters... converted) {
        void* values[] = {(void*)&converted..., nullptr};
        return cudaLaunchKernel((const void*)kernel, launch->gridDim, launch->blockDim, values, launch->dynamicSmemBytes, launch->stream);
    };
    return launch->numAttrs ? cudaErrorNotSupported : with(static_cast<Arguments&&>(arguments)...);
}
template <class T> cudaError_t cudaFuncSetSharedMemConfig(T*, cudaSharedMemConfig preference) { return cudaDeviceSetSharedMemConfig(preference); }
template <class T> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, T* kernel, int block_threads, size_t shared_bytes, unsigned)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, block_threads, shared_bytes);
}
template <class T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, T* kernel) { return cudaFuncGetAttributes(attributes, (const void*)kernel); }
template <class T> cudaError_t cudaFuncSetAttribute(T* kernel, cudaFuncAttribute attribute, int value) { return cudaFuncSetAttribute((const void*)kernel, attribute, value); }
template <class T> cudaError_t cudaFuncSetCacheConfig(T* kernel, cudaFuncCache preference) { return cudaFuncSetCacheConfig((const void*)kernel, preference); }
template <class T> cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T* kernel, int block_threads, size_t shared_bytes)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, block_threads, shared_bytes);
}

// The largest block among those that keep the most threads at work.
template <class T, class Shared>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* least_grid, int* block_threads, T* kernel, Shared shared_bytes_of, int most_threads = 0)
{
    cudaFuncAttributes attributes;
    int device = 0, multiprocessors = 0, most_at_work = 0;
    cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (!error) error = cudaGetDevice(&device);
    if (!error) error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
    if (error) return error;
    if (most_threads <= 0 || most_threads > attributes.maxThreadsPerBlock) most_threads = attributes.maxThreadsPerBlock;
    *least_grid = *block_threads = 0;
    for (int threads = most_threads; threads > 0 && !error; threads = (threads - 1) / 32 * 32) {
        int blocks = 0;
        error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes_of(threads));
        if (blocks * threads > most_at_work) {
            most_at_work = blocks * threads;
            *least_grid = blocks * multiprocessors;
            *block_threads = threads;
        }
    }
    return error;
}
template <class T> cudaError_t cudaOccupancyMaxPotentialBlockSize(int* least_grid, int* block_threads, T* kernel, size_t shared_bytes = 0, int most_threads = 0)
{
    return cudaOccupancyMaxPotentialBlockSizeVariableSMem(least_grid, block_threads, kernel, [=](int) { return shared_bytes; }, most_threads);
}

template <class T> cudaChannelFormatDesc cudaCreateChannelDesc() { return {0, 0, 0, 0, cudaChannelFormatKindNone}; }
#define PORTPROOF_FORMAT(T, lanes, kind)                                                          \
    template <> inline cudaChannelFormatDesc cudaCreateChannelDesc<T>()                           \
    {                                                                                             \
        const int bits = 8 * sizeof(T) / lanes;                                                   \
        return {bits, lanes > 1 ? bits : 0, lanes > 2 ? bits : 0, lanes > 2 ? bits : 0, cudaChannelFormatKind##kind}; \
    }
#define PORTPROOF_FORMATS(T, name, kind) \
    PORTPROOF_FORMAT(T, 1, kind) PORTPROOF_FORMAT(name##1, 1, kind) PORTPROOF_FORMAT(name##2, 2, kind) PORTPROOF_FORMAT(name##4, 4, kind)
PORTPROOF_FORMAT(char, 1, Signed)
PORTPROOF_FORMATS(signed char, char, Signed)
PORTPROOF_FORMATS(unsigned char, uchar, Unsigned)
PORTPROOF_FORMATS(short, short, Signed)
PORTPROOF_FORMATS(unsigned short, ushort, Unsigned)
PORTPROOF_FORMATS(int, int, Signed)
PORTPROOF_FORMATS(unsigned, uint, Unsigned)
PORTPROOF_FORMATS(float, float, Float)
#undef PORTPROOF_FORMATS
#undef PORTPROOF_FORMAT
inline cudaChannelFormatDesc cudaCreateChannelDescHalf() { return {16, 0, 0, 0, cudaChannelFormatKindFloat}; }

#endif
#endif
