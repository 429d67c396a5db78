// What every file of random kernels starts with. A kernel runs as 2 blocks of 64 threads.
#include <stdint.h>

#define SEVEN 7
#define FULL_MASK 0xffffffffu
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define CLAMP(x, low, high) clamped(x, low, high)
#define EXCHANGE(cells, to, value, from) \
    do {                                 \
        cells[threadIdx.x] = value;      \
        __syncthreads();                 \
        to = cells[from];                \
        __syncthreads();                 \
    } while (0)

constexpr int kFive = 5;
enum Colour { Red, Green = 3 };

// NaN gives `low`.
template <class T> __device__ T clamped(T x, int low, int high) { return x > low ? (x < high ? x : high) : low; }
template <class T, int N> __device__ T shrink(T a, T b) { return a > b ? a / N : b; }
template <class T> __device__ void trade(T& a, T& b)
{
    T held = a;
    a = b;
    b = held;
}

template <class T> __device__ T warp_greatest(T value)
{
    for (int distance = 16; distance > 0; distance /= 2) {
        T other = __shfl_xor_sync(FULL_MASK, value, distance);
        if (other > value) value = other;
    }
    return value;
}

template <class T> __device__ T mirrored(T* cells, T value)
{
    cells[threadIdx.x] = value;
    __syncthreads();
    value = cells[63 - threadIdx.x];
    __syncthreads();
    return value;
}

// Folds a value's bits into a hash. All NaNs are the same.
template <class T> __device__ void note(unsigned long long& hash, T value) { hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15ULL + value; }
__device__ void note(unsigned long long& hash, float value) { note(hash, value != value ? 1 : __float_as_int(value)); }
__device__ void note(unsigned long long& hash, double value) { note(hash, value != value ? 1 : __double_as_longlong(value)); }

// What the statements of constructs.rs use.
struct Scope {
    unsigned long long& hash;
    int mark;
    __device__ ~Scope() { note(hash, mark); }
};
struct Bits { unsigned low : 5; int middle : 11; bool flag : 1; unsigned long long wide : 37; };
struct __attribute__((packed)) Packed { char tag; unsigned value; short last; };
struct Padded { char tag; int value; };
union Overlay { Padded padded; unsigned words[2]; };
struct Pair { unsigned a, b; };
__device__ unsigned bump(unsigned& count) { return count = count * 5 + 1; }
__device__ Pair pair_from(unsigned& count) { return {bump(count), 7}; }
__device__ unsigned both(unsigned a, unsigned b) { return a * 1000 + b; }
template <class T, class U> __device__ __noinline__ T overwritten(T* whole, U* part, U value)
{
    *whole = 1;
    *part = value;
    return *whole;
}
