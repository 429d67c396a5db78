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

KERNEL(reads_past_the_end_in_one_row) {
    if (get_global_id(1) == 77 && x[n + I] == 3) y[0] = 1;
}

KERNEL(reads_past_the_end_at_one_step) { y[I] = x[I + (step == 11)]; }

KERNEL(reads_before_the_start) { y[I] = x[I - 2]; }

KERNEL(race_between_rows_of_groups) {
    if (I == 0) y[get_group_id(1)] += y[get_group_id(1) ^ 1];
}

KERNEL(sums_from_unwritten_private) {
    float4 sum;
    sum.xyz = 0;
    sum += x[I];
    y[I] = sum.x + sum.w;
}

KERNEL(minimum_from_unwritten_private) {
    float least;
    y[I] = fmin(least, x[I] - 5);
}

KERNEL(counts_in_unwritten_local) {
    __local int count;
    atom_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L == 0) atomic_add((__global int*)y, count);
}

typedef struct { char tag; float value; double weight; } __attribute__((aligned(32))) Record;

KERNEL(forgets_a_field) {
    Record record;
    record.tag = 1;
    record.weight = 2;
    if (I == 0) *(__global Record*)y = record;
}

#define ADD(space, to, amount) { \
    uint seen = as_uint(*(to)), old; \
    do { old = seen; seen = SWAP((volatile space uint*)(to), old, as_uint(as_float(old) + (amount))); } \
    while (seen != old); }
#define SWAP atomic_cmpxchg

KERNEL(reads_a_sum_before_the_barrier) {
    __local float sum;
    if (L == 0) sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    ADD(__local, &sum, x[I]);
    y[I] = sum;
}

KERNEL(swaps_without_a_loop) {
    uint old = as_uint(y[0]);
    atomic_cmpxchg((__global uint*)y, old, as_uint(as_float(old) + 1));
}

KERNEL(takes_a_ticket_in_two_steps) {
    int ticket = *(volatile __global int*)y;
    atomic_inc((__global int*)y);
    if (ticket < 0) y[1] = 0;
}

// The last group to finish sums what all have left. Step 0 is right, 1 has no fence, and 2 trusts the group's id.
KERNEL(last_group_sums) {
    __local int is_last;
    __global int* done = (__global int*)y;
    if (L == 0) {
        y[2 + get_group_id(0)] = x[I] + 1;
        if (step != 1) mem_fence(CLK_GLOBAL_MEM_FENCE);
        int ticket = atomic_inc(done);
        is_last = (step == 2 ? get_group_id(0) : ticket) == get_num_groups(0) - 1;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_last && L == 3) {
        for (int g = 0; g < get_num_groups(0); g++) y[1] += y[2 + g];
        *done = 0;
    }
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

KERNEL(adds_floats) { ADD(__global, y + I % 4, x[I] + 1); }

KERNEL(raises_a_maximum) {
    if (I > *(__global int*)y) atomic_max((__global int*)y, I);
}

KERNEL(copies_padding) {
    __local Record records[16];
    Record record;
    record.tag = 1;
    record.value = x[I];
    record.weight = 2;
    records[L] = record;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (I == 0) *(__global Record*)y = records[3];
    if (I == 1) ((__global Record*)y)[1] = record;
}

KERNEL(leaves_lanes_unused) {
    float4 four;
    four.xy = x[I];
    float3 three;
    three.x = 1; three.y = 2; three.z = (four * 2).y;
    if (I == 0) *(__global float3*)y = three;
    if (I == 1) vstore3(three, 2, y);
    if (I == 2) ((__global float4*)y)[3] = four;
}

KERNEL(stores_halves) { vstore_half(vload_half(I, (__global const half*)x) + vload4(I / 4, x).y, I, (__global half*)y); }

KERNEL(copies_asynchronously) {
    __local float tile[16];
    event_t copied = async_work_group_copy(tile, x + I - L, 16, 0);
    wait_group_events(1, &copied);
    y[I] = tile[15 - L];
}

KERNEL(knows_its_grid) {
    size_t id = get_group_id(0) * get_local_size(0) + L + get_global_offset(0);
    y[id == I && get_global_size(0) == n && get_num_groups(0) * 16 == n ? I : -1] = 1;
}

KERNEL(loops) {
    float sum = 0;
    for (int i = 0; i < step; i++) sum += x[i % n];
    y[I] = sum;
}
