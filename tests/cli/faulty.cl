// Kernels for the sanitizer. Each takes two buffers of n floats, and runs in groups of 16.
#define KERNEL(name) __kernel void name(__global const float* x, __global float* y, int n, int step)
#define I ((int)get_global_id(0))
#define L ((int)get_local_id(0))

KERNEL(local_race) {
    __local float tile[16];
    tile[L] = x[I];
    y[I] = tile[15 - L];
}

KERNEL(race_between_groups) {
    if (I == 15) y[16] = 1;
    if (I == 16) y[16] = 2;
}

KERNEL(reads_past_the_end) { y[I] = x[I + 1]; }

KERNEL(writes_before_the_start_at_one_step) { y[I - (step == 7)] = x[I]; }

KERNEL(overruns_local) {
    __local float tile[16];
    volatile __local float* cells = tile;
    cells[L + 1] = x[I];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L) y[I] = cells[L + 1];
}

KERNEL(reads_unwritten_local) {
    __local float tile[16];
    if (L) tile[L] = x[I];
    y[I] = tile[L];
}

KERNEL(divergent_barrier) {
    if (I >= n - 3) return;
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Nothing is wrong with these.

static inline __attribute__((always_inline)) void set(__global float* restrict to) { *to = 1; }
KERNEL(same_value) { set(y); }

KERNEL(copies_unused_cells) {
    __local float tile[16], copy[16];
    if (L) tile[L] = x[I];
    copy[L] = tile[L];
    if (L) y[I] = copy[L];
}

KERNEL(numbers) { y[I] = n - 1 - I; }

// Had `numbers` not run in full, work-items would meet at y[0].
KERNEL(scatters) { y[(int)x[I]] = I + get_num_groups(0); }
