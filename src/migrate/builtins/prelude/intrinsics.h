// Rounded arithmetic, conversions, and bit, integer and memory intrinsics.
#define PORTPROOF_ROUNDINGS(Result, name, ...)                                                          \
    __device__ Result name##_rn(__VA_ARGS__); __device__ Result name##_rz(__VA_ARGS__);                 \
    __device__ Result name##_ru(__VA_ARGS__); __device__ Result name##_rd(__VA_ARGS__);
#define PORTPROOF_ARITHMETIC(T, prefix, fused)                                                          \
    PORTPROOF_ROUNDINGS(T, prefix##add, T x, T y) PORTPROOF_ROUNDINGS(T, prefix##sub, T x, T y)         \
    PORTPROOF_ROUNDINGS(T, prefix##mul, T x, T y) PORTPROOF_ROUNDINGS(T, prefix##div, T x, T y)         \
    PORTPROOF_ROUNDINGS(T, prefix##rcp, T x) PORTPROOF_ROUNDINGS(T, prefix##sqrt, T x)                  \
    PORTPROOF_ROUNDINGS(T, fused, T x, T y, T z)
PORTPROOF_ARITHMETIC(float, __f, __fmaf) PORTPROOF_ARITHMETIC(double, __d, __fma)
#define PORTPROOF_CONVERSIONS(name, T)                                                                  \
    PORTPROOF_ROUNDINGS(T, __float2##name, float x) PORTPROOF_ROUNDINGS(T, __double2##name, double x)   \
    PORTPROOF_ROUNDINGS(float, __##name##2float, T x) PORTPROOF_ROUNDINGS(double, __##name##2double, T x)
PORTPROOF_CONVERSIONS(int, int) PORTPROOF_CONVERSIONS(uint, unsigned)
PORTPROOF_CONVERSIONS(ll, long long) PORTPROOF_CONVERSIONS(ull, unsigned long long)
PORTPROOF_ROUNDINGS(float, __double2float, double x)

__device__ int __float_as_int(float x);
__device__ unsigned __float_as_uint(float x);
__device__ float __int_as_float(int x);
__device__ float __uint_as_float(unsigned x);
__device__ long long __double_as_longlong(double x);
__device__ double __longlong_as_double(long long x);
__device__ int __double2hiint(double x), __double2loint(double x);
__device__ double __hiloint2double(int high, int low);

__device__ float __saturatef(float x), __frsqrt_rn(float x), __fdividef(float x, float y), __powf(float x, float y);
__device__ float __expf(float x), __exp10f(float x), __logf(float x), __log2f(float x), __log10f(float x);
__device__ float __sinf(float x), __cosf(float x), __tanf(float x), __tanhf(float x);
__device__ void __sincosf(float x, float* sine, float* cosine);

__device__ int __popc(unsigned x), __popcll(unsigned long long x);
__device__ int __clz(int x), __clzll(long long x), __ffs(int x), __ffsll(long long x);
__device__ unsigned __brev(unsigned x), __byte_perm(unsigned x, unsigned y, unsigned selector);
__device__ unsigned long long __brevll(unsigned long long x), __umul64hi(unsigned long long x, unsigned long long y);
__device__ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by), __funnelshift_lc(unsigned low, unsigned high, unsigned by);
__device__ unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by), __funnelshift_rc(unsigned low, unsigned high, unsigned by);
__device__ int __mul24(int x, int y), __mulhi(int x, int y), __hadd(int x, int y), __rhadd(int x, int y);
__device__ unsigned __umul24(unsigned x, unsigned y), __umulhi(unsigned x, unsigned y);
__device__ unsigned __uhadd(unsigned x, unsigned y), __urhadd(unsigned x, unsigned y);
__device__ long long __mul64hi(long long x, long long y);
__device__ unsigned __sad(int x, int y, unsigned sum), __usad(unsigned x, unsigned y, unsigned sum);
__device__ int __dp4a(int a, int b, int sum);
__device__ unsigned __dp4a(unsigned a, unsigned b, unsigned sum);
__device__ inline int __dp4a(char4 a, char4 b, int sum) { return (unsigned)sum + (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w); }
__device__ inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) { return sum + (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w); }

// These hints pass the cache, so that threads can talk through them.
template <class T> using __volatile_word = std::conditional_t<sizeof(T) % 4 == 0, unsigned, unsigned short>;
template <class T> __device__ T __ldcv(const T* from)
{
    if constexpr (std::is_arithmetic_v<T>) return *(const volatile T*)from;
    else {
        T value;
        for (unsigned i = 0; i < sizeof(T) / sizeof(__volatile_word<T>); ++i) ((__volatile_word<T>*)&value)[i] = ((const volatile __volatile_word<T>*)from)[i];
        return value;
    }
}
template <class T> __device__ void __stcg(T* to, std::remove_cv_t<T> value)
{
    if constexpr (std::is_arithmetic_v<T>) *(volatile T*)to = value;
    else for (unsigned i = 0; i < sizeof(T) / sizeof(__volatile_word<T>); ++i) ((volatile __volatile_word<T>*)to)[i] = ((__volatile_word<T>*)&value)[i];
}
template <class T> __device__ T __ldcg(const T* from) { return __ldcv(from); }
template <class T> __device__ void __stwt(T* to, std::remove_cv_t<T> value) { __stcg(to, value); }
// The others change no value.
template <class T> __device__ T __ldg(const T* from) { return *from; }
template <class T> __device__ T __ldca(const T* from) { return *from; }
template <class T> __device__ T __ldcs(const T* from) { return *from; }
template <class T> __device__ T __ldlu(const T* from) { return *from; }
template <class T> __device__ void __stwb(T* to, std::remove_cv_t<T> value) { *to = value; }
template <class T> __device__ void __stcs(T* to, std::remove_cv_t<T> value) { *to = value; }
__device__ size_t __cvta_generic_to_shared(const void* address), __cvta_generic_to_global(const void* address);
__device__ unsigned __isShared(const void* address), __isGlobal(const void* address);
