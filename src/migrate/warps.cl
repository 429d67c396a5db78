// Support functions, divided by blank lines. Each comes after those that it calls.

// A warp is 32 consecutive work-items in this order.
uint cuda_thread(void)
{
    return (uint)((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0));
}

uint cuda_threads(void)
{
    return (uint)(get_local_size(0) * get_local_size(1) * get_local_size(2));
}

uint cuda_exchange(uint value, uint lane, __local uint* lanes)
{
    uint thread = cuda_thread(), source = (thread & ~31u) + lane;
#if PORTPROOF_PTX
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(value) : "r"(source < cuda_threads() ? lane : thread & 31));
#elif PORTPROOF_SUB_GROUPS && defined(cl_intel_vec_len_hint)
    // On a CPU this is several times faster than a shuffle that spans vectors.
    lanes[thread] = value;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    value = lanes[source];
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
#elif PORTPROOF_SUB_GROUPS
    value = intel_sub_group_shuffle(value, lane);
#else
    lanes[thread] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = lanes[source < cuda_threads() ? source : thread];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return value;
}

ulong cuda_exchange_wide(ulong value, uint lane, __local uint* lanes)
{
    uint low = cuda_exchange((uint)value, lane, lanes);
    return upsample(cuda_exchange((uint)(value >> 32), lane, lanes), low);
}

uint cuda_shfl_lane(uint lane, uint width)
{
    return (cuda_thread() & 31 & ~(width - 1)) | (lane & (width - 1));
}

uint cuda_shfl_up_lane(uint delta, uint width)
{
    uint own = cuda_thread() & 31;
    return (own & (width - 1)) >= (delta & 31) ? own - (delta & 31) : own;
}

uint cuda_shfl_down_lane(uint delta, uint width)
{
    uint own = cuda_thread() & 31;
    return (own & (width - 1)) + (delta & 31) < width ? own + (delta & 31) : own;
}

uint cuda_shfl_xor_lane(uint bits, uint width)
{
    uint own = cuda_thread() & 31;
    return (own ^ (bits & 31)) <= (own | (width - 1)) ? own ^ (bits & 31) : own;
}

// `active` is false in a work-item whose CUDA thread would not make this call.
uint cuda_ballot(uint mask, int vote, bool active, __local uint* lanes)
{
    uint yes = active & (vote != 0), votes;
#if PORTPROOF_PTX
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }" : "=r"(votes) : "r"(yes));
#elif PORTPROOF_SUB_GROUPS
    votes = sub_group_reduce_add(yes << cuda_thread() % 32);
#else
    uint thread = cuda_thread(), first = thread & ~31u;
    lanes[thread] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    // PoCL can misread a branch between two barriers, so those who say no bring zero to a word of their own.
    atomic_or(lanes + select(thread, first, yes), yes << thread % 32);
    barrier(CLK_LOCAL_MEM_FENCE);
    votes = lanes[first];
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    return votes & mask;
}

int cuda_any(uint mask, int vote, bool active, __local uint* lanes)
{
    return cuda_ballot(mask, vote, active, lanes) != 0;
}

int cuda_all(uint mask, int vote, bool active, __local uint* lanes)
{
    return cuda_ballot(mask, !vote, active, lanes) == 0;
}

int cuda_uni(uint mask, int vote, bool active, __local uint* lanes)
{
    int every = cuda_all(mask, vote, active, lanes);
    return every | !cuda_any(mask, vote, active, lanes);
}

int cuda_syncthreads_count(int vote, bool active, __local uint* lanes)
{
    uint thread = cuda_thread(), yes = active & (vote != 0);
    lanes[thread] = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#ifdef POCL_DEVICE_ADDRESS_BITS
    atomic_add(lanes, yes); // PoCL can misread a branch between two barriers.
#else
    if (yes) atomic_inc(lanes);
#endif
    barrier(CLK_LOCAL_MEM_FENCE);
    int count = lanes[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return count;
}

int cuda_syncthreads_or(int vote, bool active, __local uint* lanes)
{
    return cuda_syncthreads_count(vote, active, lanes) != 0;
}

int cuda_syncthreads_and(int vote, bool active, __local uint* lanes)
{
    return cuda_syncthreads_count(!vote, active, lanes) == 0;
}

// A loop with a barrier in it goes on until no work-item is left in it.
bool cuda_any_left(bool looping, __local uint* lanes)
{
    return cuda_syncthreads_count(1, looping, lanes) != 0;
}

// Starts a kernel that has barriers. PoCL's search for values that the whole group shares makes mistakes,
// and it gives up at a branch like this one.
void cuda_start(void)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
    volatile int odd;
    volatile short even;
    if (get_local_id(0) & 1) odd = 0; else even = 0;
#endif
}

// PoCL 5 can lose work-items if it sees where a flag is cleared.
#ifdef POCL_DEVICE_ADDRESS_BITS
typedef volatile bool cuda_flag;
#else
typedef bool cuda_flag;
#endif

// Marks each end of a path that has barriers. Without the barrier, PoCL can let one work-item choose a branch for all.
// Without the store, PoCL 5 can crash where the paths join.
void cuda_regroup(void)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
    barrier(CLK_LOCAL_MEM_FENCE);
    volatile int kept = 0;
#endif
}

void cuda_assert(bool holds, int line)
{
    if (!holds) printf("assertion failed at line %d of the CUDA source\n", line);
}

// Intel's CPU runtime keeps one copy of -x for the whole group across a barrier, so the negation is hidden from it.
float cuda_negatef(float x)
{
#ifdef cl_intel_vec_len_hint
    return as_float(as_uint(x) ^ (uint)(get_local_size(0) != 0) << 31);
#else
    return -x;
#endif
}

// Intel's CPU runtime keeps one copy of -x for the whole group across a barrier, so the negation is hidden from it.
double cuda_negate(double x)
{
#ifdef cl_intel_vec_len_hint
    return as_double(as_ulong(x) ^ (ulong)(get_local_size(0) != 0) << 63);
#else
    return -x;
#endif
}
