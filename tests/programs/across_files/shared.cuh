#pragma once
extern __constant__ float weights[3];
extern __device__ int visits;
__device__ float blend(float a, float b);
struct Cell {
    float value;
    __device__ void grow();
};
__global__ void reset(float* x);
int visits_so_far();
