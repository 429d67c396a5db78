// Host classes around kernels, and device classes with constructors.
#include <cstdio>
#include <string>
#include <vector>

struct Backend {
    virtual ~Backend() = default;
    virtual void run() = 0;
};
template <class T> __global__ void set(T* x, T value) { *x = value; }
template <class T> struct OnDevice : Backend {
    T* x;
    void run() override { set<<<1, 1>>>(x, T(7)); }
};
template struct OnDevice<float>;

struct Model {
    static constexpr int kLayers = 3;
    std::string name;
    std::vector<float> depths;
    float speed;
};
__global__ void use_model(Model* model) { model->speed *= Model::kLayers; }

template <int N> struct Scaled {
    int value;
    Scaled() = default;
    __device__ constexpr Scaled(int given) : value(N * given) {}
};
struct Lane : Scaled<3> {
    int bits;
    __device__ Lane(int given) : Scaled<3>(given) { bits = __popc(given); }
};
__device__ Scaled<2> counter{21};

struct Longs { long at[5]; };
struct __align__(16) Aligned { float x; };
__global__ void report(Longs longs, Aligned aligned, float3 last)
{
    const Lane lane(7);
    printf("%s: %ld %g %g, %d %d %d\n", __func__, longs.at[4], aligned.x, last.z, lane.value, lane.bits, counter.value++);
}

// Each of these has the name of its kernel.
__global__ void negate(float* x) { *x = -*x; }
template <class T> __global__ void add(T* x, T more) { *x += more; }
static void negate(const Backend&, float* x) { negate<<<1, 1>>>(x); }
template <class T> void add(T* x) { add<<<1, 1>>>(x, T(100)); }

namespace other {
template <int N, class T> __global__ void set(T* x) { *x += N; }
}

int main()
{
    OnDevice<float> backend;
    cudaMallocManaged(&backend.x, sizeof(float));
    backend.run();
    negate(backend, backend.x);
    add(backend.x);
    other::set<1000><<<1, 1>>>(backend.x);
    Model* model;
    cudaMallocManaged(&model, sizeof *model);
    cudaDeviceSynchronize();
    new (model) Model{"layers", {1, 2}, 1500};
    use_model<<<1, 1>>>(model);
    for (int i = 0; i < 2; ++i) report<<<1, 1>>>({{1, 2, 3, 4, 5}}, {6}, {0, 0, 8});
    cudaDeviceSynchronize();
    printf("%g %s %g\n", *backend.x, model->name.c_str(), model->speed);
}
