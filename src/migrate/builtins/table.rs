//! From a CUDA function to the OpenCL function that means the same.
//!
//! A support function is found by its name: `cuda_`, the CUDA name without leading underscores,
//! then, where one function cannot serve all, the type and the address spaces of its pointers.

use super::{Builtin, CType, Call, Space, support};
use crate::base::array::Scalar;
use crate::source::lexer::listed;

/// Maths that OpenCL has under the same name, for float and double and in every address space.
const SAME_MATHS: &str = "sqrt rsqrt cbrt fabs floor ceil trunc round logb sin cos tan asin acos atan \
    atan2 sinh cosh tanh asinh acosh atanh sinpi cospi exp exp2 exp10 expm1 log log2 log10 log1p pow hypot \
    erf erfc tgamma lgamma fmod remainder fdim nextafter copysign fma ldexp frexp modf \
    isnan isinf isfinite isnormal signbit";

/// Functions that are others under a new name. The fast intrinsics become the accurate functions.
const ALIASES: &str = "nearbyint=rint nearbyintf=rint scalbn=ldexp scalbnf=ldexp llrint=lrint llrintf=lrint \
    llround=lround llroundf=lround fdividef=__fdiv_rn fdivide=__ddiv_rn __fmaf_rn=fma __fma_rn=fma \
    __expf=exp __exp10f=exp10 __logf=log __log2f=log2 __log10f=log10 __sinf=sin __cosf=cos __tanf=tan \
    __tanhf=tanh __sincosf=sincos labs=abs llabs=abs umin=min umax=max llmin=min llmax=max ullmin=min \
    ullmax=max __builtin_inff=inff __builtin_huge_valf=inff __builtin_inf=inf __builtin_huge_val=inf \
    __builtin_nanf=nanf __builtin_nan=nan __builtin_memcpy=memcpy __builtin_memset=memset \
    __builtin_expect=expect __builtin_assume=assume __builtin_popcount=__popc __builtin_popcountll=__popcll";

/// OpenCL built-ins with CUDA's argument and result types. `powr` shares `__powf`'s NaN for x < 0.
const RENAMED: &str = "__powf=powr __float_as_int=as_int __float_as_uint=as_uint __int_as_float=as_float \
    __uint_as_float=as_float __double_as_longlong=as_long __longlong_as_double=as_double __clz=clz \
    __mulhi=mul_hi __umulhi=mul_hi __mul64hi=mul_hi __umul64hi=mul_hi __hadd=hadd __uhadd=hadd \
    __rhadd=rhadd __urhadd=rhadd";
/// OpenCL built-ins whose result is unsigned, or wider than CUDA's.
const RENAMED_AND_CAST: &str = "__popc=popcount __popcll=popcount __clzll=clz";

const ATOMICS: &str = "atomicAdd=add atomicSub=sub atomicExch=xchg atomicCAS=cmpxchg atomicMin=min \
    atomicMax=max atomicAnd=and atomicOr=or atomicXor=xor";

pub(crate) const TEXTURE_FEATURES: &str = "mipmaps, cubemaps and texture gathers";

/// Each feature, and its functions. An entry `abc*` is a prefix.
const REFUSED: [(&str, &str); 11] = [
    ("Bessel functions", "j0 j0f j1 j1f jn jnf y0 y0f y1 y1f yn ynf cyl_bessel_*"),
    ("double-precision fma with directed rounding", "__fma_rz __fma_ru __fma_rd"),
    (TEXTURE_FEATURES, "tex1D* tex2D* tex3D* texCubemap*"),
    ("the device heap", "malloc free"),
    ("device clocks", "clock clock64"),
    ("address-space queries", "__cvta_* __isShared __isGlobal"),
    (
        "device-side launches",
        "cudaConfigureCall __cudaPushCallConfiguration cudaDeviceSynchronize cudaGetLastError",
    ),
    ("a barrier across the grid", "cooperative_groups::grid_group::sync"),
    ("coalesced groups", "cooperative_groups::coalesced_* cooperative_groups::reduce"),
    ("group partitions, scans and asynchronous copies", "cooperative_groups::*"),
    ("tensor cores", "nvcuda::*"),
];

const SYSTEM_WARNING: &str = "an OpenCL 1.2 atomic is not atomic against the host or another device";

/// `None` is for a function that is unknown, or that is not a plain call, such as a barrier.
pub(crate) fn lookup(call: &Call) -> Option<Builtin> {
    let name = paired(ALIASES, call.name).unwrap_or(call.name);
    if let Some((feature, _)) = REFUSED.iter().find(|(_, names)| listed(names, name)) {
        return Some(Builtin::Refused { feature });
    }
    let is_real = matches!(call.result, CType::Number(scalar) if scalar.is_float());
    match name {
        "min" | "max" if is_real => maths(&format!("f{name}"), call),
        "min" | "max" if call.parameters.iter().all(|parameter| *parameter == call.result) => {
            Some(native(name))
        }
        "min" | "max" => own(format!("cuda_{name}_{}", type_name(scalar(&call.result)?))),
        "abs" if is_real => Some(native("fabs")),
        "pow" if call.result == CType::Number(Scalar::F64) => own("cuda_pow_double".into()),
        "__threadfence_system" => own("cuda_threadfence".into()),
        _ if name.starts_with("atomic") || name.ends_with("_atomic_add") => atomic(name, call),
        _ => paired(RENAMED, name)
            .map(native)
            .or_else(|| paired(RENAMED_AND_CAST, name).map(|name| native(name).cast()))
            .or_else(|| maths(name, call)),
    }
}

