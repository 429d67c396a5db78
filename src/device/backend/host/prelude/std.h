// The standard types and templates that device code uses. The real headers take seconds to compile,
// and bring overloads that a GPU does not have.
#define PORTPROOF_INLINE __attribute__((always_inline)) inline

namespace std {
using size_t = unsigned long;
using ptrdiff_t = long;
using nullptr_t = decltype(nullptr);
}
#define PORTPROOF_TYPE(name, T) typedef T name; namespace std { using ::name; }
#define PORTPROOF_INTEGERS(name, T) PORTPROOF_TYPE(name, signed T) PORTPROOF_TYPE(u##name, unsigned T)
PORTPROOF_INTEGERS(int8_t, char) PORTPROOF_INTEGERS(int16_t, short) PORTPROOF_INTEGERS(int32_t, int)
PORTPROOF_INTEGERS(int64_t, long) PORTPROOF_INTEGERS(intptr_t, long) PORTPROOF_INTEGERS(intmax_t, long)
PORTPROOF_INTEGERS(int_least8_t, char) PORTPROOF_INTEGERS(int_least16_t, short)
PORTPROOF_INTEGERS(int_least32_t, int) PORTPROOF_INTEGERS(int_least64_t, long)
PORTPROOF_INTEGERS(int_fast8_t, char) PORTPROOF_INTEGERS(int_fast16_t, long)
PORTPROOF_INTEGERS(int_fast32_t, long) PORTPROOF_INTEGERS(int_fast64_t, long)
typedef unsigned long size_t;
typedef long ptrdiff_t;
typedef long ssize_t;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#include <initializer_list>

namespace std {
template <class T> constexpr remove_reference_t<T>&& move(T&& v) { return static_cast<remove_reference_t<T>&&>(v); }
template <class T> constexpr T&& forward(remove_reference_t<T>& v) { return static_cast<T&&>(v); }
template <class T> constexpr void swap(T& a, T& b) { T t = std::move(a); a = std::move(b); b = std::move(t); }
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& v, const T& low, const T& high) { return v < low ? low : high < v ? high : v; }
template <class T> constexpr T min(initializer_list<T> all) { T m = *all.begin(); for (const T& v : all) m = std::min(m, v); return m; }
template <class T> constexpr T max(initializer_list<T> all) { T m = *all.begin(); for (const T& v : all) m = std::max(m, v); return m; }

}  // namespace std

inline void* operator new(size_t, void* place) noexcept { return place; }

namespace portproof {
using u64 = unsigned long long;
using i64 = long long;
template <class To, class From> PORTPROOF_INLINE constexpr To bits(From from) { return __builtin_bit_cast(To, from); }
}
