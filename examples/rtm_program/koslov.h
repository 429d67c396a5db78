// The host side of the standard survey: six shots in the Koslov model, modelled and then migrated as docs/rtm.md describes.
// Its inputs have the bits of the built-in case `rtm2d`, so its images can be compared with what a GPU gave in golden/rtm2d.
//
// The file that includes this supplies the kernels, `dim3`, `LAUNCH`, `allocate`, `upload` and `download`.
// Arguments: the number of shots and of time steps. It writes image.raw and filtered.raw, as f32 [nx][nz].
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

using Values = std::vector<float>;

constexpr int nx = 315, nz = 195, border = 50, nxe = nx + 2 * border, nze = nz + 2 * border;
constexpr int pitch = (nze + 63) / 64 * 64, cells = nxe * pitch, first_cell = border * pitch + border;
constexpr double dx = 10, dt = 0.001, peak_hz = 20;

static float koslov(int ix, int iz)
{
    int wavy = int(111 + 6 * std::sin(2 * M_PI * ix / 105) + 1e-6);
    int floor = ix < 105 ? 150 : std::clamp(370 - ix, 130, 160);
    return iz < 91 || iz >= floor ? 2000 : iz < wavy ? 3000 : 4000;
}

// The speed in a padded cell, which is that of the nearest cell of the model.
static float copied(int ix, int iz) { return koslov(std::clamp(ix - border, 0, nx - 1), std::clamp(iz - border, 0, nz - 1)); }

// ChaCha8 with the key (1, shot), as portproof draws its borders.
struct Random {
    uint32_t start[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 1}, words[16];
    int used = 16;

    explicit Random(int shot) { start[6] = shot; }

    void mix(int a, int b, int c, int d)
    {
        auto step = [&](int sum, int term, int turned, int bits) {
            uint32_t word = words[turned] ^ (words[sum] += words[term]);
            words[turned] = word << bits | word >> (32 - bits);
        };
        step(a, b, d, 16), step(c, d, b, 12), step(a, b, d, 8), step(c, d, b, 7);
    }

    double uniform(double low, double high)
    {
        if (used == 16) {
            std::copy(start, start + 16, words);
            for (int round = 0; round < 8; round++)
                for (int i = 0, skew = round % 2; i < 4; i++)
                    mix(i, 4 + (i + skew) % 4, 8 + (i + 2 * skew) % 4, 12 + (i + 3 * skew) % 4);
            for (int i = 0; i < 16; i++) words[i] += start[i];
            start[12]++;
            used = 0;
        }
        uint64_t bits = uint64_t(words[used + 1]) << 32 | words[used];
        used += 2;
        return low + (high - low) * ((bits >> 11) * 0x1p-53);
    }
};

// The sides and the bottom scatter the wave and lose none of it, so the source field can be run backward.
static float randomised(int ix, int iz, Random& random)
{
    int outward = std::max({border - 1 - ix, ix - border - nx, iz - border - nz});
    if (outward < 0 || iz < border) return copied(ix, iz);
    double edge = copied(ix, iz), mean = edge - (edge - 300) * outward / (border - 1);
    return random.uniform(mean - 200, edge + 200);
}

template <class Speed>
static Values squared(Speed speed)
{
    Values v2(cells);
    for (int ix = 0; ix < nxe; ix++)
        for (int iz = 0; iz < nze; iz++) {
            float v = speed(ix, iz);
            v2[ix * pitch + iz] = v * v;
        }
    return v2;
}

// 1 inside the model, and falling to 0.75 at either edge.
static Values gains(int length, int padded_length)
{
    Values gain(padded_length, 1.0f);
    for (int i = 0; i < border; i++) {
        double depth = double(border - i) / border;
        gain[i] = gain[length - 1 - i] = std::pow(0.75, depth * depth);
    }
    return gain;
}

static float ricker(int it)
{
    double phase = M_PI * peak_hz * (it * dt - 1 / peak_hz);
    return (1 - 2 * phase * phase) * std::exp(-phase * phase);
}

