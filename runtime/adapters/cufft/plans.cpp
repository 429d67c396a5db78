// cuFFT's calls: plans, their descriptions, and running them.
#include <cufftXt.h>

#include "transform.h"

using namespace portproof;
using namespace portproof::fft;

namespace {

struct Plan {
    std::optional<Transform> transform;
    cudaStream_t stream = nullptr;
};

struct Plans {
    std::map<cufftHandle, Plan> all;
    cufftHandle last_handle = 0;
};

void require_result(bool holds, cufftResult otherwise)
{
    if (!holds) throw otherwise;
}

// Mistakes are thrown as cuFFT's results, so that they do not become CUDA's last error.
cufftResult guarded(const std::function<void()>& body, cufftResult on_failure = CUFFT_INTERNAL_ERROR, Call kind = Call::kPlain)
{
    try {
        const cudaError_t error = api(body, kind);
        if (error == cudaErrorMemoryAllocation) return CUFFT_ALLOC_FAILED;
        return error == cudaSuccess ? CUFFT_SUCCESS : on_failure;
    } catch (cufftResult result) {
        return result;
    }
}

Plan& plan_of(cufftHandle handle)
{
    const auto found = lasting<Plans>().all.find(handle);
    require_result(found != lasting<Plans>().all.end(), CUFFT_INVALID_PLAN);
    return found->second;
}

// An array in the advanced layout is cut out of one whose sizes are `embed`. The first of those does not matter.
template <class Int> Axes steps_of(int rank, const Int* embed, int64_t stride, int64_t distance)
{
    require_result(embed && stride > 0 && distance > 0, CUFFT_INVALID_VALUE);
    const int64_t row = rank > 1 ? stride * embed[rank - 1] : 0;
    return {stride, row, rank > 2 ? row * embed[rank - 2] : 0, distance};
}

template <class Int> Shape shape_of(PORTPROOF_FFT_MANY(Int))
{
    const std::set<cufftType> types = {CUFFT_C2C, CUFFT_R2C, CUFFT_C2R, CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D};
    require_result(types.count(type), CUFFT_INVALID_TYPE);
    require_result(rank >= 1 && rank <= 3 && n, CUFFT_INVALID_VALUE);
    Shape shape = {type, {n[rank - 1], rank > 1 ? n[rank - 2] : 1, rank > 2 ? n[rank - 3] : 1, batch}, {}, {}};
    int64_t bytes = sizeof(cufftDoubleComplex);
    for (const int64_t size : {shape.sizes.x, shape.sizes.y, shape.sizes.z, shape.sizes.batch}) {
        require_result(size > 0 && !__builtin_mul_overflow(bytes, size, &bytes), CUFFT_INVALID_SIZE);
    }
    if (inembed || onembed) {
        shape.in_steps = steps_of(rank, inembed, istride, idist);
        shape.out_steps = steps_of(rank, onembed, ostride, odist);
    }
    return shape;
}

cufftType type_for(cudaDataType in, cudaDataType out, cudaDataType compute)
{
    if (compute != CUDA_C_32F && compute != CUDA_C_64F && compute != CUDA_R_32F && compute != CUDA_R_64F) {
        give_up(cudaErrorNotSupported, "cuFFT is supported only in float and double");
    }
    const std::map<std::pair<cudaDataType, cudaDataType>, cufftType> types = {
        {{CUDA_C_32F, CUDA_C_32F}, CUFFT_C2C}, {{CUDA_R_32F, CUDA_C_32F}, CUFFT_R2C}, {{CUDA_C_32F, CUDA_R_32F}, CUFFT_C2R},
        {{CUDA_C_64F, CUDA_C_64F}, CUFFT_Z2Z}, {{CUDA_R_64F, CUDA_C_64F}, CUFFT_D2Z}, {{CUDA_C_64F, CUDA_R_64F}, CUFFT_Z2D},
    };
    const auto found = types.find({in, out});
    require_result(found != types.end(), CUFFT_INVALID_TYPE);
    return found->second;
}

Shape basic_shape(std::vector<int> sizes, cufftType type, int batch)
{
    return shape_of<int>(static_cast<int>(sizes.size()), sizes.data(), nullptr, 1, 0, nullptr, 1, 0, type, batch);
}

// Checks the arguments of a call, and gives the shape that they describe.
using Describe = std::function<Shape()>;

void give_size(const Shape& shape, size_t* work_bytes)
{
    require_result(work_bytes, CUFFT_INVALID_VALUE);
    *work_bytes = shape.staging_bytes();
}

cufftResult estimate(const Describe& describe, size_t* work_bytes) { return guarded([&] { give_size(describe(), work_bytes); }); }

cufftResult get_size(cufftHandle handle, const Describe& describe, size_t* work_bytes)
{
    return guarded([&] {
        plan_of(handle);
        give_size(describe(), work_bytes);
    });
}

cufftResult make_plan(cufftHandle handle, const Describe& describe, size_t* work_bytes)
{
    return guarded([&] {
        Plan& plan = plan_of(handle);
        require_result(!plan.transform, CUFFT_INVALID_PLAN);
        const Shape shape = describe();
        require_result(shape.staging_bytes() <= current_device().properties.totalGlobalMem, CUFFT_ALLOC_FAILED);
        plan.transform.emplace(shape, current_device());
        if (work_bytes) give_size(shape, work_bytes);
    });
}

cufftResult create_and_make(cufftHandle* handle, const Describe& describe)
{
    cufftResult result = cufftCreate(handle);
    if (result != CUFFT_SUCCESS) return result;
    result = make_plan(*handle, describe, nullptr);
    if (result != CUFFT_SUCCESS) cufftDestroy(*handle);
    return result;
}

// The only direction of a real transform.
std::optional<int> fixed_direction(cufftType type)
{
    if (type == CUFFT_C2C || type == CUFFT_Z2Z) return {};
    return type == CUFFT_R2C || type == CUFFT_D2Z ? CUFFT_FORWARD : CUFFT_INVERSE;
}

const Transform& transform_of(cufftHandle handle)
{
    const Plan& plan = plan_of(handle);
    require_result(plan.transform.has_value(), CUFFT_INVALID_PLAN);
    return *plan.transform;  // NOLINT(bugprone-unchecked-optional-access): the line above throws.
}

// As in cuFFT, the plan alone decides the types, whichever call runs it.
void run(cufftHandle handle, const void* in, void* out, int direction)
{
    const Transform& transform = transform_of(handle);
    require_result(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE, CUFFT_INVALID_VALUE);
    require_result(direction == fixed_direction(transform.shape().type).value_or(direction), CUFFT_INVALID_VALUE);
    submit(plan_of(handle).stream, transform.work(in, out, direction));
}

cufftResult execute(cufftHandle handle, const void* in, void* out, int direction)
{
    return guarded([&] { run(handle, in, out, direction); }, CUFFT_EXEC_FAILED);
}

}  // namespace

