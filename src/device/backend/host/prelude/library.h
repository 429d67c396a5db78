// The C library and the loads and stores that device code can call, and the calls that are declined.
extern "C" int portproof_print_to(int descriptor, const char* format, ...) asm("dprintf");

// Standard output belongs to the report.
template <class... Values> inline int printf(const char* format, Values... values) {
    portproof_print_to(2, format, values...);
    return sizeof...(values);
}
PORTPROOF_INLINE void* memcpy(void* to, const void* from, size_t bytes) {
    portproof::watch(from, bytes, portproof::kRead);
    portproof::watch(to, bytes, portproof::kWrite);
    return __builtin_memcpy(to, from, bytes);
}
PORTPROOF_INLINE void* memset(void* to, int value, size_t bytes) {
    portproof::watch(to, bytes, portproof::kWrite);
    return __builtin_memset(to, value, bytes);
}
namespace std { using ::printf; using ::memcpy; using ::memset; }

#define PORTPROOF_LOAD(name) template <class T> PORTPROOF_INLINE T name(const T* from) { return *from; }
PORTPROOF_LOAD(__ldg) PORTPROOF_LOAD(__ldca)  PORTPROOF_LOAD(__ldcs) PORTPROOF_LOAD(__ldlu)
// These pass the cache, so a loop may wait on them.
template <class T> PORTPROOF_INLINE T __ldcv(const T* from) {
    if constexpr (std::is_arithmetic_v<T>) return *const_cast<const volatile T*>(from);
    else return *from;
}
template <class T> PORTPROOF_INLINE T __ldcg(const T* from) { return __ldcv(from); }
#define PORTPROOF_STORE(name) template <class T> PORTPROOF_INLINE void name(T* to, std::remove_cv_t<T> value) { *to = value; }
PORTPROOF_STORE(__stwb) PORTPROOF_STORE(__stcg) PORTPROOF_STORE(__stcs) PORTPROOF_STORE(__stwt)

PORTPROOF_INLINE unsigned __isShared(const void* address) { return portproof::is_shared(address); }
PORTPROOF_INLINE void __nanosleep(unsigned) {}
PORTPROOF_INLINE void __trap() { portproof::fault("__trap is called"); }

// This type lets a file compile. The rewriter declines each function that reads the clock.
typedef long clock_t;

#define PORTPROOF_NO_HEAP { portproof::decline("device code uses the heap"); }
PORTPROOF_INLINE void* malloc(size_t) PORTPROOF_NO_HEAP
PORTPROOF_INLINE void free(void*) PORTPROOF_NO_HEAP
void* operator new(size_t) PORTPROOF_NO_HEAP
void* operator new[](size_t) PORTPROOF_NO_HEAP
void operator delete(void*) noexcept PORTPROOF_NO_HEAP
void operator delete(void*, size_t) noexcept PORTPROOF_NO_HEAP
void operator delete[](void*) noexcept PORTPROOF_NO_HEAP
void operator delete[](void*, size_t) noexcept PORTPROOF_NO_HEAP
