// Moves a maths function's result as another library might. The same argument always moves alike.
// Names end in an underscore so that a user's macro cannot reach them.
__device__ inline long long portproof_steps_(unsigned long long bits_, int ulps_, unsigned salt_, bool is_one_) {
    unsigned long long hash_ = (bits_ ^ salt_) * 0x9e3779b97f4a7c15ull;
    hash_ = (hash_ ^ hash_ >> 31) * 0xbf58476d1ce4e5b9ull;
    long long steps_ = ulps_ - (long long)(hash_ >> 32 & 0xffff) % (ulps_ / 2 + 1);
    // No sine passes 1.
    return is_one_ || hash_ >> 63 ? -steps_ : steps_;
}
__device__ inline float portproof_move_(float x_, int ulps_, unsigned salt_) {
    if (!(fabsf(x_) > 1e-43f && fabsf(x_) < 3.4e38f)) return x_;
    int bits_ = __float_as_int(x_);
    return __int_as_float(bits_ + (int)portproof_steps_(bits_, ulps_, salt_, fabsf(x_) == 1));
}
__device__ inline double portproof_move_(double x_, int ulps_, unsigned salt_) {
    if (!(fabs(x_) > 1e-321 && fabs(x_) < 1.7e308)) return x_;
    long long bits_ = __double_as_longlong(x_);
    return __longlong_as_double(bits_ + portproof_steps_(bits_, ulps_, salt_, fabs(x_) == 1));
}
#define PORTPROOF_MOVE_RESULT(moved_, name_, ulps_, salt_)                                                \
    template <class... A_> __device__ inline auto moved_(A_... a_) -> decltype(name_(a_...)) { \
        return portproof_move_(name_(a_...), ulps_, salt_);                                               \
    }
#define PORTPROOF_MOVE_PAIR(moved_, name_, ulps_, salt_)                                            \
    template <class X_, class T_> __device__ inline void moved_(X_ x_, T_* s_, T_* c_) { \
        name_((T_)x_, s_, c_);                                                                      \
        *s_ = portproof_move_(*s_, ulps_, salt_);                                                   \
        *c_ = portproof_move_(*c_, ulps_, salt_ + 1);                                               \
    }
