// Texture and surface objects, and the references of CUDA 11 and older, in software.
// docs/textures.md gives the arithmetic, which is the hardware's.
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaTextureAddressMode { cudaAddressModeWrap, cudaAddressModeClamp, cudaAddressModeMirror, cudaAddressModeBorder };
enum cudaChannelFormatKind { cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaTextureTypeCubemap = 0xc, cudaTextureType1DLayered = 0xf1, cudaTextureType2DLayered };
enum { cudaSurfaceType1D = 1, cudaSurfaceType2D, cudaSurfaceType3D, cudaSurfaceType1DLayered = 0xf1, cudaSurfaceType2DLayered };

struct __sampling {
    int width, height, depth, pitch;
    unsigned char kind, channel_bytes, channels, address_x, address_y, address_z;
    unsigned char filters, normalized_coords, normalized_reads, unused[7];
};
struct __texture {
    unsigned char* texels;
    __sampling as;
    __host__ __device__ explicit operator bool() const { return as.width != 0; }
};
typedef __texture cudaTextureObject_t, cudaSurfaceObject_t, CUtexObject, CUsurfObject;
// The attributes let device code name a variable that is declared with no `__device__`.
template <class T, int form = 1, int mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture { __texture object; };
template <class T, int form = 1> struct __attribute__((device_builtin_surface_type)) surface { __texture object; };

PORTPROOF_BUILTIN float __half_value(unsigned short bits);

// One channel as an integer, or as a float's bits. The border, at a negative index, is zero.
__device__ inline unsigned __texture_load(__texture t, long texel, int channel)
{
    if (texel < 0 || channel >= t.as.channels) return 0;
    const long at = texel * t.as.channels + channel;
    const bool is_signed = t.as.kind == cudaChannelFormatKindSigned;
    if (t.as.channel_bytes == 4) return ((const unsigned*)t.texels)[at];
    if (t.as.channel_bytes == 1) return is_signed ? (signed char)t.texels[at] : t.texels[at];
    const unsigned short bits = ((const unsigned short*)t.texels)[at];
    if (t.as.kind == cudaChannelFormatKindFloat) return __float_as_uint(__half_value(bits));
    return is_signed ? (short)bits : bits;
}

__device__ inline unsigned __texture_normalize(__texture t, int value, int bytes)
{
    const int largest = (bytes == 1 ? 255 : 65535) / (t.as.kind == cudaChannelFormatKindSigned ? 2 : 1);
    return __float_as_uint((float)max(value, -largest) / largest);
}

__device__ inline unsigned __texture_read(__texture t, long texel, int channel)
{
    const unsigned word = __texture_load(t, texel, channel);
    return t.as.normalized_reads ? __texture_normalize(t, word, t.as.channel_bytes) : word;
}

// The two texels around a coordinate, and the second's weight in 256ths.
struct __texture_span { int first, second, weight; };

__device__ inline int __texture_address(int i, int extent, int mode)
{
    if (mode == cudaAddressModeBorder) return i < extent ? i : -1;
    if (mode == cudaAddressModeClamp) return min(max(i, 0), extent - 1);
    if (mode == cudaAddressModeWrap) return (i + extent) % extent;
    i = (i + 2 * extent) % (2 * extent);
    return min(i, 2 * extent - 1 - i);
}

// The hardware cuts a normalized coordinate to 21, 22 or 23 binary places, by the size of the texture.
__device__ inline int __texture_steps(int side, int depth, bool is_layered)
{
    return side > (is_layered ? 16384 : 65536) ? 0x800000 : side > 8192 || depth > 4096 ? 0x400000 : 0x200000;
}

