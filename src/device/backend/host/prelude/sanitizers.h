// What the compiler's sanitizers call. Their own run-time libraries are not linked.
#ifdef __clang__
#define PORTPROOF_CALLBACK extern "C" __attribute__((used)) PORTPROOF_OPAQUE
#else
#define PORTPROOF_CALLBACK extern "C" __attribute__((used, externally_visible)) PORTPROOF_OPAQUE
#endif

// GCC declares these names itself, so they are given as assembler names.
#define PORTPROOF_NAMED(name, ...)                                      \
    extern "C" void portproof##name(__VA_ARGS__) asm(#name);            \
    PORTPROOF_CALLBACK void portproof##name(__VA_ARGS__)

namespace portproof {
// What each check's data starts with.
struct Place { const char* file; unsigned line; };

PORTPROOF_OPAQUE inline void stop_at(const Place& place, bool is_fault, const char* why, const void* caller) {
    if (place.file == nullptr || place.file[0] == '<') hooks.stop(is_fault, why, caller);
    char placed[4096];
    __builtin_snprintf(placed, sizeof placed, "@%s:%u: %s", place.file, place.line, why);
    hooks.stop(is_fault, placed, caller);
}
}
#define PORTPROOF_UNDEFINED(name, is_fault, why) \
    PORTPROOF_NAMED(__ubsan_handle_##name, const portproof::Place& place) { portproof::stop_at(place, is_fault, why, PORTPROOF_CALLER); }
PORTPROOF_UNDEFINED(shift_out_of_bounds_abort, false, "a shift count is negative, or as large as the type is wide")
PORTPROOF_UNDEFINED(divrem_overflow_abort, false, "an integer is divided by zero")
PORTPROOF_UNDEFINED(float_cast_overflow_abort, false,
    "a floating-point value is NaN or out of range for the integer type it is converted to; __float2int_rz and its kin are defined for every value")
PORTPROOF_UNDEFINED(out_of_bounds_abort, false, "an index is outside the declared bounds of its array")
PORTPROOF_UNDEFINED(missing_return, false, "a function ends without returning its value")
PORTPROOF_UNDEFINED(builtin_unreachable, false, "__builtin_unreachable is reached")
PORTPROOF_UNDEFINED(load_invalid_value_abort, false, "a bool holds neither 0 nor 1")
PORTPROOF_UNDEFINED(type_mismatch_v1_abort, true, "an address is misaligned for its type")
PORTPROOF_UNDEFINED(alignment_assumption_abort, true, "an address is less aligned than __builtin_assume_aligned says")
// nvcc assumes that this never happens, so what it computes then depends on its optimiser.
#define PORTPROOF_OVERFLOW(name)                                                                                      \
    PORTPROOF_NAMED(__ubsan_handle_##name##_overflow, const portproof::Place& place) {                                \
        if (place.file[0] != '<') portproof::stop_at(place, false, "a signed integer overflows; use an unsigned type", PORTPROOF_CALLER); \
    }
PORTPROOF_OVERFLOW(add) PORTPROOF_OVERFLOW(sub) PORTPROOF_OVERFLOW(mul) PORTPROOF_OVERFLOW(negate)
// With -ftrapv, GCC calls these for what it has not checked. The library's own would abort.
#define PORTPROOF_WRAPS(T, mode)                                                                      \
    PORTPROOF_CALLBACK unsigned T __addv##mode##3(unsigned T a, unsigned T b) { return a + b; }       \
    PORTPROOF_CALLBACK unsigned T __subv##mode##3(unsigned T a, unsigned T b) { return a - b; }       \
    PORTPROOF_CALLBACK unsigned T __mulv##mode##3(unsigned T a, unsigned T b) { return a * b; }       \
    PORTPROOF_CALLBACK unsigned T __negv##mode##2(unsigned T a) { return -a; }                        \
    PORTPROOF_CALLBACK unsigned T __absv##mode##2(unsigned T a) { return (T)a < 0 ? -a : a; }
PORTPROOF_WRAPS(int, si) PORTPROOF_WRAPS(long, di) PORTPROOF_WRAPS(__int128, ti)
PORTPROOF_UNDEFINED(divrem_overflow, false, "an integer is divided by zero, or the smallest by -1")
PORTPROOF_NAMED(__cxa_pure_virtual) { portproof::hooks.stop(true, "a pure virtual function is called", PORTPROOF_CALLER); }

#if PORTPROOF_WATCHED
namespace portproof {
// Most reports are of the indices, which need no check.
template <class... T> PORTPROOF_INLINE bool is_in_any(const void* at, const T&... all) { return ((uintptr_t(at) - uintptr_t(&all) < sizeof all) || ...); }
PORTPROOF_INLINE bool is_index(const void* at) { return is_in_any(at, threadIdx, blockIdx, blockDim, gridDim, has_waited); }
}
#define PORTPROOF_REPORT(address, bytes, kind) \
    if (!portproof::is_index(address)) portproof::hooks.access(address, bytes, portproof::kind, PORTPROOF_CALLER)
#define PORTPROOF_ACCESSES(prefix, bytes)                                                       \
    PORTPROOF_NAMED(prefix##read##bytes, void* at) { PORTPROOF_REPORT(at, bytes, kRead); }      \
    PORTPROOF_NAMED(prefix##write##bytes, void* at) { PORTPROOF_REPORT(at, bytes, kWrite); }    \
    PORTPROOF_NAMED(prefix##volatile_write##bytes, void* at) { PORTPROOF_REPORT(at, bytes, kWrite); } \
    PORTPROOF_NAMED(prefix##volatile_read##bytes, void* at) {                                   \
        portproof::idle(PORTPROOF_CALLER);                                                      \
        PORTPROOF_REPORT(at, bytes, kRead);                                                     \
    }
#define PORTPROOF_WIDTHS(prefix)                                                                \
    PORTPROOF_ACCESSES(prefix, 1) PORTPROOF_ACCESSES(prefix, 2) PORTPROOF_ACCESSES(prefix, 4)   \
    PORTPROOF_ACCESSES(prefix, 8) PORTPROOF_ACCESSES(prefix, 16)
PORTPROOF_WIDTHS(__tsan_)
PORTPROOF_NAMED(__tsan_read_range, void* at, size_t bytes) { PORTPROOF_REPORT(at, bytes, kRead); }
PORTPROOF_NAMED(__tsan_write_range, void* at, size_t bytes) { PORTPROOF_REPORT(at, bytes, kWrite); }
PORTPROOF_NAMED(__tsan_vptr_update, void* at) { PORTPROOF_REPORT(at, 8, kWrite); }
PORTPROOF_NAMED(__tsan_init) {}

#ifdef __clang__
PORTPROOF_WIDTHS(__tsan_unaligned_)
PORTPROOF_NAMED(__tsan_vptr_read, void* at) { PORTPROOF_REPORT(at, 8, kRead); }
// Clang reports a struct copy only by calling memcpy, which the linker sends here, or from 16 on __tsan_memcpy.
#define PORTPROOF_BULK(entry, name, From, report_source)                          \
    extern "C" void* __real_##name(void*, From, size_t);                          \
    PORTPROOF_CALLBACK void* entry##name(void* to, From from, size_t bytes) {     \
        report_source;                                                            \
        PORTPROOF_REPORT(to, bytes, kWrite);                                      \
        return __real_##name(to, from, bytes);                                    \
    }
#define PORTPROOF_BULKS(entry)                                                           \
    PORTPROOF_BULK(entry, memcpy, const void*, PORTPROOF_REPORT(from, bytes, kRead))     \
    PORTPROOF_BULK(entry, memmove, const void*, PORTPROOF_REPORT(from, bytes, kRead))    \
    PORTPROOF_BULK(entry, memset, int, )
PORTPROOF_BULKS(__wrap_) PORTPROOF_BULKS(__tsan_)
#endif
#endif
