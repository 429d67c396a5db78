// VEGAS Monte Carlo integration in the style of m-Cubes: the unit cube is cut into equal cubes, each gets the
// same number of samples, and a grid of bins on each axis draws the samples to where the integrand is large.
#include "../genz.cuh"

#define THREADS 128

struct Plan {
    int strata;           // cubes along an axis
    int cubes;            // strata^DIM
    int cubes_per_thread;
    int samples;          // in each cube
    int bins;             // on each axis
    unsigned seed;
};

// Philox 4x32 with ten rounds. Its output depends only on the counter and the key, so every device draws the same points.
__device__ uint4 philox(uint4 counter, uint2 key)
{
    for (int round = 0; round < 10; ++round) {
        unsigned high0 = __umulhi(0xD2511F53u, counter.x), low0 = 0xD2511F53u * counter.x;
        unsigned high1 = __umulhi(0xCD9E8D57u, counter.z), low1 = 0xCD9E8D57u * counter.z;
        counter = make_uint4(high1 ^ counter.y ^ key.x, low1, high0 ^ counter.w ^ key.y, low0);
        key.x += 0x9E3779B9u;
        key.y += 0xBB67AE85u;
    }
    return counter;
}

// Strictly between 0 and 1.
__device__ double uniform(unsigned bits)
{
    return (bits + 0.5) / 4294967296.0;
}

__device__ double warp_sum(double value)
{
    for (int delta = 16; delta > 0; delta /= 2) value += __shfl_down_sync(0xffffffffu, value, delta);
    return value;
}

// Adds a value from each of the block's threads to `*total`.
__device__ void add_block_sum(double* total, double value)
{
    __shared__ double of_warps[THREADS / 32];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < THREADS / 32; ++warp) value += of_warps[warp];
        atomicAdd(total, value);
    }
    __syncthreads();
}

// One pass. `edges` is [DIM][bins + 1]. It adds to `estimates[pass]`, `variances[pass]` and `squares`, which is [DIM][bins].
template <class Integrand>
__global__ void sample(Plan plan, int pass, const double* __restrict__ edges, double* squares, double* estimates,
                       double* variances)
{
    const Integrand integrand{};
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
                uint4 drawn = philox(make_uint4(cube, s, a, 0), make_uint2(plan.seed, pass));
                bits[a] = drawn.x;
                bits[a + 1] = drawn.y;
                bits[a + 2] = drawn.z;
                bits[a + 3] = drawn.w;
            }

            double x[DIM], weight = share;
            int bin[DIM];
            for (int a = 0; a < DIM; ++a) {
                double y = (stratum[a] + uniform(bits[a])) * bins_per_stratum;
                bin[a] = min((int)y, plan.bins - 1);
                const double* edge = edges + a * (plan.bins + 1) + bin[a];
                double width = edge[1] - edge[0];
                x[a] = edge[0] + (y - bin[a]) * width;
                weight *= plan.bins * width;
            }

            double f = weight * integrand(x);
            sum += f;
            sum_of_squares += f * f;
            for (int a = 0; a < DIM; ++a) atomicAdd(&squares[a * plan.bins + bin[a]], f * f);
        }
        estimate += sum;
        variance += fmax(plan.samples * sum_of_squares - sum * sum, 1e-30);
    }
    add_block_sum(&estimates[pass], estimate);
    add_block_sum(&variances[pass], variance / (plan.samples - 1));
}

#define SAMPLE(Integrand) template __global__ void sample<Integrand>(Plan, int, const double*, double*, double*, double*);
SAMPLE(genz::Oscillatory)
SAMPLE(genz::ProductPeak)
SAMPLE(genz::CornerPeak)
SAMPLE(genz::Gaussian)
SAMPLE(genz::Continuous)
SAMPLE(genz::Discontinuous)
