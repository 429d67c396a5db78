// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: a7357979994a2678
// VEGAS Monte Carlo integration in the style of m-Cubes: the unit cube is cut into equal cubes, each gets the
// same number of samples, and a grid of bins on each axis draws the samples to where the integrand is large.

// portproof: may run in its CPU form

#ifndef cl_khr_fp64
#error "this port needs double precision"
#endif
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define blockIdx ((uint3)((uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2)))
#define threadIdx ((uint3)((uint)get_local_id(0), (uint)get_local_id(1), (uint)get_local_id(2)))

// AMD's compiler allows a group only 256 work-items, unless it is told of more.
#ifdef __AMDGCN__
#define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, 1024)))
#endif

// A host defines PORTPROOF_WHOLE_WARPS if the rows of every block are whole warps. Intel's sub-groups can then be those.
#if defined(PORTPROOF_WHOLE_WARPS) && defined(cl_intel_required_subgroup_size) && !defined(PORTPROOF_SUB_GROUPS)
#define PORTPROOF_SUB_GROUPS 1
#endif
#if PORTPROOF_SUB_GROUPS
#define __kernel __kernel __attribute__((intel_reqd_sub_group_size(32)))
#endif

// NVIDIA's compiler takes PTX, which is faster and means the same. Cards before Pascal need -DPORTPROOF_PTX=0.
#if defined(__NV_CL_C_VERSION) && !defined(PORTPROOF_PTX)
#define PORTPROOF_PTX 1
#endif

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// The GPU's conversion, which clamps and has a fixed answer for NaN.
int cuda_double2int_rz(double x)
{
#if PORTPROOF_PTX
    int whole;
    asm("cvt.rzi.s32.f64 %0, %1;" : "=r"(whole) : "d"(x));
    return whole;
#else
    return isnan(x) ? INT_MIN : x <= (double)INT_MIN ? INT_MIN : x >= (double)INT_MAX ? INT_MAX : (int)x;
#endif
}

// As on the GPU, a NaN is ignored and -0 is below +0.
double cuda_fmax(double a, double b)
{
#if PORTPROOF_PTX
    asm("max.f64 %0, %0, %1;" : "+d"(a) : "d"(b));
    return a;
#else
    return a > b || isnan(b) || (a == b && signbit(b)) ? a : b;
#endif
}

// One multiplication rounds a square correctly, where a device's `pow` takes a hundred. It is never fused.
double cuda_pow_double(double x, double y)
{
#pragma OPENCL FP_CONTRACT OFF
    return y == 2 ? x * x : pow(x, y);
}

double cuda_atomicAdd_double_global(volatile __global double* address, double value)
{
#if PORTPROOF_PTX
    asm volatile("atom.global.add.f64 %0, [%1], %0;" : "+d"(value) : "l"((ulong)address) : "memory");
    return value;
#else
    ulong old, seen = 0;
    do {
        old = seen;
        seen = atom_cmpxchg((volatile __global ulong*)address, old, as_ulong(as_double(old) + value));
    } while (seen != old);
    return as_double(old);
#endif
}

// Intel's CPU runtime can give a work-item another's b in a fused a - b * c that is beside a barrier.
#ifdef cl_intel_vec_len_hint
#pragma OPENCL FP_CONTRACT OFF
#endif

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

uint cuda_shfl_down_lane(uint delta, uint width)
{
    uint own = cuda_thread() & 31;
    return (own & (width - 1)) + (delta & 31) < width ? own + (delta & 31) : own;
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

// Marks each end of a path that has barriers. Without the barrier, PoCL can let one work-item choose a branch for all.
// Without the store, PoCL 5 can crash where the paths join.
void cuda_regroup(void)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
    barrier(CLK_LOCAL_MEM_FENCE);
    volatile int kept = 0;
#endif
}

double cuda_shfl_down_double(double value, uint lane, int width, __local uint* lanes)
{
    return as_double(cuda_exchange_wide(as_ulong(value), cuda_shfl_down_lane(lane, width), lanes));
}

// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma("clang loop vectorize(disable)") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif

#ifndef DIM
#define DIM 5
#endif
#define THREADS 128

typedef struct Plan {
    int strata;           // cubes along an axis
    int cubes;            // strata^DIM
    int cubes_per_thread;
    int samples;          // in each cube
    int bins;             // on each axis
    unsigned seed;
} Plan;

// f1 = cos(sum of i x_i)
typedef struct Oscillatory {
    char unused;
} Oscillatory;

