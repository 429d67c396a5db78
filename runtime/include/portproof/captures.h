// What the struct that stands for a device lambda needs.
#pragma once

// The type of a captured copy.
template <class T> struct portproof_array { typedef T type; };
template <class T> struct portproof_array<const T> { typedef T type; };
template <class T> struct portproof_array<T&> : portproof_array<T> {};
template <class T> struct portproof_copy { typedef T type; };
template <class T> struct portproof_copy<const T> { typedef T type; };
template <class T> struct portproof_copy<T&> : portproof_copy<T> {};
template <class T> struct portproof_copy<T&&> : portproof_copy<T> {};
template <class T> struct portproof_copy<T* __restrict__> { typedef T* type; };
template <class T> struct portproof_copy<T* const __restrict__> { typedef T* type; };

// Around a lambda's struct, where `__CUDA_ARCH__` changes it.
#define PORTPROOF_ON_DEVICE(...)
#define PORTPROOF_ON_HOST(...) __VA_ARGS__

// It compiles only if a name means a global variable where the lambda was written.
template <class Pointer, Pointer> struct portproof_not_hidden {};
