// Compares each routine of cuBLAS with plain loops, on small integers, so that every sum is exact.
//
// All that a routine should neither read nor write holds NaN, and whole arrays are compared. The calls take turns in the two
// pointer modes. CLBlast is slow to compile, so products of bands, of batches, and of types other than float need -DWIDE.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <complex>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#ifdef WIDE
constexpr bool kIsWide = true;
#else
constexpr bool kIsWide = false;
#endif

using Number = std::complex<double>;

struct Matrix {
    int rows, columns;
    std::vector<Number> elements;
    Matrix(int m, int n) : rows(m), columns(n), elements(size_t(m) * n) {}
    Number& operator()(int i, int j) { return elements[i + size_t(j) * rows]; }
    Number operator()(int i, int j) const { return elements[i + size_t(j) * rows]; }
};

Matrix tabulate(int m, int n, const std::function<Number(int, int)>& element)
{
    Matrix made(m, n);
    for (int j = 0; j < n; ++j) {
        for (int i = 0; i < m; ++i) made(i, j) = element(i, j);
    }
    return made;
}

Matrix operator*(Number f, const Matrix& a) { return tabulate(a.rows, a.columns, [&](int i, int j) { return f * a(i, j); }); }
Matrix operator+(const Matrix& a, const Matrix& b)
{
    return tabulate(a.rows, a.columns, [&](int i, int j) { return a(i, j) + b(i, j); });
}
Matrix operator*(const Matrix& a, const Matrix& b)
{
    return tabulate(a.rows, b.columns, [&](int i, int j) {
        Number sum = 0;
        for (int k = 0; k < a.columns; ++k) sum += a(i, k) * b(k, j);
        return sum;
    });
}

Matrix op(cublasOperation_t how, const Matrix& a)
{
    if (how == CUBLAS_OP_N) return a;
    return tabulate(a.columns, a.rows, [&](int i, int j) { return how == CUBLAS_OP_C ? conj(a(j, i)) : a(j, i); });
}

// Where an element is in an array, or -1 if it is not stored. `step` is the leading dimension or the increment.
struct Layout {
    int step;
    std::function<int(int, int)> index;
};

Layout full(int rows) { return {rows + 3, [=](int i, int j) { return i + j * (rows + 3); }}; }
Layout strided(int n, int step) { return {step, [=](int i, int) { return (step < 0 ? i + 1 - n : i) * step; }}; }
Layout band(int below, int above)
{
    const int step = below + above + 2;
    return {step, [=](int i, int j) { return i - j > below || j - i > above ? -1 : above + i - j + j * step; }};
}
Layout half_band(cublasFillMode_t uplo, int k) { return uplo == CUBLAS_FILL_MODE_UPPER ? band(0, k) : band(k, 0); }
bool is_in(cublasFillMode_t uplo, int i, int j) { return uplo == CUBLAS_FILL_MODE_UPPER ? i <= j : i >= j; }
Layout triangle(cublasFillMode_t uplo, int n)
{
    return {n + 1, [=](int i, int j) { return is_in(uplo, i, j) ? i + j * (n + 1) : -1; }};
}
Layout packed(cublasFillMode_t uplo, int n)
{
    return {0, [=](int i, int j) {
        if (!is_in(uplo, i, j)) return -1;
        return uplo == CUBLAS_FILL_MODE_UPPER ? i + j * (j + 1) / 2 : i + j * (2 * n - j - 1) / 2;
    }};
}

cublasHandle_t handle;
unsigned seed = 1;
int random_below(int count) { return ((seed = seed * 1664525u + 1013904223u) >> 16) % count; }

struct Tally {
    int calls = 0, wrong = 0;
};
std::map<std::string, Tally> tallies;

