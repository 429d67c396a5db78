// Methods that are called with no object, and with expressions among their template arguments or in their class's name.
enum Kind { Near, Far };
template <int N> struct Base {
    int first;
    __device__ int scaled() const { return first * N; }
};
struct Pair : Base<3> {
    int second;
    template <Kind K> __device__ int pick() const { return K == Far ? second : first; }
    template <class T> __device__ int sized() const { return second + sizeof(T); }
    __device__ int all(const Pair& other) const
    {
        return pick<Far>() + 7 * sized<decltype(other)>() + Base<1 + 2>::scaled() + Base<3>::first + other.pick<Near>();
    }
};

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Pair own, other;
    own.first = n[i] & 255, own.second = i;
    other.first = 3 * i, other.second = n[256 + i] & 255;
    on[i] = own.all(other);
}
