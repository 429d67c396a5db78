// Every operator on 128-bit integers, signed and unsigned.
__device__ int fold(unsigned __int128 x) { return (unsigned)(x ^ x >> 32 ^ x >> 64 ^ x >> 96); }

__global__ void k(const float* f, const int* n, float* of, int* on)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, *out = on + 8 * i;
    __int128 a = (__int128)n[i] * 0x1234567890ABCDEFll * 977, b = n[256 + i] * 1000000007ll | 1;
    __uint128_t c = a;
    out[0] = fold(a + b) ^ fold(a - b) ^ fold(-a) >> 1;
    out[1] = fold(a / b) ^ fold(a % b) >> 1;
    out[2] = fold(c / 12345) ^ fold(c % (c >> 40 | 1)) >> 1;
    out[3] = fold(c << i % 128) ^ fold(a >> i % 128) >> 1;
    out[4] = (a < b) + 2 * (c < b) + 4 * (a >= 0) + 8 * (a != c) + 16 * !a + 32 * (c > 5u) + (b ? 64 : 0);
    c *= c;
    c += 3;
    c >>= 7;
    ++c;
    out[5] = fold(~c & a | b);
    long long low = a;
    out[6] = low >> 9;
    out[7] = sizeof(a) + alignof(__int128);
}
