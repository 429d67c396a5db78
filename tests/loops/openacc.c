/* Each of OpenACC's supported features. The translation must print what the serial program prints. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define N 300
#define AT(j, i) ((j) * nx + (i))
enum { WIDTH = 7, BACK = -2 };
typedef struct { float x, y; int class; } point;
typedef struct { int n; double scale, *values, edge[4]; } grid;
static const double WEIGHTS[3] = {0.25, 0.5, 1 / 4.0};
static const int BIAS = 3;

static void show(const char *name, const void *data, size_t bytes)
{
    unsigned hash = 2166136261u;
    for (size_t i = 0; i < bytes; i++) hash = (hash ^ ((const unsigned char *)data)[i]) * 16777619u;
    printf("%s %08x\n", name, hash);
}

static double *ramp(int n)
{
    double *a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++) a[i] = i * 37 % 101 / 4.0 - 9;
    return a;
}

#pragma acc routine seq
static double smooth(const double *a, int i)
{
    double sum = BIAS;
#pragma acc loop seq
    for (int k = 0; k < 3; k++) sum += WEIGHTS[k] * a[i + k - 1];
    return sum;
}

#pragma acc routine seq
static void halves(const point *p, double *low, double *high) { *low = p->x / 2, *high = p->y / 2; }

static void reductions(int n)
{
    double *a = ramp(n), sum = 5, product = 2, most = -DBL_MAX;
    float least = INFINITY;
    long count = 0;
    unsigned all = ~0u, any = 0;
    unsigned char parity = 1;
    int is_small = 1, largest = INT_MIN, bins[WIDTH] = {1};
    bool has_zero = false;
#pragma acc parallel loop copyin(a[:n]) reduction(+:sum, count) reduction(*:product) reduction(max:most, largest) reduction(min:least) \
    reduction(&:all) reduction(|:any) reduction(^:parity) reduction(&&:is_small) reduction(||:has_zero)
    for (int i = n - 1; i >= 0; i--) {
        sum += a[i], count += a[i] > 0;
        if (i % 1000 == 0) product *= 2;
        most = fmax(most, a[i]), least = fminf(least, a[i]), largest = -i - 5 > largest ? -i - 5 : largest;
        all &= i | 0xf0, any |= i, parity ^= i * 7;
        is_small = is_small && a[i] < 99, has_zero = has_zero || a[i] == 0;
    }
    printf("%g %g %g %g %ld %x %x %d %d %d %d\n", sum, product, most, least, count, all, any, parity, is_small, has_zero, largest);
#pragma acc parallel copyin(a[0:n]) reduction(+:sum)
    {
#pragma acc loop gang
        for (int i = 0; i < n; i += 3) sum += a[i];
#pragma acc loop reduction(+:bins)
        for (int i = 0; i < 50; i++) bins[i % WIDTH] += i;
    }
    printf("%g %d %d\n", sum, bins[0], bins[6]);

    /* Added one by one, as the watch must, the ones are lost. A device may find them. */
    float large = 0x1p24f, larger = 0x1p25f;
#pragma acc parallel reduction(+:larger)
#pragma acc loop reduction(+:large)
    for (int i = 0; i < 8; i++) large += 1, larger += 1;
    if (getenv("PORTPROOF_WATCH") && (large != 0x1p24f || larger != 0x1p25f)) puts("the watch adds in another order");
}

static void atomics(void)
{
    int bins[WIDTH] = {0}, next = 0, order[N], seen[N] = {0}, found = 0;
    long bits = 0, wide = 1L << 40;
    float total = 0;
    double scale = 1, copies[N];
#pragma acc parallel loop copy(next, total, scale, bits, wide, found) copyout(order)
    for (int i = 0; i < N; i++) {
        int place;
#pragma acc atomic
        bins[i * i % WIDTH]++;
#pragma acc atomic update
        total = total + i / 2 + 1;
#pragma acc atomic
        bits |= 1L << i % 60;
#pragma acc atomic
        wide -= i;
        if (i % 50 == 0) {
#pragma acc atomic
            scale = 2 * scale;
        }
#pragma acc atomic capture
        { place = next; next += 1; }
        order[place] = i;
#pragma acc atomic write
        copies[i] = i + 0.5;
#pragma acc atomic read
        place = order[place];
        if (place == 77) found = 1;
    }
    for (int i = 0; i < N; i++) seen[order[i]]++;
    show("bins", bins, sizeof bins), show("seen", seen, sizeof seen), show("copies", copies, sizeof copies);
    printf("%d %g %g %lx %ld %d\n", next, total, scale, bits, wide, found);
}

