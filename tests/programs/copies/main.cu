// Pitched, 3D, pinned, mapped and stream-ordered memory, with their copies and fills.
#include <cstdio>
#include <numeric>
#include <vector>

__global__ void mark(cudaPitchedPtr volume, int height)
{
    int* row = (int*)((char*)volume.ptr + (blockIdx.y * height + blockIdx.x) * volume.pitch);
    row[threadIdx.x] += 1000 * blockIdx.y;
}
__global__ void twice(int* x) { x[threadIdx.x] *= 2; }
__managed__ int total = 7;
__global__ void add_up(const int* x) { atomicAdd(&total, x[threadIdx.x]); }

void show(const char* what, const int* x, int count)
{
    unsigned sum = 0;
    for (int i = 0; i < count; ++i) sum = sum * 31 + x[i];
    printf("%s: %u %s\n", what, sum, cudaGetErrorName(cudaGetLastError()));
}

int main()
{
    const int width = 5, height = 4, depth = 3, row = width * sizeof(int), count = width * height * depth;
    std::vector<int> host(count), back(count);
    std::iota(host.begin(), host.end(), 1);

    int* plane;
    size_t pitch;
    cudaMallocPitch(&plane, &pitch, row, height);
    cudaMemcpy2D(plane, pitch, host.data(), row, row, height, cudaMemcpyHostToDevice);
    cudaMemset2D((char*)plane + pitch + 4, pitch, 1, 6, 2);
    cudaMemcpy2D(back.data(), row, plane, pitch, row, height, cudaMemcpyDefault);
    show("2D", back.data(), count);

    cudaPitchedPtr volume;
    cudaMalloc3D(&volume, make_cudaExtent(row, height, depth));
    cudaMemset3D(volume, 0, make_cudaExtent(row, height, depth));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(host.data(), row, width, height);
    copy.dstPtr = volume;
    copy.srcPos = make_cudaPos(4, 1, 0);
    copy.dstPos = make_cudaPos(0, 0, 1);
    copy.extent = make_cudaExtent(row - 4, height - 1, depth - 1);
    copy.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&copy);
    mark<<<dim3(height, depth), width>>>(volume, height);
    copy = {};
    copy.srcPtr = volume;
    copy.dstPtr = make_cudaPitchedPtr(back.data(), row, width, height);
    copy.extent = make_cudaExtent(row, height, depth);
    copy.kind = cudaMemcpyDeviceToHost;
    cudaMemcpy3D(&copy);
    show("3D", back.data(), count);

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    int *pinned, *ordered, *mapped;
    cudaHostAlloc(&pinned, 8 * sizeof(int), cudaHostAllocMapped);
    std::iota(pinned, pinned + 8, 10);
    cudaMallocAsync(&ordered, 8 * sizeof(int), stream);
    cudaMemcpyAsync(ordered, pinned, 8 * sizeof(int), cudaMemcpyHostToDevice, stream);
    twice<<<1, 4, 0, stream>>>(ordered + 2);
    cudaMemsetAsync(ordered + 7, 0, sizeof(int), stream);
    cudaMemcpyAsync(pinned, ordered, 8 * sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaFreeAsync(ordered, stream);
    cudaStreamSynchronize(stream);
    show("stream-ordered", pinned, 8);

    cudaHostGetDevicePointer(&mapped, pinned, 0);
    twice<<<1, 8>>>(mapped);
    total += 1;
    add_up<<<1, 8>>>(mapped);
    cudaDeviceSynchronize();
    show("mapped", pinned, 8);
    show("managed variable", &total, 1);

    cudaHostRegister(host.data(), count * sizeof(int), cudaHostRegisterMapped);
    cudaHostGetDevicePointer(&mapped, host.data(), 0);
    twice<<<1, 8>>>(mapped + 3);
    cudaDeviceSynchronize();
    cudaHostUnregister(host.data());
    show("registered", host.data(), count);

    for (void* pointer : {(void*)plane, (void*)pinned, (void*)back.data()}) {
        cudaPointerAttributes attributes;
        cudaPointerGetAttributes(&attributes, pointer);
        printf("kind %d\n", attributes.type);
    }
}
