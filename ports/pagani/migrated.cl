// Written by `portproof migrate`, which will not replace this file once it is edited. Checksum: 86ffd3e59e38e210
// Breadth-first adaptive cubature in the style of PAGANI: every box is evaluated at once, and those
// that are not finished are halved. The rule is Genz and Malik's of degree 7, with its embedded one of degree 5.

// portproof: block of evaluate_genz_Oscillatory has one thread along yz
// portproof: block of evaluate_genz_ProductPeak has one thread along yz
// portproof: block of evaluate_genz_CornerPeak has one thread along yz
// portproof: block of evaluate_genz_Gaussian has one thread along yz
// portproof: block of evaluate_genz_Continuous has one thread along yz
// portproof: block of evaluate_genz_Discontinuous has one thread along yz
// portproof: block of classify has one thread along yz
// portproof: block of exclusive_scan has one thread along yz
// portproof: may run in its CPU form

#ifndef cl_khr_fp64
#error "this port needs double precision"
#endif
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define blockDim ((uint3)((uint)get_local_size(0), (uint)get_local_size(1), (uint)get_local_size(2)))
#define blockIdx ((uint3)((uint)get_group_id(0), (uint)get_group_id(1), (uint)get_group_id(2)))
#define gridDim ((uint3)((uint)get_num_groups(0), (uint)get_num_groups(1), (uint)get_num_groups(2)))
#define threadIdx ((uint3)((uint)get_local_id(0), (uint)get_local_id(1), (uint)get_local_id(2)))
// Threads that differ only along yz would repeat an update, which a warp that runs in step makes once.
#define cuda_once_along_yz() if (get_local_id(1) | get_local_id(2)) return

// AMD's compiler allows a group only 256 work-items, unless it is told of more.
#ifdef __AMDGCN__
#define __kernel __kernel __attribute__((amdgpu_flat_work_group_size(1, 1024)))
#endif

// NVIDIA's compiler takes PTX, which is faster and means the same. Cards before Pascal need -DPORTPROOF_PTX=0.
#if defined(__NV_CL_C_VERSION) && !defined(PORTPROOF_PTX)
#define PORTPROOF_PTX 1
#endif

// The GPU clamps a shift's count, where OpenCL wraps it.
int cuda_shift_right_int(int x, uint count) { return x >> min(count, 31u); }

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

// Intel's CPU runtime can give a work-item another's b in a fused a - b * c that is beside a barrier.
#ifdef cl_intel_vec_len_hint
#pragma OPENCL FP_CONTRACT OFF
#endif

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

// Intel's CPU runtime keeps one copy of -x for the whole group across a barrier, so the negation is hidden from it.
double cuda_negate(double x)
{
#ifdef cl_intel_vec_len_hint
    return as_double(as_ulong(x) ^ (ulong)(get_local_size(0) != 0) << 63);
#else
    return -x;
#endif
}

// Intel's CPU runtime would vectorise some loops within a work-item, and add their floats in another order.
// A `while` may end a `do`, and so can have no pragma. A volatile in its condition does the same.
#ifdef cl_intel_vec_len_hint
#define for _Pragma("clang loop vectorize(disable)") for
#define while(...) while (({ volatile char cuda_in_order = 0; (void)cuda_in_order; (__VA_ARGS__); }))
#endif

#if defined(DIM) && (DIM < 0 || DIM >= 32)
#error "DIM counts a shift of 32 bits; migrate again for this value"
#endif
#ifndef DIM
#define DIM 5
#endif
#define RULE_THREADS 64 // in a block of `evaluate`
#define THREADS 128     // in a block of `classify` and `exclusive_scan`
// The rule's points, in order: the centre, four on each axis, four in each plane of two axes, and the corners.
#define AXIS_POINTS (1 + 4 * DIM)
#define PLANE_POINTS (2 * DIM * (DIM - 1))
#define POINTS (AXIS_POINTS + PLANE_POINTS + (1 << DIM))

// One thread a point. `offsets` is [DIM][POINTS], in half-widths. `weights` has degree 7 in x and degree 5 in y.
__kernel void tabulate_rule(__global double* offsets, __global double2* weights)
{
    int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= POINTS) return;
    const double d = DIM, lambda2 = sqrt(9.0 / 70.0), lambda3 = sqrt(9.0 / 10.0), lambda5 = sqrt(9.0 / 19.0);

    double offset[DIM] = {0};
    if (point == 0) {
        weights[point] = (double2)((12824.0 - 9120.0 * d + 400.0 * d * d) / 19683.0,
                                      (729.0 - 950.0 * d + 50.0 * d * d) / 729.0);
    } else if (point < AXIS_POINTS) {
        int k = point - 1;
        bool is_outer = (bool)(k & 2);
        offset[k / 4] = (k & 1 ? -1.0 : 1.0) * (is_outer ? lambda3 : lambda2);
        weights[point] = is_outer ? (double2)((1820.0 - 400.0 * d) / 19683.0, (265.0 - 100.0 * d) / 1458.0)
                                  : (double2)(980.0 / 6561.0, 245.0 / 486.0);
    } else if (point < AXIS_POINTS + PLANE_POINTS) {
        int k = point - AXIS_POINTS, first = k / 4, second = 1;
        while (first >= second) first -= second++;
        offset[first] = k & 1 ? -lambda3 : lambda3;
        offset[second] = k & 2 ? -lambda3 : lambda3;
        weights[point] = (double2)(200.0 / 19683.0, 25.0 / 729.0);
    } else {
        int corner = point - AXIS_POINTS - PLANE_POINTS;
        for (int a = 0; a < DIM; ++a) offset[a] = cuda_shift_right_int(corner, a) & 1 ? -lambda5 : lambda5;
        weights[point] = (double2)(6859.0 / 19683.0 / (1 << DIM), 0.0);
    }
    for (int a = 0; a < DIM; ++a) offsets[a * POINTS + point] = offset[a];
}

