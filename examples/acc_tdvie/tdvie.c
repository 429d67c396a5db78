/* The solver of reference_cuda/tdvie with OpenACC's directives: a pulse is scattered by a dielectric sphere.
 * Usage: tdvie [RADIUS [STEPS]]. It prints E_x at the centre, and on standard error the time of a step. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SELF_TERM 0.18940053870923704 /* a unit cube's potential at its own centre */
#define FOUR_PI 12.566370614359172

typedef struct { double x, y, z; } vec;
typedef struct { int x, y, z; } cell;

#pragma acc routine seq
static vec mix(double s, vec a, double t, vec b) { return (vec){s * a.x + t * b.x, s * a.y + t * b.y, s * a.z + t * b.z}; }

/* Where a source keeps its field of `ago` steps before the present one, whose slot is `head`. */
#pragma acc routine seq
static int slot(int source, int depth, int head, int ago) { return source * depth + (ago > head ? head - ago + depth : head - ago); }

/* Central differences about `a`, along axes with the strides `s` and `t`. */
#pragma acc routine seq
static vec second(const vec *a, int s) { return mix(1, mix(1, a[s], -2, a[0]), 1, a[-s]); }
#pragma acc routine seq
static vec mixed(const vec *a, int s, int t) { return mix(0.25, mix(1, a[s + t], -1, a[s - t]), 0.25, mix(1, a[-s - t], -1, a[t - s])); }

/* 2 for a cell of the sphere, 1 for a face or edge neighbour of one. */
static int kind_of(int x, int y, int z, double radius)
{
    int kind = 0;
    for (int k = 0; k < 27; k++) {
        const int dx = k % 3 - 1, dy = k / 3 % 3 - 1, dz = k / 9 - 1, steps = abs(dx) + abs(dy) + abs(dz);
        if (steps < 3 && (x + dx) * (x + dx) + (y + dy) * (y + dy) + (z + dz) * (z + dz) <= radius * radius) kind |= steps ? 1 : 2;
    }
    return kind > 1 ? 2 : kind;
}

int main(int argc, char **argv)
{
    const double radius = argc > 1 ? atof(argv[1]) : 3.5, eps = 2, width = 8;
    const int steps = argc > 2 ? atoi(argv[2]) : 58, middle = (int)radius + 1, side = 2 * middle + 1, volume = side * side * side;
    const int depth = (int)(2 * radius + sqrt(2)) + 1;
    cell *cells = malloc(volume * sizeof *cells);
    int sources = 0, observers = 0, centre = 0;
    for (int kind = 2; kind > 0; kind--) {
        sources = observers;
        for (int i = 0; i < volume; i++) {
            const cell c = {i % side, i / side % side, i / side / side};
            if (i == volume / 2 && kind == 2) centre = observers;
            if (kind_of(c.x - middle, c.y - middle, c.z - middle, radius) == kind) cells[observers++] = c;
        }
    }
    vec *past = calloc((size_t)sources * depth, sizeof *past), *field = malloc(sources * sizeof *field);
    vec *retarded = malloc(observers * sizeof *retarded), *potential = calloc(volume, sizeof *potential);
    double *pulse = malloc((steps + side) * sizeof *pulse);
    for (int i = 0; i < steps + side; i++) pulse[i] = exp(-pow((steps + middle - i - 5 * width) / width, 2));

    struct timespec start = {0}, end;
#pragma acc data copyin(cells[:observers], past[:sources * depth], potential[:volume], pulse[:steps + side]) \
                 create(field[:sources], retarded[:observers])
    {
        for (int n = 0; n < steps; n++) {
            const int head = n % depth;
            if (n == 1) clock_gettime(CLOCK_MONOTONIC, &start);
#pragma acc parallel loop gang vector
            for (int i = 0; i < observers; i++) {
                const cell here = cells[i];
                vec sum = {0, 0, 0};
#pragma acc loop seq
                for (int j = 0; j < sources; j++) {
                    if (j == i) continue;
                    const int dx = here.x - cells[j].x, dy = here.y - cells[j].y, dz = here.z - cells[j].z;
                    const double distance = sqrt(dx * dx + dy * dy + dz * dz);
                    const int delay = (int)distance;
                    const double fraction = distance - delay;
                    const vec later = past[slot(j, depth, head, delay)], earlier = past[slot(j, depth, head, delay + 1)];
                    sum = mix(1, sum, 1 / distance, mix(1 - fraction, later, fraction, earlier));
                }
                retarded[i] = mix((eps - 1) / FOUR_PI, sum, 0, sum);
            }
#pragma acc parallel loop
            for (int i = 0; i < sources; i++) field[i] = mix(2, past[slot(i, depth, head, 1)], -1, past[slot(i, depth, head, 2)]);

            for (int sweep = 0; sweep < 2; sweep++) {
#pragma acc parallel loop
                for (int i = 0; i < observers; i++)
                    potential[(cells[i].z * side + cells[i].y) * side + cells[i].x] =
                        i < sources ? mix(1, retarded[i], SELF_TERM * (eps - 1), field[i]) : retarded[i];
#pragma acc parallel loop
                for (int i = 0; i < sources; i++) {
                    const vec *a = potential + (cells[i].z * side + cells[i].y) * side + cells[i].x;
                    const vec xx = second(a, 1), yy = second(a, side), zz = second(a, side * side);
                    const vec xy = mixed(a, 1, side), xz = mixed(a, 1, side * side), yz = mixed(a, side, side * side);
                    const vec curl_curl = {xy.y + xz.z - yy.x - zz.x, xy.x + yz.z - xx.y - zz.y, xz.x + yz.y - xx.z - yy.z};
                    field[i] = mix(1 / eps, (vec){pulse[steps - n + cells[i].z], 0, 0}, 1 / eps, curl_curl);
                }
            }
#pragma acc parallel loop
            for (int i = 0; i < sources; i++) {
                vec *previous = &past[slot(i, depth, head, 1)];
                *previous = mix(0.5, *previous, 0.25, mix(1, field[i], 1, past[slot(i, depth, head, 2)]));
                past[slot(i, depth, head, 0)] = field[i];
            }
            const int probe = slot(centre, depth, head, 1);
#pragma acc update self(past[probe:1])
            if (n > 0) printf("step %d: %.9g\n", n - 1, past[probe].x);
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
    }
    if (steps > 1) fprintf(stderr, "%.3f ms a step\n", ((end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6) / (steps - 1));
    return 0;
}
