// Arrays, textures and surfaces. An array is plain device memory, which the port samples in software.
#include <tuple>

#include "runtime.h"

struct cudaArray {
    char* texels;
    cudaChannelFormatDesc format;
    cudaExtent extent;  // As it was asked for, with 0 for an axis that it lacks.
    unsigned flags;
};

namespace portproof {
namespace {

static_assert(sizeof(Texture) == 40, "ports expect this layout");

struct Textures {
    std::set<const cudaArray*> arrays;
    std::map<cudaTextureObject_t, std::pair<Texture, TextureOrigin>> objects;
    cudaTextureObject_t last_handle = 0;
};

size_t at_least_one(size_t count) { return count ? count : 1; }
size_t bytes_of(cudaChannelFormatDesc format) { return static_cast<size_t>(format.x + format.y + format.z + format.w) / 8; }

const cudaArray& array_of(cudaArray_const_t handle)
{
    require(lasting<Textures>().arrays.count(handle), cudaErrorInvalidResourceHandle);
    return *handle;
}

void require_format(cudaChannelFormatDesc format)
{
    const bool has_lanes = format.z == format.w && (format.y == format.x ? !format.z || format.z == format.x : !format.y && !format.z);
    const bool has_width = format.x == 16 || format.x == 32 || (format.x == 8 && format.f != cudaChannelFormatKindFloat);
    require(has_lanes && has_width && format.f <= cudaChannelFormatKindFloat, cudaErrorInvalidChannelDescriptor);
}

Texture describe(void* texels, cudaChannelFormatDesc format, cudaExtent extent, size_t pitch_bytes)
{
    require_format(format);
    require(extent.width <= INT_MAX && pitch_bytes % bytes_of(format) == 0 && allocation_at(texels));
    Texture texture = {};
    texture.texels = static_cast<char*>(texels);
    texture.width = static_cast<int32_t>(extent.width);
    texture.height = static_cast<int32_t>(at_least_one(extent.height));
    texture.depth = static_cast<int32_t>(at_least_one(extent.depth));
    texture.pitch = pitch_bytes ? static_cast<int32_t>(pitch_bytes / bytes_of(format)) : texture.width;
    texture.kind = format.f;
    texture.channel_bytes = static_cast<uint8_t>(format.x / 8);
    texture.channels = static_cast<uint8_t>(bytes_of(format) / texture.channel_bytes);
    return texture;
}

Texture describe(const cudaResourceDesc& resource)
{
    const auto& [array, linear, pitched] = std::tie(resource.res.array.array, resource.res.linear, resource.res.pitch2D);
    switch (resource.resType) {
    case cudaResourceTypeArray: return describe(array_of(array).texels, array->format, array->extent, 0);
    case cudaResourceTypeLinear: return describe(linear.devPtr, linear.desc, {linear.sizeInBytes / at_least_one(bytes_of(linear.desc)), 0, 0}, 0);
    case cudaResourceTypePitch2D: return describe(pitched.devPtr, pitched.desc, {pitched.width, pitched.height, 0}, pitched.pitchInBytes);
    }
    throw cudaErrorInvalidValue;
}

void add_sampling(Texture& texture, const cudaTextureDesc& sampling, cudaResourceType resource)
{
    const bool is_real = texture.kind == cudaChannelFormatKindFloat;
    texture.normalized_reads = sampling.readMode == cudaReadModeNormalizedFloat && !is_real;
    require(!texture.normalized_reads || texture.channel_bytes < 4, cudaErrorInvalidNormSetting);
    if (resource == cudaResourceTypeLinear) return;
    texture.filters = sampling.filterMode == cudaFilterModeLinear;
    require(!texture.filters || is_real || texture.normalized_reads, cudaErrorInvalidFilterSetting);
    texture.normalized_coords = sampling.normalizedCoords != 0;
    bool has_colour = false;
    for (const float channel : sampling.borderColor) has_colour |= channel != 0;
    for (int axis = 0; axis < 3; ++axis) {
        texture.address_modes[axis] = sampling.addressMode[axis];
        if (has_colour && sampling.addressMode[axis] == cudaAddressModeBorder) give_up(cudaErrorNotSupported, "a texture's border can only be zero");
    }
}

cudaTextureObject_t remember_texture(const Texture& texture, const cudaResourceDesc& resource)
{
    TextureOrigin origin = {resource.resType, {}, 0};
    if (resource.resType == cudaResourceTypeArray) {
        const cudaArray& array = array_of(resource.res.array.array);
        origin = {resource.resType, array.extent, array.flags};
    }
    Textures& all = lasting<Textures>();
    all.objects[++all.last_handle] = {texture, origin};
    return all.last_handle;
}

// These count bytes that run on from row to row.
char* byte_of(cudaArray_const_t array, size_t x, size_t y) { return region_of(array, {x, y, 0}, {0, 0, 0}).start; }

Work copy_to_array(cudaArray_t to, cudaPos position, const void* from, size_t pitch, cudaExtent extent, cudaMemcpyKind kind)
{
    return copy(region_of(to, position, extent), {static_cast<char*>(const_cast<void*>(from)), pitch, 0}, extent, kind);
}

}  // namespace

const Texture& texture_of(cudaTextureObject_t handle)
{
    // A kernel may be given a texture that it does not read.
    static const Texture none = {};
    const auto& objects = lasting<Textures>().objects;
    const auto found = objects.find(handle);
    return found == objects.end() ? none : found->second.first;
}

const TextureOrigin* origin_of(cudaTextureObject_t handle)
{
    const auto& objects = lasting<Textures>().objects;
    const auto found = objects.find(handle);
    return found == objects.end() ? nullptr : &found->second.second;
}

size_t texel_bytes(cudaArray_const_t array) { return bytes_of(array_of(array).format); }

// Along x, both count bytes.
Region region_of(cudaArray_const_t array, cudaPos position, cudaExtent extent)
{
    const size_t row = texel_bytes(array) * array->extent.width, rows = at_least_one(array->extent.height);
    require(position.x + extent.width <= row && position.y + extent.height <= rows && position.z + extent.depth <= at_least_one(array->extent.depth));
    return {array->texels + (position.z * rows + position.y) * row + position.x, row, row * rows};
}

}  // namespace portproof

