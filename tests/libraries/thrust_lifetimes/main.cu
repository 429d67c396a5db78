// Counts the elements that are destroyed on the device, as a vector shrinks and ends.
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
// Thrust never destroys some of its own copies, so only differences are printed.
int count_alive()
{
    int count;
    cudaMemcpyFromSymbol(&count, alive, sizeof count);
    return count;
}
int main()
{
    int before = 0;
    {
        thrust::device_vector<Counted> all(3);
        all.resize(40, Counted(9));
        all.push_back(Counted(5));
        const thrust::host_vector<Counted> back = all;
        printf("values %d %d %d\n", back[0].value, back[39].value, back[40].value);
        before = count_alive();
        all.resize(2);
        printf("shrinking destroys %d\n", before - count_alive());
        before = count_alive();
    }
    printf("the end destroys %d\n", before - count_alive());
    thrust::device_vector<Plain> plain(2);
    set<<<1, 1>>>(plain.data().get());
    printf("with a host's destructor %d\n", Plain(plain[1]).value);
}
