// The routines on matrices.
#include "call.h"

namespace portproof::blas {
namespace {

// The arguments that TRMM and TRSM start with.
struct TriangularStart {
    Matrix alpha, triangle, b;
};

TriangularStart read_start(BlasCall& call, const TriangularShape& shape, Pointer alpha, const Array& a, const Array& b)
{
    call.read_side(shape.side);
    call.read_triangular(shape.uplo, shape.trans, shape.diag);
    call.read_size(shape.m);
    call.read_size(shape.n);
    TriangularStart start;
    start.alpha = call.read_scalar(alpha);
    start.triangle = apply(shape.trans, call.read_half(a, shape.side == CUBLAS_SIDE_LEFT ? shape.m : shape.n, shape.uplo));
    if (shape.diag == CUBLAS_DIAG_UNIT) start.triangle.flags |= kUnitDiagonal;
    start.b = call.read_matrix(b, shape.m, shape.n);
    return start;
}

// The arguments that SYRK and its kin start with. cuBLAS takes either kind of transposition for the one that suits the routine.
cublasOperation_t read_update_shape(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k)
{
    call.read_triangle(uplo);
    call.read_operation(trans);
    call.read_size(n);
    call.read_size(k);
    if (trans == CUBLAS_OP_N) return trans;
    return call.variant == Variant::kConjugate ? CUBLAS_OP_C : CUBLAS_OP_T;
}

void submit_on_side(BlasCall& call, cublasSideMode_t side, const Matrix& alpha, const Matrix& a, const Matrix& b,
                    const Matrix& beta, const Matrix& c)
{
    const bool is_left = side == CUBLAS_SIDE_LEFT;
    call.submit_product(alpha, is_left ? a : b, is_left ? b : a, beta, c);
}

// An input may be the output only if each element stays where it is.
void require_same_layout_if_shared(const Array& in, cublasOperation_t operation, const Array& out)
{
    require_status(in.start.address != out.start.address || (operation == CUBLAS_OP_N && in.step == out.step));
}

}  // namespace

void gemm(BlasCall& call, GemmShape shape, Pointer alpha, Array a, Array b, Pointer beta, Array c)
{
    call.read_operation(shape.transa);
    call.read_operation(shape.transb);
    call.read_size(shape.m);
    call.read_size(shape.n);
    call.read_size(shape.k);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix left = call.read_matrix(a, shape.m, shape.k, shape.transa);
    const Matrix right = call.read_matrix(b, shape.k, shape.n, shape.transb);
    const Matrix beta_view = call.read_scalar(beta);
    Matrix out = call.read_matrix(c, shape.m, shape.n);
    call.read_size(shape.count);
    out.batches = shape.count;
    call.submit_product(alpha_view, left, right, beta_view, out);
}

void symm(BlasCall& call, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n, Pointer alpha, Array a, Array b,
          Pointer beta, Array c)
{
    call.read_side(side);
    call.read_triangle(uplo);
    call.read_size(m);
    call.read_size(n);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix square = call.read_half(a, side == CUBLAS_SIDE_LEFT ? m : n, uplo).with(call.symmetry());
    const Matrix other = call.read_matrix(b, m, n);
    const Matrix beta_view = call.read_scalar(beta);
    submit_on_side(call, side, alpha_view, square, other, beta_view, call.read_matrix(c, m, n));
}

void syrk(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, Pointer alpha, Array a, Pointer beta,
          Array c)
{
    trans = read_update_shape(call, uplo, trans, n, k);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix left = call.read_matrix(a, n, k, trans);
    const Matrix beta_view = call.read_scalar(beta);
    call.submit_product(alpha_view, left, call.adjoint(left), beta_view, call.read_half(c, n, uplo).with(call.symmetry()));
}

void submit_two_updates(BlasCall& call, const Matrix& alpha, const Matrix& a, const Matrix& b, const Matrix& beta,
                        const Matrix& c)
{
    const Matrix second_alpha = call.adjoint(alpha), a_adjoint = call.adjoint(a), b_adjoint = call.adjoint(b);
    call.submit([=](Job& job, Type type) {
        multiply(job, type, alpha, a, b_adjoint, beta, c);
        multiply(job, type, second_alpha, b, a_adjoint, constant(type, 1), c);
    });
}

void syr2k(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, Pointer alpha, Array a, Array b,
           Pointer beta, Array c)
{
    trans = read_update_shape(call, uplo, trans, n, k);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix first = call.read_matrix(a, n, k, trans);
    const Matrix second = call.read_matrix(b, n, k, trans);
    const Matrix beta_view = call.read_scalar(beta);
    submit_two_updates(call, alpha_view, first, second, beta_view, call.read_half(c, n, uplo).with(call.symmetry()));
}

// Unlike that of BLAS, it has an output of its own, which may be `b`.
void trmm(BlasCall& call, TriangularShape shape, Pointer alpha, Array a, Array b, Array c)
{
    const TriangularStart start = read_start(call, shape, alpha, a, b);
    submit_on_side(call, shape.side, start.alpha, start.triangle, start.b, constant(call.type, 0),
                   call.read_matrix(c, shape.m, shape.n));
}

void trsm(BlasCall& call, TriangularShape shape, Pointer alpha, Array a, Array b)
{
    TriangularStart start = read_start(call, shape, alpha, a, b);
    call.read_size(shape.count);
    start.b.batches = shape.count;
    call.submit([start, side = shape.side](Job& job, Type type) {
        assign(job, type, start.b, {start.alpha, start.b});
        if (side == CUBLAS_SIDE_LEFT) return solve(job, type, start.triangle, start.b);
        solve(job, type, start.triangle.transposed(), start.b.transposed());
    });
}

void geam(BlasCall& call, cublasOperation_t transa, cublasOperation_t transb, int m, int n, Pointer alpha, Array a, Pointer beta,
          Array b, Array c)
{
    call.read_operation(transa);
    call.read_operation(transb);
    call.read_size(m);
    call.read_size(n);
    const Term first = {call.read_scalar(alpha), call.read_matrix(a, m, n, transa)};
    const Term second = {call.read_scalar(beta), call.read_matrix(b, m, n, transb)};
    const Matrix out = call.read_matrix(c, m, n);
    require_same_layout_if_shared(a, transa, c);
    require_same_layout_if_shared(b, transb, c);
    call.submit([=](Job& job, Type type) { combine(job, type, out, first, second); });
}

void dgmm(BlasCall& call, cublasSideMode_t side, int m, int n, Array a, Array x, Array c)
{
    call.read_side(side);
    call.read_size(m);
    call.read_size(n);
    const Matrix in = call.read_matrix(a, m, n);
    // A vector has no step from column to column, so as a factor it is the same in all.
    const Matrix factor = side == CUBLAS_SIDE_LEFT ? call.read_any_vector(x, m) : call.read_any_vector(x, n).transposed();
    const Matrix out = call.read_matrix(c, m, n);
    require_same_layout_if_shared(a, CUBLAS_OP_N, c);
    call.submit([=](Job& job, Type type) { assign(job, type, out, {factor.with(kZeroMultiplies), in}); });
}

}  // namespace portproof::blas
