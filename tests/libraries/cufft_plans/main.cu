// The life of cuFFT's plans: the ways to make one, bad arguments, streams, graphs and managed memory.
#include <cuda_runtime.h>
#include <cufftXt.h>

#include <cmath>
#include <cstdio>

#define TRY(call) std::printf("%s: %d\n", #call, call)

float *in, *out;
cufftComplex* as_complex(float* start) { return reinterpret_cast<cufftComplex*>(start); }

void reset()
{
    cudaDeviceSynchronize();
    for (int i = 0; i < 64; ++i) in[i] = i * i % 7, out[i] = -99;
}

// Transforms of four integers are integers.
void show(const char* title, cufftResult result, int count = 16)
{
    cudaDeviceSynchronize();
    std::printf("%s: result %d:", title, result);
    for (int i = 0; i < count; ++i) std::printf(" %ld", std::lround(out[i]));
    std::printf("\n");
    reset();
}

void streams_and_graphs()
{
    cufftHandle plan;
    size_t bytes = 0;
    void* area = nullptr;
    long long four = 4;
    TRY(cufftCreate(&plan));
    TRY(cufftSetAutoAllocation(plan, 0));
    TRY(cufftGetSize1d(plan, 4, CUFFT_C2C, 1, &bytes));
    TRY(cufftMakePlanMany64(plan, 1, &four, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C, 1, &bytes));
    TRY(cufftGetSize(plan, &bytes));
    cudaMalloc(&area, bytes + 1);
    TRY(cufftSetWorkArea(plan, area));
    cudaStream_t streams[2];
    for (int i = 0; i < 2; ++i) {
        cudaStreamCreate(&streams[i]);
        cufftSetStream(plan, streams[i]);
        cufftExecC2C(plan, as_complex(in), as_complex(out) + 4 * i, i ? CUFFT_INVERSE : CUFFT_FORWARD);
    }
    show("two streams", CUFFT_SUCCESS);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(streams[1], cudaStreamCaptureModeGlobal);
    const cufftResult result = cufftExecC2C(plan, as_complex(out), as_complex(out), CUFFT_FORWARD);
    cudaStreamEndCapture(streams[1], &graph);
    cudaGraphInstantiate(&executable, graph, 0);
    for (int i = 0; i < 8; ++i) out[i] = i;
    for (int launch = 0; launch < 2; ++launch) cudaGraphLaunch(executable, streams[1]);
    show("graph", result, 9);
    TRY(cufftDestroy(plan));
}

void odd_layouts()
{
    cufftHandle plan;
    int four = 4;
    const auto run = [&](const char* title, int* inembed, int istride, int idist, int* onembed, int ostride, int odist) {
        cufftResult result = cufftPlanMany(&plan, 1, &four, inembed, istride, idist, onembed, ostride, odist, CUFFT_C2C, 2);
        if (result == CUFFT_SUCCESS) result = cufftExecC2C(plan, as_complex(in), as_complex(out), CUFFT_FORWARD);
        show(title, result, 20);
    };
    run("basic", nullptr, 2, 9, nullptr, 1, 5);
    run("overlapping inputs", &four, 1, 1, &four, 1, 4);
    TRY(cufftPlanMany(&plan, 1, &four, &four, 1, 0, &four, 1, 0, CUFFT_C2C, 1));

    long long size = 4;
    size_t bytes = 0;
    cufftCreate(&plan);
    cufftXtMakePlanMany(plan, 1, &size, nullptr, 1, 0, CUDA_R_32F, nullptr, 1, 0, CUDA_C_32F, 1, &bytes, CUDA_C_32F);
    show("types chosen at run time", cufftXtExec(plan, in, out, CUFFT_FORWARD), 7);
}

void bad_arguments()
{
    cufftHandle plan, empty;
    size_t bytes = 0;
    TRY(cufftPlan1d(&plan, 0, CUFFT_C2C, 1));
    TRY(cufftEstimate1d(0, CUFFT_C2C, 1, &bytes));
    TRY(cufftEstimate3d(4, 4, 4, CUFFT_D2Z, &bytes));
    TRY(cufftCreate(&empty));
    TRY(cufftExecC2C(empty, as_complex(in), as_complex(out), CUFFT_FORWARD));
    TRY(cufftPlan1d(&plan, 4, CUFFT_C2C, 1));
    TRY(cufftDestroy(plan));
    TRY(cufftDestroy(plan));
    TRY(cufftSetStream(plan, 0));
    TRY(cudaGetLastError());
}

int main()
{
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    if (cudaMallocManaged(&in, 64 * sizeof(float)) != cudaSuccess || cudaMallocManaged(&out, 64 * sizeof(float)) != cudaSuccess) {
        return 1;
    }
    reset();
    streams_and_graphs();
    odd_layouts();
    bad_arguments();
}
