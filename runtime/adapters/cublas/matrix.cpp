// Views, and the operations on them that need no staging.
#include "matrix.h"

#include <algorithm>
#include <cstring>

namespace portproof::blas {
namespace {

// The largest triangle that is solved by plain substitution.
constexpr int64_t kSmallTriangle = 32;

const Layout& layout_of(const Matrix& matrix) { return matrix; }

// A term that is left out may have any pointer. So a null one is allowed beside a factor that only the device knows.
Term checked(Job& job, const Term& term)
{
    if (term.factor.is_zero()) return {term.factor, term.factor};
    require_reachable(term.factor);
    if (term.factor.flags & (kConstant | kZeroMultiplies) || term.matrix.place.pointer) require_reachable(term.matrix);
    if (term.matrix.flags & kIndirect) job.follow_pointers();
    return term;
}

}  // namespace

bool Matrix::is_zero() const
{
    const bool has_no_bits = std::all_of(std::begin(constant), std::end(constant), [](char byte) { return byte == 0; });
    return flags & kConstant && !(flags & kZeroMultiplies) && has_no_bits;
}

Matrix Matrix::with(int64_t more_flags) const
{
    Matrix changed = *this;
    changed.flags |= more_flags;
    return changed;
}

Matrix Matrix::transposed() const
{
    Matrix changed = *this;
    std::swap(changed.rows, changed.columns);
    std::swap(changed.first_row, changed.first_column);
    std::swap(changed.row_step, changed.column_step);
    std::swap(changed.below, changed.above);
    return changed;
}

Matrix Matrix::conjugated() const
{
    Matrix changed = *this;
    changed.flags ^= kConjugated;
    return changed;
}

Matrix Matrix::part(int64_t row, int64_t column, int64_t row_count, int64_t column_count) const
{
    Matrix changed = *this;
    changed.flags &= ~kBanded;
    changed.first_row += row;
    changed.first_column += column;
    changed.rows = row_count;
    changed.columns = column_count;
    return changed;
}

Matrix constant(Type type, double real, double imaginary)
{
    Matrix made;
    made.flags = kConstant;
    const double doubles[2] = {real, imaginary};
    const float floats[2] = {static_cast<float>(real), static_cast<float>(imaginary)};
    std::memcpy(made.constant, type.is_double ? static_cast<const void*>(doubles) : floats, type.bytes());
    return made;
}

Matrix dense(Place place, int64_t rows, int64_t columns, int64_t batches)
{
    Matrix made;
    made.place = place;
    made.rows = rows;
    made.columns = columns;
    made.batches = batches;
    made.row_step = 1;
    made.column_step = rows;
    made.batch_step = rows * columns;
    return made;
}

void require_reachable(const Matrix& matrix)
{
    if (!(matrix.flags & kConstant) && !matrix.place.buffer) require_device_memory(matrix.place.pointer, "cuBLAS");
}

void combine(Job& job, Type type, const Matrix& out, const Term& first, const Term& second)
{
    if (out.is_empty()) return;
    require_reachable(out);
    if (out.flags & kIndirect) job.follow_pointers();
    const auto [f, a] = checked(job, first);
    const auto [g, b] = checked(job, second);
    const int64_t height = out.flags & kBanded ? out.below + out.above + 1 : out.rows;
    job.launch(kernels_for(type), "combine", height * out.columns * out.batches,
               {height, layout_of(out), out.place, layout_of(f), f.place, layout_of(a), a.place, layout_of(g), g.place,
                layout_of(b), b.place});
}

void assign(Job& job, Type type, const Matrix& out, const Term& only) { combine(job, type, out, only, {constant(type, 0), {}}); }

Matrix stage(Job& job, Type type, Staging where, const Matrix& matrix)
{
    const cl::Buffer buffer = job.buffer(where, matrix.rows * matrix.columns * matrix.batches * type.bytes());
    const Matrix copy = dense({nullptr, buffer}, matrix.rows, matrix.columns, matrix.batches);
    assign(job, type, copy, {constant(type, 1), matrix});
    return copy;
}

// CLBlast's solver inverts blocks, which is less exact, and takes a zero on the diagonal for a one. So a large triangle is
// cut in two, and CLBlast does only the product, which is most of the work:
//
//     | p 0 | | x |   | b |       x = solve(p, b)
//     | q r | | y | = | c |       y = solve(r, c - q x)
void solve(Job& job, Type type, const Matrix& a, const Matrix& b)
{
    if (b.is_empty()) return;
    if (a.rows <= kSmallTriangle) {
        require_reachable(a);
        require_reachable(b);
        if (b.flags & kIndirect) job.follow_pointers();
        return job.launch(kernels_for(type), "substitute", b.columns * b.batches, {layout_of(a), a.place, layout_of(b), b.place});
    }
    const int64_t half = a.rows / 2, rest = a.rows - half;
    const auto rows_of_b = [&](int64_t first, int64_t count) { return b.part(first, 0, count, b.columns); };
    const auto solve_rows = [&](int64_t first, int64_t count) {
        solve(job, type, a.part(first, first, count, count), rows_of_b(first, count));
    };
    const auto subtract = [&](int64_t row, int64_t column, int64_t rows, int64_t columns) {
        multiply(job, type, constant(type, -1), a.part(row, column, rows, columns), rows_of_b(column, columns), constant(type, 1),
                 rows_of_b(row, rows));
    };
    // In a band, q is zero but for the corner at the diagonal.
    const int64_t reach = std::max(a.below, a.above), before = std::min(half, reach), after = std::min(rest, reach);
    if (a.above == 0) {
        solve_rows(0, half);
        subtract(half, half - before, after, before);
        solve_rows(half, rest);
    } else {
        solve_rows(half, rest);
        subtract(half - before, half, before, after);
        solve_rows(0, half);
    }
}

}  // namespace portproof::blas