__device__ inline __texture_span __texture_locate(__texture t, float x, int extent, int mode, int steps)
{
    if (!t.as.normalized_coords && mode != cudaAddressModeBorder) mode = cudaAddressModeClamp;
    if (isnan(x) || fabsf(x) < FLT_MIN) x = 0.0f;
    const bool repeats = mode == cudaAddressModeWrap || mode == cudaAddressModeMirror;
    x = repeats ? (fabsf(x) < 0x1p24f ? x : 0.0f) : fminf(fmaxf(x, -2.0f), t.as.normalized_coords ? 3.0f : extent + 2.0f);
    // In 512ths of a texel.
    int position;
    if (t.as.normalized_coords) {
        long fixed = __float2ll_rd(x * steps);
        if (repeats) fixed &= 2 * steps - 1;
        position = fixed * extent * (0x1000000 / steps) >> 15;
    } else {
        position = __float2int_rd(x * 512);
    }
    position = t.as.filters ? ((position + 1) >> 1) - 128 : (position >> 9) * 256;
    if (mode == cudaAddressModeClamp) position = min(max(position, 0), (extent - 1) * 256);
    __texture_span span;
    span.first = __texture_address(position >> 8, extent, mode);
    span.second = __texture_address((position >> 8) + 1, extent, mode);
    span.weight = position & 255;
    return span;
}

__device__ inline __texture_span __texture_layer(int layer, int layers)
{
    __texture_span span;
    span.first = span.second = min((unsigned)layer, (unsigned)layers - 1);
    span.weight = 0;
    return span;
}

// The weighted sum of floats, in the hardware's fixed point. A weight of -1 marks a corner that is not read.
__device__ inline unsigned __texture_blend(const unsigned* words, const int* weights, bool is_half)
{
    const int lost_digits = is_half ? 13 : 0;
    int tops[2] = {is_half ? 113 : 0, is_half ? 113 : 0};
    unsigned sign = 0x80000000;
    float extreme = 0.0f;
    for (int i = 0; i < 8; ++i) {
        const int exponent = words[i] >> 23 & 255;
        if (weights[i] < 0) continue;
        sign &= words[i];
        if (exponent == 255) extreme += __uint_as_float(words[i]);
        if (weights[i] > 0) tops[i / 4] = max(tops[i / 4], exponent);
    }
    if (extreme != 0.0f) return isnan(extreme) ? 0x7fffffff : __float_as_uint(extreme);
    long slices[2] = {0, 0};
    for (int i = 0; i < 8; ++i) {
        const int exponent = words[i] >> 23 & 255;
        if (weights[i] <= 0 || exponent == 0) continue;
        const long digits = ((words[i] & 0x7fffff) | 0x800000) * 16 >> (min(tops[i / 4] - exponent + lost_digits, 31) & 31);
        slices[i / 4] += (words[i] >> 31 ? -digits : digits) * weights[i];
    }
    const int top = max(tops[0], tops[1]) | 3, scale = top - 165 + lost_digits;
    const long sum = (slices[0] * 8 >> (min(top - tops[0], 63) & 63)) + (slices[1] * 8 >> (min(top - tops[1], 63) & 63));
    if (sum == 0) return sign;
    const long size = max(sum, -sum);
    const int cut = max(40 + lost_digits - __clzll(size), is_half ? max(-24 - scale, 0) : 0);
    const unsigned rounded = __float_as_uint((float)(((2 * size >> (cut & 63)) + 1) >> 1));
    const bool vanishes = rounded == 0 || (int)(rounded >> 23) + scale + cut <= 0;
    return (sum < 0 ? 0x80000000 : 0) | (vanishes ? 0 : rounded + (scale + cut) * 0x800000);
}

__device__ inline long __texture_index(__texture t, int x, int y, int z)
{
    return x < 0 || y < 0 || z < 0 ? -1 : ((long)z * t.as.height + y) * t.as.pitch + x;
}

