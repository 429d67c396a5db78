// Counts the elements that are alive on the device, as a vector grows, shrinks and ends.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>
__device__ int alive;
struct Counted {
    int value;
    __host__ __device__ static void add(int change)
    {
#ifdef __CUDA_ARCH__
        atomicAdd(&alive, change);
#endif
    }
    __host__ __device__ Counted(int value = 7) : value(value) { add(1); }
    __host__ __device__ Counted(const Counted& other) : value(other.value) { add(1); }
    __host__ __device__ ~Counted() { add(-1); }
    Counted& operator=(const Counted&) = default;
};
struct Plain { int value; ~Plain() {} };
__global__ void set(Plain* plain) { plain[1].value = 4; }
void show(int value)
{
    int count;
    cudaMemcpyFromSymbol(&count, alive, sizeof count);
    printf("%d alive, value %d\n", count, value);
}
int main()
{
    {
        thrust::device_vector<Counted> all(3);
        show(Counted(all[2]).value);
        all.resize(40, Counted(9));
        all.push_back(Counted(5));
        const thrust::host_vector<Counted> back = all;
        show(back[0].value + back[39].value + back[40].value);
        all.resize(2);
        show(0);
    }
    thrust::device_vector<Plain> plain(2);
    set<<<1, 1>>>(plain.data().get());
    show(Plain(plain[1]).value);
}
