// 128-bit integers as two words. The migrator puts these types in the place of `__int128`.
template <bool is_signed> struct __align__(16) __int128_of {
    unsigned long long low, high;
    __int128_of() = default;
    template <class T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
    __device__ __int128_of(T x) { low = x; high = x < 0 ? ~0ull : 0; }
    template <bool other> __device__ __int128_of(__int128_of<other> x) { low = x.low; high = x.high; }
    __device__ __int128_of(unsigned long long upper, unsigned long long lower) { low = lower; high = upper; }
    template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> __device__ operator T() const
    {
        if constexpr (std::is_same_v<T, bool>) return low != 0 || high != 0;
        else return low;
    }
    __device__ bool is_negative() const { return is_signed && high >> 63; }
    __device__ bool operator!() const { return low == 0 && high == 0; }
    __device__ __int128_of operator~() const { return __int128_of(~high, ~low); }
    __device__ __int128_of operator-() const { return __int128_of(-high - (low != 0), -low); }
    __device__ __int128_of operator+() const { return *this; }
    __device__ __int128_of& operator++() { low += 1; high += low == 0; return *this; }
    __device__ __int128_of& operator--() { high -= low == 0; low -= 1; return *this; }
    __device__ __int128_of operator++(int) { __int128_of old = *this; ++*this; return old; }
    __device__ __int128_of operator--(int) { __int128_of old = *this; --*this; return old; }
};
typedef __int128_of<true> portproof_int128;
typedef __int128_of<false> portproof_uint128;

template <class T> constexpr bool __is_int128 = std::is_same_v<T, portproof_int128> || std::is_same_v<T, portproof_uint128>;
template <class T> constexpr bool __is_whole = __is_int128<T> || std::is_integral_v<T> || std::is_enum_v<T>;
// The type that two operands are converted to, if one of them has 128 bits.
template <class A, class B> using __common_128 = std::enable_if_t<(__is_int128<A> || __is_int128<B>) && __is_whole<A> && __is_whole<B>,
    __int128_of<!std::is_same_v<A, portproof_uint128> && !std::is_same_v<B, portproof_uint128>>>;

template <class A, class B, class T = __common_128<A, B>> __device__ T operator+(A left, B right)
{
    const T a = left, b = right;
    return T(a.high + b.high + (a.low + b.low < a.low), a.low + b.low);
}
template <class A, class B, class T = __common_128<A, B>> __device__ T operator-(A a, B b) { return T(a) + -T(b); }
template <class A, class B, class T = __common_128<A, B>> __device__ T operator*(A left, B right)
{
    const T a = left, b = right;
    return T(__umul64hi(a.low, b.low) + a.low * b.high + a.high * b.low, a.low * b.low);
}
template <class A, class B, class T = __common_128<A, B>> __device__ T operator&(A a, B b) { return T(T(a).high & T(b).high, T(a).low & T(b).low); }
template <class A, class B, class T = __common_128<A, B>> __device__ T operator|(A a, B b) { return T(T(a).high | T(b).high, T(a).low | T(b).low); }
template <class A, class B, class T = __common_128<A, B>> __device__ T operator^(A a, B b) { return T(T(a).high ^ T(b).high, T(a).low ^ T(b).low); }
template <bool s, class B> __device__ __int128_of<s> operator<<(__int128_of<s> a, B count)
{
    const unsigned by = (unsigned)count;
    if (by >= 64) return __int128_of<s>(a.low << (by - 64), 0);
    return __int128_of<s>(a.high << by | a.low >> 1 >> (63 - by), a.low << by);
}
template <bool s, class B> __device__ __int128_of<s> operator>>(__int128_of<s> a, B count)
{
    const unsigned by = (unsigned)count;
    const unsigned long long sign = a.is_negative() ? ~0ull : 0;
    if (by >= 64) return __int128_of<s>(sign, (a.high ^ sign) >> (by - 64) ^ sign);
    return __int128_of<s>((a.high ^ sign) >> by ^ sign, a.low >> by | a.high << 1 << (63 - by));
}
template <class A, class B, class T = __common_128<A, B>> __device__ bool operator==(A a, B b) { return !(a ^ b); }
template <class A, class B, class T = __common_128<A, B>> __device__ bool operator!=(A a, B b) { return !(a == b); }
template <class A, class B, class T = __common_128<A, B>> __device__ bool operator<(A left, B right)
{
    const T a = left, b = right;
    if (a.is_negative() != b.is_negative()) return a.is_negative();
    return a.high != b.high ? a.high < b.high : a.low < b.low;
}
template <class A, class B, class T = __common_128<A, B>> __device__ bool operator>(A a, B b) { return b < a; }
template <class A, class B, class T = __common_128<A, B>> __device__ bool operator<=(A a, B b) { return !(b < a); }
template <class A, class B, class T = __common_128<A, B>> __device__ bool operator>=(A a, B b) { return !(a < b); }
// Long division, one bit at a time.
template <class A, class B, class T = __common_128<A, B>> __device__ T operator/(A left, B right)
{
    const T a = left, b = right;
    const portproof_uint128 divisor = b.is_negative() ? -b : b;
    portproof_uint128 quotient = a.is_negative() ? -a : a, rest = 0;
    for (int bit = 0; bit < 128; ++bit) {
        const bool overflows = rest.high >> 63;
        rest = rest << 1 | quotient.high >> 63;
        quotient = quotient << 1;
        if (overflows || rest >= divisor) {
            rest = rest - divisor;
            quotient.low |= 1;
        }
    }
    return a.is_negative() != b.is_negative() ? -quotient : quotient;
}
template <class A, class B, class T = __common_128<A, B>> __device__ T operator%(A a, B b) { return a - a / b * b; }
#define PORTPROOF_ASSIGNMENT(op) \
    template <class A, class B, class = __common_128<A, B>> __device__ A& operator op##=(A& a, B b) { a = (A)(a op b); return a; }
PORTPROOF_ASSIGNMENT(+) PORTPROOF_ASSIGNMENT(-) PORTPROOF_ASSIGNMENT(*) PORTPROOF_ASSIGNMENT(/) PORTPROOF_ASSIGNMENT(%)
PORTPROOF_ASSIGNMENT(&) PORTPROOF_ASSIGNMENT(|) PORTPROOF_ASSIGNMENT(^) PORTPROOF_ASSIGNMENT(<<) PORTPROOF_ASSIGNMENT(>>)
