// The routines on a matrix and vectors. Each serves its full, banded and packed forms.
#include "call.h"

namespace portproof::blas {

void gemv(BlasCall& call, cublasOperation_t trans, int m, int n, Format format, Pointer alpha, Array a, Array x, Pointer beta,
          Array y, int count)
{
    call.read_operation(trans);
    call.read_size(m);
    call.read_size(n);
    if (format.kind == Format::kBand) {
        call.read_size(format.below);
        call.read_size(format.above);
    }
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix matrix = apply(trans, call.read_matrix(a, m, n, CUBLAS_OP_N, format));
    // Despite its manual, cuBLAS lets an increment of zero pass in GEMV.
    const auto read_vector = [&](const Array& vector, int size) {
        return format.kind == Format::kBand ? call.read_vector(vector, size) : call.read_any_vector(vector, size);
    };
    const Matrix in = read_vector(x, static_cast<int>(matrix.columns));
    const Matrix beta_view = call.read_scalar(beta);
    Matrix out = read_vector(y, static_cast<int>(matrix.rows));
    call.read_size(count);
    out.batches = count;
    // Unlike GEMM, it does not scale the output then.
    if (!matrix.is_empty()) call.submit_product(alpha_view, matrix, in, beta_view, out);
}

void symv(BlasCall& call, cublasFillMode_t uplo, int n, Format format, Pointer alpha, Array a, Array x, Pointer beta, Array y)
{
    call.read_triangle(uplo);
    call.read_size(n);
    if (format.kind == Format::kBand) call.read_size(format.below);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix matrix = call.read_half(a, n, uplo, format).with(call.symmetry());
    const Matrix in = call.read_vector(x, n);
    const Matrix beta_view = call.read_scalar(beta);
    call.submit_product(alpha_view, matrix, in, beta_view, call.read_vector(y, n));
}

void trmv(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, int n, Format format, Array a,
          Array x)
{
    call.read_triangular(uplo, trans, diag);
    call.read_size(n);
    if (format.kind == Format::kBand) call.read_size(format.below);
    Matrix triangle = apply(trans, call.read_half(a, n, uplo, format));
    if (diag == CUBLAS_DIAG_UNIT) triangle.flags |= kUnitDiagonal;
    const Matrix vector = call.read_vector(x, n);
    if (call.variant == Variant::kSolve) {
        call.submit([=](Job& job, Type type) { solve(job, type, triangle, vector); });
    } else {
        call.submit_product(constant(call.type, 1), triangle, vector, constant(call.type, 0), vector);
    }
}

void ger(BlasCall& call, int m, int n, Pointer alpha, Array x, Array y, Array a)
{
    call.read_size(m);
    call.read_size(n);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix column = call.read_vector(x, m);
    const Matrix row = call.adjoint(call.read_vector(y, n));
    call.submit_product(alpha_view, column, row, constant(call.type, 1), call.read_matrix(a, m, n));
}

void syr(BlasCall& call, cublasFillMode_t uplo, int n, Format format, Pointer alpha, Array x, Array a)
{
    call.read_triangle(uplo);
    call.read_size(n);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix column = call.read_vector(x, n);
    const Matrix out = call.read_half(a, n, uplo, format).with(call.symmetry());
    if (!alpha_view.is_zero()) call.submit_product(alpha_view, column, call.adjoint(column), constant(call.type, 1), out);
}

void syr2(BlasCall& call, cublasFillMode_t uplo, int n, Format format, Pointer alpha, Array x, Array y, Array a)
{
    call.read_triangle(uplo);
    call.read_size(n);
    const Matrix alpha_view = call.read_scalar(alpha);
    const Matrix first = call.read_vector(x, n);
    const Matrix second = call.read_vector(y, n);
    const Matrix out = call.read_half(a, n, uplo, format).with(call.symmetry());
    if (!alpha_view.is_zero()) submit_two_updates(call, alpha_view, first, second, constant(call.type, 1), out);
}

}  // namespace portproof::blas
