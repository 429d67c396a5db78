// main.cu in Kokkos, on its default execution space.
#include <Kokkos_Core.hpp>

#define CELL_FUNCTION KOKKOS_FORCEINLINE_FUNCTION
#include "cells.h"
#include "host.h"

using Field = Kokkos::View<float*>;

static void download(const char* file, Field field)
{
    auto values = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field);
    save(file, values.data(), values.size());
}

int main(int argc, char** argv)
{
    Kokkos::ScopeGuard kokkos(argc, argv);
    const Setup s(argc, argv);
    const Grid g = s.grid;
    Field p("p", s.cells), q("q", s.cells), p_old("p_old", s.cells), q_old("q_old", s.cells), trace("trace", s.steps);
    Field c[10];
    for (Field& coefficient : c) coefficient = Field("medium", s.cells);
    const Medium m = {c[0].data(), c[1].data(), c[2].data(), c[3].data(), c[4].data(),
                      c[5].data(), c[6].data(), c[7].data(), c[8].data(), c[9].data()};

    using XFastest = Kokkos::Rank<3, Kokkos::Iterate::Left, Kokkos::Iterate::Left>;
    const Kokkos::MDRangePolicy<XFastest> cells({0, 0, 0}, {g.nx, g.ny, g.nz});
    Kokkos::parallel_for(cells, KOKKOS_LAMBDA(int x, int y, int z) { set_medium(g, s.model, m, x, y, z); });
    auto advance = [&](int step) {
        float amplitude = s.source(step);
        Kokkos::parallel_for(1, KOKKOS_LAMBDA(int) {
            trace(step) = inject_and_record(g, p.data(), q.data(), amplitude, s.rx, s.ry, s.rz);
        });
        Kokkos::parallel_for(cells, KOKKOS_LAMBDA(int x, int y, int z) {
            propagate(g, s.dt2, p.data(), q.data(), p_old.data(), q_old.data(), m, cell_at(g, x, y, z));
        });
        std::swap(p, p_old);
        std::swap(q, q_old);
    };
    s.simulate(advance, [] { Kokkos::fence(); });
    download("p.raw", p);
    download("q.raw", q);
    download("trace.raw", trace);
}
