// Breadth-first adaptive cubature in the style of PAGANI: every box is evaluated at once, and those
// that are not finished are halved. The rule is Genz and Malik's of degree 7, with its embedded one of degree 5.
#include "../genz.cuh"

#define RULE_THREADS 64 // in a block of `evaluate`
#define THREADS 128     // in a block of `classify` and `exclusive_scan`

// The rule's points, in order: the centre, four on each axis, four in each plane of two axes, and the corners.
#define AXIS_POINTS (1 + 4 * DIM)
#define PLANE_POINTS (2 * DIM * (DIM - 1))
#define POINTS (AXIS_POINTS + PLANE_POINTS + (1 << DIM))

struct Box {
    double centre[DIM];
    double half_width[DIM];
};

// The sum of a value from each of a block's N threads, for thread 0.
template <int N> __device__ double block_sum(double value, double* scratch)
{
    scratch[threadIdx.x] = value;
    __syncthreads();
    for (int stride = N / 2; stride > 0; stride /= 2) {
        if (threadIdx.x < stride) scratch[threadIdx.x] += scratch[threadIdx.x + stride];
        __syncthreads();
    }
    return scratch[threadIdx.x];
}

// One thread a point. `offsets` is [DIM][POINTS], in half-widths. `weights` has degree 7 in x and degree 5 in y.
__global__ void tabulate_rule(double* offsets, double2* weights)
{
    int point = blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= POINTS) return;
    const double d = DIM, lambda2 = sqrt(9.0 / 70.0), lambda3 = sqrt(9.0 / 10.0), lambda5 = sqrt(9.0 / 19.0);

    double offset[DIM] = {};
    if (point == 0) {
        weights[point] = make_double2((12824.0 - 9120.0 * d + 400.0 * d * d) / 19683.0,
                                      (729.0 - 950.0 * d + 50.0 * d * d) / 729.0);
    } else if (point < AXIS_POINTS) {
        int k = point - 1;
        bool is_outer = k & 2;
        offset[k / 4] = (k & 1 ? -1.0 : 1.0) * (is_outer ? lambda3 : lambda2);
        weights[point] = is_outer ? make_double2((1820.0 - 400.0 * d) / 19683.0, (265.0 - 100.0 * d) / 1458.0)
                                  : make_double2(980.0 / 6561.0, 245.0 / 486.0);
    } else if (point < AXIS_POINTS + PLANE_POINTS) {
        int k = point - AXIS_POINTS, first = k / 4, second = 1;
        while (first >= second) first -= second++;
        offset[first] = k & 1 ? -lambda3 : lambda3;
        offset[second] = k & 2 ? -lambda3 : lambda3;
        weights[point] = make_double2(200.0 / 19683.0, 25.0 / 729.0);
    } else {
        int corner = point - AXIS_POINTS - PLANE_POINTS;
        for (int a = 0; a < DIM; ++a) offset[a] = corner >> a & 1 ? -lambda5 : lambda5;
        weights[point] = make_double2(6859.0 / 19683.0 / (1 << DIM), 0.0);
    }
    for (int a = 0; a < DIM; ++a) offsets[a * POINTS + point] = offset[a];
}

// Cuts the unit cube into `count` boxes, `cuts` along each axis.
__global__ void cut_cube(Box* boxes, int cuts, int count)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= count) return;
    for (int a = 0, rest = j; a < DIM; ++a, rest /= cuts) {
        boxes[j].centre[a] = (rest % cuts + 0.5) / cuts;
        boxes[j].half_width[a] = 0.5 / cuts;
    }
}

// How rough the integrand is along one axis, from its values at the centre and at the axis's four points.
__device__ double fourth_difference(double centre, const double* along)
{
    double inner = along[0] + along[1] - 2.0 * centre, outer = along[2] + along[3] - 2.0 * centre;
    return fabs(inner - outer / 7.0);
}

// A symmetric integrand makes differences that are equal but for rounding. Those within `tie` count as equal,
// and the wider axis wins, so that the boxes do not depend on the compiler or its maths library.
__device__ int roughest_axis(const double* differences, const Box& box, double tie)
{
    int best = 0;
    for (int a = 1; a < DIM; ++a) {
        double lead = differences[a] - differences[best];
        if (lead > tie || (lead >= -tie && box.half_width[a] > box.half_width[best])) best = a;
    }
    return best;
}

