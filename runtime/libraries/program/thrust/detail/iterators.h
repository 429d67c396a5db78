// The iterators that compute their elements, or rearrange those of others.
#pragma once

#include <thrust/detail/pointers.h>

namespace thrust {

template <class T, class System = use_default, class Traversal = use_default, class Difference = use_default>
class counting_iterator {
    using Tag = detail::OrDefault<System, any_system_tag>;

public:
    THRUST_ITERATOR_TYPES(Tag, T, T)
    THRUST_HD counting_iterator() : start_() {}
    THRUST_HD explicit counting_iterator(T start) : start_(start) {}
    THRUST_HD T base() const { return start_; }
    THRUST_HD T operator[](detail::Index i) const { return T(start_ + i); }
    THRUST_HD counting_iterator advanced(detail::Index n) const { return counting_iterator((*this)[n]); }
    THRUST_HD detail::Index offset_from(const counting_iterator& other) const
    {
        if constexpr (std::is_arithmetic_v<T>) return detail::Index(start_) - detail::Index(other.start_);
        else return start_ - other.start_;
    }

private:
    T start_;
};
template <class T> THRUST_HD counting_iterator<T> make_counting_iterator(T start) { return counting_iterator<T>(start); }

template <class T, class Position = use_default, class System = use_default> class constant_iterator {
    using Tag = detail::OrDefault<System, any_system_tag>;

public:
    THRUST_ITERATOR_TYPES(Tag, T, T)
    THRUST_HD constant_iterator() : position_(0), value_() {}
    THRUST_HD constant_iterator(T value, detail::Index position = 0) : position_(position), value_(value) {}
    THRUST_HD T value() const { return value_; }
    THRUST_HD T operator[](detail::Index) const { return value_; }
    THRUST_HD constant_iterator advanced(detail::Index n) const { return constant_iterator(value_, position_ + n); }
    THRUST_HD detail::Index offset_from(const constant_iterator& other) const { return position_ - other.position_; }

private:
    detail::Index position_;
    T value_;
};
template <class T> THRUST_HD auto make_constant_iterator(T value, detail::Index position = 0)
{
    return constant_iterator<typename detail::Loaded<T>::type>(value, position);
}

namespace detail {
struct Discarded {
    THRUST_HD Discarded() {}
    template <class T> THRUST_HD Discarded(const T&) {}
    template <class T> THRUST_HD void operator=(const T&) {}
};
}  // namespace detail

template <class System = use_default> class discard_iterator {
    using Tag = detail::OrDefault<System, any_system_tag>;

public:
    THRUST_ITERATOR_TYPES(Tag, detail::Discarded, detail::Discarded)
    THRUST_HD discard_iterator(detail::Index position = 0) : position_(position) {}
    THRUST_HD reference operator[](detail::Index) const { return reference(); }
    THRUST_HD discard_iterator advanced(detail::Index n) const { return discard_iterator(position_ + n); }
    THRUST_HD detail::Index offset_from(const discard_iterator& other) const { return position_ - other.position_; }

private:
    detail::Index position_;
};
THRUST_HD inline discard_iterator<> make_discard_iterator(detail::Index position = 0) { return discard_iterator<>(position); }

namespace detail {

// A reference is passed on only if it may be to an element in memory.
template <class F, class It, class Stated> struct Transformed { using type = Stated; };
template <class F, class It> struct Transformed<F, It, use_default> {
    using Returned = ResultOf<F, Value<It>>;
    static_assert(!std::is_void_v<Returned>,
                  "the host must know what this function returns; give a __device__ lambda a `-> type`");
    using type = std::conditional_t<std::is_reference_v<Reference<It>>, Returned, Plain<Returned>>;
};

}  // namespace detail

template <class F, class It, class Reference = use_default, class Value = use_default> class transform_iterator {
    using Returned = typename detail::Transformed<F, It, Reference>::type;
    using Element = detail::OrDefault<Value, detail::Plain<Returned>>;

public:
    THRUST_ITERATOR_TYPES(typename detail::SystemOf<It>::type, Element, Returned)
    transform_iterator() = default;
    THRUST_HD transform_iterator(It base, F function) : base_(base), function_(function) {}
    THRUST_HD explicit transform_iterator(It base) : base_(base), function_() {}
    THRUST_HD It base() const { return base_; }
    THRUST_HD F functor() const { return function_; }
    THRUST_HD reference operator[](detail::Index i) const
    {
        if constexpr (std::is_reference_v<detail::Reference<It>>) {
            return detail::callable(function_)(base_[i]);
        } else {
            detail::Value<It> element = base_[i];
            return detail::callable(function_)(element);
        }
    }
    THRUST_HD transform_iterator advanced(detail::Index n) const { return transform_iterator(base_ + n, function_); }
    THRUST_HD detail::Index offset_from(const transform_iterator& other) const { return base_ - other.base_; }

private:
    It base_;
    F function_;
};
template <class F, class It> THRUST_HD transform_iterator<F, It> make_transform_iterator(It base, F function)
{
    return transform_iterator<F, It>(base, function);
}

namespace detail {
template <class F, class It> struct TransformingStore {
    It place;
    F function;
    template <class T> THRUST_HD void operator=(const T& value) const { place[0] = detail::callable(function)(value); }
};
}  // namespace detail

template <class F, class It> class transform_output_iterator {
public:
    THRUST_ITERATOR_TYPES(typename detail::SystemOf<It>::type, void, detail::TransformingStore<F, It>)
    THRUST_HD transform_output_iterator(It base, F function) : base_(base), function_(function) {}
    THRUST_HD It base() const { return base_; }
    THRUST_HD reference operator[](detail::Index i) const { return reference{base_ + i, function_}; }
    THRUST_HD transform_output_iterator advanced(detail::Index n) const { return {base_ + n, function_}; }
    THRUST_HD detail::Index offset_from(const transform_output_iterator& other) const { return base_ - other.base_; }

private:
    It base_;
    F function_;
};
template <class F, class It> THRUST_HD transform_output_iterator<F, It> make_transform_output_iterator(It base, F function)
{
    return transform_output_iterator<F, It>(base, function);
}

template <class Elements, class Indices> class permutation_iterator {
    using Tag = detail::CommonSystem<Elements, Indices>;

public:
    THRUST_ITERATOR_TYPES(Tag, detail::Value<Elements>, detail::Reference<Elements>)
    permutation_iterator() = default;
    THRUST_HD permutation_iterator(Elements elements, Indices indices) : elements_(elements), indices_(indices) {}
    THRUST_HD Indices base() const { return indices_; }
    THRUST_HD reference operator[](detail::Index i) const { return elements_[detail::Index(indices_[i])]; }
    THRUST_HD permutation_iterator advanced(detail::Index n) const { return permutation_iterator(elements_, indices_ + n); }
    THRUST_HD detail::Index offset_from(const permutation_iterator& other) const { return indices_ - other.indices_; }

private:
    Elements elements_;
    Indices indices_;
};
template <class Elements, class Indices> THRUST_HD auto make_permutation_iterator(Elements elements, Indices indices)
{
    return permutation_iterator<Elements, Indices>(elements, indices);
}

template <class It> class reverse_iterator {
public:
    THRUST_ITERATOR_TYPES(typename detail::SystemOf<It>::type, detail::Value<It>, detail::Reference<It>)
    reverse_iterator() = default;
    THRUST_HD explicit reverse_iterator(It base) : base_(base) {}
    template <class Other> THRUST_HD reverse_iterator(const reverse_iterator<Other>& other) : base_(other.base()) {}
    THRUST_HD It base() const { return base_; }
    THRUST_HD reference operator[](detail::Index i) const { return base_[-1 - i]; }
    THRUST_HD reverse_iterator advanced(detail::Index n) const { return reverse_iterator(base_ - n); }
    template <class Other> THRUST_HD detail::Index offset_from(const Other& other) const { return other.base() - base_; }

private:
    It base_;
};
template <class It> THRUST_HD reverse_iterator<It> make_reverse_iterator(It base) { return reverse_iterator<It>(base); }

template <class Tuple> class zip_iterator;
template <class... It> class zip_iterator<tuple<It...>> {
    using Numbers = std::index_sequence_for<It...>;

public:
    THRUST_ITERATOR_TYPES(detail::CommonSystem<It...>, tuple<detail::Value<It>...>, tuple<detail::Reference<It>...>)
    using iterator_tuple = tuple<It...>;
    zip_iterator() = default;
    THRUST_HD zip_iterator(tuple<It...> all) : all_(all) {}
    THRUST_HD explicit zip_iterator(It... each) : all_(each...) {}
    template <class... Other>
    THRUST_HD zip_iterator(const zip_iterator<tuple<Other...>>& other) : all_(other.get_iterator_tuple()) {}
    THRUST_HD const tuple<It...>& get_iterator_tuple() const { return all_; }
    THRUST_HD reference operator[](detail::Index i) const { return element(i, Numbers()); }
    THRUST_HD zip_iterator advanced(detail::Index n) const { return advanced(n, Numbers()); }
    template <class Other> THRUST_HD detail::Index offset_from(const Other& other) const
    {
        return thrust::get<0>(all_) - thrust::get<0>(other.get_iterator_tuple());
    }

private:
    template <size_t... k> THRUST_HD reference element(detail::Index i, std::index_sequence<k...>) const
    {
        return reference(thrust::get<k>(all_)[i]...);
    }
    template <size_t... k> THRUST_HD zip_iterator advanced(detail::Index n, std::index_sequence<k...>) const
    {
        return zip_iterator(thrust::get<k>(all_) + n...);
    }
    tuple<It...> all_;
};
template <class... It> zip_iterator(It...) -> zip_iterator<tuple<It...>>;
template <class... It> zip_iterator(tuple<It...>) -> zip_iterator<tuple<It...>>;
template <class... It> THRUST_HD zip_iterator<tuple<It...>> make_zip_iterator(tuple<It...> all) { return all; }
template <class... It> THRUST_HD zip_iterator<tuple<It...>> make_zip_iterator(It... each) { return tuple<It...>(each...); }

}  // namespace thrust