// Philox 4x32 with ten rounds. Its output depends only on the counter and the key, so every device draws the same points.
uint4 philox(uint4 counter, uint2 key)
{
    for (int round_ = 0; round_ < 10; ++round_) {
        unsigned high0 = mul_hi(0xD2511F53u, counter.x), low0 = 0xD2511F53u * counter.x;
        unsigned high1 = mul_hi(0xCD9E8D57u, counter.z), low1 = 0xCD9E8D57u * counter.z;
        counter = (uint4)(high1 ^ counter.y ^ key.x, low1, high0 ^ counter.w ^ key.y, low0);
        key.x += 0x9E3779B9u;
        key.y += 0xBB67AE85u;
    }
    return counter;
}

// Strictly between 0 and 1.
double uniform_(unsigned bits)
{
    return (bits + 0.5) / 4294967296.0;
}

double Oscillatory_call(const Oscillatory* self, const double* x)
{
    double phase = 0.0;
    for (int i = 0; i < DIM; ++i) phase += (i + 1) * x[i];
    return cos(phase);
}

double warp_sum(double value, __local uint* cuda_lanes)
{
    for (int delta = 16; delta > 0; delta /= 2) value += cuda_shfl_down_double(value, delta, 32, cuda_lanes);
    cuda_regroup();
    return value;
}

// Adds a value from each of the block's threads to `*total`.
void add_block_sum(__global double* total, double value, __local double* of_warps, __local uint* cuda_lanes)
{
    value = warp_sum(value, cuda_lanes);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < THREADS / 32; ++warp) value += of_warps[warp];
        cuda_atomicAdd_double_global(total, value);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
