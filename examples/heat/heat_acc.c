// A port of heat.cu that is a program of its own, in OpenACC.
// Usage: heat_acc INPUTS OUTPUTS nx ny steps
#include <stdio.h>
#include <stdlib.h>

static void transfer(const char* path, const char* mode, float* values, size_t count)
{
    FILE* file = fopen(path, mode);
    size_t done = 0;
    if (file) done = *mode == 'r' ? fread(values, sizeof *values, count, file) : fwrite(values, sizeof *values, count, file);
    if (done != count || fclose(file) != 0) {
        perror(path);
        exit(1);
    }
}

int main(int argc, char** argv)
{
    if (argc != 6) return 2;
    int nx = atoi(argv[3]), ny = atoi(argv[4]), steps = atoi(argv[5]);
    size_t count = (size_t)nx * ny;
    float* u = malloc(count * sizeof *u);
    float* next = malloc(count * sizeof *next);
    char path[4096];
    snprintf(path, sizeof path, "%s/u.raw", argv[1]);
    transfer(path, "rb", u, count);

    for (int t = 0, observed = 0; t < steps; t++) {
#pragma acc parallel loop collapse(2) copyin(u[0:count]) copyout(next[0:count])
        for (int y = 0; y < ny; y++) {
            for (int x = 0; x < nx; x++) {
                int i = y * nx + x;
                if (x == 0 || y == 0 || x == nx - 1 || y == ny - 1)
                    next[i] = u[i];
                else
                    next[i] = u[i] + 0.2f * (u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx] - 4.0f * u[i]);
            }
        }
        float* previous = u;
        u = next;
        next = previous;
        if (t % 100 == 99 || t == steps - 1) {
            snprintf(path, sizeof path, "%s/u.%d.raw", argv[2], observed++);
            transfer(path, "wb", u, count);
        }
    }
    return 0;
}