typedef struct Box {
    double centre[DIM];
    double half_width[DIM];
} Box;

// Cuts the unit cube into `count` boxes, `cuts` along each axis.
__kernel void cut_cube(__global Box* boxes, int cuts, int count)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= count) return;
    for (int a = 0, rest = j; a < DIM; ++a, rest /= cuts) {
        boxes[j].centre[a] = (rest % cuts + 0.5) / cuts;
        boxes[j].half_width[a] = 0.5 / cuts;
    }
}

// f1 = cos(sum of i x_i)
typedef struct Oscillatory {
    char unused;
} Oscillatory;

double Oscillatory_call(const Oscillatory* self, const double* x)
{
    double phase = 0.0;
    for (int i = 0; i < DIM; ++i) phase += (i + 1) * x[i];
    return cos(phase);
}

// The sum of a value from each of a block's N threads, for thread 0.
double block_sum(double value, __local double* scratch)
{
    scratch[threadIdx.x] = value;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int stride = 64 / 2; stride > 0; stride /= 2) {
        if (threadIdx.x < stride) scratch[threadIdx.x] += scratch[threadIdx.x + stride];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    return scratch[threadIdx.x];
}

// How rough the integrand is along one axis, from its values at the centre and at the axis's four points.
double fourth_difference(double centre, __local const double* along)
{
    double inner = along[0] + along[1] - 2.0 * centre, outer = along[2] + along[3] - 2.0 * centre;
    return fabs(inner - outer / 7.0);
}

// A symmetric integrand makes differences that are equal but for rounding. Those within `tie` count as equal,
// and the wider axis wins, so that the boxes do not depend on the compiler or its maths library.
int roughest_axis(__local const double* differences, __global const Box* box, double tie)
{
    int best = 0;
    for (int a = 1; a < DIM; ++a) {
        double lead = differences[a] - differences[best];
        if (lead > tie || (lead >= cuda_negate(tie) && box->half_width[a] > box->half_width[best])) best = a;
    }
    return best;
}

