// Destructors of members, bases, arrays and templates on each way out; bit-fields; packing; pointers to members.
#include <new>
template <class T> struct Mark {
    T* log;
    T digit;
    __device__ ~Mark() { *log = *log * 7 + digit; }
};
struct Outer : Mark<unsigned> {
    Mark<unsigned> inner[2];
    __device__ Outer(unsigned* log) : Mark<unsigned>{log, 1}, inner{{log, 2}, {log, 3}} {}
    __device__ ~Outer() { *log += 1000; }
};
struct Flags { unsigned char kind : 3, : 2, last : 3; short plain; long long wide : 40; int tail : 5; bool on : 1; };
#pragma pack(push, 2)
struct Tight { char tag; int value; double real; };
#pragma pack(pop)
struct Point { int x, y, z; };
struct Counter { int count = 9; };
__device__ int table[4] = {5, 6, 7, 8};
__device__ int* const halves[2] = {table, &table[2]};

__device__ unsigned walk(unsigned* log, int stop)
{
    Mark<unsigned> whole{log, 4};
    for (int i = 0; i < 4; ++i) {
        Mark<unsigned> pass{log, 5};
        if (i == 0) continue;
        if (i == stop) break;
        if (i + 3 == stop) return *log + 1;
    }
    Outer outer(log);
    return *log;
}

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, *out = on + 8 * i;
    unsigned log = 0;
    out[0] = walk(&log, i % 7);
    out[1] = log;
    Flags flags = {(unsigned char)(i & 7), 5, 9, -3};
    flags.wide *= n[i] * 1000003LL;
    flags.tail += n[i];
    flags.on = n[i] & 2;
    int before = flags.kind++;
    out[2] = flags.wide >> 12 ^ flags.tail * 64 ^ flags.kind ^ before << 3 ^ flags.on << 20 ^ flags.last << 24 ^ sizeof flags << 27;
    Tight tight[2] = {{1, n[i], 0.5}, {2, i, 1.5}};
    out[3] = tight[i & 1].value + sizeof(Tight) * tight[1].real;
    Point point = {1, 2, n[i]};
    int Point::*axis = i & 1 ? &Point::y : &Point::z;
    point.*axis += 10;
    out[4] = (&point)->*axis + point.y;
    int a = 1, b = 2;
    (n[i] > 0 ? a : b) += 5;
    ++(i & 1 ? a : b);
    Point other = point;
    (i & 2 ? point : other).x = 40;
    out[5] = a * 100 + b + point.x * 1000;
    __shared__ Counter counters[64];
    Counter* made = new (counters + t) Counter;
    made->count += i;
    out[6] = counters[t].count + halves[i & 1][1];
    out[7] = R"(a"b\n)"[i % 5] + R"x(1
)")x"[i % 4];
}
