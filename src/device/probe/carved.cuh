// Lets a cast within shared memory go between floats and other types. Only the host reference can, with floats
// of both widths doubled (backend/host/views.rs). It follows casts.cuh.
#include <portproof_views.h>

// What widening has done to a type. One that is aligned to less than 8 bytes holds no widened float.
enum portproof_Width_ : unsigned { portproof_unchanged_, portproof_f32_, portproof_f64_, portproof_unknown_ };
template <class T_> constexpr portproof_Width_ portproof_width_ = alignof(T_) < 8 ? portproof_unchanged_ : portproof_unknown_;
template <> constexpr portproof_Width_ portproof_width_<void> = portproof_unknown_;
template <> constexpr portproof_Width_ portproof_width_<double> = portproof_f32_;
template <> constexpr portproof_Width_ portproof_width_<portproof_wide> = portproof_f64_;

template <class To_, class From_> __device__ inline void* portproof_between_(const volatile void* address_) {
    constexpr portproof_Width_ from_ = portproof_width_<From_>, to_ = portproof_width_<To_>;
    if (from_ == portproof_unknown_ || to_ == portproof_unknown_) __trap();
    if (from_ == to_) return (void*)address_;
    void* view_ = portproof::cast_shared(address_, from_, to_);
    if (!view_) __trap();
    return view_;
}

template <class T_> __device__ inline T_* portproof_from_bytes_(T_* start_) { return portproof_Cast_<T_*>((char*)start_); }

// Offsets count the bytes that the source was written for, whether they are numbers or use sizeof.
template <class T_> struct portproof_Size_ {
    static constexpr portproof_Width_ width_ = portproof_width_<typename portproof_Kind_<T_>::type_>;
    static_assert(width_ != portproof_unknown_, "shared memory may be carved by the size of a struct that holds floats");
    static constexpr size_t bytes_ = sizeof(T_) / (width_ == portproof_unchanged_ ? 1 : 2);
};
template <class T_> struct portproof_Size_<T_*> { static constexpr size_t bytes_ = sizeof(T_*); };
#define sizeof(...) (portproof_Size_<__typeof__(__VA_ARGS__)>::bytes_)