#define SHAPE_1D [&] { return basic_shape({nx}, type, batch); }
#define SHAPE_2D [&] { return basic_shape({nx, ny}, type, 1); }
#define SHAPE_3D [&] { return basic_shape({nx, ny, nz}, type, 1); }
#define SHAPE_MANY [&] { return shape_of(rank, n, inembed, istride, idist, onembed, ostride, odist, type, batch); }

#define DEFINE_PLANNERS(form, parameters, shape)                                                                           \
    cufftResult cufftPlan##form(cufftHandle* plan, parameters) { return create_and_make(plan, shape); }                    \
    cufftResult cufftMakePlan##form(cufftHandle plan, parameters, size_t* bytes) { return make_plan(plan, shape, bytes); } \
    cufftResult cufftGetSize##form(cufftHandle plan, parameters, size_t* bytes) { return get_size(plan, shape, bytes); }   \
    cufftResult cufftEstimate##form(parameters, size_t* bytes) { return estimate(shape, bytes); }
DEFINE_PLANNERS(1d, PORTPROOF_FFT_1D, SHAPE_1D)
DEFINE_PLANNERS(2d, PORTPROOF_FFT_2D, SHAPE_2D)
DEFINE_PLANNERS(3d, PORTPROOF_FFT_3D, SHAPE_3D)
DEFINE_PLANNERS(Many, PORTPROOF_FFT_MANY(int), SHAPE_MANY)

