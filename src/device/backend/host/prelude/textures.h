// Textures and surfaces, with the arithmetic of the hardware: see docs/textures.md. Doubles hold every step exactly.
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaTextureTypeCubemap = 0xc, cudaTextureType1DLayered = 0xf1, cudaTextureType2DLayered };
enum { cudaSurfaceType1D = 1, cudaSurfaceType2D, cudaSurfaceType3D, cudaSurfaceType1DLayered = 0xf1, cudaSurfaceType2DLayered };
// Each is the address of a portproof::Texture.
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;

// A kernel is flattened, and a copy of these at each call would make it slow to compile.
#define PORTPROOF_ONCE __attribute__((noinline)) inline

namespace portproof {

enum Form : unsigned char { kLinear, kLine, kPlane, kVolume, kLayeredLine, kLayeredPlane };
enum Addressing : unsigned char { kWrap, kClamp, kMirror, kBorder };
enum Kind : unsigned char { kSignedTexels, kUnsignedTexels, kFloatTexels };

// What `Texture::description` writes, after the pointer.
struct Texture {
    char* texels;
    int extents[3], pitch;
    Kind kind;
    unsigned char channel_bytes, channels;
    Addressing addressing[3];
    bool filters, normalised_coordinates, normalised_reads;
    Form form;
    bool is_surface;