/// What the hardware does for a cast, where OpenCL's own cast could give something else.
pub(crate) fn conversion(from: Scalar, to: Scalar) -> Option<Builtin> {
    if !from.is_float() || to.is_float() {
        return None;
    }
    let to = match to {
        Scalar::I64 => "ll",
        Scalar::U64 => "ull",
        to => type_name(to),
    };
    own(format!("cuda_{}2{to}_rz", type_name(from)))
}

/// A shift that clamps its count as the hardware does. OpenCL's operators wrap it.
pub(crate) fn shift(direction: &str, operand: Scalar) -> Builtin {
    let promoted = if operand.bytes() < 4 { Scalar::I32 } else { operand };
    defined(format!("cuda_shift_{direction}_{}", type_name(promoted)))
}

fn maths(name: &str, call: &Call) -> Option<Builtin> {
    let is_same = |name: &&str| listed(SAME_MATHS, name);
    // The type that the function works in, which for mixed or integer arguments is double.
    let works_in =
        scalar(&call.result).filter(|scalar| scalar.is_float()).or(call.parameters.first().and_then(scalar));
    if let Some(name) = Some(name).filter(is_same).or(name.strip_suffix('f').filter(is_same)) {
        let reals = if matches!(name, "ldexp" | "frexp" | "modf") { 1 } else { usize::MAX };
        let is_exact =
            |parameter| scalar(parameter).is_some_and(|given| given.is_float() && Some(given) == works_in);
        let is_promoted = !call.parameters.iter().take(reals).all(is_exact);
        return if is_promoted { own(format!("cuda_{name}_double")) } else { Some(native(name)) };
    }
    let name = format!("cuda_{}", name.trim_start_matches('_'));
    let spaces = spaces(call);
    let of_float = (works_in == Some(Scalar::F32)).then(|| format!("{name}f{spaces}"));
    let of_type =
        call.parameters.first().and_then(scalar).map(|scalar| format!("{name}_{}", type_name(scalar)));
    [of_float, Some(format!("{name}{spaces}")), of_type, Some(name)].into_iter().flatten().find_map(own)
}

fn atomic(name: &str, call: &Call) -> Option<Builtin> {
    if let Some(name) = name.strip_suffix("_system") {
        return Some(atomic(name, call)?.warning(SYSTEM_WARNING));
    }
    let name = name.trim_start_matches('_').trim_end_matches("_block");
    if !matches!(call.parameters.first()?, CType::Pointer(_, Space::Global | Space::Local)) {
        return Some(Builtin::Refused { feature: "atomics outside global and shared memory" });
    }
    let (scalar, spaces) = (scalar(&call.result)?, spaces(call));
    let supported =
        own(format!("cuda_{name}_{}{spaces}", type_name(scalar))).or(own(format!("cuda_{name}{spaces}")));
    supported.or_else(|| {
        let operation = paired(ATOMICS, name)?;
        if scalar.bytes() == 4 {
            return Some(native(&format!("atomic_{operation}")));
        }
        let name = format!("atom_{operation}");
        let support = vec![name.clone()];
        Some(Builtin::Function { name, support, cast_result: false, exact_arguments: true, warning: None })
    })
}

fn function(name: String, support: Vec<String>) -> Builtin {
    Builtin::Function {
        name,
        exact_arguments: support.is_empty(),
        support,
        cast_result: false,
        warning: None,
    }
}

fn native(name: &str) -> Builtin {
    function(name.into(), Vec::new())
}

fn defined(name: String) -> Builtin {
    function(name.clone(), vec![name])
}

/// The support function of this name, if there is one.
fn own(name: String) -> Option<Builtin> {
    support::exists(&name).then(|| defined(name))
}

impl Builtin {
    fn cast(mut self) -> Self {
        if let Self::Function { cast_result, .. } = &mut self {
            *cast_result = true;
        }
        self
    }

    fn warning(mut self, text: &'static str) -> Self {
        if let Self::Function { warning, .. } = &mut self {
            *warning = Some(text);
        }
        self
    }
}

fn scalar(of: &CType) -> Option<Scalar> {
    match of {
        CType::Number(scalar) => Some(*scalar),
        _ => None,
    }
}

/// A suffix for each pointer parameter.
fn spaces(call: &Call) -> String {
    let suffix = |parameter: &CType| match parameter {
        CType::Pointer(_, Space::Private) => "_private",
        CType::Pointer(_, Space::Global) => "_global",
        CType::Pointer(_, Space::Local) => "_local",
        CType::Pointer(_, Space::Constant) => "_constant",
        _ => "",
    };
    call.parameters.iter().map(suffix).collect()
}

pub(crate) fn type_name(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I8 => "char",
        Scalar::U8 => "uchar",
        Scalar::I16 => "short",
        Scalar::U16 => "ushort",
        Scalar::I32 => "int",
        Scalar::U32 => "uint",
        Scalar::I64 => "long",
        Scalar::U64 => "ulong",
        Scalar::F16 => "half",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
    }
}

/// The value of `name` in a list of `name=value`.
fn paired(list: &'static str, name: &str) -> Option<&'static str> {
    list.split_ascii_whitespace().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
}