static void counting(int n)
{
    double *a = ramp(n), *b = ramp(n);
#pragma acc enter data copyin(a[0:n]) create(b[1:n - 2]) async(1)
#pragma acc enter data copyin(a[2:4])
#pragma acc parallel loop copy(a[0:n]) present(b[1:n - 2]) async(1) wait(2)
    for (size_t i = 1; i < (size_t)n - 1; ++i) b[i] = smooth(a, i);
#pragma acc wait(1)
#pragma acc exit data copyout(a[0:n])
    a[5] = 42;
#pragma acc update device(a[5:1])
#pragma acc kernels loop independent default(present)
    for (int i = 1; i != n - 1; i++) a[i] += b[i];
#pragma acc exit data copyout(a[0:n], b[1:n - 2]) finalize
#pragma acc update self(a[0:n]) if_present
    show("counted a", a, n * sizeof *a), show("counted b", b, n * sizeof *b);
}

static void shift(double *to, const double *from, int n)
{
#pragma acc kernels
    for (int i = 0; i < n; i++) to[i] = from[i] + 1;
}

static void no_clauses(int n)
{
    double *x = ramp(n), *y = ramp(n);
#pragma acc parallel loop
    for (int i = 2; i < n - 1; i++) y[i] += x[i - 1] > x[i + 1] ? x[i] : 2;
    shift(y, y, n);
    show("inferred", y, n * sizeof *y);
}

static void kernels(int nx, int ny)
{
    double *a = ramp(nx * ny), *b = ramp(nx * ny), t = 0, sum = 0;
    int i, j, step;
#pragma acc data copy(a[0:nx * ny], b[0:nx * ny])
    {
#pragma acc kernels
        {
            for (step = 0; step < 9; step++) {
                for (j = 1; j < ny - 1; j++)
                    for (i = 1; i < nx - 1; i++) {
                        t = a[AT(j - 1, i)] + a[AT(j + 1, i)] + a[AT(j, i - 1)] + a[AT(j, i + 1)];
                        b[AT(j, i)] = t / 4;
                    }
                if (b[AT(1, 1)] > 1e9 || step == 3) break;
                b[0] += step;
                for (i = 0; i < nx; i++)
                    for (j = 1; j < ny; j++) a[AT(j, i)] = b[AT(j, i)] + a[AT(j - 1, i)] / 8;
            }
            for (i = 1; i < nx; i++) a[i] += a[i - 1];
            for (i = 0; i < nx; i++) sum += a[i] / 3;
        }
        shift(b, a, nx);
        shift(a + 1, a, nx);
    }
    show("kernels a", a, nx * ny * sizeof *a), show("kernels b", b, nx * ny * sizeof *b);
    printf("%.17g %.17g %d %d %d\n", t, sum, i, j, step);
}

static void privates(int n, int m, double matrix[n][m])
{
    double *row = ramp(m), *table = ramp(m), *sums = ramp(n), few[4], sum, offset = 1.5;
    int k;
#pragma acc parallel loop gang private(row[0:m], few, sum) firstprivate(table[0:m], offset) copy(matrix[0:n][0:m]) copyout(sums[:n])
    for (int j = 0; j < n; j++) {
        for (k = 0; k < 4; k++) few[k] = j * k + offset;
#pragma acc loop vector
        for (int i = 0; i < m; i++) row[i] = matrix[j][i] * table[i] + few[i % 4];
        sum = 0;
#pragma acc loop vector reduction(+:sum)
        for (int i = 0; i < (j < m ? j : m); i++) sum += row[i];
        sums[j] = sum, matrix[j][j % m] = row[m - 1];
    }
#pragma acc parallel num_gangs(4) private(row[0:m]) copy(sums[:n])
    {
        double factor = offset * 2;
#pragma acc loop gang
        for (int j = 0; j < n; j++) {
            for (int i = 0; i < m; i++) row[i] = i * j * factor;
            sums[j] += row[j % m];
        }
    }
    show("matrix", matrix, n * m * sizeof(double)), show("sums", sums, n * sizeof *sums);
}

static void structs(grid *g)
{
    point points[20];
    double *rows[5], **table = rows;
    for (int j = 0; j < 5; j++) rows[j] = ramp(20 + j);
    const point origin = {0.1f, 2, 1};
#pragma acc enter data copyin(g[0:1], g->values[0:g->n])
#pragma acc parallel loop copyout(points) copy(table[0:5][0:20]) present(g->values[0:g->n])
    for (int i = 0; i < g->n; i++) {
        double low, high;
        halves(&origin, &low, &high);
        points[i] = (point){sqrt(origin.x + i), low + high + abs(BACK * i), 'a' + sizeof('a')};
        switch (i % 3) {
        case 0: continue;
        case 1: g->values[i] *= g->scale; break;
        default: g->values[i] = g->edge[i % 4] + isinf(-1 / (low - low)) + isnan(high) - -i;
        }
        for (int j = 0; j < 5; j++) table[j][i] += sqrt(points[i].x);
    }
#pragma acc exit data copyout(g->values[0:g->n]) delete(g[0:1])
    show("points", points, sizeof points), show("values", g->values, 20 * sizeof(double)), show("row", rows[4], 24 * sizeof(double));
}

