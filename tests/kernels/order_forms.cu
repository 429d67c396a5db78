// The operands of an assignment, a shift, a subscript, a list and a call act on one another.
struct Pair { int a, b; };
struct Cell {
    int value;
    __device__ void operator+=(Cell other) { value += other.value; }
    __device__ int with(int other) const { return value * 100 + other; }
};
struct Queue {
    Pair items[4];
    int size;
    __device__ Pair make(int value) { return {++size, value}; }
    __device__ void add(int value) { items[size] = make(value); }
};
__device__ int bump(int* count) { return ++*count; }
__device__ float2 issue(int& count) { return make_float2(++count, 7); }
__device__ int both(int a, int b) { return a * 100 + b; }

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, *out = on + 8 * i, x = n[i] & 1;
    Queue queue = {};
    queue.add(n[i]);
    out[0] = queue.items[0].b * 3 + queue.items[1].b;
    Cell cells[8] = {{1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}};
    cells[x++] += Cell{x};
    out[1] = cells[0].value * 100 + cells[1].value;
    out[2] = cells[x++].with(x);
    out[3] = both(x++, x++) + both(x, bump(&x));
    out[4] = x << bump(&x);
    Pair pair = {x++, x++};
    out[5] = both(pair.a, pair.b);
    const int* next = n + i;
    out[6] = (next++)[next - n];
    out[7] = x++ + 100 * x;
    float2 reals[3] = {};
    int count = 0;
    reals[count] = issue(count);
    of[i] = reals[0].y * 10 + reals[1].y;
    int whole = 1;
    whole += 0.5f * bump(&whole);
    of[256 + i] = whole;
}
