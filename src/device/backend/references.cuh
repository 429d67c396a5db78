// The texture and surface references that CUDA 12 removed, as variables that hold an object.
// Both NVRTC and the host compiler read this, before the user's code.
template <class T_, int = 1, cudaTextureReadMode = cudaReadModeElementType> struct texture { cudaTextureObject_t object_; };
template <class T_, int = 1> struct surface {
    cudaSurfaceObject_t object_;
    __device__ operator cudaSurfaceObject_t() const { return object_; }
};

namespace portproof_references {
template <class T_, cudaTextureReadMode, class = void> struct Read_ { using type_ = T_; };
template <class T_> struct Read_<T_, cudaReadModeNormalizedFloat, std::enable_if_t<std::is_arithmetic_v<T_>>> { using type_ = float; };
template <class T_> struct Read_<T_, cudaReadModeNormalizedFloat, decltype(void(T_::x))> {
    static constexpr int channels_ = sizeof(T_) / sizeof(T_::x);
    using type_ = std::conditional_t<channels_ == 1, float1, std::conditional_t<channels_ == 2, float2, float4>>;
};
}  // namespace portproof_references

#define PORTPROOF_REFERENCE(name)                                                              \
    template <class T_, int form_, cudaTextureReadMode mode_, class... At_>                    \
    __device__ auto name(texture<T_, form_, mode_> reference_, At_... at_) {                   \
        return name<typename portproof_references::Read_<T_, mode_>::type_>(reference_.object_, at_...); \
    }
PORTPROOF_REFERENCE(tex1Dfetch) PORTPROOF_REFERENCE(tex1D) PORTPROOF_REFERENCE(tex2D) PORTPROOF_REFERENCE(tex3D)
PORTPROOF_REFERENCE(tex1DLayered) PORTPROOF_REFERENCE(tex2DLayered)
