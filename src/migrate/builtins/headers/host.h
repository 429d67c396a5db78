// What host code needs besides the prelude, so that libclang keeps its launches. Nothing here is ever translated.
#undef __global__
#define __global__ __attribute__((global, deprecated("kernel")))

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, sharedMemPerBlockOptin, totalConstMem;
    int major, minor, warpSize, regsPerBlock, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
    int maxThreadsDim[3], maxGridSize[3];
};
typedef struct cudaArray* cudaArray_t;

// The type of what a missing header would declare.
struct portproof_any {
    template <class... A> portproof_any(const A&...);
    template <class T> operator T() const;
};

template <class T> cudaError_t cudaMalloc(T**, size_t);
template <class T> cudaError_t cudaMallocManaged(T**, size_t, unsigned = 1);
cudaError_t cudaFree(const void*);
cudaError_t cudaMemcpy(void*, const void*, size_t, cudaMemcpyKind);
cudaError_t cudaMemset(void*, int, size_t);
const char* cudaGetErrorString(cudaError_t);
