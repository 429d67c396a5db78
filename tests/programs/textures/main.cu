// Texture objects on linear memory, pitched memory and arrays, and a surface.
#include <cstdio>

__global__ void fetch(cudaTextureObject_t line, float* out) { out[threadIdx.x] = tex1Dfetch<float>(line, 3 * threadIdx.x); }
__global__ void sample(cudaTextureObject_t plane, float step, float* out) { out[threadIdx.x] = tex2D<float>(plane, step * threadIdx.x - step, 0.75f); }
__global__ void paint(cudaSurfaceObject_t plane) { surf2Dwrite(-1.0f * threadIdx.x, plane, 4 * threadIdx.x, 0); }

int main()
{
    float host[16], *line, *plane, *out;
    for (int i = 0; i < 16; ++i) host[i] = i * i;
    size_t pitch;
    cudaArray_t array;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMalloc(&line, sizeof host);
    cudaMallocPitch(&plane, &pitch, 16, 4);
    cudaMallocArray(&array, &format, 4, 4, cudaArraySurfaceLoadStore);
    cudaMallocManaged(&out, 16);
    cudaMemcpy(line, host, sizeof host, cudaMemcpyHostToDevice);
    cudaMemcpy2D(plane, pitch, host, 16, 16, 4, cudaMemcpyHostToDevice);
    cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 4, cudaMemcpyHostToDevice);
    const auto show = [&](const char* what) {
        const cudaError_t error = cudaDeviceSynchronize();
        printf("%s: %g %g %g %g %s\n", what, out[0], out[1], out[2], out[3], cudaGetErrorName(error));
    };
    cudaResourceDesc resource = {};
    cudaTextureDesc how = {};
    cudaTextureObject_t texture;
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {line, format, sizeof host};
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    fetch<<<1, 4>>>(texture, out);
    show("linear");

    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {plane, format, 4, 4, pitch};
    how.addressMode[0] = how.addressMode[1] = cudaAddressModeBorder;
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    sample<<<1, 4>>>(texture, 2, out);
    show("pitched");

    resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    how.addressMode[0] = how.addressMode[1] = cudaAddressModeWrap;
    how.filterMode = cudaFilterModeLinear;
    how.normalizedCoords = 1;
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    sample<<<1, 4>>>(texture, 0.25f, out);
    show("filtered");

    cudaSurfaceObject_t surface;
    cudaCreateSurfaceObject(&surface, &resource);
    paint<<<1, 4>>>(surface);
    cudaMemcpy2DFromArray(out, 16, array, 0, 0, 16, 1, cudaMemcpyDefault);
    show("surface");
    puts(cudaGetErrorName(cudaDestroyTextureObject(texture)));
}