__device__ inline unsigned __texture_sample(__texture t, __texture_span x, __texture_span y, __texture_span z, int channel)
{
    if (!t.as.filters) return __texture_read(t, __texture_index(t, x.first, y.first, z.first), channel);
    unsigned words[8];
    int weights[8], sum = 0;
    for (int i = 0; i < 8; ++i) {
        // The weights are split along z, then x, then y, and are rounded to 256ths each time.
        const int slice = i & 4 ? z.weight : 256 - z.weight, right = (slice * x.weight + 128) >> 8;
        const int column = i & 1 ? right : slice - right, upper = (column * y.weight + 127 + (i & 1)) >> 8;
        const bool is_read = (x.weight || !(i & 1)) && (y.weight || !(i & 2)) && (z.weight || !(i & 4));
        const long texel = __texture_index(t, i & 1 ? x.second : x.first, i & 2 ? y.second : y.first, i & 4 ? z.second : z.first);
        weights[i] = !is_read ? -1 : i & 2 ? upper : column - upper;
        words[i] = is_read ? __texture_load(t, texel, channel) : 0;
        sum += words[i] * weights[i];
    }
    if (t.as.kind == cudaChannelFormatKindFloat) return __texture_blend(words, weights, t.as.channel_bytes == 2);
    // Integers are filtered to 16 bits.
    if (t.as.channel_bytes == 2) return __texture_normalize(t, (sum + 128) >> 8, 2);
    if (t.as.kind == cudaChannelFormatKindUnsigned) return __texture_normalize(t, (sum * 257 + 128) >> 8, 2);
    return __texture_normalize(t, sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), 2);
}

template <class T, class = void> struct __texel { using channel = T; };
template <class T> struct __texel<T, decltype(void(T::x))> { using channel = decltype(T::x); };
template <class T> constexpr int __channels = sizeof(T) / sizeof(typename __texel<T>::channel);

template <class T> __device__ T __texture_value(const unsigned* words)
{
    using Channel = typename __texel<T>::channel;
    static_assert(std::is_arithmetic_v<Channel> && sizeof(Channel) <= 4 && __channels<T> != 3, "a texture has no such type");
    T value;
    if constexpr (std::is_same_v<T, float>) {
        value = __uint_as_float(words[0]);
    } else if constexpr (std::is_arithmetic_v<T>) {
        value = words[0];
    } else {
        value.x = __texture_value<Channel>(words);
        if constexpr (__channels<T> > 1) value.y = __texture_value<Channel>(words + 1);
        if constexpr (__channels<T> > 2) value.z = __texture_value<Channel>(words + 2);
        if constexpr (__channels<T> > 3) value.w = __texture_value<Channel>(words + 3);
    }
    return value;
}

template <class T> __device__ T __texture_at(__texture t, __texture_span x, __texture_span y, __texture_span z)
{
    unsigned words[__channels<T>];
    for (int channel = 0; channel < __channels<T>; ++channel) words[channel] = __texture_sample(t, x, y, z, channel);
    return __texture_value<T>(words);
}

template <class T> __device__ T tex1Dfetch(__texture t, int x)
{
    unsigned words[__channels<T>];
    for (int channel = 0; channel < __channels<T>; ++channel) words[channel] = __texture_read(t, x < t.as.width ? x : -1, channel);
    return __texture_value<T>(words);
}
template <class T> __device__ T __texture_plane(__texture t, float x, float y, int steps, __texture_span z)
{
    return __texture_at<T>(t, __texture_locate(t, x, t.as.width, t.as.address_x, steps), __texture_locate(t, y, t.as.height, t.as.address_y, steps), z);
}
template <class T> __device__ T tex2D(__texture t, float x, float y)
{
    return __texture_plane<T>(t, x, y, __texture_steps(max(t.as.width, t.as.height), 1, false), __texture_layer(0, 1));
}
template <class T> __device__ T tex3D(__texture t, float x, float y, float z)
{
    const __texture_span slices = __texture_locate(t, z, t.as.depth, t.as.address_z, __texture_steps(1, t.as.depth, false));
    return __texture_plane<T>(t, x, y, __texture_steps(max(t.as.width, t.as.height), t.as.depth, false), slices);
}
template <class T> __device__ T tex2DLayered(__texture t, float x, float y, int layer)
{
    return __texture_plane<T>(t, x, y, __texture_steps(max(t.as.width, t.as.height), 1, true), __texture_layer(layer, t.as.depth));
}
template <class T> __device__ T tex1DLayered(__texture t, float x, int layer)
{
    const __texture_span texels = __texture_locate(t, x, t.as.width, t.as.address_x, __texture_steps(t.as.width, 1, true));
    return __texture_at<T>(t, texels, __texture_layer(0, 1), __texture_layer(layer, t.as.depth));
}
// The hardware reads it as a plane of one row.
template <class T> __device__ T tex1D(__texture t, float x) { return tex2D<T>(t, x, 0.0f); }

