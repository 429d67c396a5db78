// For a widened source that carves shared memory: the C++ side of views.rs.
namespace portproof {
PORTPROOF_OPAQUE inline void* cast_shared(const volatile void* address, unsigned from, unsigned to) { return hooks.cast(address, from, to); }
}
