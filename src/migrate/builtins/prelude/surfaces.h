// Surfaces: plain loads and stores, with x in bytes. An access that would trap reads zero, or writes nothing.
__device__ inline long __surface_offset(__texture s, int bytes, int x, int y, int z, cudaSurfaceBoundaryMode mode)
{
    const int texel_bytes = s.as.channels * s.as.channel_bytes;
    const int near_x = min(max(x, 0), s.as.width * texel_bytes - bytes), near_y = min(max(y, 0), s.as.height - 1), near_z = min(max(z, 0), s.as.depth - 1);
    if (near_x < 0 || (mode != cudaBoundaryModeClamp && (x != near_x || y != near_y || z != near_z))) return -1;
    return ((long)near_z * s.as.height + near_y) * s.as.pitch * texel_bytes + near_x;
}
template <class T> __device__ T __surface_read(__texture s, int x, int y, int z, cudaSurfaceBoundaryMode mode)
{
    const long offset = __surface_offset(s, sizeof(T), x, y, z, mode);
    T value = {};
    if (offset >= 0) value = *(const T*)(s.texels + offset);
    return value;
}
template <class T> __device__ void __surface_write(T value, __texture s, int x, int y, int z, cudaSurfaceBoundaryMode mode)
{
    const long offset = __surface_offset(s, sizeof(T), x, y, z, mode);
    if (offset >= 0) *(T*)(s.texels + offset) = value;
}
__device__ inline __texture __surface_object(__texture s) { return s; }
template <int form> __device__ __texture __surface_object(surface<void, form> s) { return s.object; }

template <class T, class S> __device__ T surf1Dread(S s, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { return __surface_read<T>(__surface_object(s), x, 0, 0, mode); }
template <class T, class S> __device__ void surf1Dread(T* to, S s, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { *to = __surface_read<T>(__surface_object(s), x, 0, 0, mode); }
template <class T, class S> __device__ void surf1Dwrite(T value, S s, int x, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { __surface_write(value, __surface_object(s), x, 0, 0, mode); }
template <class T, class S> __device__ T surf2Dread(S s, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { return __surface_read<T>(__surface_object(s), x, y, 0, mode); }
template <class T, class S> __device__ void surf2Dread(T* to, S s, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { *to = __surface_read<T>(__surface_object(s), x, y, 0, mode); }
template <class T, class S> __device__ void surf2Dwrite(T value, S s, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { __surface_write(value, __surface_object(s), x, y, 0, mode); }
template <class T, class S> __device__ T surf3Dread(S s, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { return __surface_read<T>(__surface_object(s), x, y, z, mode); }
template <class T, class S> __device__ void surf3Dread(T* to, S s, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { *to = __surface_read<T>(__surface_object(s), x, y, z, mode); }
template <class T, class S> __device__ void surf3Dwrite(T value, S s, int x, int y, int z, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { __surface_write(value, __surface_object(s), x, y, z, mode); }
template <class T, class S> __device__ T surf1DLayeredread(S s, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { return __surface_read<T>(__surface_object(s), x, 0, layer, mode); }
template <class T, class S> __device__ void surf1DLayeredread(T* to, S s, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { *to = __surface_read<T>(__surface_object(s), x, 0, layer, mode); }
template <class T, class S> __device__ void surf1DLayeredwrite(T value, S s, int x, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { __surface_write(value, __surface_object(s), x, 0, layer, mode); }
template <class T, class S> __device__ T surf2DLayeredread(S s, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { return __surface_read<T>(__surface_object(s), x, y, layer, mode); }
template <class T, class S> __device__ void surf2DLayeredread(T* to, S s, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { *to = __surface_read<T>(__surface_object(s), x, y, layer, mode); }
template <class T, class S> __device__ void surf2DLayeredwrite(T value, S s, int x, int y, int layer, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { __surface_write(value, __surface_object(s), x, y, layer, mode); }
