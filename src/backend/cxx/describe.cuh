// Describes kernel signatures and variable types as tables of numbers, at compile time.
// Both NVRTC and the host compiler read this, after the user's code. mod.rs decodes the tables.
struct __half;
namespace portproof_describe {

enum Class : unsigned { kVoid, kBool, kSigned, kUnsigned, kFloat, kStruct, kPointer };

struct Type {
    unsigned long long kind, lane_bytes, lanes, bytes, is_pointer, is_const;
};

template <class T, class = void> struct SizeOf { static constexpr unsigned long long value = 0; };
template <class T> struct SizeOf<T, decltype(void(sizeof(T)))> { static constexpr unsigned long long value = sizeof(T); };

template <class T, bool = __is_enum(T)> struct Of {
    static constexpr Type type{kStruct, 0, 0, SizeOf<T>::value, 0, 0};
};
template <class T> struct Of<T, true> : Of<__underlying_type(T)> {};
template <class T> struct Of<T*, false> { static constexpr Type type{kPointer, 0, 0, sizeof(T*), 0, 0}; };
template <> struct Of<void, false> { static constexpr Type type{kVoid, 0, 0, 0, 0, 0}; };
template <> struct Of<bool, false> { static constexpr Type type{kBool, 1, 1, 1, 0, 0}; };
template <> struct Of<__half, false> { static constexpr Type type{kFloat, 2, 1, 2, 0, 0}; };

#define PORTPROOF_NUMBER(T, kind, Lane, lanes) \
    template <> struct Of<T, false> { static constexpr Type type{kind, sizeof(Lane), lanes, sizeof(T), 0, 0}; };
#define PORTPROOF_FAMILY(Lane, kind, vector)    \
    PORTPROOF_NUMBER(Lane, kind, Lane, 1)       \
    PORTPROOF_NUMBER(vector##1, kind, Lane, 1)  \
    PORTPROOF_NUMBER(vector##2, kind, Lane, 2)  \
    PORTPROOF_NUMBER(vector##3, kind, Lane, 3)  \
    PORTPROOF_NUMBER(vector##4, kind, Lane, 4)
PORTPROOF_NUMBER(char, kSigned, char, 1)
PORTPROOF_FAMILY(signed char, kSigned, char)
PORTPROOF_FAMILY(unsigned char, kUnsigned, uchar)
PORTPROOF_FAMILY(short, kSigned, short)
PORTPROOF_FAMILY(unsigned short, kUnsigned, ushort)
PORTPROOF_FAMILY(int, kSigned, int)
PORTPROOF_FAMILY(unsigned, kUnsigned, uint)
PORTPROOF_FAMILY(long, kSigned, long)
PORTPROOF_FAMILY(unsigned long, kUnsigned, ulong)
PORTPROOF_FAMILY(long long, kSigned, longlong)
PORTPROOF_FAMILY(unsigned long long, kUnsigned, ulonglong)
PORTPROOF_FAMILY(float, kFloat, float)
PORTPROOF_FAMILY(double, kFloat, double)

// The innermost element of an array, without qualifiers.
template <class T> struct Plain { using type = T; static constexpr bool is_const = false; };
template <class T> struct Plain<const T> : Plain<T> { static constexpr bool is_const = true; };
template <class T> struct Plain<volatile T> : Plain<T> {};
template <class T> struct Plain<const volatile T> : Plain<const T> {};
template <class T, decltype(sizeof(0)) count> struct Plain<T[count]> : Plain<T> {};
template <class T, decltype(sizeof(0)) count> struct Plain<const T[count]> : Plain<const T> {};
template <class T, decltype(sizeof(0)) count> struct Plain<volatile T[count]> : Plain<T> {};

template <class T> struct Parameter : Of<typename Plain<T>::type> {};
template <class T> struct Parameter<T*> {
    using To = Of<typename Plain<T>::type>;
    static constexpr Type type{To::type.kind, To::type.lane_bytes, To::type.lanes, To::type.bytes, 1, Plain<T>::is_const};
};

// The first entry holds the number of parameters, so that a table is never empty.
template <class Function> struct Signature;
template <class... Parameters> struct Signature<void (*)(Parameters...)> {
    struct Table { Type types[1 + sizeof...(Parameters)]; };
    static constexpr Table table{{Type{sizeof...(Parameters), 0, 0, 0, 0, 0}, Parameter<Parameters>::type...}};
};
template <class... Parameters> struct Signature<void (*)(Parameters...) noexcept> : Signature<void (*)(Parameters...)> {};

// A variable is described as a kernel with one parameter: a pointer to it.
template <class T> using Variable = Signature<void (*)(T*)>;

}  // namespace portproof_describe
