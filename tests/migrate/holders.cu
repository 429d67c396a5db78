// Pointers that the host puts in struct parameters and in variables.
struct Field { const float* values; int count; };
struct __align__(16) Survey { char tag; Field fields[2]; float* outputs[2]; float weights[2][2]; bool negates; };

__device__ int* tally;
__constant__ Field extra;
__device__ const float* rows[2] = {nullptr, 0};
struct Window { int first; const int* picks; };
__device__ Window window = {3, nullptr};

__device__ float sample(const Field& field, int i) { return field.values[i % field.count]; }
__device__ void count(int i) { tally[i] = window.picks[i + window.first] + sample(extra, i); }

__global__ void gather(const Survey survey, int last)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > last) return;
    for (int f = 0; f < 2; f++) {
        float value = sample(survey.fields[f], i) * survey.weights[f][1] + rows[f][i] + survey.tag;
        survey.outputs[f][i] = survey.negates ? -value : value;
    }
    count(i);
}
