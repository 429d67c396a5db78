// Describes kernel signatures and variable types as tables of numbers, at compile time.
// Both NVRTC and the host compiler read this, after the user's code. mod.rs decodes the tables.
// Names end in an underscore so that a user's macro called `T` or `count` cannot reach them.
struct __half;
namespace portproof_describe {

enum Class_ : unsigned { kVoid, kBool, kSigned, kUnsigned, kFloat, kStruct, kPointer };

struct Type_ {
    unsigned long long kind_, lane_bytes_, lanes_, bytes_, is_pointer_;
};

template <class T_, class = void> struct SizeOf_ { static constexpr unsigned long long value_ = 0; };
template <class T_> struct SizeOf_<T_, decltype(void(sizeof(T_)))> { static constexpr unsigned long long value_ = sizeof(T_); };

template <class T_, bool = __is_enum(T_)> struct Of_ {
    static constexpr Type_ type_{kStruct, 0, 0, SizeOf_<T_>::value_, 0};
};
template <class T_> struct Of_<T_, true> : Of_<__underlying_type(T_)> {};
template <class T_> struct Of_<T_*, false> { static constexpr Type_ type_{kPointer, 0, 0, sizeof(T_*), 0}; };
template <> struct Of_<void, false> { static constexpr Type_ type_{kVoid, 0, 0, 0, 0}; };
template <> struct Of_<bool, false> { static constexpr Type_ type_{kBool, 1, 1, 1, 0}; };
template <> struct Of_<__half, false> { static constexpr Type_ type_{kFloat, 2, 1, 2, 0}; };

#define PORTPROOF_NUMBER(T_, kind_, Lane, lanes_) \
    template <> struct Of_<T_, false> { static constexpr Type_ type_{kind_, sizeof(Lane), lanes_, sizeof(T_), 0}; };
#define PORTPROOF_FAMILY(Lane, kind_, vector)    \
    PORTPROOF_NUMBER(Lane, kind_, Lane, 1)       \
    PORTPROOF_NUMBER(vector##1, kind_, Lane, 1)  \
    PORTPROOF_NUMBER(vector##2, kind_, Lane, 2)  \
    PORTPROOF_NUMBER(vector##3, kind_, Lane, 3)  \
    PORTPROOF_NUMBER(vector##4, kind_, Lane, 4)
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
template <class T_> struct Plain_ { using type_ = T_; };
template <class T_> struct Plain_<const T_> : Plain_<T_> {};
template <class T_> struct Plain_<volatile T_> : Plain_<T_> {};
template <class T_> struct Plain_<const volatile T_> : Plain_<const T_> {};
template <class T_, decltype(sizeof(0)) count_> struct Plain_<T_[count_]> : Plain_<T_> {};
template <class T_, decltype(sizeof(0)) count_> struct Plain_<const T_[count_]> : Plain_<const T_> {};
template <class T_, decltype(sizeof(0)) count_> struct Plain_<volatile T_[count_]> : Plain_<T_> {};

// 1 for a pointer, and 2 for one to const.
template <class T_> struct Access_ { static constexpr unsigned long long value_ = 1; };
template <class T_> struct Access_<const T_> { static constexpr unsigned long long value_ = 2; };

template <class T_> struct Parameter_ : Of_<typename Plain_<T_>::type_> {};
template <class T_> struct Parameter_<T_*> {
    using To_ = Of_<typename Plain_<T_>::type_>;
    static constexpr Type_ type_{To_::type_.kind_, To_::type_.lane_bytes_, To_::type_.lanes_, To_::type_.bytes_, Access_<T_>::value_};
};

// The first entry holds the number of parameters, so that a table is never empty.
template <class Function_> struct Signature_;
template <class... Parameters_> struct Signature_<void (*)(Parameters_...)> {
    struct Table_ { Type_ types_[1 + sizeof...(Parameters_)]; };
    static constexpr Table_ table_{{Type_{sizeof...(Parameters_), 0, 0, 0, 0}, Parameter_<Parameters_>::type_...}};
};
template <class... Parameters_> struct Signature_<void (*)(Parameters_...) noexcept> : Signature_<void (*)(Parameters_...)> {};

// A variable is described as a kernel with one parameter: a pointer to it.
template <class T_> using Variable_ = Signature_<void (*)(T_*)>;

}  // namespace portproof_describe
