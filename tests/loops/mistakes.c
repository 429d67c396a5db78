/* The argument chooses a mistake in the directives. None need change what a device prints. With 0 the program is right. */
#include <stdio.h>
#include <stdlib.h>

#define N 64
static int mistake;
static double a[N], b[N], unset[N];

static void transfers(void)
{
    int from[32];
    double scale = 1;
    for (int i = 0; i < 32; i++) from[i] = mistake == 1 && i == 3 ? 4 : i + 32;
    if (mistake == 1) a[4] = a[35];
#pragma acc data copyin(a[0:mistake == 2 ? 63 : 64], scale) create(b, unset)
    {
        if (mistake == 4) a[40] += 1e-13;
        if (mistake == 5) scale += 1e-14;
#pragma acc parallel loop
        for (int i = 0; i < 32; i++) {
            b[i] = scale * a[from[i]] + (mistake == 3 && unset[i] > 1);
            a[i] += 1e-13;
        }
#pragma acc update self(b[0:32])
        if (mistake != 6) {
#pragma acc update self(a[0:32])
        }
    }
}

static void privates(void)
{
    double row[8], large[300], t, shared;
    const int wrong = mistake, rounds = mistake == 7 ? 1 : 4;
#pragma acc parallel loop gang private(row, large, t)
    for (int j = 0; j < rounds; j++) {
        double declared[2];
#pragma acc loop vector
        for (int i = 0; i < 8; i++) row[wrong == 8 ? i / 2 : i] = j, large[i] = i;
#pragma acc loop vector
        for (int i = 0; i < 2; i++) declared[wrong == 9 ? 0 : i] = i;
        if (wrong != 10 || j == 0) t = 2;
        if (wrong != 11 || j == 0) large[9] = 3;
        unset[j] = row[0] + declared[0] + t + large[9];
    }
#pragma acc parallel private(row, shared)
    {
        if (wrong != 12) shared = 1;
#pragma acc loop gang
        for (int j = 0; j < 4; j++) {
            if (wrong != 13 || j == 0) row[0] = j;
            unset[j] = row[0] + shared;
        }
    }
#pragma acc parallel loop gang private(row)
    for (int j = 0; j < 4; j++)
#pragma acc loop vector
        for (int i = 0; i < 8; i++) row[wrong == 14 ? 0 : i] = i;
    /* It is proven axis by axis. */
    static int square[9][8];
    const int width = mistake == 15 ? 8 : 7;
#pragma acc parallel loop
    for (int j = 0; j < 8; j++)
        for (int i = 0; i < width; i++) square[j][i + 1] = square[j][i];
}

static double queues(void)
{
    double sum = 0, result;
#pragma acc enter data copyin(a) async(1)
    if (mistake == 16) a[0] += 1e-13;
#pragma acc enter data copyin(b) async(2)
#pragma acc parallel loop async(1) wait(mistake == 17 ? 1 : 2) present(a, b)
    for (int i = 0; i < N; i++) b[i] += 1e-13 * a[i];
#pragma acc update self(b) async(mistake == 18 ? -2 : 1)
#pragma acc parallel loop async(1) reduction(+:sum) present(a)
    for (int i = 0; i < N; i++) sum += (int)a[i];
#pragma acc exit data delete(a) async(mistake == 19 ? 3 : 1)
    if (mistake != 20) {
#pragma acc wait(1)
    }
    result = sum;
#pragma acc exit data delete(b) wait
    return result;
}

int main(int argc, char **argv)
{
    mistake = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < N; i++) a[i] = i / 7.0;
    transfers();
    privates();
    printf("%g\n", queues());
    for (int i = 0; i < 32; i += 3) printf("%.9f %.9f\n", a[i], b[i]);
}
