
// The CPU form. A twin is launched with groups of one work-item, and a last argument that holds the extents of
// CUDA's block and the grid's x. Along y and z there is a group for each block; along x, a group takes a run of blocks.
#define CPU__INLINE static inline __attribute__((always_inline))
#pragma clang diagnostic ignored "-Weverything"

typedef struct {
    uint size[3], groups[3], group[3];
} cpu__Block;

// The threads that take part lie within these bounds. If it is full, all of those do.
typedef struct {
    int x0, x1, y0, y1, z0, z1;
    bool is_full;
} cpu__Box;

// One loop and not two, which compiles faster.
#define CPU__EACH_ROW(box)                                                                                   \
    _Pragma("clang loop vectorize(disable) unroll(disable)")                                                 \
    for (int cpu__y = box.y0, cpu__z = box.z0; cpu__z < box.z1;                                              \
         cpu__z += cpu__y + 1 == box.y1, cpu__y = cpu__y + 1 == box.y1 ? box.y0 : cpu__y + 1)

// The bounds and the number of the threads that have passed a test.
typedef struct {
    int x0, x1, y0, y1, z0, z1, count;
} cpu__Tally;

CPU__INLINE int cpu__min(int a, int b) { return a < b ? a : b; }
CPU__INLINE int cpu__max(int a, int b) { return a > b ? a : b; }

CPU__INLINE void cpu__count(cpu__Tally* tally, bool passes, int x, int y, int z)
{
    tally->x0 = cpu__min(tally->x0, passes ? x : INT_MAX);
    tally->y0 = cpu__min(tally->y0, passes ? y : INT_MAX);
    tally->z0 = cpu__min(tally->z0, passes ? z : INT_MAX);
    tally->x1 = cpu__max(tally->x1, passes ? x + 1 : 0);
    tally->y1 = cpu__max(tally->y1, passes ? y + 1 : 0);
    tally->z1 = cpu__max(tally->z1, passes ? z + 1 : 0);
    tally->count += passes;
}

// A test that does not depend on x was made in one column, and one that does not depend on y and z in one row.
CPU__INLINE void cpu__narrow(cpu__Box* box, const cpu__Tally* tally, bool along_x, bool along_rows)
{
    int threads = 1;
    if (tally->count == 0) {
        box->x1 = box->x0;
        return;
    }
    if (along_x) {
        box->x0 = tally->x0, box->x1 = tally->x1;
        threads *= box->x1 - box->x0;
    }
    if (along_rows) {
        box->y0 = tally->y0, box->y1 = tally->y1, box->z0 = tally->z0, box->z1 = tally->z1;
        threads *= (box->y1 - box->y0) * (box->z1 - box->z0);
    }
    box->is_full &= tally->count == threads;
}

// Local memory has one work-item, and so needs no lock. Nor does a swap that would fail.
#define CPU__ATOMIC CPU__INLINE __attribute__((overloadable))
#define CPU__UPDATE(T, name, operator)                                                                 \
    CPU__ATOMIC T cpu__##name(volatile __global T* at, T value) { return name(at, value); }            \
    CPU__ATOMIC T cpu__##name(volatile __local T* at, T value) { T old = *at; *at = (ulong)old operator value; return old; }
#define CPU__SWAP(T, name)                                                                             \
    CPU__ATOMIC T cpu__##name(volatile __global T* at, T seen, T value) { T old = *at; return old == seen ? name(at, seen, value) : old; } \
    CPU__ATOMIC T cpu__##name(volatile __local T* at, T seen, T value) { T old = *at; *at = old == seen ? value : old; return old; }
#define CPU__NARROW_ATOMICS(T) CPU__UPDATE(T, atomic_add, +) CPU__UPDATE(T, atomic_or, |) CPU__SWAP(T, atomic_cmpxchg)
#define CPU__WIDE_ATOMICS(T) CPU__UPDATE(T, atom_add, +) CPU__SWAP(T, atom_cmpxchg)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
CPU__NARROW_ATOMICS(int) CPU__NARROW_ATOMICS(uint)
CPU__WIDE_ATOMICS(int) CPU__WIDE_ATOMICS(uint) CPU__WIDE_ATOMICS(long) CPU__WIDE_ATOMICS(ulong)
