// Enough of Thrust's containers for libclang to type the launches that take their memory.
namespace thrust {
template <class T> struct device_ptr {
    device_ptr(T* = nullptr);
    T* get() const;
    T& operator[](long) const;
    T& operator*() const;
    device_ptr operator+(long) const;
};
template <class T, class Pointer> struct __vector {
    using value_type = T;
    template <class... A> __vector(const A&...);
    template <class... A> void resize(const A&...);
    size_t size() const;
    Pointer data() const;
    Pointer begin() const;
    Pointer end() const;
    T& operator[](size_t) const;
};
template <class T, class = void> using device_vector = __vector<T, device_ptr<T>>;
template <class T, class = void> using host_vector = __vector<T, T*>;
template <class T> T* raw_pointer_cast(device_ptr<T>);
template <class T> T* raw_pointer_cast(T*);
template <class T> device_ptr<T> device_pointer_cast(T*);
}  // namespace thrust
