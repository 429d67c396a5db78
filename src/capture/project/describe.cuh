// Writes out the types of kernels' parameters and of variables, member by member. signature.rs reads that.
// Names end in an underscore so that a user's macros cannot reach them.
namespace portproof_capture {

enum Kind_ : unsigned { kVoid_, kBool_, kSigned_, kUnsigned_, kFloat_, kPointer_, kClass_, kEnclosing_ };

struct Out_ {
    unsigned* words_;
    unsigned count_, room_;
    __device__ void put_(unsigned long long word_) {
        if (count_ < room_) words_[count_++] = unsigned(word_);
    }
};

template <class T_> struct Plain_ { using type_ = T_; static constexpr bool is_const_ = false; };
template <class T_> struct Plain_<const T_> : Plain_<T_> { static constexpr bool is_const_ = true; };
template <class T_> struct Plain_<volatile T_> : Plain_<T_> {};
template <class T_> struct Plain_<const volatile T_> : Plain_<const T_> {};
template <class T_> struct Plain_<T_* __restrict__> : Plain_<T_*> {};
template <class T_, decltype(sizeof(0)) n_> struct Plain_<T_[n_]> : Plain_<T_> {};
template <class T_, decltype(sizeof(0)) n_> struct Plain_<const T_[n_]> : Plain_<const T_> {};
template <class T_, decltype(sizeof(0)) n_> struct Plain_<volatile T_[n_]> : Plain_<T_> {};

template <class T_, class = void> struct IsSized_ { static constexpr bool value_ = false; };
template <class T_> struct IsSized_<T_, decltype(void(sizeof(T_)))> { static constexpr bool value_ = true; };
template <class R_, class... A_> struct IsSized_<R_(A_...), void> { static constexpr bool value_ = false; };
template <> struct IsSized_<void, void> { static constexpr bool value_ = false; };

template <class T_> struct Vector_ { using lane_ = T_; static constexpr unsigned lanes_ = 0; };
#define PORTPROOF_VECTOR_(L_, V_, n_) template <> struct Vector_<V_> { using lane_ = L_; static constexpr unsigned lanes_ = n_; };
#define PORTPROOF_VECTORS_(L_, V_) PORTPROOF_VECTOR_(L_, V_##1, 1) PORTPROOF_VECTOR_(L_, V_##2, 2) PORTPROOF_VECTOR_(L_, V_##3, 3) PORTPROOF_VECTOR_(L_, V_##4, 4)
PORTPROOF_VECTORS_(signed char, char)
PORTPROOF_VECTORS_(unsigned char, uchar)
PORTPROOF_VECTORS_(short, short)
PORTPROOF_VECTORS_(unsigned short, ushort)
PORTPROOF_VECTORS_(int, int)
PORTPROOF_VECTORS_(unsigned, uint)
PORTPROOF_VECTORS_(long, long)
PORTPROOF_VECTORS_(unsigned long, ulong)
PORTPROOF_VECTORS_(long long, longlong)
PORTPROOF_VECTORS_(unsigned long long, ulonglong)
PORTPROOF_VECTORS_(float, float)
PORTPROOF_VECTORS_(double, double)

// Tries the name of every member of every class on T_. signature.rs defines it.
template <class Path_, class T_> __device__ void members_(Out_& out_, T_* object_);

template <class T_> __device__ void number_(Out_& out_, unsigned lanes_) {
    out_.put_(T_(0.25) == T_(2) ? kBool_ : T_(0.25) != T_(0) ? kFloat_ : T_(-1) < T_(1) ? kSigned_ : kUnsigned_);
    out_.put_(sizeof(T_));
    out_.put_(lanes_);
}

template <class T_> __device__ void name_(Out_& out_) {
    for (const char* at_ = __PRETTY_FUNCTION__; *at_; at_++) out_.put_((unsigned char)*at_);
    out_.put_(0);
}

// The classes on the way to a type. One that comes up again is only named, which ends a type that points to itself.
template <class A_, class B_> struct Same_ { static constexpr bool value_ = false; };
template <class A_> struct Same_<A_, A_> { static constexpr bool value_ = true; };
template <class... C_> struct Classes_ {
    template <class T_> using With_ = Classes_<C_..., T_>;
    template <class T_> struct Has_ { static constexpr bool value_ = (Same_<C_, T_>::value_ || ...); };
    static constexpr bool is_too_deep_ = sizeof...(C_) > 16;
};

template <class Path_, class T_> struct Type_ {
    static __device__ void put_(Out_& out_) {
        if constexpr (!IsSized_<T_>::value_) {
            out_.put_(kVoid_);
        } else if constexpr (Path_::template Has_<T_>::value_) {
            out_.put_(kEnclosing_);
            name_<T_>(out_);
        } else if constexpr (__is_enum(T_)) {
            number_<__underlying_type(T_)>(out_, 1);
        } else if constexpr (Vector_<T_>::lanes_ > 0) {
            number_<typename Vector_<T_>::lane_>(out_, Vector_<T_>::lanes_);
        } else if constexpr (__is_class(T_) || __is_union(T_)) {
            out_.put_(kClass_);
            out_.put_(sizeof(T_));
            name_<T_>(out_);
            members_<typename Path_::template With_<T_>>(out_, (T_*)out_.words_);
            out_.put_(0);
        } else {
            number_<T_>(out_, 1);
        }
    }
};

template <class Path_, class T_> struct Type_<Path_, T_*> {
    static __device__ void put_(Out_& out_) {
        out_.put_(kPointer_);
        out_.put_(Plain_<T_>::is_const_);
        if constexpr (Path_::is_too_deep_) out_.put_(kVoid_);
        else Type_<Path_, typename Plain_<T_>::type_>::put_(out_);
    }
};

// The number of elements, and their type.
template <class Path_, class T_> __device__ void array_(Out_& out_) {
    out_.put_(sizeof(T_) / sizeof(typename Plain_<T_>::type_));
    Type_<Path_, typename Plain_<T_>::type_>::put_(out_);
}

template <class F_, class C_> __device__ void is_member_(F_ C_::*) {}

template <class Path_, class F_> __device__ void member_(Out_& out_, unsigned id_, const void* object_, F_* place_) {
    out_.put_(id_);
    out_.put_((unsigned long long)place_ - (unsigned long long)object_);
    array_<Path_, F_>(out_);
}

template <class... P_> __device__ void kernel_(Out_& out_, void (*)(P_...)) {
    out_.put_(sizeof...(P_));
    ((out_.put_(alignof(P_)), Type_<Classes_<>, P_>::put_(out_)), ...);
}

}  // namespace portproof_capture
