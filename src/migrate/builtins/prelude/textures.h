// Texture and surface objects, and the references of CUDA 11 and older.
typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaTextureReadMode { cudaReadModeElementType, cudaReadModeNormalizedFloat };
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };
enum { cudaTextureType1D = 1, cudaTextureType2D, cudaTextureType3D, cudaTextureType1DLayered = 0xf1, cudaTextureType2DLayered };
enum { cudaSurfaceType1D = 1, cudaSurfaceType2D, cudaSurfaceType3D };
// The attributes let device code name a variable that is declared with no `__device__`.
template <class T, int dimensions = 1, cudaTextureReadMode mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture { int normalized; };
template <class T, int dimensions = 1> struct __attribute__((device_builtin_surface_type)) surface { int unused; };

#define PORTPROOF_TEXTURE(name, ...)                                                                              \
    template <class T> __device__ T name(cudaTextureObject_t object, __VA_ARGS__);                                \
    template <class T> __device__ void name(T* to, cudaTextureObject_t object, __VA_ARGS__);                      \
    template <class T, int n> __device__ T name(texture<T, n, cudaReadModeElementType> reference, __VA_ARGS__);   \
    template <class T, int n>                                                                                     \
    __device__ std::conditional_t<std::is_class_v<T>, float4, float> name(texture<T, n, cudaReadModeNormalizedFloat> reference, __VA_ARGS__);
PORTPROOF_TEXTURE(tex1Dfetch, int x) PORTPROOF_TEXTURE(tex1D, float x) PORTPROOF_TEXTURE(tex2D, float x, float y)
PORTPROOF_TEXTURE(tex3D, float x, float y, float z) PORTPROOF_TEXTURE(texCubemap, float x, float y, float z)
PORTPROOF_TEXTURE(tex1DLayered, float x, int layer) PORTPROOF_TEXTURE(tex2DLayered, float x, float y, int layer)
PORTPROOF_TEXTURE(tex2DLod, float x, float y, float level) PORTPROOF_TEXTURE(tex2Dgather, float x, float y, int lane = 0)

#define PORTPROOF_SURFACE(name, ...)                                                                                       \
    template <class T> __device__ T name##read(cudaSurfaceObject_t object, __VA_ARGS__, cudaSurfaceBoundaryMode = cudaBoundaryModeTrap); \
    template <class T, class S> __device__ void name##read(T* to, S object, __VA_ARGS__, cudaSurfaceBoundaryMode = cudaBoundaryModeTrap); \
    template <class T, class S> __device__ void name##write(T value, S object, __VA_ARGS__, cudaSurfaceBoundaryMode = cudaBoundaryModeTrap);
PORTPROOF_SURFACE(surf1D, int x) PORTPROOF_SURFACE(surf2D, int x, int y) PORTPROOF_SURFACE(surf3D, int x, int y, int z)
PORTPROOF_SURFACE(surf2DLayered, int x, int y, int layer)
