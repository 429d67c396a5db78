// A second header for the same program, from a file whose name is no identifier.
namespace mesh {
template <class T> __global__ void fill(T* out, T first)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[(blockIdx.z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x] = first + 100 * blockIdx.z + 10 * y + x;
}
}

void host(int* out) { mesh::fill<<<1, 1>>>(out, 0); }
