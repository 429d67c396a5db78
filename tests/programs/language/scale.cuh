__global__ void NAMED(scale)(int* x) { x[threadIdx.x] *= FACTOR; }
