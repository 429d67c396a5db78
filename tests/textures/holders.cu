// Pointers and textures in structs and variables, texture references, and surfaces.
struct Field { int count; float* values; };
struct Step { char tag; Field from; float* to[2]; const float* bias; float4 weights; };
struct Scene { short first; cudaTextureObject_t images[2]; float4 tint; float* out; };

__constant__ Scene scene;
__device__ float* current;
__device__ cudaTextureObject_t lookup;
texture<float, 1, cudaReadModeElementType> line;
static texture<uchar4, 2, cudaReadModeNormalizedFloat> picture;
surface<void, 2> canvas;

__global__ void advance(Step step)
{
    const int i = threadIdx.x;
    const float value = step.from.values[(i + 1) % step.from.count] * step.weights.w + step.tag;
    step.to[0][i] = step.bias ? value + step.bias[i] : value;
    if (i < 8) step.to[1][i] += value;
}

__global__ void accumulate(float* sums)
{
    const int i = threadIdx.x;
    sums[i] = sums[i] * 0.5f + current[i] + 3 * tex1Dfetch(line, i + 1) + tex1D<float>(lookup, i * 0.7f);
}

__device__ float shade(const Scene& of, int i)
{
    return tex1Dfetch<float>(of.images[0], i + of.first) * of.tint.x + (of.images[1] ? tex2D<float>(of.images[1], i % 8, i / 8) : of.tint.w);
}

__global__ void render(Scene given)
{
    const int i = threadIdx.x;
    given.out[i] = shade(given, i);
    scene.out[i] = shade(scene, i) + tex2D(picture, i * 0.11f, i * 0.05f).z;
}

__global__ void paint(cudaSurfaceObject_t plane, cudaSurfaceObject_t volume, cudaSurfaceObject_t layers, cudaSurfaceObject_t row, float* seen)
{
    const int i = threadIdx.x, x = i % 8, y = i / 8;
    seen[i] = surf2Dread<float>(plane, 4 * (x - 2), y * 2 - 3, cudaBoundaryModeClamp) + 7 * surf2Dread<float>(plane, 4 * (x + 1), y - 1, cudaBoundaryModeZero);
    uchar2 old;
    surf3Dread(&old, volume, 2 * (i % 4), i / 4 % 4, i / 16);
    surf3Dwrite(make_uchar2(old.y, i), volume, 2 * (i % 4), i / 4 % 4, i / 16);
    surf2DLayeredwrite(i + 1, layers, 4 * (x - 1), y % 4, y / 4, cudaBoundaryModeZero);
    if (i < 10) surf1Dwrite(make_float2(i, -i), row, i == 9 ? 800 : 8 * i, cudaBoundaryModeClamp);
    surf2Dwrite(seen[i], canvas, 4 * y, x);
}

__global__ void look(float* out, cudaTextureObject_t image) { out[threadIdx.x] += tex2D<float>(image, threadIdx.x % 8, threadIdx.x / 8); }
