// Views of matrices, and the three operations that cuBLAS's routines come down to: `combine`, `multiply` and `solve`.
//
// A view says where each element is: in a full, banded or packed array, mirrored from the other triangle, or nowhere because
// it is zero. Vectors and scalars are views too. So SYMV, TBMV and SYRK are all `multiply`, with different views.
#pragma once

#include <library_types.h>
#include <portproof/interop.h>

namespace portproof::blas {

// What a routine computes in.
struct Type {
    bool is_double = false, is_complex = false;

    size_t bytes() const { return (is_double ? sizeof(double) : sizeof(float)) * (is_complex ? 2 : 1); }
    Type real() const { return {is_double, false}; }
};

// kernels.cpp repeats these flags and the struct for the device.
enum Flag : int64_t {
    kConstant = 1 << 0,     // Every element is `constant`.
    kConjugated = 1 << 1,
    kNegated = 1 << 2,
    kSymmetric = 1 << 3,    // The triangle that is not stored mirrors the other.
    kHermitian = 1 << 4,    // The same, conjugated, and the diagonal is real.
    kUnitDiagonal = 1 << 5,
    kBanded = 1 << 6,       // Few diagonals are stored, so it should not be made dense.
    kPackedUpper = 1 << 7,  // The columns of a triangle follow each other. Both steps hold the matrix's order.
    kPackedLower = 1 << 8,
    kIndirect = 1 << 9,     // The memory holds a pointer to each matrix of the batch.
    kRealElements = 1 << 10,
    kHalfElements = 1 << 11,
    kBfloatElements = 1 << 12,
    kZeroMultiplies = 1 << 13,  // As a factor, a zero does not drop its term, and so keeps its NaNs.
};

struct Layout {
    static constexpr int64_t kAll = INT32_MAX;
    int64_t flags = 0;
    int64_t rows = 1, columns = 1, batches = 1;
    // Where the view starts, if it is part of a larger one.
    int64_t first_row = 0, first_column = 0, first_batch = 0;
    // In elements.
    int64_t offset = 0, row_step = 0, column_step = 0, batch_step = 0;
    // How many diagonals are stored on each side of the main one.
    int64_t below = kAll, above = kAll;
    char constant[16] = {};
};

struct Matrix : Layout {
    Place place;

    bool is_empty() const { return rows <= 0 || columns <= 0 || batches <= 0; }
    bool is_zero() const;
    Matrix with(int64_t more_flags) const;
    Matrix transposed() const;
    Matrix conjugated() const;
    Matrix part(int64_t row, int64_t column, int64_t row_count, int64_t column_count) const;
};

Matrix constant(Type type, double real, double imaginary = 0);
// Column-major with no gaps.
Matrix dense(Place place, int64_t rows, int64_t columns, int64_t batches = 1);

// The staging buffers of a handle.
enum Staging : size_t { kLeft, kRight, kProduct, kSpare, kResult };

// Their product, element by element. As in BLAS, `matrix` is not read where `factor` is zero.
struct Term {
    Matrix factor, matrix;
};

// kernels.cpp

AdapterProgram kernels_for(Type type);

// matrix.cpp

// These write only the stored elements of `out`.
void combine(Job& job, Type type, const Matrix& out, const Term& first, const Term& second);
void assign(Job& job, Type type, const Matrix& out, const Term& only);
// A dense copy.
Matrix stage(Job& job, Type type, Staging where, const Matrix& matrix);
// Solves a x = b for a triangular `a`, and puts x in `b`.
void solve(Job& job, Type type, const Matrix& a, const Matrix& b);
void require_reachable(const Matrix& matrix);

// clblast.cpp

// c = alpha a b + beta c. The factors may share memory with `c`.
void multiply(Job& job, Type type, const Matrix& alpha, const Matrix& a, const Matrix& b, const Matrix& beta, const Matrix& c);
// Of the first `count` real numbers in a buffer. Each leaves its result in the staging buffer kProduct.
Matrix sum_of_magnitudes(Job& job, Type real, cl::Buffer numbers, size_t count);
Matrix sum_of_squares(Job& job, Type real, cl::Buffer numbers, size_t count);

}  // namespace portproof::blas