using namespace portproof;

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) { return {x, y, z, w, kind}; }

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height, unsigned flags)
{
    return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent, unsigned flags)
{
    return api([&] {
        require(array && format && flags <= (cudaArrayLayered | cudaArraySurfaceLoadStore));
        require(extent.width && extent.width <= 131072 && extent.height <= 65536 && extent.depth <= 16384);
        require_format(*format);
        const size_t bytes = bytes_of(*format) * extent.width * at_least_one(extent.height) * at_least_one(extent.depth);
        *array = new cudaArray{allocate(bytes, Memory::kDevice, current_device()), *format, extent, flags};
        allocation_at((*array)->texels)->is_array = true;
        lasting<Textures>().arrays.insert(*array);
    });
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    char* texels = nullptr;
    const cudaError_t error = api([&] {
        if (!array) return;
        texels = array_of(array).texels;
        lasting<Textures>().arrays.erase(array);
        delete array;
    }, Call::kRelease);
    return error ? error : cudaFree(texels);
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags, cudaArray_t handle)
{
    return api([&] {
        const cudaArray& array = array_of(handle);
        if (format) *format = array.format;
        if (extent) *extent = array.extent;
        if (flags) *flags = array.flags;
    });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array)
{
    return cudaArrayGetInfo(format, nullptr, nullptr, const_cast<cudaArray_t>(array));
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t bytes, cudaMemcpyKind kind)
{
    return api([&] { run_now(copy(byte_of(to, x, y), from, bytes, kind)); });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t bytes, cudaMemcpyKind kind)
{
    return api([&] { run_now(copy(to, byte_of(from, x, y), bytes, kind)); });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height, cudaMemcpyKind kind)
{
    return api([&] { run_now(copy_to_array(to, {x, y, 0}, from, pitch, {width, height, 1}, kind)); });
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream)
{
    return api([&] { submit(stream, copy_to_array(to, {x, y, 0}, from, pitch, {width, height, 1}, kind)); });
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height, cudaMemcpyKind kind)
{
    const cudaExtent extent = {width, height, 1};
    return api([&] { run_now(copy({static_cast<char*>(to), pitch, 0}, region_of(from, {x, y, 0}, extent), extent, kind)); });
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource, const cudaTextureDesc* sampling, const cudaResourceViewDesc* view)
{
    return api([&] {
        require(handle && resource && sampling);
        if (view || sampling->sRGB) give_up(cudaErrorNotSupported, "textures have neither views nor sRGB");
        Texture texture = describe(*resource);
        add_sampling(texture, *sampling, resource->resType);
        *handle = remember_texture(texture, *resource);
    });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource)
{
    return api([&] {
        require(handle && resource && resource->resType == cudaResourceTypeArray);
        *handle = remember_texture(describe(*resource), *resource);
    });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle)
{
    return api([&] { require(!handle || lasting<Textures>().objects.erase(handle)); }, Call::kRelease);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) { return cudaDestroyTextureObject(handle); }
