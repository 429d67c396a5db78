// What host code needs besides the prelude, so that libclang keeps its launches. Nothing here is ever translated.


struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor, sharedMemPerBlockOptin, totalConstMem;
    int major, minor, warpSize, regsPerBlock, multiProcessorCount, maxThreadsPerBlock, maxThreadsPerMultiProcessor;
    int maxThreadsDim[3], maxGridSize[3];
};
typedef struct cudaArray* cudaArray_t;
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
struct cudaPointerAttributes { cudaMemoryType type; int device; void *devicePointer, *hostPointer; };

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
const char* cudaGetErrorName(cudaError_t);

// Other common calls. Each that is missing here costs one more reading of the file.
#define PORTPROOF_CALL(name) template <class... A> cudaError_t cuda##name(A&&...);
PORTPROOF_CALL(MemcpyAsync) PORTPROOF_CALL(MemsetAsync) PORTPROOF_CALL(MemcpyToSymbol) PORTPROOF_CALL(MemcpyFromSymbol)
PORTPROOF_CALL(MallocHost) PORTPROOF_CALL(FreeHost) PORTPROOF_CALL(HostRegister) PORTPROOF_CALL(PointerGetAttributes)
PORTPROOF_CALL(GetDevice) PORTPROOF_CALL(SetDevice) PORTPROOF_CALL(GetDeviceCount) PORTPROOF_CALL(GetDeviceProperties)
PORTPROOF_CALL(StreamCreate) PORTPROOF_CALL(StreamDestroy) PORTPROOF_CALL(StreamSynchronize) PORTPROOF_CALL(PeekAtLastError)
PORTPROOF_CALL(EventCreate) PORTPROOF_CALL(EventDestroy) PORTPROOF_CALL(EventRecord) PORTPROOF_CALL(EventSynchronize)
PORTPROOF_CALL(EventElapsedTime)