const cublasOperation_t kOperations[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
const cublasFillMode_t kTriangles[] = {CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER};
const cublasSideMode_t kSides[] = {CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT};
const cublasDiagType_t kDiagonals[] = {CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT};

// Arrays come from one pool, at odd offsets.
constexpr size_t kPoolBytes = 64 << 20;
char* pool;
size_t pool_used = 0;
void* from_pool(size_t bytes)
{
    bytes = (bytes / 16 + 1) * 16;
    if (pool_used + bytes > kPoolBytes) pool_used = 0;
    pool_used += bytes;
    return pool + pool_used - bytes;
}

#define PICK(s, d, c, z) std::get<kKind>(std::make_tuple(cublas##s, cublas##d, cublas##c, cublas##z))
#define BLAS(name) PICK(S##name, D##name, C##name, Z##name)
#define HERMITIAN(real, complex) PICK(S##real, D##real, C##complex, Z##complex)

// `kKind` counts S, D, C and Z.
template <class T, class Real, int kKind> struct Suite {
    static constexpr bool kIsComplex = kKind >= 2;
    static constexpr int kParts = kIsComplex ? 2 : 1;
    bool is_device_mode = false;

    struct Array {
        Layout layout;
        int step;
        std::vector<Real> image;
        T* start;

        Array(const Matrix& a, Layout how) : layout(how), step(how.step), image(image_of(a))
        {
            start = static_cast<T*>(from_pool(image.size() * sizeof(Real)));
            cudaMemcpy(start, image.data(), image.size() * sizeof(Real), cudaMemcpyHostToDevice);
        }
        explicit Array(const Matrix& a) : Array(a, full(a.rows)) {}

        std::vector<Real> image_of(const Matrix& a) const
        {
            std::vector<Real> made(2 * kParts, NAN);
            for (int j = 0; j < a.columns; ++j) {
                for (int i = 0; i < a.rows; ++i) {
                    const int index = layout.index(i, j);
                    if (index < 0) continue;
                    made.resize(std::max<size_t>(made.size(), (index + 2) * kParts), NAN);
                    made[index * kParts] = a(i, j).real();
                    if (kIsComplex) made[index * kParts + 1] = a(i, j).imag();
                }
            }
            return made;
        }

        bool holds(const Matrix& a)
        {
            cudaMemcpy(image.data(), start, image.size() * sizeof(Real), cudaMemcpyDeviceToHost);
            const std::vector<Real> wanted = image_of(a);
            for (size_t i = 0; i < image.size(); ++i) {
                if (std::isnan(wanted[i]) ? !std::isnan(image[i]) : image[i] != wanted[i]) return false;
            }
            return true;
        }
    };

    static Number any()
    {
        const int real = random_below(7) - 3;
        return Number(real, kIsComplex ? random_below(7) - 3 : 0);
    }
    static Matrix any(int m, int n) { return tabulate(m, n, [](int, int) { return any(); }); }
    static Matrix any_before(cublasOperation_t how, int m, int n) { return how == CUBLAS_OP_N ? any(m, n) : any(n, m); }
    static Array vector(const Matrix& x)
    {
        const int steps[] = {1, 3, -1, -2};
        return Array(x, strided(x.rows, steps[random_below(4)]));
    }
    static Matrix only(const Layout& layout, const Matrix& a)
    {
        return tabulate(a.rows, a.columns, [&](int i, int j) { return layout.index(i, j) < 0 ? 0 : a(i, j); });
    }
    // With `reach` diagonals on each side. The mirror is the transpose or the adjoint.
    static Matrix mirrored(cublasOperation_t mirror, int n, int reach)
    {
        const Matrix a = only(band(reach, reach), any(n, n));
        return a + op(mirror, a);
    }
    // The diagonal has powers of two, so that solving is exact.
    static Matrix triangular(const Layout& layout, cublasDiagType_t diag, int n)
    {
        Matrix a = only(layout, any(n, n));
        for (int i = 0; i < n; ++i) {
            a(i, i) = diag == CUBLAS_DIAG_UNIT ? 1 : kIsComplex && i % 3 == 0 ? Number(0, 2) : i % 2 ? -1 : 4;
        }
        return a;
    }
    static Array stored_triangle(Matrix a, const Layout& layout, cublasDiagType_t diag)
    {
        for (int i = 0; diag == CUBLAS_DIAG_UNIT && i < a.rows; ++i) a(i, i) = NAN;
        return Array(a, layout);
    }
    // With a beta of zero, the output is not read.
    static Matrix before(Number beta, const Matrix& c) { return beta == 0.0 ? Number(NAN, NAN) * c : c; }

    // Room for a scalar, on the side that the pointer mode names.
    template <class S = T> S* scalar(Number value = 0)
    {
        alignas(16) static Real on_host[8][16 / sizeof(Real)];
        static int turn = 0;
        Real* const parts = on_host[turn++ % 8];
        parts[0] = value.real();
        parts[1] = value.imag();
        if (!is_device_mode) return reinterpret_cast<S*>(parts);
        S* const on_device = static_cast<S*>(from_pool(sizeof(S)));
        cudaMemcpy(on_device, parts, sizeof(S), cudaMemcpyHostToDevice);
        return on_device;
    }
    template <class S> static S fetch(const S* result)
    {
        S value;
        cudaMemcpy(&value, result, sizeof value, cudaMemcpyDefault);
        return value;
    }

    void count(const char* routine, cublasStatus_t status, const std::function<bool()>& is_right)
    {
        Tally& tally = tallies["SDCZ"[kKind] + std::string(routine)];
        ++tally.calls;
        tally.wrong += status != CUBLAS_STATUS_SUCCESS || !is_right();
        is_device_mode = random_below(2);
        cublasSetPointerMode(handle, is_device_mode ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    }
    void count(const char* routine, cublasStatus_t status, Array& out, const Matrix& wanted)
    {
        count(routine, status, [&] { return out.holds(wanted); });
    }

    void reductions(int n)
    {
        const Matrix x = any(n, 1), y = any(n, 1);
        Array dx = vector(x), dy = vector(y), forward(x, strided(n, 1 + n % 3));
        double sum = 0, squares = 0;
        int most = 0, least = 0;
        const auto size = [&](int i) { return std::abs(x(i, 0).real()) + std::abs(x(i, 0).imag()); };
        for (int i = 0; i < n; ++i) {
            sum += size(i);
            squares += norm(x(i, 0));
            if (!most || size(i) > size(most - 1)) most = i + 1;
            if (!least || size(i) < size(least - 1)) least = i + 1;
        }
        int* index = scalar<int>(7);
        count("amax", PICK(Isamax, Idamax, Icamax, Izamax)(handle, n, forward.start, forward.step, index),
              [&] { return fetch(index) == most; });
        index = scalar<int>(7);
        count("amin", PICK(Isamin, Idamin, Icamin, Izamin)(handle, n, forward.start, forward.step, index),
              [&] { return fetch(index) == least; });
        Real* real = scalar<Real>(7);
        count("asum", PICK(Sasum, Dasum, Scasum, Dzasum)(handle, n, forward.start, forward.step, real),
              [&] { return fetch(real) == sum; });
        real = scalar<Real>(7);
        count("nrm2", PICK(Snrm2, Dnrm2, Scnrm2, Dznrm2)(handle, n, forward.start, forward.step, real), [&] {
            return std::abs(fetch(real) - std::sqrt(squares)) <= std::sqrt(squares) * (sizeof(Real) == 4 ? 1e-6 : 1e-15);
        });
        for (const cublasOperation_t how : {CUBLAS_OP_T, CUBLAS_OP_C}) {
            T* const result = scalar(7);
            const auto dot = how == CUBLAS_OP_T ? HERMITIAN(dot, dotu) : HERMITIAN(dot, dotc);
            count("dot", dot(handle, n, dx.start, dx.step, dy.start, dy.step, result), [&] {
                Real parts[2] = {};
                cudaMemcpy(parts, result, sizeof(T), cudaMemcpyDefault);
                return Number(parts[0], parts[1]) == (op(how, x) * y)(0, 0);
            });
        }
    }

    void level1(int n)
    {
        const Matrix x = any(n, 1), y = any(n, 1);
        const Number alpha = any(), c = 2, s = any();
        Array dx = vector(x), dy = vector(y), forward(x, strided(n, 2));
        count("axpy", BLAS(axpy)(handle, n, scalar(alpha), dx.start, dx.step, dy.start, dy.step), dy, alpha * x + y);
        count("copy", BLAS(copy)(handle, n, dx.start, dx.step, dy.start, dy.step), dy, x);
        count("scal", BLAS(scal)(handle, n, scalar(alpha), forward.start, 2), forward, alpha * x);
        count("scal", PICK(Sscal, Dscal, Csscal, Zdscal)(handle, n, scalar<Real>(c), forward.start, 2), forward, c * alpha * x);
        dy = vector(y);
        count("swap", BLAS(swap)(handle, n, dx.start, dx.step, dy.start, dy.step), [&] { return dx.holds(y) && dy.holds(x); });
        count("rot", BLAS(rot)(handle, n, dy.start, dy.step, dx.start, dx.step, scalar<Real>(c), scalar(s)),
              [&] { return dy.holds(c * x + s * y) && dx.holds(c * y + -conj(s) * x); });
        dx = vector(x);
        dy = vector(y);
        count("rot",
              PICK(Srot, Drot, Csrot, Zdrot)(handle, n, dx.start, dx.step, dy.start, dy.step, scalar<Real>(c), scalar<Real>(3)),
              [&] { return dx.holds(c * x + 3.0 * y) && dy.holds(c * y + -3.0 * x); });
    }

    void general_level2(int m, int n, cublasOperation_t how)
    {
        const int below = random_below(std::min(m, 4)), above = random_below(std::min(n, 4));
        const Number alpha = any(), beta = how == CUBLAS_OP_T ? 0 : any();
        const Matrix a = any(m, n), x = any(op(how, a).columns, 1), y = any(op(how, a).rows, 1);
        Array da(a), banded(a, band(below, above)), dx = vector(x), dy = vector(before(beta, y));
        count("gemv",
              BLAS(gemv)(handle, how, m, n, scalar(alpha), da.start, da.step, dx.start, dx.step, scalar(beta), dy.start, dy.step),
              dy, alpha * (op(how, a) * x) + beta * y);
        dy = vector(before(beta, y));
        if (kIsWide) {
            count("gbmv",
                  BLAS(gbmv)(handle, how, m, n, below, above, scalar(alpha), banded.start, banded.step, dx.start, dx.step,
                             scalar(beta), dy.start, dy.step),
                  dy, alpha * (op(how, only(banded.layout, a)) * x) + beta * y);
        }
        if (how == CUBLAS_OP_N) return;
        dy = vector(y);
        const auto ger = how == CUBLAS_OP_T ? HERMITIAN(ger, geru) : HERMITIAN(ger, gerc);
        count("ger", ger(handle, m, n, scalar(alpha), dx.start, dx.step, dy.start, dy.step, da.start, da.step), da,
              alpha * (x * op(how, y)) + a);
    }

    void symmetric_level2(int n, cublasFillMode_t uplo)
    {
        const int k = random_below(std::min(n, 4));
        const Number alpha = any(), beta = any(), two = 2;
        const Matrix s = mirrored(CUBLAS_OP_T, n, n), h = mirrored(CUBLAS_OP_C, n, n), b = mirrored(CUBLAS_OP_C, n, k),
                     x = any(n, 1), y = any(n, 1);
        Array ds(s, triangle(uplo, n)), dh(h, triangle(uplo, n)), dp(h, packed(uplo, n)), db(b, half_band(uplo, k));
        Array dx = vector(x), dy = vector(y);
        const auto product = [&](const char* name, const Matrix& a, const auto& run) {
            Array out = vector(y);
            count(name, run(scalar(alpha), dx.start, dx.step, scalar(beta), out.start, out.step), out,
                  alpha * (a * x) + beta * y);
        };
        product("symv", s, [&](auto f, auto... rest) { return BLAS(symv)(handle, uplo, n, f, ds.start, ds.step, rest...); });
        product("hemv", h,
                [&](auto f, auto... rest) { return HERMITIAN(symv, hemv)(handle, uplo, n, f, dh.start, dh.step, rest...); });
        product("hpmv", h, [&](auto f, auto... rest) { return HERMITIAN(spmv, hpmv)(handle, uplo, n, f, dp.start, rest...); });
        if (kIsWide) {
            product("hbmv", b, [&](auto f, auto... rest) {
                return HERMITIAN(sbmv, hbmv)(handle, uplo, n, k, f, db.start, db.step, rest...);
            });
        }

        const Matrix s1 = s + alpha * (x * op(CUBLAS_OP_T, x)),
                     s2 = s1 + alpha * (x * op(CUBLAS_OP_T, y) + y * op(CUBLAS_OP_T, x));
        const Matrix h1 = h + two * (x * op(CUBLAS_OP_C, x)),
                     h2 = h1 + alpha * (x * op(CUBLAS_OP_C, y)) + conj(alpha) * (y * op(CUBLAS_OP_C, x));
        count("syr", BLAS(syr)(handle, uplo, n, scalar(alpha), dx.start, dx.step, ds.start, ds.step), ds, s1);
        count("her", HERMITIAN(syr, her)(handle, uplo, n, scalar<Real>(two), dx.start, dx.step, dh.start, dh.step), dh, h1);
        count("hpr", HERMITIAN(spr, hpr)(handle, uplo, n, scalar<Real>(two), dx.start, dx.step, dp.start), dp, h1);
        count("syr2", BLAS(syr2)(handle, uplo, n, scalar(alpha), dx.start, dx.step, dy.start, dy.step, ds.start, ds.step), ds,
              s2);
        count("her2",
              HERMITIAN(syr2, her2)(handle, uplo, n, scalar(alpha), dx.start, dx.step, dy.start, dy.step, dh.start, dh.step), dh,
              h2);
        count("hpr2", HERMITIAN(spr2, hpr2)(handle, uplo, n, scalar(alpha), dx.start, dx.step, dy.start, dy.step, dp.start), dp,
              h2);
    }

    // Each multiplies, and then solves to get the input back.
    void triangular_level2(int n, cublasFillMode_t uplo, cublasOperation_t how, cublasDiagType_t diag)
    {
        const int k = random_below(std::min(n, 5));
        const Matrix a = triangular(triangle(uplo, n), diag, n), b = triangular(half_band(uplo, k), diag, n), x = any(n, 1);
        Array da = stored_triangle(a, triangle(uplo, n), diag), dp = stored_triangle(a, packed(uplo, n), diag);
        Array db = stored_triangle(b, half_band(uplo, k), diag), dx = vector(x);
        count("trmv", BLAS(trmv)(handle, uplo, how, diag, n, da.start, da.step, dx.start, dx.step), dx, op(how, a) * x);
        count("trsv", BLAS(trsv)(handle, uplo, how, diag, n, da.start, da.step, dx.start, dx.step), dx, x);
        dx = vector(x);
        count("tpmv", BLAS(tpmv)(handle, uplo, how, diag, n, dp.start, dx.start, dx.step), dx, op(how, a) * x);
        count("tpsv", BLAS(tpsv)(handle, uplo, how, diag, n, dp.start, dx.start, dx.step), dx, x);
        dx = vector(x);
        if (kIsWide) {
            count("tbmv", BLAS(tbmv)(handle, uplo, how, diag, n, k, db.start, db.step, dx.start, dx.step), dx, op(how, b) * x);
        }
        dx = vector(op(how, b) * x);
        count("tbsv", BLAS(tbsv)(handle, uplo, how, diag, n, k, db.start, db.step, dx.start, dx.step), dx, x);
    }

    void general_level3(int m, int n, int k, cublasOperation_t first, cublasOperation_t second)
    {
        const Number alpha = any(), beta = first == second ? 0 : any();
        const Matrix a = any_before(first, m, k), b = any_before(second, k, n), c = any(m, n);
        Array da(a), db(b), dc(before(beta, c));
        count("gemm",
              BLAS(gemm)(handle, first, second, m, n, k, scalar(alpha), da.start, da.step, db.start, db.step, scalar(beta),
                         dc.start, dc.step),
              dc, alpha * (op(first, a) * op(second, b)) + beta * c);
        const Matrix p = any_before(first, m, n), q = any_before(second, m, n);
        Array dp(p), dq(before(beta, q));
        count("geam",
              BLAS(geam)(handle, first, second, m, n, scalar(alpha), dp.start, dp.step, scalar(beta), dq.start, dq.step, dc.start,
                         dc.step),
              dc, alpha * op(first, p) + beta * op(second, q));
    }

    void symmetric_level3(int m, int n, cublasSideMode_t side, cublasFillMode_t uplo)
    {
        const int order = side == CUBLAS_SIDE_LEFT ? m : n;
        const Number alpha = any(), beta = any();
        const Matrix b = any(m, n), c = any(m, n), x = any(order, 1);
        Array db(b), dx = vector(x), scaled(c);
        for (const cublasOperation_t mirror : {CUBLAS_OP_T, CUBLAS_OP_C}) {
            const Matrix a = mirrored(mirror, order, order);
            Array da(a, triangle(uplo, order)), dc(c);
            const auto symm = mirror == CUBLAS_OP_T ? BLAS(symm) : HERMITIAN(symm, hemm);
            count(mirror == CUBLAS_OP_T ? "symm" : "hemm",
                  symm(handle, side, uplo, m, n, scalar(alpha), da.start, da.step, db.start, db.step, scalar(beta), dc.start,
                       dc.step),
                  dc, alpha * (side == CUBLAS_SIDE_LEFT ? a * b : b * a) + beta * c);
        }
        count("dgmm", BLAS(dgmm)(handle, side, m, n, db.start, db.step, dx.start, dx.step, scaled.start, scaled.step), scaled,
              tabulate(m, n, [&](int i, int j) { return b(i, j) * x(side == CUBLAS_SIDE_LEFT ? i : j, 0); }));
    }

    void updates(int n, int k, cublasFillMode_t uplo, bool is_transposed)
    {
        const cublasOperation_t t = is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, c = is_transposed ? CUBLAS_OP_C : CUBLAS_OP_N;
        const Number alpha = any(), beta = any(), two = 2, three = 3;
        const Matrix a = any_before(t, n, k), b = any_before(t, n, k), s = mirrored(CUBLAS_OP_T, n, n),
                     h = mirrored(CUBLAS_OP_C, n, n);
        const auto symmetric = [&](const Matrix& p, const Matrix& q) { return op(t, p) * op(CUBLAS_OP_T, op(t, q)); };
        const auto hermitian = [&](const Matrix& p, const Matrix& q) { return op(c, p) * op(CUBLAS_OP_C, op(c, q)); };
        Array da(a), db(b), s1(s, triangle(uplo, n)), s2(s, s1.layout), h1(h, s1.layout), h2(h, s1.layout);
        count("syrk", BLAS(syrk)(handle, uplo, t, n, k, scalar(alpha), da.start, da.step, scalar(beta), s1.start, s1.step), s1,
              alpha * symmetric(a, a) + beta * s);
        count("syr2k",
              BLAS(syr2k)(handle, uplo, t, n, k, scalar(alpha), da.start, da.step, db.start, db.step, scalar(beta), s2.start,
                          s2.step),
              s2, alpha * (symmetric(a, b) + symmetric(b, a)) + beta * s);
        count("herk",
              HERMITIAN(syrk, herk)(handle, uplo, c, n, k, scalar<Real>(two), da.start, da.step, scalar<Real>(three), h1.start,
                                    h1.step),
              h1, two * hermitian(a, a) + three * h);
        count("her2k",
              HERMITIAN(syr2k, her2k)(handle, uplo, c, n, k, scalar(alpha), da.start, da.step, db.start, db.step,
                                      scalar<Real>(three), h2.start, h2.step),
              h2, alpha * hermitian(a, b) + conj(alpha) * hermitian(b, a) + three * h);
    }

    void triangular_level3(int m, int n, cublasSideMode_t side, cublasFillMode_t uplo, cublasOperation_t how,
                           cublasDiagType_t diag)
    {
        const int order = side == CUBLAS_SIDE_LEFT ? m : n;
        const Number alpha = any(), two = 2;
        const Matrix a = triangular(triangle(uplo, order), diag, order), b = any(m, n);
        const Matrix product = side == CUBLAS_SIDE_LEFT ? op(how, a) * b : b * op(how, a);
        Array da = stored_triangle(a, triangle(uplo, order), diag), db(b), dc(before(0, b));
        const auto trmm = [&](Array& out) {
            return BLAS(trmm)(handle, side, uplo, how, diag, m, n, scalar(alpha), da.start, da.step, db.start, db.step, out.start,
                              out.step);
        };
        count("trmm", trmm(dc), [&] { return dc.holds(alpha * product) && db.holds(b); });
        count("trmm", trmm(db), db, alpha * product);
        count("trsm", BLAS(trsm)(handle, side, uplo, how, diag, m, n, scalar(two), da.start, da.step, dc.start, dc.step), dc,
              two * alpha * b);
    }

    static T** list_of(std::vector<T*> starts)
    {
        T** const list = static_cast<T**>(from_pool(starts.size() * sizeof(T*)));
        cudaMemcpy(list, starts.data(), starts.size() * sizeof(T*), cudaMemcpyHostToDevice);
        return list;
    }

    // The two matrices of a batch stand side by side, and share their second factor.
    void batches(int m, int n, int k, cublasOperation_t how)
    {
        const Number alpha = any(), beta = any();
        const auto pair = [](const Matrix& p, const Matrix& q) {
            return tabulate(p.rows, 2 * p.columns, [&](int i, int j) { return j < p.columns ? p(i, j) : q(i, j - p.columns); });
        };
        const Matrix a0 = any_before(how, m, k), a1 = any_before(how, m, k), b = any(k, n), c = any(m, 2 * n), x = any(k, 1),
                     y = any(m, 2);
        const Matrix wanted = alpha * pair(op(how, a0) * b, op(how, a1) * b) + beta * c;
        const Matrix wanted_y = alpha * pair(op(how, a0) * x, op(how, a1) * x) + beta * y;
        Array da(pair(a0, a1)), db(b), c1(c), c2(c), dx(x), y1(y), y2(y);
        const int a_stride = da.step * a0.columns, c_stride = c1.step * n;
        T** const a_list = list_of({da.start + a_stride, da.start});
        count("gemmStridedBatched",
              BLAS(gemmStridedBatched)(handle, how, CUBLAS_OP_N, m, n, k, scalar(alpha), da.start, da.step, a_stride, db.start,
                                       db.step, 0, scalar(beta), c1.start, c1.step, c_stride, 2),
              c1, wanted);
        count("gemmBatched",
              BLAS(gemmBatched)(handle, how, CUBLAS_OP_N, m, n, k, scalar(alpha), a_list, da.step, list_of({db.start, db.start}),
                                db.step, scalar(beta), list_of({c2.start + c_stride, c2.start}), c2.step, 2),
              c2, wanted);
        count("gemvStridedBatched",
              BLAS(gemvStridedBatched)(handle, how, a0.rows, a0.columns, scalar(alpha), da.start, da.step, a_stride, dx.start, 1,
                                       0, scalar(beta), y1.start, 1, y1.step, 2),
              y1, wanted_y);
        count("gemvBatched",
              BLAS(gemvBatched)(handle, how, a0.rows, a0.columns, scalar(alpha), a_list, da.step, list_of({dx.start, dx.start}),
                                1, scalar(beta), list_of({y2.start + y2.step, y2.start}), 1, 2),
              y2, wanted_y);
    }

    void triangular_batch(int n, int k, cublasOperation_t how)
    {
        const Matrix b = any(k, n);
        const Layout lower = triangle(CUBLAS_FILL_MODE_LOWER, k);
        const Matrix t0 = triangular(lower, CUBLAS_DIAG_NON_UNIT, k), t1 = triangular(lower, CUBLAS_DIAG_NON_UNIT, k);
        Array d0(t0, lower), d1(t1, lower), b0(op(how, t0) * b), b1(op(how, t1) * b);
        count("trsmBatched",
              BLAS(trsmBatched)(handle, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, how, CUBLAS_DIAG_NON_UNIT, k, n, scalar(1),
                                list_of({d0.start, d1.start}), d0.step, list_of({b0.start, b1.start}), b0.step, 2),
              [&] { return b0.holds(b) && b1.holds(b); });
    }

    void run(int m, int n, int k)
    {
        cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
        for (const int count : {0, m, m * n}) {
            reductions(count);
            level1(count);
        }
        for (const cublasOperation_t how : kOperations) triangular_batch(n, k, how);
        if (kKind != 0 && !kIsWide) return;
        for (const cublasOperation_t how : kOperations) {
            general_level2(m, n, how);
            if (kIsWide) batches(m, n, k, how);
            general_level3(m, n, 0, how, CUBLAS_OP_T);
            for (const cublasOperation_t second : kOperations) general_level3(m, n, k, how, second);
        }
        for (const cublasFillMode_t uplo : kTriangles) {
            symmetric_level2(m, uplo);
            updates(m, k, uplo, false);
            updates(m, k, uplo, true);
            for (const cublasSideMode_t side : kSides) symmetric_level3(m, n, side, uplo);
            for (const cublasOperation_t how : kOperations) {
                for (const cublasDiagType_t diag : kDiagonals) {
                    triangular_level2(m, uplo, how, diag);
                    for (const cublasSideMode_t side : kSides) triangular_level3(m, n, side, uplo, how, diag);
                }
            }
        }
    }
};

template <class T, class Real, int kKind> void run_sizes()
{
    std::vector<std::tuple<int, int, int>> sizes = {{1, 1, 1}, {37, 5, 11}};
    if (kIsWide) sizes.insert(sizes.end(), {{2, 1, 3}, {1, 7, 2}, {64, 64, 64}, {33, 70, 129}, {256, 128, 32}});
    for (const auto& [m, n, k] : sizes) Suite<T, Real, kKind>().run(m, n, k);
}

int main()
{
    if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS || cudaMalloc(&pool, kPoolBytes) != cudaSuccess) return 1;
    run_sizes<float, float, 0>();
    run_sizes<cuDoubleComplex, double, 3>();
#ifdef WIDE
    run_sizes<double, double, 1>();
    run_sizes<cuComplex, float, 2>();
#endif
    for (const auto& [routine, tally] : tallies) {
        std::printf("%s: %d calls, %d wrong\n", routine.c_str(), tally.calls, tally.wrong);
    }
    return cublasDestroy(handle);
}