    PORTPROOF_INLINE char* row(long y, long z) const { return texels + (z * extents[1] + y) * pitch * channels * channel_bytes; }
    PORTPROOF_INLINE double largest(int bytes) const { return __builtin_ldexp(1, 8 * bytes - (kind == kSignedTexels)) - 1; }
};

PORTPROOF_INLINE Texture texture_of(u64 object, Form form, bool is_surface) {
    if (object == 0) decline("a texture or surface is null; a reference must be under [symbols], and set with `write`");
    const Texture texture = *reinterpret_cast<const Texture*>(object);
    if (texture.is_surface != is_surface) decline("a texture is used as a surface, or a surface as a texture");
    if ((texture.form == kLinear) != (form == kLinear)) decline("tex1Dfetch reads what `linear_texture` makes, and nothing else does");
    // A line is a plane of one row.
    if (texture.form != form && max(texture.form, form) != kPlane) decline("the call has other axes or layers than the texture's shape");
    return texture;
}

// One channel's value. Outside the texture it is zero.
inline double texel_value(const Texture& t, const long (&at)[3], int channel) {
    for (int axis = 0; axis < 3; ++axis)
        if (at[axis] < 0 || at[axis] >= t.extents[axis]) return 0;
    if (channel >= t.channels) return 0;
    const void* place = t.row(at[1], at[2]) + (at[0] * t.channels + channel) * t.channel_bytes;
    if (t.kind == kFloatTexels && t.channel_bytes == 4) return *static_cast<const float*>(place);
    const double whole = t.channel_bytes == 1 ? *static_cast<const unsigned char*>(place)
                       : t.channel_bytes == 2 ? *static_cast<const unsigned short*>(place) : *static_cast<const unsigned*>(place);
    if (t.kind != kFloatTexels) return whole > t.largest(t.channel_bytes) ? whole - 2 * (t.largest(t.channel_bytes) + 1) : whole;
    const int exponent = int(whole) >> 10 & 31, digits = int(whole) & 1023;
    const double size = exponent == 31 ? (digits ? __builtin_nan("") : __builtin_inf()) : __builtin_ldexp(digits + (exponent ? 1024 : 0), max(exponent, 1) - 25);
    return whole >= 32768 ? -size : size;
}

// A place along one axis: the texels on either side, and how far it is towards the second.
struct Between { long texels[2]; double fraction; };

PORTPROOF_ONCE Between between(const Texture& t, int axis, float coordinate) {
    const long extent = t.extents[axis];
    Addressing mode = t.addressing[axis];
    double x = __builtin_fabsf(coordinate) >= 0x1p-126f ? __builtin_fmax(-0x1p30, __builtin_fmin(coordinate, 0x1p30)) : 0;
    if (t.normalised_coordinates) {
        const int side = axis == 2 ? 0 : max(t.extents[0], t.extents[1]);
        const bool is_large = side > 8192 || (t.form == kVolume && t.extents[2] > 4096), is_huge = side > (t.form >= kLayeredLine ? 16384 : 65536);
        const double steps = __builtin_ldexp(1, 21 + is_large + is_huge);
        x = __builtin_floor(x * steps) / steps;
        x = (mode == kWrap || mode == kMirror ? x - 2 * __builtin_floor(x / 2) : x) * extent;
    } else if (mode != kBorder) {
        mode = kClamp;
    }
    x = t.filters ? __builtin_floor(x * 256 + 0.5) / 256 - 0.5 : __builtin_floor(x);
    if (mode == kClamp) x = __builtin_fmax(0, __builtin_fmin(x, extent - 1));
    Between found{{long(__builtin_floor(x)), long(__builtin_floor(x)) + 1}, x - __builtin_floor(x)};
    for (long& texel : found.texels) {
        if (mode != kWrap && mode != kMirror) continue;
        const long turn = (texel + 2 * extent) / extent;
        texel -= (turn - 2) * extent;
        if (mode == kMirror && turn % 2) texel = extent - 1 - texel;
    }
    return found;
}

inline double half_up(double x) { return __builtin_floor(x + 0.5); }

// The weighted sum of two slices of four floats, with weights in 256ths.
inline double blended(const double (&values)[2][4], const double (&weights)[2][4], bool is_half) {
    const int digits = is_half ? 11 : 24, least = is_half ? -14 : -126;
    double sums[2] = {};
    int tops[2] = {least, least};
    for (int z = 0; z < 2; ++z) {
        const auto counts = [&](int i) { return weights[z][i] != 0 && __builtin_fabs(values[z][i]) >= 0x1p-126; };
        for (int i = 0; i < 4; ++i)
            if (counts(i)) tops[z] = max(tops[z], __builtin_ilogb(values[z][i]));
        const double unit = __builtin_ldexp(1, tops[z] - digits - 3);
        for (int i = 0; i < 4; ++i)
            if (counts(i)) sums[z] += __builtin_trunc(values[z][i] / unit) * unit * weights[z][i];
    }
    const double unit = __builtin_ldexp(1, 4 * int(__builtin_ceil(max(tops[0], tops[1]) / 4.0)) - digits - 6);
    const double sum = (__builtin_floor(sums[0] / unit) + __builtin_floor(sums[1] / unit)) * unit / 256;
    if (sum == 0) return 0;
    const double last = __builtin_ldexp(1, max(__builtin_ilogb(sum), is_half ? least : -999) - digits + 1);
    const double size = half_up(__builtin_fabs(sum) / last) * last;
    return __builtin_copysign(size < 0x1p-126 ? 0 : size, sum);
}

inline float normalised(double whole, double largest) { return float(__builtin_fmax(whole, -largest)) / float(largest); }

PORTPROOF_INLINE double nearest(const Texture& t, const Between (&at)[3], int channel) {
    const double value = texel_value(t, {at[0].texels[0], at[1].texels[0], at[2].texels[0]}, channel);
    return t.normalised_reads ? normalised(value, t.largest(t.channel_bytes)) : value;
}

PORTPROOF_ONCE double filtered(const Texture& t, const Between (&at)[3], int channel) {
    double values[2][4] = {}, weights[2][4], sum = 0;
    bool all_negative = true;
    for (int z = 0; z < 2; ++z) {
        const double slice = 256 * (z ? at[2].fraction : 1 - at[2].fraction), right = half_up(slice * at[0].fraction);
        double (&w)[4] = weights[z];
        w[0] = half_up((slice - right) * (1 - at[1].fraction)), w[2] = slice - right - w[0];
        w[3] = half_up(right * at[1].fraction), w[1] = right - w[3];
        for (int y = 0; y < 2; ++y)
            for (int x = 0; x < 2; ++x) {
                if ((x && at[0].fraction == 0) || (y && at[1].fraction == 0) || (z && at[2].fraction == 0)) continue;
                const double value = values[z][2 * y + x] = texel_value(t, {at[0].texels[x], at[1].texels[y], at[2].texels[z]}, channel);
                sum += __builtin_isfinite(value) ? value * w[2 * y + x] : value;
                all_negative &= __builtin_signbit(value) != 0;
            }
    }
    if (t.kind == kFloatTexels) {
        if (!__builtin_isfinite(sum)) return sum;
        const double result = blended(values, weights, t.channel_bytes == 2);
        return all_negative ? -__builtin_fabs(result) : result;
    }
    const double widened = t.channel_bytes == 2 ? sum / 256 : t.kind == kUnsignedTexels ? sum * 257 / 256
                         : sum + (__builtin_floor(sum / 16) + __builtin_floor(sum / 4096)) / 8;
    return normalised(half_up(widened), t.largest(2));
}

template <class T, class = void> struct ChannelOf { using type = T; };
template <class T> struct ChannelOf<T, decltype(void(T::x))> { using type = decltype(T::x); };

template <class T> PORTPROOF_INLINE T fetched(const Texture& t, const Between (&at)[3]) {
    using Channel = typename ChannelOf<T>::type;
    constexpr bool is_float = std::is_floating_point_v<Channel>;
    if (is_float != (t.kind == kFloatTexels || t.normalised_reads))
        decline("a texture of integers is read as floats, or the reverse; see its `read` option and its buffer's type");
    Channel channels[sizeof(T) / sizeof(Channel)];
    for (Channel& channel : channels) {
        const double value = t.filters ? filtered(t, at, &channel - channels) : nearest(t, at, &channel - channels);
        if constexpr (is_float) channel = value != value ? bits<float>(0x7fffffff) : value;
        else channel = long(value);
        // A float that is not filtered keeps every bit, also those of a NaN.
        if (is_float && value != value && !t.filters && t.channel_bytes == 4)
            channel = reinterpret_cast<const Channel*>(t.row(at[1].texels[0], at[2].texels[0]))[at[0].texels[0] * t.channels + (&channel - channels)];
    }
    T value;
    __builtin_memcpy(&value, channels, sizeof value);
    return value;
}

PORTPROOF_INLINE Between exactly(long texel) { return {{texel, texel}, 0}; }
PORTPROOF_INLINE Between layer_of(const Texture& t, int layer) { return exactly(layer < 0 || layer >= t.extents[2] ? t.extents[2] - 1 : layer); }

// Null where a read gives zero, and a write is dropped.
template <class T> PORTPROOF_INLINE T* surface_place(u64 object, Form form, cudaSurfaceBoundaryMode mode, long x, long y = 0, long z = 0) {
    const Texture t = texture_of(object, form, true);
    const long texel_bytes = t.channels * t.channel_bytes, last[3] = {t.extents[0] * texel_bytes - long(sizeof(T)), t.extents[1] - 1, t.extents[2] - 1};
    long at[3] = {x, y, z};
    for (int axis = 0; axis < 3; ++axis) {
        if (at[axis] >= 0 && at[axis] <= last[axis]) continue;
        if (mode == cudaBoundaryModeTrap) fault("a surface is accessed outside its bounds");
        if (texel_bytes != sizeof(T) || (axis == 2 && form != kVolume)) decline("a surface is accessed outside its layers, or outside its bounds with a type of another size");
        if (mode == cudaBoundaryModeZero) return nullptr;
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    return reinterpret_cast<T*>(t.row(at[1], at[2]) + at[0]);
}

}  // namespace portproof

#define PORTPROOF_LIST(...) __VA_ARGS__
#define PORTPROOF_TEXTURE(name, form, parameters, arguments, ...)                                         \
    template <class T> PORTPROOF_INLINE T name(cudaTextureObject_t object, PORTPROOF_LIST parameters) {   \
        using namespace portproof;                                                                        \
        const Texture t = texture_of(object, form, false);                                                \
        return fetched<T>(t, {__VA_ARGS__});                                                              \
    }                                                                                                     \
    template <class T> PORTPROOF_INLINE void name(T* to, cudaTextureObject_t object, PORTPROOF_LIST parameters) { *to = name<T>(object, PORTPROOF_LIST arguments); }
PORTPROOF_TEXTURE(tex1Dfetch, kLinear, (int x), (x), exactly(x), exactly(0), exactly(0))
PORTPROOF_TEXTURE(tex1D, kLine, (float x), (x), between(t, 0, x), between(t, 1, 0), exactly(0))
PORTPROOF_TEXTURE(tex2D, kPlane, (float x, float y), (x, y), between(t, 0, x), between(t, 1, y), exactly(0))
PORTPROOF_TEXTURE(tex3D, kVolume, (float x, float y, float z), (x, y, z), between(t, 0, x), between(t, 1, y), between(t, 2, z))
PORTPROOF_TEXTURE(tex1DLayered, kLayeredLine, (float x, int layer), (x, layer), between(t, 0, x), exactly(0), layer_of(t, layer))
PORTPROOF_TEXTURE(tex2DLayered, kLayeredPlane, (float x, float y, int layer), (x, y, layer), between(t, 0, x), between(t, 1, y), layer_of(t, layer))

#define PORTPROOF_SURFACE(name, form, parameters, ...)                                                                                            \
    template <class T> PORTPROOF_INLINE T name##read(cudaSurfaceObject_t object, PORTPROOF_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        const T* place = portproof::surface_place<T>(object, portproof::form, mode, __VA_ARGS__);                                                 \
        return place ? *place : T{};                                                                                                              \
    }                                                                                                                                             \
    template <class T> PORTPROOF_INLINE void name##read(T* to, cudaSurfaceObject_t object, PORTPROOF_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        const T* place = portproof::surface_place<T>(object, portproof::form, mode, __VA_ARGS__);                                                 \
        *to = place ? *place : T{};                                                                                                               \
    }                                                                                                                                             \
    template <class T> PORTPROOF_INLINE void name##write(T value, cudaSurfaceObject_t object, PORTPROOF_LIST parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        if (T* place = portproof::surface_place<T>(object, portproof::form, mode, __VA_ARGS__)) *place = value;                                   \
    }
PORTPROOF_SURFACE(surf1D, kLine, (int x), x)
PORTPROOF_SURFACE(surf2D, kPlane, (int x, int y), x, y)
PORTPROOF_SURFACE(surf3D, kVolume, (int x, int y, int z), x, y, z)
PORTPROOF_SURFACE(surf1DLayered, kLayeredLine, (int x, int layer), x, 0, layer)
PORTPROOF_SURFACE(surf2DLayered, kLayeredPlane, (int x, int y, int layer), x, y, layer)
