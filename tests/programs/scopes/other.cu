#define SIGN 1
constexpr int kStep = 3;
static __device__ int signed_step() { return SIGN * kStep; }
__device__ int other_step() { return signed_step(); }
