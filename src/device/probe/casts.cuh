// Pointer casts that trap where widening would change their meaning: they may keep the type, or stay among
// floats or among integers. Names end in an underscore so that a user's macro cannot reach them.
template <class T_> struct portproof_Kind_ { using type_ = T_; };
template <class T_> struct portproof_Kind_<const T_> : portproof_Kind_<T_> {};
template <class T_> struct portproof_Kind_<volatile T_> : portproof_Kind_<T_> {};
template <class T_> struct portproof_Kind_<const volatile T_> : portproof_Kind_<T_> {};
template <class T_, decltype(sizeof(0)) count_> struct portproof_Kind_<T_[count_]> : portproof_Kind_<T_> {};
#define PORTPROOF_KIND_(T_, Kind_) template <> struct portproof_Kind_<T_> { using type_ = Kind_; };
#define PORTPROOF_VECTORS_(name_, Kind_) \
    PORTPROOF_KIND_(name_##2, Kind_) PORTPROOF_KIND_(name_##3, Kind_) PORTPROOF_KIND_(name_##4, Kind_)
#define PORTPROOF_INTEGERS_(T_, name_) \
    PORTPROOF_KIND_(signed T_, int) PORTPROOF_KIND_(unsigned T_, int) PORTPROOF_VECTORS_(name_, int) PORTPROOF_VECTORS_(u##name_, int)
PORTPROOF_VECTORS_(double, double)
#ifdef PORTPROOF_HAS_WIDE_
PORTPROOF_VECTORS_(portproof_wide, portproof_wide)
#endif
PORTPROOF_KIND_(char, int)
PORTPROOF_INTEGERS_(char, char) PORTPROOF_INTEGERS_(short, short) PORTPROOF_INTEGERS_(int, int)
PORTPROOF_INTEGERS_(long, long) PORTPROOF_INTEGERS_(long long, longlong)

template <class A_, class B_> struct portproof_Same_ { static constexpr bool value_ = false; };
template <class A_> struct portproof_Same_<A_, A_> { static constexpr bool value_ = true; };

// A cast between two kinds of type, as carved.cuh or uncarved.cuh defines it.
template <class To_, class From_> __device__ inline void* portproof_between_(const volatile void* address_);

template <class Pointer_> struct portproof_Cast_;
template <class To_> struct portproof_Cast_<To_*> {
    To_* pointer_;
    template <class From_> __device__ portproof_Cast_(From_* from_) : pointer_((To_*)from_) {
        using Target_ = typename portproof_Kind_<To_>::type_;
        using Source_ = typename portproof_Kind_<From_>::type_;
        if (!portproof_Same_<Target_, Source_>::value_) pointer_ = (To_*)portproof_between_<Target_, Source_>(from_);
    }
    __device__ portproof_Cast_(unsigned long long address_) : pointer_((To_*)address_) { if (address_) __trap(); }
    __device__ operator To_*() const { return pointer_; }
};
template <class Pointer_, class From_> __device__ inline Pointer_ portproof_cast_(From_ from_) { return portproof_Cast_<Pointer_>(from_); }