template <class T> __device__ void tex1Dfetch(T* to, __texture t, int x) { *to = tex1Dfetch<T>(t, x); }
template <class T> __device__ void tex1D(T* to, __texture t, float x) { *to = tex1D<T>(t, x); }
template <class T> __device__ void tex2D(T* to, __texture t, float x, float y) { *to = tex2D<T>(t, x, y); }
template <class T> __device__ void tex3D(T* to, __texture t, float x, float y, float z) { *to = tex3D<T>(t, x, y, z); }
template <class T> __device__ void tex1DLayered(T* to, __texture t, float x, int layer) { *to = tex1DLayered<T>(t, x, layer); }
template <class T> __device__ void tex2DLayered(T* to, __texture t, float x, float y, int layer) { *to = tex2DLayered<T>(t, x, y, layer); }

template <class T, int mode> using __fetched = std::conditional_t<mode == cudaReadModeElementType, T,
    std::conditional_t<std::is_arithmetic_v<T>, float, std::conditional_t<__channels<T> == 1, float1, std::conditional_t<__channels<T> == 2, float2, float4>>>>;
template <class T, int n, int m> __device__ __fetched<T, m> tex1Dfetch(texture<T, n, m> t, int x) { return tex1Dfetch<__fetched<T, m>>(t.object, x); }
template <class T, int n, int m> __device__ __fetched<T, m> tex1D(texture<T, n, m> t, float x) { return tex1D<__fetched<T, m>>(t.object, x); }
template <class T, int n, int m> __device__ __fetched<T, m> tex2D(texture<T, n, m> t, float x, float y) { return tex2D<__fetched<T, m>>(t.object, x, y); }
template <class T, int n, int m> __device__ __fetched<T, m> tex3D(texture<T, n, m> t, float x, float y, float z) { return tex3D<__fetched<T, m>>(t.object, x, y, z); }
template <class T, int n, int m> __device__ __fetched<T, m> tex1DLayered(texture<T, n, m> t, float x, int layer) { return tex1DLayered<__fetched<T, m>>(t.object, x, layer); }
template <class T, int n, int m> __device__ __fetched<T, m> tex2DLayered(texture<T, n, m> t, float x, float y, int layer) { return tex2DLayered<__fetched<T, m>>(t.object, x, y, layer); }

// These are declared so that a refusal can name them.
#define PORTPROOF_TEXTURE(name)                                                          \
    template <class T, class... At> __device__ T name(__texture object, At... at);       \
    template <class T, class... At> __device__ void name(T* to, __texture object, At... at); \
    template <class T, int n, int m, class... At> __device__ __fetched<T, m> name(texture<T, n, m> reference, At... at);
PORTPROOF_TEXTURE(tex1DLod) PORTPROOF_TEXTURE(tex2DLod) PORTPROOF_TEXTURE(tex3DLod) PORTPROOF_TEXTURE(tex2DLayeredLod)
PORTPROOF_TEXTURE(tex1DGrad) PORTPROOF_TEXTURE(tex2DGrad) PORTPROOF_TEXTURE(tex3DGrad) PORTPROOF_TEXTURE(tex2Dgather)
PORTPROOF_TEXTURE(texCubemap) PORTPROOF_TEXTURE(texCubemapLayered) PORTPROOF_TEXTURE(texCubemapLod)
