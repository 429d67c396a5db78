// Every kind of parameter that a launch function has to pass or to add.
typedef long long index_t;
enum Side { Left, Right };
struct Medium { int cells; double gain; };

__constant__ float weights[2];
__device__ int launches = 40;

// Its name is one of OpenCL's, and its parameters' are the launch function's own.
__global__ void step(float* out, Medium medium, float2 shift, bool negate, const index_t grid, short cl_int)
{
    extern __shared__ float row[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    row[threadIdx.x] = i * weights[0] + weights[1];
    __syncthreads();
    float value = row[blockDim.x - 1 - threadIdx.x] * medium.gain + shift.y + (grid >> 32) + cl_int;
    if (i < medium.cells) out[i] = negate ? -value : value;
    if (i == 0) ++launches;
}

// Pointers inside a parameter and inside variables.
struct Trace { short step; const float* samples[2]; };
struct Taper { const float* gains; int shift; };
__device__ float* stacked;
__constant__ Taper taper;

__global__ void stack(Trace trace)
{
    int i = threadIdx.x;
    stacked[i] = trace.samples[0][i * trace.step] + (trace.samples[1] ? 100 : 0) + taper.gains[i + taper.shift];
}

texture<float, 1> profile;

__global__ void sample(float* out, cudaTextureObject_t image)
{
    out[threadIdx.x] = tex2D<float>(image, threadIdx.x + 1.0f, 1.5f) + 100 * tex1Dfetch(profile, threadIdx.x);
}

__global__ void idle(Side, unsigned char, uint2) {}
