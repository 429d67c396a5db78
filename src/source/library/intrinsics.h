// The intrinsics that are plain C++ over others: SIMD, nvcc's scoped atomics, and what stands for instructions of PTX.

// Each lane of the result is an expression of the lanes x, y and z of the arguments.
#define PORTPROOF_LANES(name, Lane, parameters, b, c, ...)                                          \
    PORTPROOF_DEVICE inline unsigned name parameters                                                \
    {                                                                                               \
        unsigned result = 0;                                                                        \
        for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Lane)) {                           \
            const int x = (Lane)(a >> shift), y = (Lane)(b >> shift), z = (Lane)(c >> shift);       \
            result |= (unsigned)(std::make_unsigned_t<Lane>)(__VA_ARGS__) << shift;                 \
        }                                                                                           \
        return result;                                                                              \
    }
#define PORTPROOF_LANES_1(name, Lane, ...) PORTPROOF_LANES(name, Lane, (unsigned a), a, a, __VA_ARGS__)
#define PORTPROOF_LANES_2(name, Lane, ...) PORTPROOF_LANES(name, Lane, (unsigned a, unsigned b), b, b, __VA_ARGS__)
#define PORTPROOF_LANES_3(name, Lane, ...) PORTPROOF_LANES(name, Lane, (unsigned a, unsigned b, unsigned c), b, c, __VA_ARGS__)
#define PORTPROOF_COMPARISON(name, Lane, op) \
    PORTPROOF_LANES_2(__vcmp##name, Lane, x op y ? -1 : 0) PORTPROOF_LANES_2(__vset##name, Lane, x op y)
#define PORTPROOF_EITHER_SIGN(s, n, Lane)                                                                               \
    PORTPROOF_COMPARISON(ge##s##n, Lane, >=) PORTPROOF_COMPARISON(gt##s##n, Lane, >)                                  \
    PORTPROOF_COMPARISON(le##s##n, Lane, <=) PORTPROOF_COMPARISON(lt##s##n, Lane, <)                                  \
    PORTPROOF_LANES_2(__vmax##s##n, Lane, max(x, y)) PORTPROOF_LANES_2(__vmin##s##n, Lane, min(x, y))                 \
    PORTPROOF_LANES_2(__vabsdiff##s##n, Lane, abs(x - y)) PORTPROOF_LANES_2(__vavg##s##n, Lane, (x + y + (x + y >= 0)) >> 1) \
        PORTPROOF_DEVICE inline unsigned __vsad##s##n(unsigned a, unsigned b)                                             \
    {                                                                                                                 \
        const unsigned each = __vabsdiff##s##n(a, b);                                                                 \
        return n == 2 ? (each & 0xffff) + (each >> 16) : __dp4a(each, 0x01010101u, 0u);                               \
    }
#define PORTPROOF_SIMD(n, Lane, high)                                                                                 \
    PORTPROOF_EITHER_SIGN(s, n, signed Lane) PORTPROOF_EITHER_SIGN(u, n, unsigned Lane)                               \
    PORTPROOF_COMPARISON(eq##n, signed Lane, ==) PORTPROOF_COMPARISON(ne##n, signed Lane, !=)                         \
    PORTPROOF_LANES_2(__vadd##n, signed Lane, x + y) PORTPROOF_LANES_2(__vsub##n, signed Lane, x - y)                 \
    PORTPROOF_LANES_2(__vaddss##n, signed Lane, min(max(x + y, -high - 1), high))                                     \
    PORTPROOF_LANES_2(__vsubss##n, signed Lane, min(max(x - y, -high - 1), high))                                     \
    PORTPROOF_LANES_2(__vaddus##n, unsigned Lane, min(x + y, 2 * high + 1))                                           \
    PORTPROOF_LANES_2(__vsubus##n, unsigned Lane, max(x - y, 0)) PORTPROOF_LANES_2(__vhaddu##n, unsigned Lane, (x + y) >> 1) \
    PORTPROOF_LANES_1(__vabs##n, signed Lane, abs(x)) PORTPROOF_LANES_1(__vabsss##n, signed Lane, min(abs(x), high))  \
    PORTPROOF_LANES_1(__vneg##n, signed Lane, -x) PORTPROOF_LANES_1(__vnegss##n, signed Lane, min(-x, high))
PORTPROOF_SIMD(2, short, 32767)
PORTPROOF_SIMD(4, char, 127)

// The instructions for dynamic programming.
#define PORTPROOF_OF_TYPE(order, op, s, T, Lane)                                                                      \
    PORTPROOF_DEVICE inline T __vi##order##3_##s##32(T a, T b, T c) { return order(order(a, b), c); }                 \
    PORTPROOF_DEVICE inline T __viadd##order##_##s##32(T a, T b, T c) { return order((T)((unsigned)a + b), c); }      \
    PORTPROOF_DEVICE inline T __vib##order##_##s##32(T a, T b, bool* is_first) { *is_first = a op b; return order(a, b); } \
    PORTPROOF_LANES_3(__vi##order##3_##s##16x2, Lane, order(order(x, y), z))                                          \
    PORTPROOF_LANES_3(__viadd##order##_##s##16x2, Lane, order((int)(Lane)(x + y), z))                                 \
    PORTPROOF_DEVICE inline unsigned __vib##order##_##s##16x2(unsigned a, unsigned b, bool* high, bool* low)          \
    {                                                                                                                 \
        *high = (Lane)(a >> 16) op (Lane)(b >> 16);                                                                   \
        *low = (Lane)a op (Lane)b;                                                                                    \
        return __v##order##s##2(a, b);                                                                                \
    }
#define PORTPROOF_ORDERED(order, op)                                                                                    \
    PORTPROOF_OF_TYPE(order, op, s, int, short) PORTPROOF_OF_TYPE(order, op, u, unsigned, unsigned short)             \
    PORTPROOF_DEVICE inline int __vi##order##_s32_relu(int a, int b) { return max(order(a, b), 0); }                  \
    PORTPROOF_DEVICE inline int __vi##order##3_s32_relu(int a, int b, int c) { return max(__vi##order##3_s32(a, b, c), 0); } \
    PORTPROOF_DEVICE inline int __viadd##order##_s32_relu(int a, int b, int c) { return max(__viadd##order##_s32(a, b, c), 0); } \
    PORTPROOF_LANES_2(__vi##order##_s16x2_relu, short, max(order(x, y), 0))                                           \
    PORTPROOF_LANES_3(__vi##order##3_s16x2_relu, short, max(order(order(x, y), z), 0))                                \
    PORTPROOF_LANES_3(__viadd##order##_s16x2_relu, short, max(order((int)(short)(x + y), z), 0))
PORTPROOF_ORDERED(max, >=)
PORTPROOF_ORDERED(min, <=)

#define PORTPROOF_DP2A(name, T, Half, Byte, halves, bytes, shift, first, second)                                      \
    PORTPROOF_DEVICE inline T name(T a, T b, T sum)                                                                   \
    {                                                                                                                 \
        return (unsigned)sum + (Half)a * (Byte)(b >> shift) + (Half)(a >> 16) * (Byte)(b >> (shift + 8));             \
    }                                                                                                                 \
    PORTPROOF_DEVICE inline T name(halves a, bytes b, T sum) { return (unsigned)sum + a.x * b.first + a.y * b.second; }
PORTPROOF_DP2A(__dp2a_lo, int, short, signed char, short2, char4, 0, x, y)
PORTPROOF_DP2A(__dp2a_hi, int, short, signed char, short2, char4, 16, z, w)
PORTPROOF_DP2A(__dp2a_lo, unsigned, unsigned short, unsigned char, ushort2, uchar4, 0, x, y)
PORTPROOF_DP2A(__dp2a_hi, unsigned, unsigned short, unsigned char, ushort2, uchar4, 16, z, w)

// The place of the n-th set bit, counted up or down from `base`.
PORTPROOF_DEVICE inline unsigned __fns(unsigned mask, unsigned base, int n)
{
    if (n == 0) return mask >> (base & 31) & 1 ? base : ~0u;
    for (unsigned at = base, left = n < 0 ? 0u - n : n; at < 32; at += n < 0 ? -1 : 1)
        if (mask >> at & 1 && --left == 0) return at;
    return ~0u;
}
PORTPROOF_DEVICE inline unsigned short __nv_bswap16(unsigned short x) { return x << 8 | x >> 8; }
PORTPROOF_DEVICE inline unsigned __nv_bswap32(unsigned x) { return __byte_perm(x, 0, 0x0123); }
PORTPROOF_DEVICE inline unsigned long long __nv_bswap64(unsigned long long x) { return (unsigned long long)__nv_bswap32(x) << 32 | __nv_bswap32(x >> 32); }

// Every scope is the device's, and every order but the relaxed one has a fence on each side.
enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };
template <class T, class Long = unsigned long long> using __nv_word = std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8, Long, T>;
PORTPROOF_DEVICE inline void __nv_atomic_thread_fence(int order, int scope = 0) { if (order != 0) __threadfence(); }
#define PORTPROOF_SCOPED(name, function, Long, ...)                                                                   \
    template <class T> PORTPROOF_DEVICE T name(T* at, std::remove_cv_t<T> value, int order, int scope = 0)            \
    {                                                                                                                 \
        __nv_atomic_thread_fence(order);                                                                              \
        const T old = function((__nv_word<T, Long>*)at, (__nv_word<T, Long>)(__VA_ARGS__));                           \
        __nv_atomic_thread_fence(order);                                                                              \
        return old;                                                                                                   \
    }
#define PORTPROOF_FETCH(name, ...) PORTPROOF_SCOPED(__nv_atomic_fetch_##name, __VA_ARGS__) PORTPROOF_SCOPED(__nv_atomic_##name, __VA_ARGS__)
template <class T> using __nv_signed_as = std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>;
PORTPROOF_FETCH(add, atomicAdd, unsigned long long, value) PORTPROOF_FETCH(sub, atomicAdd, unsigned long long, -value)
PORTPROOF_FETCH(and, atomicAnd, unsigned long long, value) PORTPROOF_FETCH(or, atomicOr, unsigned long long, value)
PORTPROOF_FETCH(xor, atomicXor, unsigned long long, value)
PORTPROOF_FETCH(min, atomicMin, __nv_signed_as<T>, value) PORTPROOF_FETCH(max, atomicMax, __nv_signed_as<T>, value)
PORTPROOF_SCOPED(__nv_atomic_exchange_n, atomicExch, unsigned long long, value)
PORTPROOF_SCOPED(__nv_atomic_store_n, atomicExch, unsigned long long, value)
template <class T> PORTPROOF_DEVICE T __nv_atomic_load_n(const T* at, int order, int scope = 0)
{
    __nv_atomic_thread_fence(order);
    const T value = __ldcv(at);
    __nv_atomic_thread_fence(order);
    return value;
}
template <class T> PORTPROOF_DEVICE bool __nv_atomic_compare_exchange_n(T* at, T* expected, std::remove_cv_t<T> value, bool is_weak, int order, int otherwise, int scope = 0)
{
    const T wanted = *expected;
    __nv_atomic_thread_fence(order | otherwise);
    *expected = atomicCAS((__nv_word<T>*)at, (__nv_word<T>)wanted, (__nv_word<T>)value);
    __nv_atomic_thread_fence(order | otherwise);
    return *expected == wanted;
}
template <class T> PORTPROOF_DEVICE void __nv_atomic_load(const T* at, T* value, int order, int scope = 0) { *value = __nv_atomic_load_n(at, order); }
template <class T> PORTPROOF_DEVICE void __nv_atomic_store(T* at, T* value, int order, int scope = 0) { __nv_atomic_store_n(at, *value, order); }
template <class T> PORTPROOF_DEVICE void __nv_atomic_exchange(T* at, T* value, T* old, int order, int scope = 0) { *old = __nv_atomic_exchange_n(at, *value, order); }
template <class T> PORTPROOF_DEVICE bool __nv_atomic_compare_exchange(T* at, T* expected, T* value, bool is_weak, int order, int otherwise, int scope = 0)
{
    return __nv_atomic_compare_exchange_n(at, expected, *value, is_weak, order, otherwise);
}

// What src/source/ptx.rs writes.
PORTPROOF_DEVICE inline unsigned __ptx_lane() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32; }
template <class T> PORTPROOF_DEVICE T __ptx_shl(T x, unsigned by) { return by < 8 * sizeof(T) ? x << by : 0; }
template <class T> PORTPROOF_DEVICE T __ptx_shr(T x, unsigned by) { return by < 8 * sizeof(T) ? x >> by : x < 0 ? -1 : 0; }
PORTPROOF_DEVICE inline int __ptx_high(int a, int b) { return __mulhi(a, b); }
PORTPROOF_DEVICE inline unsigned __ptx_high(unsigned a, unsigned b) { return __umulhi(a, b); }
PORTPROOF_DEVICE inline long long __ptx_high(long long a, long long b) { return __mul64hi(a, b); }
PORTPROOF_DEVICE inline unsigned long long __ptx_high(unsigned long long a, unsigned long long b) { return __umul64hi(a, b); }
template <class U> PORTPROOF_DEVICE U __ptx_add(U a, U b, unsigned carry, unsigned* carry_out)
{
    const U sum = a + b + carry;
    *carry_out = sum < a || (carry && sum == a);
    return sum;
}
template <class U> PORTPROOF_DEVICE U __ptx_sub(U a, U b, unsigned borrow, unsigned* borrow_out)
{
    *borrow_out = a < b || (borrow && a == b);
    return a - b - borrow;
}
template <class T> PORTPROOF_DEVICE T __ptx_bfe(T x, unsigned start, unsigned length)
{
    using U = std::make_unsigned_t<T>;
    constexpr unsigned bits = 8 * sizeof(T);
    start &= 255, length &= 255;
    const unsigned kept = start < bits ? min(length, bits - start) : 0;
    const U mask = __ptx_shl((U)1, kept) - 1;
    const bool is_negative = std::is_signed_v<T> && length != 0 && ((U)x >> min(start + length - 1, bits - 1) & 1);
    return (__ptx_shr((U)x, start) & mask) | (is_negative ? ~mask : 0);
}
template <class U> PORTPROOF_DEVICE U __ptx_bfi(U field, U into, unsigned start, unsigned length)
{
    const U mask = __ptx_shl((U)(__ptx_shl((U)1, length & 255) - 1), start & 255);
    return (into & ~mask) | (__ptx_shl(field, start & 255) & mask);
}
template <class T> PORTPROOF_DEVICE unsigned __ptx_bfind(T x) { return 63 - __clzll(x < 0 ? ~x : x); }
// Each nibble picks a byte. With its top bit set, it picks that byte's sign.
PORTPROOF_DEVICE inline unsigned __ptx_prmt(unsigned a, unsigned b, unsigned selector)
{
    unsigned result = __byte_perm(a, b, selector & 0x7777);
    for (unsigned i = 0; i < 4; ++i)
        if (selector >> (4 * i + 3) & 1) result = result >> (8 * i + 7) & 1 ? result | 255u << 8 * i : result & ~(255u << 8 * i);
    return result;
}
PORTPROOF_DEVICE inline unsigned __ptx_lop3(unsigned a, unsigned b, unsigned c, unsigned table)
{
    unsigned result = 0;
    for (unsigned row = 0; row < 8; ++row)
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}
template <class T, class Pointee> PORTPROOF_DEVICE T* __ptx_address(Pointee* pointer, int bytes) { return (T*)((char*)pointer + bytes); }
