// How objects are made, captured and taken apart.
struct Counter {
    int count;
    __device__ Counter() : count(threadIdx.x) {}
    __device__ ~Counter() {}
};

template <class T> struct Scaled {
    T scale;
    __device__ Scaled(T by = 3) : scale(by) {}
};

template <class T> struct Biased : Scaled<T> {
    T bias = this->scale + 1;
    __device__ T operator()(T x) const { return x * this->scale + bias; }
};

struct Cell { float low = -1, high = 2; };
struct Lane { int first; int own = threadIdx.x % 32; Counter counter; };

class Grid {
    Counter counters[2];
    Biased<int> map;
    int widths[3], gaps[2];

public:
    Cell cells[2];
    __device__ Grid(int width) : widths{width, 2 * width}, gaps() {}
    __device__ Grid() : Grid(5) { cells[1].low = 7; }
    __device__ int sum() const
    {
        auto part = [&](int i) { return widths[i] + map(this->widths[i]); };
        return counters[1].count + gaps[1] + part(0) + part(1) + part(2);
    }
};

__global__ void construction(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Grid grid, wide(n[i] & 15);
    Cell cells[3] = {{f[256 + i], 4}};
    Counter counters[2][2];
    Lane lane{i}, other;
    Cell named = {.high = 9};
    static const Cell fixed;
    on[i] = grid.sum() + 100 * wide.sum() + counters[1][1].count;
    on[256 + i] = lane.first + lane.own + lane.counter.count + other.own;
    of[i] = grid.cells[1].low + wide.cells[0].high + cells[0].low + cells[2].high + named.low * named.high + fixed.high;
}

struct Accumulate {
    float& total;
    const float (&weights)[2];
    __device__ void operator()(float x) const { total += weights[1] * x; }
};

class Writer {
    int& place;

public:
    __device__ explicit Writer(int& to) : place(to) {}
    __device__ void put(int value) { place = value; }
};

template <class F> __device__ void thrice(F function) { function(1); function(2); function(3); }
template <class F> struct Kept { F function; __device__ int at(int x) const { return function(x); } };
template <class F> __device__ int through(F inner) { return [&] { return inner(1); }() + Kept<F>{inner}.at(2); }
__device__ auto adder(int amount) { return [amount](int x) { return x + amount; }; }
__device__ int doubled(int x) { return 2 * x; }
__device__ int negated(int x) { return -x; }
template <int (*function)(int)> __device__ int fixed_choice(int x) { return function(x); }
__device__ int choice(int (*first)(int), int x, int (*second)(int)) { return first(second(x) + 1); }

__global__ void functors(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, seed = n[i] & 255, table[2] = {i, 3};
    float total = 0, weights[2] = {1, 2};
    thrice(Accumulate{total, weights});
    of[i] = total;

    auto next = [seed, table, step = i % 3, &total]() mutable { total++; table[0]++; return seed += step + table[0]; };
    auto early = [=] { return seed + n[i] % 7; };
    seed = 1000;
    next();
    auto copy = next;
    auto nested = [seed]() mutable {
        [&] { seed *= 2; }();
        return seed;
    };
    nested();
    Writer(on[i]).put(next() + 3 * copy() + 5 * early() + 7 * seed + table[0] + nested());
    of[256 + i] = total;
    int level = 1;
    auto outer_level = [&] { return level; };
    for (int level = 50; level < 51; level++) on[512 + i] = level + outer_level();
    auto frozen = [i, table] { return [&] { return i + table[1]; }(); };
    on[768 + i] = frozen() + through([&](int j) { return seed + j; });
    on[256 + i] = adder(i)(4) + fixed_choice<doubled>(i) + fixed_choice<negated>(3) + choice(doubled, i, negated) * choice(negated, i, doubled);
}

struct Span { int first, last; };
__device__ Span span_of(int i) { return {i, i + 3}; }

struct Steps {
    int at, stop, step;
    __device__ Steps begin() const { return *this; }
    __device__ int end() const { return stop; }
    __device__ bool operator!=(int limit) const { return at < limit; }
    __device__ void operator++() { at += step; }
    __device__ int operator*() const { return at; }
};

template <class... T> __device__ int sum_of(T... values) { return (values + ... + 1); }
template <class... T> __device__ bool all_positive(T... values) { return ((values > 0) && ...); }

__device__ int tickets()
{
    static int taken = 5;
    return atomicAdd(&taken, 1) >= 5;
}

#define EDGE 16
constexpr int HALO = 2;
enum class Edge : unsigned char { Open = 1, Rigid = 200 };
enum Mask : unsigned { LOW = 1 };

__global__ void statements(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    Span spans[2] = {span_of(i), {1, n[i] & 7}};
    for (auto& [first, last] : spans) last += first;
    auto [low, high] = spans[1];
    low = 50;
    const auto [x, y] = make_float2(f[256 + i], 2);
    for (int k : Steps{i, 300, 64})
        if (int rest = k % 3) sum += rest * k;
        else if (int part = k / 2; part > 40 and not(k & 1)) sum -= part;
    on[i] = sum + low + high + spans[1].first + spans[0].last + sum_of(i, 2, 3) + all_positive(i, 1) + tickets();
    of[i] = x * y;

    int CLK_RATE = i & 3, slots[3] = {}, k = 0;
    while (int left = CLK_RATE--) {
        if (left == 2) [[unlikely]] continue;
        sum += left;
    }
    switch (i & 1 ? Edge::Open : Edge::Rigid) {
    case Edge::Open: sum += (LOW - 2) / 2; [[fallthrough]];
    case Edge::Rigid: sum ^= (int)Edge::Rigid + sizeof(spans);
    }
    int padded[EDGE + HALO] = {};  // No trigraph takes the next line, does it??/
    slots[k] = k + (compl padded[0]);
    slots[1] += k++;
    on[256 + i] = sum ^ (slots[0] + 10 * slots[1] + 100 * slots[2]);
}