// One block a box. Its threads share the rule's points.
template <class Integrand>
__global__ void evaluate(const Box* __restrict__ boxes, const double* __restrict__ offsets,
                         const double2* __restrict__ weights, double* values, double* errors, int* axes)
{
    __shared__ double on_axes[AXIS_POINTS], differences[DIM];
    __shared__ double scratch[RULE_THREADS];
    const Box& box = boxes[blockIdx.x];
    const Integrand integrand{};

    double degree7 = 0.0, degree5 = 0.0;
    for (int point = threadIdx.x; point < POINTS; point += RULE_THREADS) {
        double x[DIM];
        for (int a = 0; a < DIM; ++a) x[a] = box.centre[a] + box.half_width[a] * offsets[a * POINTS + point];
        double f = integrand(x);
        if (point < AXIS_POINTS) on_axes[point] = f;
        degree7 += weights[point].x * f;
        degree5 += weights[point].y * f;
    }
    degree7 = block_sum<RULE_THREADS>(degree7, scratch);
    if (threadIdx.x < DIM) differences[threadIdx.x] = fourth_difference(on_axes[0], on_axes + 1 + 4 * threadIdx.x);
    degree5 = block_sum<RULE_THREADS>(degree5, scratch);

    if (threadIdx.x == 0) {
        double volume = 1.0;
        for (int a = 0; a < DIM; ++a) volume *= 2.0 * box.half_width[a];
        values[blockIdx.x] = volume * degree7;
        errors[blockIdx.x] = volume * fabs(degree7 - degree5);
        double size = fabs(on_axes[0]);
        for (int a = 0; a < DIM; ++a) size += differences[a];
        axes[blockIdx.x] = roughest_axis(differences, box, 1e-9 * size + 1e-300);
    }
}

#define EVALUATE(Integrand) \
    template __global__ void evaluate<Integrand>(const Box*, const double*, const double2*, double*, double*, int*);
EVALUATE(genz::Oscillatory)
EVALUATE(genz::ProductPeak)
EVALUATE(genz::CornerPeak)
EVALUATE(genz::Gaussian)
EVALUATE(genz::Continuous)
EVALUATE(genz::Discontinuous)

// Widens the errors of two siblings, j and j + pairs, by how far their sum is from their parent's value.
__global__ void refine_errors(const double* values, const double* parents, double* errors, int pairs)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= pairs) return;
    double gap = 0.25 * fabs(values[j] + values[j + pairs] - parents[j]);
    double both = errors[j] + errors[j + pairs];
    double factor = both > 0.0 ? 1.0 + 2.0 * gap / both : 1.0;
    errors[j] = errors[j] * factor + gap;
    errors[j + pairs] = errors[j + pairs] * factor + gap;
}

// A box is finished if its error is below `relative` times its value, or below `absolute`. Each block gives five
// sums: the values and errors of all its boxes, and the values, errors and number of those that are finished.
__global__ void classify(const double* values, const double* errors, int* active, double* sums, int count,
                         double relative, double absolute)
{
    __shared__ double scratch[THREADS];
    double own[5] = {};
    for (int j = blockIdx.x * THREADS + threadIdx.x; j < count; j += gridDim.x * THREADS) {
        double value = values[j], error = errors[j];
        bool is_finished = error < fmax(relative * fabs(value), absolute);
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
        double sum = block_sum<THREADS>(own[k], scratch);
        if (threadIdx.x == 0) sums[k * gridDim.x + blockIdx.x] = sum;
    }
}

// Each block scans its own `run` elements, a tile at a time, and gives their total.
__global__ void exclusive_scan(const int* in, int* out, int* totals, int count, int run)
{
    __shared__ int tile[THREADS];
    int begin = blockIdx.x * run, end = min(begin + run, count), carry = 0;
    for (int first = begin; first < end; first += THREADS) {
        int j = first + threadIdx.x;
        int own = j < end ? in[j] : 0;
        tile[threadIdx.x] = own;
        __syncthreads();
        for (int reach = 1; reach < THREADS; reach *= 2) {
            int before = threadIdx.x >= reach ? tile[threadIdx.x - reach] : 0;
            __syncthreads();
            tile[threadIdx.x] += before;
            __syncthreads();
        }
        if (j < end) out[j] = carry + tile[threadIdx.x] - own;
        carry += tile[THREADS - 1];
        __syncthreads();
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = carry;
}

// Halves each active box. The halves of the k-th become boxes k and k + *kept.
__global__ void halve(const Box* boxes, const double* values, const int* axes, const int* active, const int* ranks,
                      const int* run_starts, const int* kept, Box* halves, double* parents, int count, int run)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j >= count || !active[j]) return;
    int k = run_starts[j / run] + ranks[j];
    Box &lower = halves[k], &upper = halves[k + *kept];
    for (int a = 0; a < DIM; ++a) {
        double centre = boxes[j].centre[a], half_width = boxes[j].half_width[a];
        double shift = a == axes[j] ? 0.5 * half_width : 0.0;
        lower.centre[a] = centre - shift;
        upper.centre[a] = centre + shift;
        lower.half_width[a] = upper.half_width[a] = half_width - shift;
    }
    parents[k] = values[j];
}
