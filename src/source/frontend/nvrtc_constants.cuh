// What the C library leaves to each compiler, for NVRTC. The front end also reads the macros here to decide `#if`.
// Some of these repeat the toolkit's, in other words.
#pragma nv_diag_suppress 47
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
#define PORTPROOF_NAN __builtin_bit_cast(double, 0x7ff8000000000000)
#define PORTPROOF_INFINITY __builtin_bit_cast(double, 0x7ff0000000000000)
#else
#define PORTPROOF_NAN __longlong_as_double(0x7ff8000000000000)
#define PORTPROOF_INFINITY __longlong_as_double(0x7ff0000000000000)
#endif
#define INFINITY ((float)PORTPROOF_INFINITY)
#define NAN ((float)PORTPROOF_NAN)
#define HUGE_VALF ((float)PORTPROOF_INFINITY)
#define HUGE_VAL PORTPROOF_INFINITY
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