static void nests(void)
{
    static short cube[4][5][6][3];
    static float tall[70000][2];
#pragma acc parallel loop collapse(4)
    for (int l = 0; l < 4; l++)
        for (int k = 4; k > 0; k -= 2)
            for (long j = 0; 6 > j; j = j + 1)
                for (unsigned i = 0; i < 3; i++) cube[l][k][j][i] = l * 1000 + k * 100 + j * 10 + i;
#pragma acc parallel loop gang vector_length(256)
    for (int j = 0; j < 70000; j++)
#pragma acc loop vector
        for (int i = 0; i < 2; i++) tall[j][i] = j + i / 2.0f;
#pragma acc data copy(cube)
    {
        for (int count = 0; count < 3; count += 2)
#pragma acc parallel loop
            for (int l = 0; l < count; l++) cube[l][0][0][0] = 1;
        cube[1][1][1][1] = cube[2][1][1][1] = 9;
#pragma acc update device(cube[1:2][1:1][1:1][1:1])
    }
    show("cube", cube, sizeof cube), show("tall", tall, sizeof tall);
}

/* The subscripts seem independent axis by axis, or in whole numbers, and are not. */
static void assumptions(int rows, int width, unsigned huge)
{
    static int square[40][8], cells[64];
    int varying[rows + 1][width];
    for (int i = 0; i < (rows + 1) * width; i++) varying[0][i] = i;
    for (int last = width - 1; last <= width; last++) {
#pragma acc kernels
        for (int j = 0; j < rows; j++)
            for (int i = 0; i < last; i++) square[j][i + 1] = square[j][i] + j + 1;
#pragma acc kernels
        for (int j = 0; j < rows; j++)
            for (int i = 0; i < last; i++) varying[j][i + 1] += varying[j][i];
    }
#pragma acc kernels
    for (unsigned i = 0; i < huge; i++) cells[i * 0x80000000u * 2 + 3] += i;
    show("square", square, sizeof square), show("varying", varying, sizeof varying), show("cells", cells, 16);
}

/* Nothing here is out of date or lacks a `wait`, although each side changes what the other has. */
static void queues(int n)
{
    double *a = ramp(n), *scratch = ramp(n), *b = ramp(n), sum = 1, whole;
    int marks[N] = {0}, half = n / 2, i;
#pragma acc data copy(a[0:n]) create(scratch[0:n]) copyin(marks)
    for (int round = 0; round < 3; round++) {
        for (int part = 0; part < 2; part++) {
            const int start = part * half;
#pragma acc update device(a[start:half]) async(part)
#pragma acc kernels async(part)
            for (i = start; i < start + half; i++) scratch[i] = modf(a[i] * 1.5, &a[i]), marks[i] = 1;
#pragma acc update self(a[start:half]) async(part)
        }
#pragma acc wait(0) async(1)
#pragma acc parallel loop async(1) reduction(+:sum) private(i, whole)
        for (i = 0; i < n; i++) sum += modf(scratch[i] * 8, &whole), sum += whole, marks[i] = 0;
#pragma acc parallel loop async wait(1) reduction(+:sum) copy(b[0:n])
        for (i = 0; i < n; i++) sum += b[i] += 1;
#pragma acc parallel loop async copy(b[0:n])
        for (i = 0; i < n; i++) b[i] *= 2;
#pragma acc wait
        for (i = 0; i < n; i++) scratch[i] = a[i] + marks[i];
        for (i = 0; i < n; i++) a[i] = scratch[n - 1 - i] + b[i] / 4;
#pragma acc update device(a[0:n])
    }
    show("queued", a, n * sizeof *a), printf("%g\n", sum);
}

/* A gang's partial sums outlive its loop. */
static void gang_sums(void)
{
    int own[WIDTH], all[WIDTH] = {0};
#pragma acc parallel private(own) copy(all)
    {
        for (int k = 0; k < WIDTH; k++) own[k] = 0;
#pragma acc loop gang
        for (int i = 0; i < N; i++) own[i * i % WIDTH]++;
#pragma acc loop vector
        for (int k = 0; k < WIDTH; k++) {
#pragma acc atomic
            all[k] += own[k];
        }
    }
    show("gang sums", all, sizeof all);
}

int main(void)
{
    grid g = {20, 1.5, ramp(20), {1, 2, 3, 4}};
    reductions(9001);
    atomics();
    counting(50);
    no_clauses(40);
    kernels(23, 17);
    privates(11, 9, (void *)ramp(99));
    structs(&g);
    nests();
    assumptions(39, 8, 999);
    queues(50);
    gang_sums();
    return 0;
}
