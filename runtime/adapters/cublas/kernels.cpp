// The kernels that move elements between views, and those few sums for which CLBlast's answer is not cuBLAS's.
#include "matrix.h"

namespace portproof::blas {
namespace {

const char* const kSource = R"(
#pragma OPENCL FP_CONTRACT OFF
#if IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Real;
#define MOST_EXPONENT 1000
#else
typedef float Real;
#define MOST_EXPONENT 120
#endif

enum {
    kConstant = 1 << 0, kConjugated = 1 << 1, kNegated = 1 << 2, kSymmetric = 1 << 3, kHermitian = 1 << 4, kUnitDiagonal = 1 << 5,
    kBanded = 1 << 6, kPackedUpper = 1 << 7, kPackedLower = 1 << 8, kIndirect = 1 << 9, kRealElements = 1 << 10,
    kHalfElements = 1 << 11, kBfloatElements = 1 << 12, kZeroMultiplies = 1 << 13,
};
typedef struct {
    long flags, rows, columns, batches, first_row, first_column, first_batch;
    long offset, row_step, column_step, batch_step, below, above;
    Real fixed[16 / sizeof(Real)];
} Layout;

// In a real routine `im` is always zero, and the compiler drops it.
typedef struct { Real re, im; } Number;
#define INLINE static inline __attribute__((always_inline))

INLINE Number number(Real re, Real im) { const Number made = {re, IS_COMPLEX ? im : 0}; return made; }
INLINE Real magnitude(Number x) { return fabs(x.re) + fabs(x.im); }

// A factor of one keeps every bit, since programs copy integers with these routines.
INLINE Number times(Number f, Number x)
{
    if (f.im == 0) return f.re == 1 ? x : number(f.re * x.re, f.re * x.im);
    return number(fma(f.re, x.re, -f.im * x.im), fma(f.re, x.im, f.im * x.re));
}

INLINE Number times_plus(Number f, Number x, Number sum)
{
    sum = number(fma(f.re, x.re, sum.re), fma(f.re, x.im, sum.im));
    return f.im == 0 ? sum : number(fma(-f.im, x.im, sum.re), fma(f.im, x.re, sum.im));
}

INLINE Number quotient(Number x, Number d)
{
    if (d.im == 0) return number(x.re / d.re, x.im / d.re);
    const int exponent = ilogb(fmax(fabs(d.re), fabs(d.im)));
    const Number conjugate = number(ldexp(d.re, -exponent), ldexp(-d.im, -exponent)), product = times(conjugate, x);
    const Real square = conjugate.re * conjugate.re + conjugate.im * conjugate.im;
    return number(ldexp(product.re / square, -exponent), ldexp(product.im / square, -exponent));
}

INLINE bool is_stored(const Layout* m, long i, long j) { return i - j <= m->below && j - i <= m->above; }

INLINE __global void* start_of(const Layout* m, __global void* memory, long batch)
{
    return m->flags & kIndirect ? (__global void*)((__global ulong*)memory)[m->first_batch + batch] : memory;
}

INLINE long index_of(const Layout* m, long i, long j, long batch)
{
    if (m->flags & kPackedUpper) return min(i, j) + max(i, j) * (max(i, j) + 1) / 2;
    if (m->flags & kPackedLower) return max(i, j) + min(i, j) * (2 * m->row_step - min(i, j) - 1) / 2;
    return m->offset + i * m->row_step + j * m->column_step + (m->first_batch + batch) * m->batch_step;
}

INLINE Number read_element(long flags, __global void* start, long index)
{
    __global Real* const reals = start;
    if (!start) return number(NAN, NAN);
    if (IS_COMPLEX && !(flags & kRealElements)) return number(reals[2 * index], reals[2 * index + 1]);
    if (flags & kHalfElements) return number(vload_half(index, (__global half*)start), 0);
    if (flags & kBfloatElements) return number(as_float((uint)((__global ushort*)start)[index] << 16), 0);
    return number(reals[index], 0);
}

INLINE void write_element(long flags, __global void* start, long index, Number x)
{
    __global Real* const reals = start;
    if (IS_COMPLEX) {
        reals[2 * index] = x.re;
        reals[2 * index + 1] = x.im;
    } else if (flags & kHalfElements) {
        vstore_half_rte((float)x.re, index, (__global half*)start);
    } else if (flags & kBfloatElements) {
        const uint bits = as_uint((float)x.re);
        ((__global ushort*)start)[index] = isnan(x.re) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    } else {
        reals[index] = x.re;
    }
}

INLINE Number load(const Layout* m, __global void* memory, long row, long column, long batch)
{
    Number x = number(m->fixed[0], m->fixed[1]);
    if (!(m->flags & kConstant)) {
        row += m->first_row;
        column += m->first_column;
        const bool is_mirrored = m->flags & (kSymmetric | kHermitian) && !is_stored(m, row, column);
        const long i = is_mirrored ? column : row, j = is_mirrored ? row : column;
        if (!is_stored(m, i, j)) return number(0, 0);
        if (m->flags & kUnitDiagonal && i == j) return number(1, 0);
        x = read_element(m->flags, start_of(m, memory, batch), index_of(m, i, j, batch));
        if (m->flags & kHermitian) x = number(x.re, i == j ? 0 : is_mirrored ? -x.im : x.im);
    }
    if (m->flags & kConjugated) x = number(x.re, -x.im);
    return m->flags & kNegated ? number(-x.re, -x.im) : x;
}

INLINE void store(const Layout* m, __global void* memory, long row, long column, long batch, Number x)
{
    const long i = m->first_row + row, j = m->first_column + column;
    if (m->flags & kHermitian && i == j) x.im = 0;
    if (is_stored(m, i, j)) write_element(m->flags, start_of(m, memory, batch), index_of(m, i, j, batch), x);
}

#define VIEW(name) const Layout name, __global void* name##_memory
#define LOAD(name, i, j, batch) load(&name, name##_memory, i, j, batch)
#define STORE(name, i, j, batch, x) store(&name, name##_memory, i, j, batch, x)

// out = f a + g b. A column has `height` work-items: one for each row, or in a band for each diagonal.
__kernel void combine(ulong height, VIEW(out), VIEW(f), VIEW(a), VIEW(g), VIEW(b))
{
    const ulong item = get_global_id(0), line = item / height;
    const long batch = out.batches == 1 ? 0 : line / out.columns, j = line - batch * out.columns;
    const long i = item - line * height + (out.flags & kBanded ? j - out.above : 0);
    if (line >= out.columns * out.batches || i < 0 || i >= out.rows) return;
    const Number first = LOAD(f, i, j, batch), second = LOAD(g, i, j, batch);
    const bool has_first = magnitude(first) != 0 || f.flags & kZeroMultiplies;
    const bool has_second = magnitude(second) != 0 || g.flags & kZeroMultiplies;
    Number sum = has_second ? times(second, LOAD(b, i, j, batch)) : number(0, 0);
    if (has_first) {
        const Number x = LOAD(a, i, j, batch);
        sum = has_second ? times_plus(first, x, sum) : times(first, x);
    }
    STORE(out, i, j, batch, sum);
}

// Substitution in a small triangle, with a work-item for each column of `b`.
__kernel void substitute(VIEW(a), VIEW(b))
{
    const long column = get_global_id(0) % b.columns, batch = get_global_id(0) / b.columns;
    if (batch >= b.batches) return;
    const long step = a.above == 0 ? 1 : -1, first = a.above == 0 ? 0 : a.rows - 1;
    for (long i = first; i >= 0 && i < a.rows; i += step) {
        Number rest = LOAD(b, i, column, batch);
        for (long j = first; j != i; j += step) {
            const Number f = LOAD(a, i, j, batch);
            rest = times_plus(number(-f.re, -f.im), LOAD(b, j, column, batch), rest);
        }
        STORE(b, i, column, batch, quotient(rest, LOAD(a, i, i, batch)));
    }
}

// One round of a tournament among `count` positions in x, which count from 1. With no `players`, all of x takes part.
// The greatest of sign * magnitude wins, and of equals the first. A NaN loses to any number.
__kernel void pick_extremes(VIEW(x), int sign, __global const int* players, long count, __global int* winners, long winner_count)
{
    if (get_global_id(0) >= winner_count) return;
    int best = 0;
    Real best_score = NAN;
    for (long seat = get_global_id(0); seat < count; seat += winner_count) {
        const int player = players ? players[seat] : seat + 1;
        const Real score = sign * magnitude(LOAD(x, player - 1, 0, 0));
        const bool is_tie = score == best_score || (isnan(score) && isnan(best_score));
        if (best == 0 || (is_tie ? player < best : score > best_score || isnan(best_score))) {
            best = player;
            best_score = score;
        }
    }
    winners[get_global_id(0)] = best;
}

// The power of two that brings the element at this position near to one.
__kernel void choose_scale(VIEW(x), __global const int* position, __global Real* scale)
{
    if (get_global_id(0) != 0) return;
    const Number greatest = LOAD(x, *position - 1, 0, 0);
    *scale = ldexp((Real)1, -clamp(ilogb(fmax(fabs(greatest.re), fabs(greatest.im))), -MOST_EXPONENT, MOST_EXPONENT));
}

__kernel void unscaled_root(__global const Real* square, __global const Real* scale, __global Real* root)
{
    if (get_global_id(0) == 0) *root = ldexp(sqrt(*square), -ilogb(*scale));
}
)";

}  // namespace

AdapterProgram kernels_for(Type type)
{
    const std::string options = "-DIS_DOUBLE=" + std::to_string(type.is_double) +
                                " -DIS_COMPLEX=" + std::to_string(type.is_complex);
    return {"a kernel of the adapter for cuBLAS", kSource, options};
}

}  // namespace portproof::blas