cufftResult cufftMakePlanMany64(cufftHandle plan, PORTPROOF_FFT_MANY(long long), size_t* bytes)
{
    return make_plan(plan, SHAPE_MANY, bytes);
}
cufftResult cufftGetSizeMany64(cufftHandle plan, PORTPROOF_FFT_MANY(long long), size_t* bytes)
{
    return get_size(plan, SHAPE_MANY, bytes);
}

cufftResult cufftXtMakePlanMany(cufftHandle plan, int rank, long long* n, long long* inembed, long long istride, long long idist,
                                cudaDataType in_type, long long* onembed, long long ostride, long long odist,
                                cudaDataType out_type, long long batch, size_t* bytes, cudaDataType compute_type)
{
    return make_plan(plan, [&] {
        const cufftType type = type_for(in_type, out_type, compute_type);
        return shape_of(rank, n, inembed, istride, idist, onembed, ostride, odist, type, batch);
    }, bytes);
}

cufftResult cufftCreate(cufftHandle* plan)
{
    return guarded([&] {
        require_result(plan, CUFFT_INVALID_VALUE);
        Plans& plans = lasting<Plans>();
        *plan = ++plans.last_handle;
        plans.all[*plan] = {};
    }, CUFFT_SETUP_FAILED);
}

cufftResult cufftDestroy(cufftHandle plan)
{
    if (plan == CUFFT_PLAN_NULL) return CUFFT_SUCCESS;
    return guarded([&] { require_result(lasting<Plans>().all.erase(plan), CUFFT_INVALID_PLAN); }, CUFFT_INTERNAL_ERROR,
                   Call::kRelease);
}

cufftResult cufftGetSize(cufftHandle plan, size_t* bytes)
{
    return guarded([&] { give_size(transform_of(plan).shape(), bytes); });
}
cufftResult cufftSetAutoAllocation(cufftHandle plan, int) { return guarded([&] { plan_of(plan); }); }
cufftResult cufftSetWorkArea(cufftHandle plan, void*) { return guarded([&] { plan_of(plan); }); }
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) { return guarded([&] { plan_of(plan).stream = stream; }); }

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction)
{
    return execute(plan, in, out, direction);
}

cufftResult cufftExecZ2Z(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleComplex* out, int direction)
{
    return execute(plan, in, out, direction);
}

cufftResult cufftExecR2C(cufftHandle plan, cufftReal* in, cufftComplex* out)
{
    return execute(plan, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* in, cufftReal* out)
{
    return execute(plan, in, out, CUFFT_INVERSE);
}

cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal* in, cufftDoubleComplex* out)
{
    return execute(plan, in, out, CUFFT_FORWARD);
}

cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleReal* out)
{
    return execute(plan, in, out, CUFFT_INVERSE);
}

cufftResult cufftXtExec(cufftHandle plan, void* in, void* out, int direction)
{
    return guarded([&] {
        run(plan, in, out, fixed_direction(transform_of(plan).shape().type).value_or(direction));
    }, CUFFT_EXEC_FAILED);
}

cufftResult cufftGetVersion(int* version)
{
    if (!version) return CUFFT_INVALID_VALUE;
    *version = CUFFT_VERSION;
    return CUFFT_SUCCESS;
}

cufftResult cufftGetProperty(libraryPropertyType property, int* value)
{
    if (!value) return CUFFT_INVALID_VALUE;
    if (static_cast<unsigned>(property) > PATCH_LEVEL) return CUFFT_INVALID_TYPE;
    const int version[] = {CUFFT_VER_MAJOR, CUFFT_VER_MINOR, CUFFT_VER_PATCH};
    *value = version[property];
    return CUFFT_SUCCESS;
}
