// One call of a routine of cuBLAS: its handle, its types, and the reading of its arguments.
#pragma once

#include <cublas_v2.h>

#include "matrix.h"

struct cublasContext {
    cudaStream_t stream = nullptr;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
    cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
    cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
    std::shared_ptr<portproof::Workspace> workspace = std::make_shared<portproof::Workspace>();
};

namespace portproof::blas {

// What tells the routines of one family apart: DOTU and DOTC, SYMV and HEMV, TRMV and TRSV, AMAX and AMIN, ASUM and NRM2.
enum class Variant { kPlain, kConjugate, kSolve, kLeast, kEuclidean };

// A pointer argument, with the type of what it points to.
struct Pointer {
    Pointer(const void* start, cudaDataType of, bool holds_pointers = false)
        : address(start), type(of), is_indirect(holds_pointers)
    {
    }
    Pointer(const __half* start) : Pointer(start, CUDA_R_16F) {}
    Pointer(const float* start) : Pointer(start, CUDA_R_32F) {}
    Pointer(const double* start) : Pointer(start, CUDA_R_64F) {}
    Pointer(const cuComplex* start) : Pointer(start, CUDA_C_32F) {}
    Pointer(const cuDoubleComplex* start) : Pointer(start, CUDA_C_64F) {}
    template <class T> Pointer(T* const* list) : Pointer(static_cast<const void*>(list), Pointer(static_cast<const T*>(nullptr)).type, true) {}

    const void* address;
    cudaDataType type;
    bool is_indirect;
};

// A matrix or vector argument. `step` is its leading dimension or increment, and `stride` the distance to the next of a batch.
struct Array {
    Pointer start;
    int step = 0;
    long long stride = 0;
};

// How a matrix is stored. Only a band has the counts of diagonals.
struct Format {
    enum { kFull, kBand, kPacked } kind = kFull;
    int below = 0, above = 0;
};

// A routine reads its arguments through this in their order. For a bad one, cuBLAS prints its position and returns an error.
class BlasCall {
public:
    BlasCall(cublasContext& handle, const char* name, cudaDataType elements, Variant variant);

    const Type type;
    const Variant variant;

    void read(bool is_valid);
    void read_size(int size) { read(size >= 0); }
    void read_operation(cublasOperation_t operation) { read(static_cast<unsigned>(operation) <= CUBLAS_OP_C); }
    void read_triangle(cublasFillMode_t uplo) { read(static_cast<unsigned>(uplo) <= CUBLAS_FILL_MODE_UPPER); }
    void read_side(cublasSideMode_t side) { read(static_cast<unsigned>(side) <= CUBLAS_SIDE_RIGHT); }
    // The triangle, the operation and the kind of diagonal.
    void read_triangular(cublasFillMode_t uplo, cublasOperation_t operation, cublasDiagType_t diag);
    // In host pointer mode, its value is taken now.
    Matrix read_scalar(Pointer scalar);
    Matrix read_vector(const Array& x, int n);
    // Its increment may be zero.
    Matrix read_any_vector(const Array& x, int n);
    // It has these rows and columns after the operation.
    Matrix read_matrix(const Array& a, int rows, int columns, cublasOperation_t operation = CUBLAS_OP_N, Format format = {});
    // One triangle of a square matrix. A band has `format.below` diagonals beside the main one, on whichever side.
    Matrix read_half(const Array& a, int n, cublasFillMode_t uplo, Format format = {});
    // Level 1 takes any increment. With a negative one, the first element is the last in memory.
    Matrix vector(const Array& x, int n) const;

    // A^T or A^H, and kSymmetric or kHermitian, by the variant.
    Matrix adjoint(const Matrix& a) const
    {
        return variant == Variant::kConjugate ? a.transposed().conjugated() : a.transposed();
    }
    Flag symmetry() const { return variant == Variant::kConjugate ? kHermitian : kSymmetric; }

    void submit(const std::function<void(Job&, Type)>& steps) const;
    void submit_product(const Matrix& alpha, const Matrix& a, const Matrix& b, const Matrix& beta, const Matrix& c) const;
    // For steps that write one number to the place that they are given. In host pointer mode, this waits for it.
    void submit_for_result(void* result, size_t bytes, const std::function<void(Job&, Type, Place)>& steps) const;

private:
    Matrix view(Pointer start) const;
    cublasContext& handle_;
    const char* name_;
    int position_ = 0;
};

Matrix apply(cublasOperation_t operation, const Matrix& a);
// Errors are thrown as cuBLAS's status, and `guarded` returns them.
void require_status(bool holds, cublasStatus_t otherwise = CUBLAS_STATUS_INVALID_VALUE);
cublasStatus_t guarded(cublasHandle_t handle, const std::function<void()>& body);

// level1.cpp

void iamax(BlasCall& call, int n, Array x, int* result);
void norm(BlasCall& call, int n, Array x, void* result);
void dot(BlasCall& call, int n, Array x, Array y, void* result);
void axpy(BlasCall& call, int n, Pointer alpha, Array x, Array y);
void scal(BlasCall& call, int n, Pointer alpha, Array x);
void copy(BlasCall& call, int n, Array x, Array y);
void exchange(BlasCall& call, int n, Array x, Array y);
void rot(BlasCall& call, int n, Array x, Array y, Pointer c, Pointer s);

// level2.cpp

void gemv(BlasCall& call, cublasOperation_t trans, int m, int n, Format format, Pointer alpha, Array a, Array x, Pointer beta,
          Array y, int count);
void symv(BlasCall& call, cublasFillMode_t uplo, int n, Format format, Pointer alpha, Array a, Array x, Pointer beta, Array y);
void trmv(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, cublasDiagType_t diag, int n, Format format, Array a,
          Array x);
void ger(BlasCall& call, int m, int n, Pointer alpha, Array x, Array y, Array a);
void syr(BlasCall& call, cublasFillMode_t uplo, int n, Format format, Pointer alpha, Array x, Array a);
void syr2(BlasCall& call, cublasFillMode_t uplo, int n, Format format, Pointer alpha, Array x, Array y, Array a);

// level3.cpp

struct GemmShape {
    cublasOperation_t transa, transb;
    int m, n, k, count = 1;
};
struct TriangularShape {
    cublasSideMode_t side;
    cublasFillMode_t uplo;
    cublasOperation_t trans;
    cublasDiagType_t diag;
    int m, n, count = 1;
};
void gemm(BlasCall& call, GemmShape shape, Pointer alpha, Array a, Array b, Pointer beta, Array c);
void symm(BlasCall& call, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n, Pointer alpha, Array a, Array b,
          Pointer beta, Array c);
void syrk(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, Pointer alpha, Array a, Pointer beta,
          Array c);
void syr2k(BlasCall& call, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k, Pointer alpha, Array a, Array b,
           Pointer beta, Array c);
void trmm(BlasCall& call, TriangularShape shape, Pointer alpha, Array a, Array b, Array c);
void trsm(BlasCall& call, TriangularShape shape, Pointer alpha, Array a, Array b);
void geam(BlasCall& call, cublasOperation_t transa, cublasOperation_t transb, int m, int n, Pointer alpha, Array a, Pointer beta,
          Array b, Array c);
void dgmm(BlasCall& call, cublasSideMode_t side, int m, int n, Array a, Array x, Array c);
// c = alpha a b' + conjugate(alpha) b a' + beta c, where ' is the call's adjoint.
void submit_two_updates(BlasCall& call, const Matrix& alpha, const Matrix& a, const Matrix& b, const Matrix& beta,
                        const Matrix& c);

}  // namespace portproof::blas
