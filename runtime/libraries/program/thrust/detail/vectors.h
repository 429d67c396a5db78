// host_vector and device_vector. They differ only in how elements are made and destroyed.
//
// Elements on the device are moved as bytes, unless they have a destructor. Kernels then construct and destroy them.
#pragma once

#include <initializer_list>
#include <thrust/detail/reductions.h>
#include <thrust/detail/transformations.h>

namespace thrust {
namespace detail {

template <class T> struct ConstructDefault {
    T* place;
    THRUST_HD void operator()(Index i) { new (place + i) T(); }
};
template <class T> struct ConstructCopy {
    T* place;
    const T* from;
    Index stride;
    THRUST_HD void operator()(Index i) { new (place + i) T(from[i * stride]); }
};
template <class T> struct Destruct {
    T* place;
    THRUST_HD void operator()(Index i) { place[i].~T(); }
};

}  // namespace detail
}  // namespace thrust

#ifndef __CUDA_ARCH__
namespace thrust {
namespace detail {

// Each `make` constructs elements in unused storage.
template <class T> void make_default(T* place, size_t count) { std::uninitialized_value_construct_n(place, count); }
template <class T> void make_copies(T* place, size_t count, const T& value) { std::uninitialized_fill_n(place, count, value); }
template <class T> void destroy(T* first, T* last) { std::destroy(first, last); }
template <class T, class It> void make_from(T* place, It first, It last)
{
    if constexpr (!is_on_device<It>) {
        std::uninitialized_copy(first, last, place);
    } else {
        if constexpr (is_made_before_assigned<T>) detail::make_default(place, last - first);
        thrust::copy(first, last, place);
    }
}

template <class T> constexpr bool has_destructor = !std::is_trivially_destructible_v<T>;

template <class Step> void each_now(Index count, Step step)
{
    detail::each(device, count, step);
    device.wait();
}

// `from` is on the host, and has one element if the stride is 0.
template <class T> void construct_from_host(T* place, size_t count, const T* from, Index stride)
{
    if (count == 0) return;
    const size_t sent = stride == 0 ? 1 : count;
    const Buffer<device_system_tag, T> bytes(device, sent);
    check(cudaMemcpy(bytes.get(), from, sent * sizeof(T), cudaMemcpyHostToDevice), "copying elements");
    detail::each_now(count, ConstructCopy<T>{place, bytes.get(), stride});
}

template <class T> void make_default(device_ptr<T> place, size_t count)
{
    if constexpr (has_destructor<T>) {
        detail::each_now(count, ConstructDefault<T>{place.get()});
    } else if constexpr (std::is_trivially_default_constructible_v<T>) {
        if (count > 0) check(cudaMemsetAsync(place.get(), 0, count * sizeof(T)), "clearing a vector");
        device.wait();
    } else {
        detail::assign(device, count, DefaultValues<T>(), place);
    }
}
template <class T> void make_copies(device_ptr<T> place, size_t count, const T& value)
{
    if constexpr (has_destructor<T>) {
        detail::construct_from_host(place.get(), count, &value, 0);
    } else {
        thrust::fill_n(place, count, value);
    }
}
template <class T> void destroy(device_ptr<T> first, device_ptr<T> last)
{
    if constexpr (has_destructor<T>) {
        if (first != last) detail::each_now(last - first, Destruct<T>{first.get()});
    }
}
template <class T, class It> void make_from(device_ptr<T> place, It first, It last)
{
    if constexpr (!has_destructor<T>) {
        thrust::copy(first, last, place);
    } else if constexpr (std::is_convertible_v<It, device_ptr<const T>>) {
        detail::each_now(last - first, ConstructCopy<T>{place.get(), first.get(), 1});
    } else {
        const std::vector<T> on_host(first, last);
        detail::construct_from_host(place.get(), on_host.size(), on_host.data(), 1);
    }
}

template <class T, class Allocator, class Pointer, class ConstPointer> class Vector {
    static_assert(std::is_empty_v<Allocator>, "vectors are covered only for allocators that have no state");
    template <class It> using IfIterator = Require<is_iterator<It>>;

public:
    using value_type = T;
    using allocator_type = Allocator;
    using size_type = size_t;
    using difference_type = Index;
    using pointer = Pointer;
    using const_pointer = ConstPointer;
    using iterator = Pointer;
    using const_iterator = ConstPointer;
    using reference = Reference<Pointer>;
    using const_reference = Reference<ConstPointer>;
    using reverse_iterator = thrust::reverse_iterator<iterator>;
    using const_reverse_iterator = thrust::reverse_iterator<const_iterator>;

    Vector() {}
    explicit Vector(size_t count) : Vector() { resize(count); }
    Vector(size_t count, const T& value) : Vector() { resize(count, value); }
    template <class It, IfIterator<It> = 0> Vector(It first, It last) : Vector() { append(first, last); }
    Vector(std::initializer_list<T> values) : Vector(values.begin(), values.end()) {}
    Vector(const Vector& other) : Vector(other.begin(), other.end()) {}
    Vector(Vector&& other) noexcept { swap(other); }
    template <class... Other> Vector(const Vector<Other...>& other) : Vector(other.begin(), other.end()) {}
    template <class U, class A> Vector(const std::vector<U, A>& other) : Vector(other.begin(), other.end()) {}
    ~Vector()
    {
        clear();
        if (capacity_ > 0) allocator_.deallocate(start_, capacity_);
    }

    Vector& operator=(const Vector& other)
    {
        if (this != &other) assign(other.begin(), other.end());
        return *this;
    }
    Vector& operator=(Vector&& other) noexcept
    {
        Vector(std::move(other)).swap(*this);
        return *this;
    }

    // Storage that is large enough is kept, and with it the pointers that the program holds.
    template <class It, IfIterator<It> = 0> void assign(It first, It last)
    {
        if constexpr (is_stream<It>) {
            Vector(first, last).swap(*this);
        } else if (const size_t count = thrust::distance(first, last); count > capacity_) {
            Vector(first, last).swap(*this);
        } else if (count <= size_) {
            truncate(thrust::copy(first, last, begin()) - begin());
        } else {
            clear();
            append(first, last);
        }
    }
    void assign(size_t count, T value)
    {
        clear();
        resize(count, value);
    }
    void assign(std::initializer_list<T> values) { assign(values.begin(), values.end()); }

    size_t size() const { return size_; }
    size_t capacity() const { return capacity_; }
    size_t max_size() const { return size_t(-1) / sizeof(T); }
    bool empty() const { return size_ == 0; }
    allocator_type get_allocator() const { return allocator_; }

    pointer data() { return start_; }
    const_pointer data() const { return start_; }
    iterator begin() { return start_; }
    iterator end() { return start_ + size_; }
    const_iterator begin() const { return start_; }
    const_iterator end() const { return start_ + size_; }
    const_iterator cbegin() const { return begin(); }
    const_iterator cend() const { return end(); }
    reverse_iterator rbegin() { return reverse_iterator(end()); }
    reverse_iterator rend() { return reverse_iterator(begin()); }
    const_reverse_iterator rbegin() const { return const_reverse_iterator(end()); }
    const_reverse_iterator rend() const { return const_reverse_iterator(begin()); }
    const_reverse_iterator crbegin() const { return rbegin(); }
    const_reverse_iterator crend() const { return rend(); }

    reference operator[](size_t i) { return begin()[i]; }
    const_reference operator[](size_t i) const { return begin()[i]; }
    reference front() { return begin()[0]; }
    const_reference front() const { return begin()[0]; }
    reference back() { return end()[-1]; }
    const_reference back() const { return end()[-1]; }

    void reserve(size_t count)
    {
        if (count > capacity_) reallocate(count);
    }
    void shrink_to_fit()
    {
        if (size_ < capacity_) reallocate(size_);
    }
    void resize(size_t count)
    {
        if (count <= size_) return truncate(count);
        grow_to(count);
        detail::make_default(end(), count - size_);
        size_ = count;
    }
    void resize(size_t count, T value)
    {
        if (count <= size_) return truncate(count);
        grow_to(count);
        detail::make_copies(end(), count - size_, value);
        size_ = count;
    }
    void clear() { truncate(0); }
    void push_back(T value) { append(&value, &value + 1); }
    void pop_back() { truncate(size_ - 1); }

    template <class It, IfIterator<It> = 0> iterator insert(const_iterator place, It first, It last)
    {
        const Index position = place - cbegin();
        const Vector added(first, last), tail(place, cend());
        grow_to(size_ + added.size());
        truncate(position);
        append(added.begin(), added.end());
        append(tail.begin(), tail.end());
        return begin() + position;
    }
    iterator insert(const_iterator place, T value) { return insert(place, &value, &value + 1); }
    iterator insert(const_iterator place, size_t count, const T& value)
    {
        const Vector added(count, value);
        return insert(place, added.begin(), added.end());
    }
    iterator erase(const_iterator first, const_iterator last)
    {
        const Index position = first - cbegin();
        const Vector tail(last, cend());
        truncate(position);
        append(tail.begin(), tail.end());
        return begin() + position;
    }
    iterator erase(const_iterator place) { return erase(place, place + 1); }

    void swap(Vector& other) noexcept
    {
        std::swap(start_, other.start_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

private:
    template <class It>
    static constexpr bool is_stream = std::is_same_v<typename iterator_traits<It>::iterator_category, std::input_iterator_tag>;

    void truncate(size_t count)
    {
        detail::destroy(begin() + count, end());
        size_ = count;
    }
    void grow_to(size_t count)
    {
        if (count > capacity_) reallocate(thrust::max(count, 2 * capacity_));
    }
    void reallocate(size_t capacity)
    {
        Vector larger;
        if (capacity > 0) larger.start_ = Pointer(thrust::raw_pointer_cast(allocator_.allocate(capacity)));
        larger.capacity_ = capacity;
        detail::make_from(larger.start_, begin(), end());
        larger.size_ = size_;
        swap(larger);
    }
    template <class It> void append(It first, It last)
    {
        if constexpr (is_stream<It>) {
            const std::vector<T> staged(first, last);
            append(staged.begin(), staged.end());
        } else {
            const size_t count = thrust::distance(first, last);
            grow_to(size_ + count);
            detail::make_from(end(), first, last);
            size_ += count;
        }
    }

    Allocator allocator_;
    Pointer start_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

template <class A, class B> bool have_equal_elements(const A& a, const B& b)
{
    if (a.size() != b.size()) return false;
    if constexpr (is_on_device<typename A::iterator> == is_on_device<typename B::iterator>) {
        return thrust::equal(a.begin(), a.end(), b.begin());
    } else {
        using OnHost = Vector<typename A::value_type, std::allocator<typename A::value_type>, typename A::value_type*,
                              const typename A::value_type*>;
        return detail::have_equal_elements(OnHost(a), OnHost(b));
    }
}

#define THRUST_VECTOR_EQUALITY(Left, Right)                                                          \
    template <class... A, class... B>                                                                \
    bool operator==(const Left<A...>& a, const Right<B...>& b) { return have_equal_elements(a, b); } \
    template <class... A, class... B>                                                                \
    bool operator!=(const Left<A...>& a, const Right<B...>& b) { return !have_equal_elements(a, b); }
THRUST_VECTOR_EQUALITY(Vector, Vector)
THRUST_VECTOR_EQUALITY(Vector, std::vector)
THRUST_VECTOR_EQUALITY(std::vector, Vector)
#undef THRUST_VECTOR_EQUALITY

}  // namespace detail

#define THRUST_VECTOR(name, DefaultAllocator, Pointer, ConstPointer)                                                 \
    template <class T, class Allocator = DefaultAllocator<T>>                                                        \
    class name : public detail::Vector<T, Allocator, Pointer, ConstPointer> {                                        \
    public:                                                                                                          \
        using detail::Vector<T, Allocator, Pointer, ConstPointer>::Vector;                                           \
        name() = default;                                                                                            \
        template <class... Other> name& operator=(const detail::Vector<Other...>& other) { return assigned(other); } \
        template <class U, class A> name& operator=(const std::vector<U, A>& other) { return assigned(other); }      \
        name& operator=(std::initializer_list<T> values) { return assigned(values); }                                \
                                                                                                                     \
    private:                                                                                                         \
        template <class Range> name& assigned(const Range& range)                                                    \
        {                                                                                                            \
            this->assign(range.begin(), range.end());                                                                \
            return *this;                                                                                            \
        }                                                                                                            \
    };
THRUST_VECTOR(host_vector, std::allocator, T*, const T*)
THRUST_VECTOR(device_vector, device_allocator, device_ptr<T>, device_ptr<const T>)
#undef THRUST_VECTOR

}  // namespace thrust
#else

// Device code may name them, as in `device_vector<float>::iterator`, or as a member of a struct, but cannot use one.
namespace thrust {
template <class T, class Allocator = void> struct host_vector {
    using value_type = T;
    using iterator = T*;
    using const_iterator = const T*;
    host_vector(const host_vector&) = delete;
    size_t as_on_the_host[4];
};
template <class T, class Allocator = void> struct device_vector {
    using value_type = T;
    using size_type = size_t;
    using pointer = device_ptr<T>;
    using const_pointer = device_ptr<const T>;
    using iterator = pointer;
    using const_iterator = const_pointer;
    device_vector(const device_vector&) = delete;
    size_t as_on_the_host[4];
};
}  // namespace thrust
#endif
