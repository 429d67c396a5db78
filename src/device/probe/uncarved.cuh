// Where shared memory cannot be carved, no cast may go between kinds of type. It follows casts.cuh.
template <class To_, class From_> __device__ inline void* portproof_between_(const volatile void* address_) {
    __trap();
    return (void*)address_;
}