static void save(const char* name, const Values& values)
{
    FILE* file = fopen(name, "wb");
    if (!file || fwrite(values.data(), sizeof(float), values.size(), file) != values.size() || fclose(file)) {
        perror(name);
        exit(1);
    }
}

int main(int argc, char** argv)
{
    const int shots = argc > 1 ? atoi(argv[1]) : 6, nt = argc > 2 ? atoi(argv[2]) : 1700;
    if (shots < 1 || shots > 6 || nt < 2) {
        fprintf(stderr, "usage: %s [SHOTS, 1 to 6] [STEPS, 2 or more]\n", argv[0]);
        return 2;
    }
    Weights w;
    const double second_derivative[5] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
    for (int k = 0; k <= ORDER; k++) w.z[k] = w.x[k] = second_derivative[abs(k - RADIUS)] / (dx * dx);

    float *p = allocate(cells), *q = allocate(cells), *rp = allocate(cells), *rq = allocate(cells), *lap = allocate(cells);
    float *v2 = allocate(cells), *gain_z = allocate(pitch), *gain_x = allocate(nxe);
    float *traces = allocate(nx * nt), *image = allocate(nx * nz), *filtered = allocate(nx * nz);
    upload(gain_z, gains(nze, pitch));
    upload(gain_x, gains(nxe, nxe));

    const dim3 block(64, 4), field(pitch / 64, (nxe + 3) / 4), model((nz + 63) / 64, (nx + 3) / 4), receivers((nx + 63) / 64);
    auto damp = [&](float* now, float* before, int rows) {
        LAUNCH(taper, dim3((rows + 63) / 64, field.y), block, now, before, gain_z, gain_x, rows, nxe, pitch);
    };
    auto leap = [&](float* now, float* next) {
        LAUNCH(laplacian, field, block, now, lap, w, nxe, nze, pitch);
        LAUNCH(time_step, field, block, now, next, v2, lap, float(dt * dt), nxe, pitch);
    };
    // Takes the source field from rest to its last step, and gives what the receivers recorded.
    auto forward = [&](int column, const Values& medium, int damped_rows) {
        upload(v2, medium), upload(p, Values(cells)), upload(q, Values(cells));
        for (int it = 0; it < nt; it++) {
            std::swap(p, q);
            damp(p, q, damped_rows);
            leap(p, q);
            LAUNCH(add_source, 1, 1, q, first_cell + column * pitch, ricker(it));
            LAUNCH(record, receivers, 64, traces, p, first_cell, it, nx, pitch, nt);
        }
        return download(traces, nx * nt);
    };

    Values stack(nx * nz);
    for (int shot = 0; shot < shots; shot++) {
        // The data is the run in the model, less the direct wave, which is the run in the speed at the surface.
        const int column = 7 + 60 * shot;
        Values data = forward(column, squared(copied), nze);
        Values direct = forward(column, squared([&](int, int) { return koslov(column, 0); }), nze);
        for (size_t i = 0; i < data.size(); i++) data[i] -= direct[i];

        Random random(shot);
        forward(column, squared([&](int ix, int iz) { return randomised(ix, iz, random); }), border);
        upload(traces, data), upload(rp, Values(cells)), upload(rq, Values(cells)), upload(image, Values(nx * nz));
        for (int it = 0; it < nt; it++) {
            if (it >= 2) leap(p, q);  // The forward run left the first two source fields.
            damp(rp, rq, border);
            leap(rp, rq);
            LAUNCH(inject, receivers, 64, rq, traces, first_cell, nt - 1 - it, nx, pitch, nt);
            LAUNCH(correlate, model, block, image, q, rq, nx, nz, border, border, pitch);
            std::swap(p, q);
            std::swap(rp, rq);
        }
        Values of_shot = download(image, nx * nz);
        for (size_t i = 0; i < stack.size(); i++) stack[i] += of_shot[i];
    }
    upload(image, stack);
    LAUNCH(filter_image, model, block, filtered, image, float(1 / (dx * dx)), float(1 / (dx * dx)), nx, nz);
    save("image.raw", stack);
    save("filtered.raw", download(filtered, nx * nz));
}
