// Merging, and the stable sort for any comparator that is made of it.
//
// A merge is cut into pieces of its output. Each piece finds by bisection how many elements of either input come before it,
// and merges from there by itself. Of equal elements, those of the first input come first.
#pragma once

#include <thrust/detail/each.h>

namespace thrust {
namespace detail {

template <class A, class B, class Out, class Less>
THRUST_HD void merge_piece(A a, Index a_count, B b, Index b_count, Out out, Index begin, Index size, Less& less)
{
    Index i = begin > b_count ? begin - b_count : 0, most = begin < a_count ? begin : a_count;
    while (i < most) {
        const Index middle = (i + most) / 2;
        if (less(b[begin - 1 - middle], a[middle])) most = middle;
        else i = middle + 1;
    }
    const Index end = thrust::min(begin + size, a_count + b_count);
    for (Index place = begin; place < end; ++place) {
        const Index j = place - i;
        if (i == a_count || (j < b_count && less(b[j], a[i]))) {
            out[place] = b[j];
        } else {
            out[place] = a[i];
            ++i;
        }
    }
}

// A power of two. One thread has no use for pieces.
template <class P> constexpr Index piece_size = std::is_same_v<P, Sequential> ? Index(1) << 60 : 8;

template <class A, class B, class Out, class Less> struct MergeStep {
    A a;
    B b;
    Index a_count, b_count, size;
    Out out;
    Less less;
    THRUST_HD void operator()(Index piece) { detail::merge_piece(a, a_count, b, b_count, out, piece * size, size, less); }
};

template <class P, class A, class B, class Out, class Less>
THRUST_HD void merge_into(P policy, A a, Index a_count, B b, Index b_count, Out out, Less less)
{
    const MergeStep<A, B, Out, Less> step = {a, b, a_count, b_count, piece_size<P>, out, less};
    detail::each(policy, divided_up(a_count + b_count, piece_size<P>), step);
}

// Merges each two neighbouring sorted runs of `width` elements.
template <class T, class Less> struct MergePass {
    T* in;
    T* out;
    Index count, width, size;
    Less less;
    THRUST_HD void operator()(Index piece)
    {
        const Index begin = piece * size, start = begin & ~(2 * width - 1);
        const Index middle = thrust::min(start + width, count), end = thrust::min(middle + width, count);
        detail::merge_piece(in + start, middle - start, in + middle, end - middle, out + start, begin - start, size, less);
    }
};

template <class System, class It, class Less> THRUST_HD void merge_sort(Policy<System> policy, Index count, It items, Less less)
{
    using T = Value<It>;
#ifdef __CUDA_ARCH__
    // A thread of a kernel has no temporary storage, and sorts by insertion.
    for (Index i = 1; i < count; ++i) {
        T inserted = items[i];
        Index place = i;
        for (; place > 0 && less(inserted, items[place - 1]); --place) items[place] = items[place - 1];
        items[place] = inserted;
    }
#else
    const auto originals = detail::snapshot<T>(policy, count, items);
    const Buffer<System, T> spare(policy, count);
    T *in = originals.get(), *out = spare.get();
    for (Index width = 1; width < count; width *= 2) {
        const Index size = thrust::min(2 * width, piece_size<Policy<System>>);
        detail::each(policy.queued(), divided_up(count, size), MergePass<T, Less>{in, out, count, width, size, less});
        std::swap(in, out);
    }
    detail::assign(policy, count, in, items);
#endif
}

}  // namespace detail
}  // namespace thrust
