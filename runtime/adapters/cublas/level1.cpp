// The routines on vectors. None of them refuses a size or an increment.
#include <utility>

#include "call.h"

namespace portproof::blas {
namespace {

// How many positions each work-item compares in a round of `find_extreme`.
constexpr int64_t kPlayers = 32;

// CLBlast's search breaks ties at random, and before 1.6 looks only at real parts.
void find_extreme(Job& job, Type type, const Matrix& x, Variant variant, Place position)
{
    require_reachable(x);
    const int sign = variant == Variant::kLeast ? -1 : 1;
    Place players;
    Staging now = kLeft, next = kRight;
    int64_t count = x.rows;
    do {
        const int64_t winner_count = (count + kPlayers - 1) / kPlayers;
        const Place winners = winner_count == 1 ? position : Place{nullptr, job.buffer(now, winner_count * sizeof(int))};
        job.launch(kernels_for(type), "pick_extremes", winner_count,
                   {Layout(x), x.place, sign, players, count, winners, winner_count});
        players = winners;
        count = winner_count;
        std::swap(now, next);
    } while (count > 1);
}

// As in cuBLAS, the squares do not overflow or vanish unless the norm does. They are scaled by a power of two, which is exact.
void euclidean_norm(Job& job, Type type, const Matrix& x, Place result)
{
    const Place position = {nullptr, job.buffer(kProduct, sizeof(double))};
    Matrix scale = Matrix().with(kRealElements);
    scale.place.buffer = job.buffer(kSpare, sizeof(double));
    find_extreme(job, type, x, Variant::kPlain, position);
    job.launch(kernels_for(type), "choose_scale", 1, {Layout(x), x.place, position, scale.place});
    const Matrix scaled = dense({nullptr, job.buffer(kLeft, x.rows * type.bytes())}, x.rows, 1);
    assign(job, type, scaled, {scale, x});
    const Matrix square = sum_of_squares(job, type.real(), scaled.place.buffer, x.rows * (type.is_complex ? 2 : 1));
    job.launch(kernels_for(type), "unscaled_root", 1, {square.place, scale.place, result});
}

void absolute_norm(Job& job, Type type, const Matrix& x, Place result)
{
    const Type real = type.real();
    const Matrix sum = sum_of_magnitudes(job, real, stage(job, type, kLeft, x).place.buffer, x.rows * (type.is_complex ? 2 : 1));
    assign(job, real, dense(result, 1, 1), {constant(real, 1), sum});
}

void write_zero(Job& job, Type type, Place result) { assign(job, type, dense(result, 1, 1), {constant(type, 0), {}}); }

}  // namespace

void iamax(BlasCall& call, int n, Array x, int* result)
{
    const Variant variant = call.variant;
    call.submit_for_result(result, sizeof *result, [x = call.vector(x, n), variant](Job& job, Type type, Place position) {
        // A float's zero is an int's too.
        if (x.is_empty() || x.row_step <= 0) return write_zero(job, Type(), position);
        find_extreme(job, type, x, variant, position);
    });
}

void norm(BlasCall& call, int n, Array x, void* result)
{
    const auto find_norm = call.variant == Variant::kEuclidean ? euclidean_norm : absolute_norm;
    call.submit_for_result(result, call.type.real().bytes(), [x = call.vector(x, n), find_norm](Job& job, Type type, Place sum) {
        if (x.is_empty() || x.row_step <= 0) return write_zero(job, type.real(), sum);
        find_norm(job, type, x, sum);
    });
}

void dot(BlasCall& call, int n, Array x, Array y, void* result)
{
    const Matrix row = call.adjoint(call.vector(x, n)), column = call.vector(y, n);
    call.submit_for_result(result, call.type.bytes(), [=](Job& job, Type type, Place sum) {
        multiply(job, type, constant(type, 1), row, column, constant(type, 0), dense(sum, 1, 1));
    });
}

void axpy(BlasCall& call, int n, Pointer alpha, Array x, Array y)
{
    if (n <= 0) return;
    call.submit([alpha = call.read_scalar(alpha), x = call.vector(x, n), y = call.vector(y, n)](Job& job, Type type) {
        combine(job, type, y, {alpha, x}, {constant(type, 1), y});
    });
}

void scal(BlasCall& call, int n, Pointer alpha, Array x)
{
    if (n <= 0 || x.step <= 0) return;
    call.submit([alpha = call.read_scalar(alpha), x = call.vector(x, n)](Job& job, Type type) {
        assign(job, type, x, {alpha.with(kZeroMultiplies), x});
    });
}

void copy(BlasCall& call, int n, Array x, Array y)
{
    const Matrix from = call.vector(x, n), to = call.vector(y, n);
    call.submit([=](Job& job, Type type) { assign(job, type, to, {constant(type, 1), from}); });
}

void exchange(BlasCall& call, int n, Array x, Array y)
{
    call.submit([x = call.vector(x, n), y = call.vector(y, n)](Job& job, Type type) {
        const Matrix old_x = stage(job, type, kLeft, x);
        assign(job, type, x, {constant(type, 1), y});
        assign(job, type, y, {constant(type, 1), old_x});
    });
}

void rot(BlasCall& call, int n, Array x, Array y, Pointer c, Pointer s)
{
    if (n <= 0) return;
    const Matrix cosine = call.read_scalar(c).with(kZeroMultiplies), sine = call.read_scalar(s).with(kZeroMultiplies);
    call.submit([=, x = call.vector(x, n), y = call.vector(y, n)](Job& job, Type type) {
        const Matrix old_x = stage(job, type, kLeft, x);
        combine(job, type, x, {cosine, x}, {sine, y});
        combine(job, type, y, {cosine, y}, {sine.conjugated().with(kNegated), old_x});
    });
}

}  // namespace portproof::blas