__kernel void sample_genz_Oscillatory(Plan plan, int pass, __global const double* restrict edges, __global double* squares, __global double* estimates,
                       __global double* variances)
{
    __local double of_warps[128 / 32];
    __local uint cuda_lanes[1024];
    cuda_start();
    const Oscillatory integrand = {0};
    const double bins_per_stratum = (double)plan.bins / plan.strata;
    const double share = 1.0 / ((double)plan.samples * plan.cubes);
    int first = (blockIdx.x * THREADS + threadIdx.x) * plan.cubes_per_thread;
    int end = min(first + plan.cubes_per_thread, plan.cubes);

    double estimate = 0.0, variance = 0.0;
    for (int cube = first; cube < end; ++cube) {
        int stratum[DIM];
        for (int a = 0, rest = cube; a < DIM; ++a, rest /= plan.strata) stratum[a] = rest % plan.strata;

        double sum = 0.0, sum_of_squares = 0.0;
        for (int s = 0; s < plan.samples; ++s) {
            unsigned bits[DIM + 3];
            for (int a = 0; a < DIM; a += 4) {
                uint4 drawn = philox((uint4)(cube, s, a, 0), (uint2)(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform_(bits[a])) * bins_per_stratum;
                bin[a] = min(cuda_double2int_rz(y), plan.bins - 1);
                __global const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * Oscillatory_call(&integrand, x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) cuda_atomicAdd_double_global(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += cuda_fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate, of_warps, cuda_lanes);
    add_block_sum(&variances[pass], variance / (plan.samples - 1), of_warps, cuda_lanes);
}

// f2 = product of 1 / (1 / 50^2 + (x_i - 1/2)^2)
typedef struct ProductPeak {
    char unused;
} ProductPeak;

double ProductPeak_call(const ProductPeak* self, const double* x)
{
    double product = 1.0;
    for (int i = 0; i < DIM; ++i) product *= 1.0 / 2500.0 + (x[i] - 0.5) * (x[i] - 0.5);
    return 1.0 / product;
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
__kernel void sample_genz_ProductPeak(Plan plan, int pass, __global const double* restrict edges, __global double* squares, __global double* estimates,
                       __global double* variances)
{
    __local double of_warps[128 / 32];
    __local uint cuda_lanes[1024];
    cuda_start();
    const ProductPeak integrand = {0};
    const double bins_per_stratum = (double)plan.bins / plan.strata;
    const double share = 1.0 / ((double)plan.samples * plan.cubes);
    int first = (blockIdx.x * THREADS + threadIdx.x) * plan.cubes_per_thread;
    int end = min(first + plan.cubes_per_thread, plan.cubes);

    double estimate = 0.0, variance = 0.0;
    for (int cube = first; cube < end; ++cube) {
        int stratum[DIM];
        for (int a = 0, rest = cube; a < DIM; ++a, rest /= plan.strata) stratum[a] = rest % plan.strata;

        double sum = 0.0, sum_of_squares = 0.0;
        for (int s = 0; s < plan.samples; ++s) {
            unsigned bits[DIM + 3];
            for (int a = 0; a < DIM; a += 4) {
                uint4 drawn = philox((uint4)(cube, s, a, 0), (uint2)(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform_(bits[a])) * bins_per_stratum;
                bin[a] = min(cuda_double2int_rz(y), plan.bins - 1);
                __global const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * ProductPeak_call(&integrand, x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) cuda_atomicAdd_double_global(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += cuda_fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate, of_warps, cuda_lanes);
    add_block_sum(&variances[pass], variance / (plan.samples - 1), of_warps, cuda_lanes);
}

// f3 = (1 + sum of i x_i)^(-DIM - 1)
typedef struct CornerPeak {
    char unused;
} CornerPeak;

double CornerPeak_call(const CornerPeak* self, const double* x)
{
    double base = 1.0;
    for (int i = 0; i < DIM; ++i) base += (i + 1) * x[i];
    return cuda_pow_double(base, -DIM - 1);
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
__kernel void sample_genz_CornerPeak(Plan plan, int pass, __global const double* restrict edges, __global double* squares, __global double* estimates,
                       __global double* variances)
{
    __local double of_warps[128 / 32];
    __local uint cuda_lanes[1024];
    cuda_start();
    const CornerPeak integrand = {0};
    const double bins_per_stratum = (double)plan.bins / plan.strata;
    const double share = 1.0 / ((double)plan.samples * plan.cubes);
    int first = (blockIdx.x * THREADS + threadIdx.x) * plan.cubes_per_thread;
    int end = min(first + plan.cubes_per_thread, plan.cubes);

    double estimate = 0.0, variance = 0.0;
    for (int cube = first; cube < end; ++cube) {
        int stratum[DIM];
        for (int a = 0, rest = cube; a < DIM; ++a, rest /= plan.strata) stratum[a] = rest % plan.strata;

        double sum = 0.0, sum_of_squares = 0.0;
        for (int s = 0; s < plan.samples; ++s) {
            unsigned bits[DIM + 3];
            for (int a = 0; a < DIM; a += 4) {
                uint4 drawn = philox((uint4)(cube, s, a, 0), (uint2)(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform_(bits[a])) * bins_per_stratum;
                bin[a] = min(cuda_double2int_rz(y), plan.bins - 1);
                __global const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * CornerPeak_call(&integrand, x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) cuda_atomicAdd_double_global(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += cuda_fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate, of_warps, cuda_lanes);
    add_block_sum(&variances[pass], variance / (plan.samples - 1), of_warps, cuda_lanes);
}

// f4 = exp(-625 sum of (x_i - 1/2)^2)
typedef struct Gaussian {
    char unused;
} Gaussian;

double Gaussian_call(const Gaussian* self, const double* x)
{
    double square = 0.0;
    for (int i = 0; i < DIM; ++i) square += (x[i] - 0.5) * (x[i] - 0.5);
    return exp(-625.0 * square);
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
__kernel void sample_genz_Gaussian(Plan plan, int pass, __global const double* restrict edges, __global double* squares, __global double* estimates,
                       __global double* variances)
{
    __local double of_warps[128 / 32];
    __local uint cuda_lanes[1024];
    cuda_start();
    const Gaussian integrand = {0};
    const double bins_per_stratum = (double)plan.bins / plan.strata;
    const double share = 1.0 / ((double)plan.samples * plan.cubes);
    int first = (blockIdx.x * THREADS + threadIdx.x) * plan.cubes_per_thread;
    int end = min(first + plan.cubes_per_thread, plan.cubes);

    double estimate = 0.0, variance = 0.0;
    for (int cube = first; cube < end; ++cube) {
        int stratum[DIM];
        for (int a = 0, rest = cube; a < DIM; ++a, rest /= plan.strata) stratum[a] = rest % plan.strata;

        double sum = 0.0, sum_of_squares = 0.0;
        for (int s = 0; s < plan.samples; ++s) {
            unsigned bits[DIM + 3];
            for (int a = 0; a < DIM; a += 4) {
                uint4 drawn = philox((uint4)(cube, s, a, 0), (uint2)(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform_(bits[a])) * bins_per_stratum;
                bin[a] = min(cuda_double2int_rz(y), plan.bins - 1);
                __global const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * Gaussian_call(&integrand, x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) cuda_atomicAdd_double_global(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += cuda_fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate, of_warps, cuda_lanes);
    add_block_sum(&variances[pass], variance / (plan.samples - 1), of_warps, cuda_lanes);
}

// f5 = exp(-10 sum of |x_i - 1/2|)
typedef struct Continuous {
    char unused;
} Continuous;

double Continuous_call(const Continuous* self, const double* x)
{
    double distance_ = 0.0;
    for (int i = 0; i < DIM; ++i) distance_ += fabs(x[i] - 0.5);
    return exp(-10.0 * distance_);
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
__kernel void sample_genz_Continuous(Plan plan, int pass, __global const double* restrict edges, __global double* squares, __global double* estimates,
                       __global double* variances)
{
    __local double of_warps[128 / 32];
    __local uint cuda_lanes[1024];
    cuda_start();
    const Continuous integrand = {0};
    const double bins_per_stratum = (double)plan.bins / plan.strata;
    const double share = 1.0 / ((double)plan.samples * plan.cubes);
    int first = (blockIdx.x * THREADS + threadIdx.x) * plan.cubes_per_thread;
    int end = min(first + plan.cubes_per_thread, plan.cubes);

    double estimate = 0.0, variance = 0.0;
    for (int cube = first; cube < end; ++cube) {
        int stratum[DIM];
        for (int a = 0, rest = cube; a < DIM; ++a, rest /= plan.strata) stratum[a] = rest % plan.strata;

        double sum = 0.0, sum_of_squares = 0.0;
        for (int s = 0; s < plan.samples; ++s) {
            unsigned bits[DIM + 3];
            for (int a = 0; a < DIM; a += 4) {
                uint4 drawn = philox((uint4)(cube, s, a, 0), (uint2)(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform_(bits[a])) * bins_per_stratum;
                bin[a] = min(cuda_double2int_rz(y), plan.bins - 1);
                __global const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * Continuous_call(&integrand, x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) cuda_atomicAdd_double_global(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += cuda_fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate, of_warps, cuda_lanes);
    add_block_sum(&variances[pass], variance / (plan.samples - 1), of_warps, cuda_lanes);
}

// f6 = exp(sum of (i + 4) x_i) where every x_i < (i + 3) / 10, and 0 elsewhere
typedef struct Discontinuous {
    char unused;
} Discontinuous;

double Discontinuous_call(const Discontinuous* self, const double* x)
{
    double exponent = 0.0;
    for (int i = 0; i < DIM; ++i) {
        if (x[i] >= (i + 4) / 10.0) return 0.0;
        exponent += (i + 5) * x[i];
    }
    return exp(exponent);
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
__kernel void sample_genz_Discontinuous(Plan plan, int pass, __global const double* restrict edges, __global double* squares, __global double* estimates,
                       __global double* variances)
{
    __local double of_warps[128 / 32];
    __local uint cuda_lanes[1024];
    cuda_start();
    const Discontinuous integrand = {0};
    const double bins_per_stratum = (double)plan.bins / plan.strata;
    const double share = 1.0 / ((double)plan.samples * plan.cubes);
    int first = (blockIdx.x * THREADS + threadIdx.x) * plan.cubes_per_thread;
    int end = min(first + plan.cubes_per_thread, plan.cubes);

    double estimate = 0.0, variance = 0.0;
    for (int cube = first; cube < end; ++cube) {
        int stratum[DIM];
        for (int a = 0, rest = cube; a < DIM; ++a, rest /= plan.strata) stratum[a] = rest % plan.strata;

        double sum = 0.0, sum_of_squares = 0.0;
        for (int s = 0; s < plan.samples; ++s) {
            unsigned bits[DIM + 3];
            for (int a = 0; a < DIM; a += 4) {
                uint4 drawn = philox((uint4)(cube, s, a, 0), (uint2)(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform_(bits[a])) * bins_per_stratum;
                bin[a] = min(cuda_double2int_rz(y), plan.bins - 1);
                __global const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * Discontinuous_call(&integrand, x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) cuda_atomicAdd_double_global(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += cuda_fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate, of_warps, cuda_lanes);
    add_block_sum(&variances[pass], variance / (plan.samples - 1), of_warps, cuda_lanes);
}