// One block a box. Its threads share the rule's points.
__kernel void evaluate_genz_Oscillatory(__global const Box* restrict boxes, __global const double* restrict offsets,
                         __global const double2* restrict weights, __global double* values, __global double* errors, __global int* axes)
{
    cuda_start();
    __local double on_axes[AXIS_POINTS], differences[DIM];
    __local double scratch[RULE_THREADS];
    __global const Box* box = &boxes[blockIdx.x];
    const Oscillatory integrand = {0};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box->centre[a] + box->half_width[a] * offsets[a * POINTS + point];
        double f = Oscillatory_call(&integrand, x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box->half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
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

// One block a box. Its threads share the rule's points.
__kernel void evaluate_genz_ProductPeak(__global const Box* restrict boxes, __global const double* restrict offsets,
                         __global const double2* restrict weights, __global double* values, __global double* errors, __global int* axes)
{
    cuda_start();
    __local double on_axes[AXIS_POINTS], differences[DIM];
    __local double scratch[RULE_THREADS];
    __global const Box* box = &boxes[blockIdx.x];
    const ProductPeak integrand = {0};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box->centre[a] + box->half_width[a] * offsets[a * POINTS + point];
        double f = ProductPeak_call(&integrand, x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box->half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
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

// One block a box. Its threads share the rule's points.
__kernel void evaluate_genz_CornerPeak(__global const Box* restrict boxes, __global const double* restrict offsets,
                         __global const double2* restrict weights, __global double* values, __global double* errors, __global int* axes)
{
    cuda_start();
    __local double on_axes[AXIS_POINTS], differences[DIM];
    __local double scratch[RULE_THREADS];
    __global const Box* box = &boxes[blockIdx.x];
    const CornerPeak integrand = {0};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box->centre[a] + box->half_width[a] * offsets[a * POINTS + point];
        double f = CornerPeak_call(&integrand, x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box->half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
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

// One block a box. Its threads share the rule's points.
__kernel void evaluate_genz_Gaussian(__global const Box* restrict boxes, __global const double* restrict offsets,
                         __global const double2* restrict weights, __global double* values, __global double* errors, __global int* axes)
{
    cuda_start();
    __local double on_axes[AXIS_POINTS], differences[DIM];
    __local double scratch[RULE_THREADS];
    __global const Box* box = &boxes[blockIdx.x];
    const Gaussian integrand = {0};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box->centre[a] + box->half_width[a] * offsets[a * POINTS + point];
        double f = Gaussian_call(&integrand, x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box->half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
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

// One block a box. Its threads share the rule's points.
__kernel void evaluate_genz_Continuous(__global const Box* restrict boxes, __global const double* restrict offsets,
                         __global const double2* restrict weights, __global double* values, __global double* errors, __global int* axes)
{
    cuda_start();
    __local double on_axes[AXIS_POINTS], differences[DIM];
    __local double scratch[RULE_THREADS];
    __global const Box* box = &boxes[blockIdx.x];
    const Continuous integrand = {0};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box->centre[a] + box->half_width[a] * offsets[a * POINTS + point];
        double f = Continuous_call(&integrand, x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box->half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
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

// One block a box. Its threads share the rule's points.
__kernel void evaluate_genz_Discontinuous(__global const Box* restrict boxes, __global const double* restrict offsets,
                         __global const double2* restrict weights, __global double* values, __global double* errors, __global int* axes)
{
    cuda_start();
    __local double on_axes[AXIS_POINTS], differences[DIM];
    __local double scratch[RULE_THREADS];
    __global const Box* box = &boxes[blockIdx.x];
    const Discontinuous integrand = {0};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box->centre[a] + box->half_width[a] * offsets[a * POINTS + point];
        double f = Discontinuous_call(&integrand, x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box->half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
}

// Widens the errors of two siblings, j and j + pairs, by how far their sum is from their parent's value.
__kernel void refine_errors(__global const double* values, __global const double* parents, __global double* errors, int pairs)
{
    cuda_once_along_yz();
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= pairs) return;
    double gap = 0.25 * fabs(values[j] + values[j + pairs] - parents[j]);
    double both = errors[j] + errors[j + pairs];
    double factor = both > 0.0 ? 1.0 + 2.0 * gap / both : 1.0;
    errors[j] = errors[j] * factor + gap;
    errors[j + pairs] = errors[j + pairs] * factor + gap;
}

// The sum of a value from each of a block's N threads, for thread 0.
double block_sum_128(double value, __local double* scratch)
{
    scratch[threadIdx.x] = value;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int stride = 128 / 2; stride > 0; stride /= 2) {
        if (threadIdx.x < stride) scratch[threadIdx.x] += scratch[threadIdx.x + stride];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    return scratch[threadIdx.x];
}

// A box is finished if its error is below `relative` times its value, or below `absolute`. Each block gives five
// sums: the values and errors of all its boxes, and the values, errors and number of those that are finished.
__kernel void classify(__global const double* values, __global const double* errors, __global int* active, __global double* sums, int count,
                         double relative, double absolute)
{
    cuda_start();
    __local double scratch[THREADS];
    double own[5] = {0};
    for (int j = blockIdx.x * THREADS + threadIdx.x; j < count; j += gridDim.x * THREADS) {
        double value = values[j], error = errors[j];
        bool is_finished = error < cuda_fmax(relative * fabs(value), absolute);
        active[j] = !is_finished;
        own[0] += value;
        own[1] += error;
        if (is_finished) {
            own[2] += value;
            own[3] += error;
            own[4] += 1.0;
        }
    }
    for (int k = 0; k < 5; ++k) {
        double sum = block_sum_128(own[k], scratch);
        if (threadIdx.x == 0) sums[k * gridDim.x + blockIdx.x] = sum;
    }
    cuda_regroup();
}

// Each block scans its own `run` elements, a tile at a time, and gives their total.
__kernel void exclusive_scan(__global const int* in, __global int* out, __global int* totals, int count, int run)
{
    cuda_start();
    __local int tile[THREADS];
    int begin = blockIdx.x * run, end = min(begin + run, count), carry = 0;
    for (int first = begin; first < end; first += THREADS) {
        int j = first + threadIdx.x;
        int own = j < end ? in[j] : 0;
        tile[threadIdx.x] = own;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (int reach = 1; reach < THREADS; reach *= 2) {
            int before = threadIdx.x >= reach ? tile[threadIdx.x - reach] : 0;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            tile[threadIdx.x] += before;
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        }
        if (j < end) out[j] = carry + tile[threadIdx.x] - own;
        carry += tile[THREADS - 1];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = carry;
}

// Halves each active box. The halves of the k-th become boxes k and k + *kept.
__kernel void halve(__global const Box* boxes, __global const double* values, __global const int* axes, __global const int* active, __global const int* ranks,
                      __global const int* run_starts, __global const int* kept, __global Box* halves, __global double* parents, int count, int run)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= count || !active[j]) return;
    int k = run_starts[j / run] + ranks[j];
    __global Box *lower = &halves[k], *upper = &halves[k + *kept];
    for (int a = 0; a < DIM; ++a) {
        double centre = boxes[j].centre[a], half_width = boxes[j].half_width[a];
        double shift = a == axes[j] ? 0.5 * half_width : 0.0;
        lower->centre[a] = centre - shift;
        upper->centre[a] = centre + shift;
        lower->half_width[a] = upper->half_width[a] = half_width - shift;
    }
    parents[k] = values[j];
}
