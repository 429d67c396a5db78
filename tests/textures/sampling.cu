// Samples textures at coordinates of every sort: anywhere, beside the edges of texels and weights, and extreme.
__device__ unsigned mix(unsigned x)
{
    x = (x + 0x9e3779b9u) * 0x85ebca6bu;
    x = (x ^ x >> 15) * 0xc2b2ae35u;
    return x ^ x >> 13;
}

__device__ unsigned edge_floats[16] = {
    0, 0x80000000, 0x7f800000, 0xff800000, 0x7fffffff, 1, 0x807fffff, 0x00800000,
    0x7f7fffff, 0xff7fffff, 0x3f800000, 0xbf800000, 0x4f000000, 0xcf000000, 0x80c00000, 0xb3000000};

__device__ float coordinate(unsigned seed, int extent, bool is_normalised)
{
    const unsigned sort = mix(seed) % 16, random = mix(~seed);
    if (sort == 0) return __uint_as_float(edge_floats[random % 16]);
    if (sort == 1) return __uint_as_float(random & 0x87ffffff | 0x40000000);
    float texels = sort < 8 ? (random >> 8) * 0x1p-24f * extent : ((random >> 8) * 0x1p-22f - 1.5f) * extent;
    if (sort % 3 == 0) texels = rintf(texels * 512) / 512;
    if (sort % 5 == 0) texels = rintf(texels * 2) / 2;
    const float at = is_normalised ? texels / extent : texels;
    return at == 0 ? at : __uint_as_float(__float_as_uint(at) + random % 3 - 1);
}

// Floats of any size and sign, with an extreme one in every `rarity`.
__global__ void scatter(float* texels, int count, int rarity)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, random = mix(i + 12345);
    if (i >= count) return;
    texels[i] = __uint_as_float(mix(random) % rarity == 0 ? edge_floats[random % 16] : (random & 0x8fffffff) + 0x38000000);
}

template <class T> __global__ void sample(T* out, cudaTextureObject_t image, int form, int3 size, bool is_normalised)
{
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float x = coordinate(3 * i, size.x, is_normalised), y = coordinate(3 * i + 1, size.y, is_normalised);
    const int layer = (int)(mix(i) % (size.z + 3)) - 1;
    switch (form) {
    case 0: out[i] = tex1D<T>(image, x); break;
    case 1: out[i] = tex2D<T>(image, x, y); break;
    case 2: out[i] = tex3D<T>(image, x, y, coordinate(3 * i + 2, size.z, is_normalised)); break;
    case 3: out[i] = tex1DLayered<T>(image, x, layer); break;
    case 4: tex2DLayered(&out[i], image, x, y, layer); break;
    default: out[i] = tex1Dfetch<T>(image, (int)(mix(i) % (size.x + 8)) - 4);
    }
}

void launches(cudaTextureObject_t image)
{
    sample<float><<<1, 1>>>(nullptr, image, 0, int3(), false);
    sample<float2><<<1, 1>>>(nullptr, image, 0, int3(), false);
    sample<int4><<<1, 1>>>(nullptr, image, 0, int3(), false);
    sample<unsigned char><<<1, 1>>>(nullptr, image, 0, int3(), false);
}
