// device_ptr, which is also the iterator of device_vector, and what it refers to.
//
// On the host, a device_reference copies its element to or from the device at each use. In device code it is a plain reference.
#pragma once

#include <ostream>
#include <thrust/detail/iterator_traits.h>

namespace thrust {

template <class T> class device_ptr;

#ifdef __CUDA_ARCH__
template <class T> using device_reference = T&;
#else
template <class T> class device_reference {
public:
    using value_type = std::remove_cv_t<T>;

    explicit device_reference(device_ptr<T> place) : place_(place.get()) {}
    device_reference(const device_reference&) = default;
    template <class U, detail::Require<std::is_same_v<const U, T>> = 0>
    device_reference(const device_reference<U>& other) : place_((&other).get()) {}

    operator value_type() const { return detail::read_from_device<value_type>(device, place_); }
    device_ptr<T> operator&() const { return device_ptr<T>(place_); }

    const device_reference& operator=(const value_type& value) const
    {
        device.copy_bytes(place_, std::addressof(value), sizeof(T));
        return *this;
    }
    const device_reference& operator=(const device_reference& other) const { return *this = value_type(other); }
    template <class U> const device_reference& operator=(const device_reference<U>& other) const
    {
        return *this = value_type(typename device_reference<U>::value_type(other));
    }

#define THRUST_UPDATE(symbol)                                              \
    const device_reference& operator symbol(const value_type& other) const \
    {                                                                      \
        value_type value = *this;                                          \
        value symbol other;                                                \
        return *this = value;                                              \
    }
    THRUST_UPDATE(+=) THRUST_UPDATE(-=) THRUST_UPDATE(*=) THRUST_UPDATE(/=) THRUST_UPDATE(%=)
    THRUST_UPDATE(&=) THRUST_UPDATE(|=) THRUST_UPDATE(^=) THRUST_UPDATE(<<=) THRUST_UPDATE(>>=)
#undef THRUST_UPDATE
    const device_reference& operator++() const { return *this += 1; }
    const device_reference& operator--() const { return *this -= 1; }
    value_type operator++(int) const { return exchange(value_type(*this) + 1); }
    value_type operator--(int) const { return exchange(value_type(*this) - 1); }
    void swap(device_reference other) const { other = exchange(other); }

private:
    value_type exchange(value_type value) const
    {
        const value_type old = *this;
        *this = value;
        return old;
    }
    T* place_;
};

template <class T> void swap(device_reference<T> a, device_reference<T> b) { a.swap(b); }
template <class T> std::ostream& operator<<(std::ostream& out, device_reference<T> element)
{
    return out << std::remove_cv_t<T>(element);
}
#endif

namespace detail {

template <class T> struct DeviceReference { using type = device_reference<T>; };
template <> struct DeviceReference<void> { using type = void; };
template <> struct DeviceReference<const void> { using type = void; };

// An argument such as `vector[0]` is read before an algorithm starts.
template <class T> struct Loaded { using type = T; };
#ifndef __CUDA_ARCH__
template <class T> struct Loaded<device_reference<T>> { using type = std::remove_cv_t<T>; };
#endif
template <class T> THRUST_HD typename Loaded<T>::type loaded(T value) { return value; }

}  // namespace detail

template <class T> class device_ptr {
public:
    using thrust_system = device_system_tag;
    using element_type = T;
    using value_type = std::remove_cv_t<T>;
    using reference = typename detail::DeviceReference<T>::type;
    using pointer = device_ptr;
    using difference_type = detail::Index;
    using iterator_category = random_access_iterator_tag;

    THRUST_HD device_ptr() : raw_(nullptr) {}
    THRUST_HD device_ptr(decltype(nullptr)) : raw_(nullptr) {}
    template <class U> THRUST_HD explicit device_ptr(U* raw) : raw_(static_cast<T*>(raw)) {}
    template <class U, detail::Require<detail::Converts<U*, T*>::value || std::is_void_v<U>> = 0>
    THRUST_HD device_ptr(const device_ptr<U>& other) : raw_(static_cast<T*>(other.get())) {}

    THRUST_HD T* get() const { return raw_; }
    THRUST_HD T* operator->() const { return raw_; }
    THRUST_HD device_ptr base() const { return *this; }
    THRUST_HD explicit operator bool() const { return raw_ != nullptr; }
    THRUST_HD bool operator==(decltype(nullptr)) const { return raw_ == nullptr; }
    THRUST_HD bool operator!=(decltype(nullptr)) const { return raw_ != nullptr; }

    THRUST_HD reference operator[](detail::Index i) const
    {
#ifdef __CUDA_ARCH__
        return raw_[i];
#else
        return reference(advanced(i));
#endif
    }
    THRUST_HD device_ptr advanced(detail::Index n) const { return device_ptr(raw_ + n); }
    template <class U> THRUST_HD detail::Index offset_from(const device_ptr<U>& other) const { return raw_ - other.get(); }

private:
    T* raw_;
};

template <class T> THRUST_HD device_ptr<T> device_pointer_cast(T* raw) { return device_ptr<T>(raw); }
template <class T> THRUST_HD device_ptr<T> device_pointer_cast(device_ptr<T> pointer) { return pointer; }
template <class T> THRUST_HD T* raw_pointer_cast(device_ptr<T> pointer) { return pointer.get(); }
template <class T> THRUST_HD T* raw_pointer_cast(T* raw) { return raw; }
template <class T> THRUST_HD T& raw_reference_cast(T& element) { return element; }

#ifndef __CUDA_ARCH__
template <class T> T& raw_reference_cast(device_reference<T> element) { return *(&element).get(); }
template <class T> std::ostream& operator<<(std::ostream& out, device_ptr<T> pointer) { return out << pointer.get(); }

inline device_ptr<void> device_malloc(size_t bytes)
{
    return device_ptr<void>(detail::BlockCache::of_current_device().allocate(bytes));
}
template <class T> device_ptr<T> device_malloc(size_t count)
{
    if (count > size_t(-1) / sizeof(T)) throw system::bad_alloc("too many elements");
    return device_malloc(count * sizeof(T));
}
inline void device_free(device_ptr<void> pointer) { detail::check(cudaFree(pointer.get()), "device_free"); }

template <class T> struct device_allocator {
    using value_type = T;
    using pointer = device_ptr<T>;
    using const_pointer = device_ptr<const T>;
    using size_type = size_t;
    template <class U> struct rebind { using other = device_allocator<U>; };

    pointer allocate(size_t count) { return device_malloc<T>(count); }
    // A static vector may outlive a reset of the device, so an error is passed over.
    void deallocate(pointer start, size_t) noexcept
    {
        if (cudaFree(start.get()) != cudaSuccess) cudaGetLastError();
    }
};
template <class T> using device_malloc_allocator = device_allocator<T>;
#endif

}  // namespace thrust
