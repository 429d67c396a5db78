//! The front end's text is judged by compiling it, with assertions about its meaning after it.

use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::outline::TemplateKind;
use super::*;

fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frontend").join(name)
}

fn whole_program() -> Sources {
    Sources {
        files: vec![input("app/wave.cu")],
        include_dirs: vec![input("app/include")],
        ..Sources::default()
    }
}

/// Writes files, of which those named `.cu` are listed.
fn sources(files: &[(&str, &str)]) -> (TempDir, Sources) {
    let folder = TempDir::new().unwrap();
    let mut sources = Sources::default();
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
        sources.files.extend(name.ends_with(".cu").then(|| folder.path().join(name)));
    }
    (folder, sources)
}

fn extracted(files: &[(&str, &str)]) -> Result<DeviceCode, String> {
    let (folder, sources) = sources(files);
    device_code(&sources)
        .map_err(|error| error.to_string().replace(&format!("{}/", folder.path().display()), ""))
}

fn code(text: &str) -> DeviceCode {
    extracted(&[("k.cu", text)]).unwrap()
}

#[track_caller]
fn assert_refused(text: &str, start: &str) {
    let message = extracted(&[("k.cu", text)]).unwrap_err();
    assert!(message.starts_with(start), "{message}");
}

/// The host compiler's errors for the text with `more` after it.
fn errors(code: &DeviceCode, more: &str, flags: &[&str]) -> String {
    let (_folder, unit) = sources(&[("unit.cu", &format!("{}\n{more}\n", code.text))]);
    let mut compiler = Command::new("g++");
    compiler.args(["-std=c++17", "-fsyntax-only", "-w", "-xc++", "-include"]).arg(input("cuda.h"));
    String::from_utf8_lossy(&compiler.args(flags).args(unit.files).output().unwrap().stderr).into_owned()
}

#[track_caller]
fn assert_holds(code: &DeviceCode, condition: &str) {
    assert_eq!(errors(code, &format!("static_assert({condition});"), &[]), "", "in\n{}", code.text);
}

#[test]
fn a_whole_program_is_cut_down_to_its_device_side() {
    let code = device_code(&whole_program()).unwrap();
    assert_eq!(code.kernels, ["wave::step", "wave::sum"]);
    assert_eq!(code.symbols, ["coefficients", "clipped", "visits"]);
    assert_eq!(code.missing_headers, ["survey_io.h"]);
    assert!(code.lists_are_complete && code.text.contains("#pragma unroll"));
    assert!(code.text.contains("int Grid::at") && !code.text.contains("#include"));
    assert_holds(
        &code,
        "sizeof(Grid) == 24 && padded(kTile) == 24 && same<decltype(wave::sum<Unlaunched>), void(const Unlaunched*, Unlaunched*)>",
    );
}

#[test]
fn compiler_errors_point_at_the_users_line_and_column() {
    let header = "/* two\r\n lines */\r\n__device__ int f() { return  \\\r\n   first; }\r\n";
    let main = "#include \"h.h\"\nvoid host() {\n}  __global__ void k() { /* c */ f(); second; }";
    let log = errors(&extracted(&[("h.h", header), ("k.cu", main)]).unwrap(), "", &[]);
    assert!(log.contains("h.h:4:4: error") && log.contains("k.cu:3:39: error"), "{log}");
}

#[test]
fn overloads_specialisations_and_operators_stay_with_their_name() {
    let code = code(
        "struct V { int x; };
        namespace inner { __device__ char f(char); }
        using inner::f;
        __device__ double f(double);
        std::string f(std::string);
        template <class T> struct Wide { using type = T; };
        template <> struct Wide<float> { using type = double; };
        template <class T> __device__ constexpr int g() { return 1; }
        template <> constexpr int g<int>() { return 2; }
        __device__ long operator+(V, V);
        __global__ void k(Wide<int>::type x) { f(1.0 * g<char>()); }",
    );
    let same_meaning = "same<decltype(f('a')), char> && same<Wide<float>::type, double> && g<int>() == 2";
    assert_holds(&code, &format!("{same_meaning} && same<decltype(V() + V()), long>"));
}

#[test]
fn a_comparison_among_template_arguments_loses_nothing() {
    for less in ["N < 3", "N<3"] {
        let code = code(&format!(
            "const int N = 0;
            template <int M, bool = true> struct Small {{ char c; }};
            template <int M> struct Small<M, {less}> {{ int i; }};
            template <int N, bool = {less}> __device__ char f(char) {{ return 1; }}
            template <int N> __device__ double f(double);
            __global__ void k(Small<1>) {{ f<1>(1.0); }}"
        ));
        assert_holds(&code, "sizeof(Small<1>) == 4 && same<decltype(f<1>('a')), char>");
        assert_eq!(code.lists_are_complete, less.contains(' '));
    }
}

#[test]
fn host_code_that_shares_a_name_with_device_code_goes() {
    let code = code(
        "namespace cpu { float f(float x) { return library(x); } }
        namespace gpu { __device__ float f(float x) { return x; } }
        const Image* image;
        struct Size { int n; } size = measure();
        __global__ void k(float* image, Size size) { *image = gpu::f(size.n); }",
    );
    assert_holds(&code, "sizeof(Size) == 4");
}

#[test]
fn a_macro_that_makes_a_kernel_and_its_launcher_is_split() {
    let code = code(
        "#define JOIN(a, b) a##b
        #define BOTH(name, ...) __global__ void JOIN(k_, name)(int* p, ##__VA_ARGS__) { *p = sizeof #name; } \\
            void name(int* p) { JOIN(k_, name)<<<1, 1>>>(p); }
        BOTH(one) BOTH(two, float, char)",
    );
    assert_eq!(code.kernels, ["k_one", "k_two"]);
    assert_holds(
        &code,
        "same<decltype(k_one), void(int*)> && same<decltype(k_two), void(int*, float, char)>",
    );
}

#[test]
fn conditions_are_decided_as_nvcc_decides_them() {
    for (condition, holds) in [
        ("defined(__CUDACC__) && defined __linux__ && !defined(__CUDACC_RTC__)", true),
        ("defined M_PI && INT_MAX == 0x7fffffff", true),
        ("defined FLT_MAX || defined pow", false),
        ("-1 < 0u", false),
        ("0 && 1 / 0 || 010 == 8 ? 1 << 2 > 3 : 0", true),
        ("TWICE(TWICE(3)) == 12 && SELF == 1", true),
    ] {
        let macros = "#define TWICE(x) (2 * (x))\n#define SELF SELF + 1";
        let code = code(&format!("{macros}\n#if {condition}\n__global__ void k() {{}}\n#endif"));
        assert_eq!(code.kernels.len(), usize::from(holds), "{condition}");
    }
}

#[test]
fn each_architecture_gets_its_own_branch() {
    let code = code(
        "#if __CUDA_ARCH__ < 600
        #error too old
        #elif __CUDA_ARCH__ >= 800
        typedef double real;
        __global__ void newer() {}
        #else
        typedef float real;
        #endif
        __global__ void k(real) {}",
    );
    assert!(!code.lists_are_complete);
    let on = |flag, bytes| errors(&code, &format!("static_assert(sizeof(real) == {bytes});"), &[flag]);
    assert_eq!(on("-D__CUDA_ARCH__=750", 4), "");
    assert_eq!(on("-D__CUDA_ARCH__=800", 8), "");
    assert_eq!(on("-D__CUDA_ARCH__=1300", 8), "");
    assert!(on("-D__CUDA_ARCH__=520", 4).contains("too old"));
}

#[test]
fn a_define_that_only_the_compiler_gets_is_an_error() {
    let (_folder, mut sources) = sources(&[("k.cu", "#ifdef WIDE\n__global__ void k() {}\n#endif")]);
    assert!(errors(&device_code(&sources).unwrap(), "", &["-DWIDE"]).contains("give it in the defines"));
    sources.defines.push(("WIDE".into(), "1".into()));
    assert_eq!(device_code(&sources).unwrap().kernels, ["k"]);
}

#[test]
fn a_condition_that_a_missing_header_could_change_is_refused() {
    for rest in [
        "#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\n__global__ void k(real) {}",
        "#ifndef WIDE\n#define WIDE 4\n#endif\n#define N WIDE\n__global__ void k(int* p) { *p = N; }",
        "#ifdef WIDE\n#define B\n#endif\n__global__ void k(int* p) {\n#ifdef B\n*p = 1;\n#endif\n}",
        "#ifdef WIDE\n__device__ int f(int);\n#endif\n__device__ int f(char);\n__global__ void k() { f(1); }",
        "struct S { int a;\n#if WIDE\nint b;\n#endif\n};\n__global__ void k(S) {}",
        "#if WIDE\n#pragma pack(1)\n#endif\nstruct S { char a; int b; };\n__global__ void k(S) {}",
    ] {
        let message = extracted(&[("k.cu", &format!("#include \"config.h\"\n{rest}"))]).unwrap_err();
        assert!(message.contains("whether WIDE is defined, and config.h"), "{message}");
        for settled in ["#include <mpi.h>", "#include \"config.h\"\n#undef WIDE\n#undef B"] {
            assert_eq!(code(&format!("{settled}\n{rest}")).kernels, ["k"]);
        }
    }
    assert_refused(
        "#include <mpi.h>\n#if MPI_VERSION > 2\n__device__ int x;\n#endif",
        "k.cu:2:5: device code",
    );
}

#[test]
fn host_code_that_bears_on_device_code_is_refused() {
    let kernel = "\n__global__ void k(S s) { f(s); }";
    for (text, message) in [
        ("struct S { virtual void print(); };", "k.cu:1:12: `S` would be laid out differently"),
        ("struct B { B(); int a; char b; }; struct S : B { char c; };", "k.cu:1:12: `B` would be laid out"),
        ("float g(int); __device__ char g(char); typedef decltype(g(1)) S;", "k.cu:1:57: device code asks"),
        ("#include \"api.h\"\nHOST_DEVICE int f(S);", "k.cu:2:1: HOST_DEVICE is not defined"),
        ("#include \"helpers.cuh\"", "k.cu:1:1: cannot find helpers.cuh"),
        ("MORE_OVERLOADS(float) __device__ int f(S);", "k.cu:1:1: the macro MORE_OVERLOADS is not defined"),
        ("struct H { int g(); }; typedef Has<&H::g> S;", "k.cu:1:40: device code asks"),
        ("int a = __COUNTER__; enum S { b = __COUNTER__ };", "k.cu:1:35: the macro __COUNTER__"),
    ] {
        assert_refused(&format!("{text}{kernel}"), message);
    }
}

#[test]
fn a_missing_type_stays_missing() {
    let code = code("#include \"types.h\"\ntypedef Sample real;\n__global__ void k(real* p) {}");
    assert!(errors(&code, "", &[]).contains("k.cu:2:9: error"));
}

#[test]
fn packing_and_the_users_own_integer_types_stay() {
    let code = code(
        "typedef unsigned long long uint64_t;
        enum { SIZE_MAX = 3 };
        #pragma pack(push, 1)
        void host();
        struct S { char a; uint64_t b; };
        #pragma pack(pop)
        struct T { char a; S s; int b; };
        __global__ void k(T, int = SIZE_MAX) {}",
    );
    assert_holds(
        &code,
        "sizeof(S) == 9 && sizeof(T) == 16 && SIZE_MAX == 3 && same<uint64_t, unsigned long long>",
    );
}

#[test]
fn a_device_library_is_included_only_if_device_code_uses_it() {
    let includes = |body: &str| {
        let headers =
            "#include <cufft.h>\n#include <curand_kernel.h>\n#include <cuda_fp16.h>\n#include <stdio.h>";
        let text =
            code(&format!("{headers}\nvoid host() {{ curandState s; }}\n__global__ void k() {{ {body} }}"))
                .text;
        text.lines().filter_map(|line| line.strip_prefix("#include ")).collect::<String>()
    };
    assert_eq!(includes(""), "<cuda_fp16.h>");
    assert_eq!(includes("curandState s; cufftComplex z;"), "<cuComplex.h><curand_kernel.h><cuda_fp16.h>");
}

#[test]
fn several_files_are_one_unit() {
    let code = extracted(&[
        ("no_guard.h", "struct P { int n; }; __device__ int f(P); extern __constant__ int c;"),
        ("a.cu", "#include \"no_guard.h\"\n#include \"c.cu\"\n__global__ void a(P p) { f(p); }"),
        ("b.cu", "#include \"no_guard.h\"\n__constant__ int c; __device__ int f(P p) { return p.n + c; }"),
        ("c.cu", "__global__ void last() {}"),
        ("d.cu", "#include \"b.cu\""),
    ])
    .unwrap();
    assert_eq!(code.kernels, ["last", "a"]);
    assert_eq!(code.symbols, ["c"]);
    assert_holds(&code, "sizeof(P) == 4");
}

#[test]
fn a_clash_between_files_names_both_places() {
    for (first, second) in [
        ("__global__ void k(int a) {}", "__global__ void k(int b) { b++; }"),
        ("static __device__ int k;", "static __device__ int k;"),
        ("const int k = 1;", "const int k = 2; __device__ int x = k;"),
    ] {
        let message = extracted(&[("a.cu", first), ("b.cu", second)]).unwrap_err();
        assert!(
            message.starts_with("b.cu:1:") && message.contains("`k` is also defined at a.cu:1:1"),
            "{message}"
        );
    }
}

#[test]
fn broken_sources_are_refused_with_their_place() {
    assert_refused("void f() {\n  g(1;\n}", "k.cu:2:4: this `(` is never closed");
    assert_refused("int a; /* b", "k.cu:1:8: this comment or string is never closed");
    assert_refused("\n#if 1", "k.cu:2:1: this #if is never closed");
    assert_refused("#endif", "k.cu:1:1: this #endif matches nothing");
    assert_refused("#if 1 +\n#endif", "k.cu:1:1: cannot make sense of `#if 1 +`");
    assert_refused("#error define N", "k.cu:1:1: #error define N");
    assert_refused("#define F(a) a\nF(1, 2)", "k.cu:2:1: the macro F takes 1 arguments, but is given 2");
}

#[test]
fn sources_past_the_limits_are_refused() {
    assert_refused("#include \"k.cu\"", "k.cu:1:1: includes, as when headers with no guard");
    assert_refused(&format!("{}{}", "namespace {".repeat(200), "}".repeat(200)), "k.cu:1:1111: namespaces");
    assert_refused(
        &format!("#define F(a) a\n{}{}", "F(".repeat(200), ")".repeat(200)),
        "k.cu:2:203: macro calls",
    );
    let doubling: String = (0..40).map(|i| format!("#define M{i} M{0} M{0}\n", i + 1)).collect();
    assert_refused(&format!("{doubling}M0"), "k.cu:41:1: with headers and macros expanded");
}

#[test]
fn the_prelude_gives_nvrtc_the_meaning_that_nvcc_has() {
    // SAFETY: this only tries to load the library.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        assert!(std::env::var_os("PORTPROOF_REQUIRE_GPU").is_none(), "there is no NVRTC");
        return eprintln!("skipped: NVRTC is not installed");
    }
    let library = Sources { files: vec![input("standard_library.cu")], ..Sources::default() };
    for sources in [library, whole_program()] {
        cudarc::nvrtc::compile_ptx(format!("{}{}", *NVRTC_PRELUDE, device_code(&sources).unwrap().text))
            .unwrap();
    }
}

#[test]
fn the_outline_describes_kernels_variables_and_structs() {
    let outline = outline(&whole_program()).unwrap();
    let [step, sum] = &outline.kernels[..] else { panic!("{outline:?}") };
    let parameters: Vec<_> =
        step.parameters.iter().chain(&sum.parameters).map(|p| (p.name.as_deref(), &*p.spelling)).collect();
    let [field, out] = [Some("in"), Some("out")];
    let expected = [
        (field, "const real* __restrict__"),
        (out, "real*"),
        (Some("grid"), "Grid"),
        (field, "const T*"),
        (None, "T*"),
    ];
    assert_eq!(parameters, expected);
    assert_eq!((&*step.name, step.place.line, &step.blocks[..]), ("wave::step", 32, &[[16, 8, 1]][..]));
    assert_eq!((step.axes, step.uses_dynamic_shared), ([true, true, false], false));
    assert_eq!((sum.axes, sum.uses_dynamic_shared), ([true, false, false], true));
    assert_eq!(sum.instances, ["wave::sum<real, 64>"]);
    assert_eq!(sum.blocks, [[32, 1, 1], [64, 1, 1]]);
    let template: Vec<_> =
        sum.template_parameters.iter().map(|p| (&p.kind, p.name.as_deref(), p.default.as_deref())).collect();
    let int = TemplateKind::Value("int".into());
    assert_eq!(template, [(&TemplateKind::Type, Some("T"), None), (&int, Some("Block"), Some("128"))]);

    let symbols: Vec<_> = outline.symbols.iter().map(|symbol| (&*symbol.name, symbol.initialised)).collect();
    assert_eq!(symbols, [("coefficients", false), ("clipped", true), ("visits", false)]);
    let grid = &outline.structs[0];
    let fields: Vec<_> =
        grid.fields.iter().map(|f| format!("{} {} {:?}", f.spelling, f.name, f.extents)).collect();
    assert_eq!(grid.name, "Grid");
    assert_eq!(fields, ["int nx []", "int ny []", "real spacing [\"2\"]", "real* weights []"]);
}

/// Scraps of C++ in any order, with brackets that match.
fn scraps() -> impl Strategy<Value = String> {
    let scraps = "__global__|__device__|void|int|const|constexpr|k|S|M|struct|enum|namespace|using|typedef|\
        template|operator|extern|\"C\"|decltype|alignas|_Pragma|catch|dim3|static|1|;|;|,|<|>|>>|<<<|>>>|::|:|=|*|\
        #|##|'|é|\n|\n#define M(k, ...) |\n#define S |\n#if |\n#endif\n|\n#include \"x.h\"\n|defined|\n#pragma ";
    let scrap = proptest::sample::select(scraps.split('|').collect::<Vec<_>>()).prop_map(String::from);
    let run = |inner| proptest::collection::vec(inner, 0..9).prop_map(|parts: Vec<String>| parts.join(" "));
    run(scrap
        .prop_recursive(3, 60, 6, move |inner| {
            let brackets = proptest::sample::select(
                &[("(", ")"), ("{", "}"), ("[", "]"), ("", ";"), ("__global__ void k(", "){}")][..],
            );
            (brackets, run(inner)).prop_map(|((open, close), inside)| format!("{open}{inside}{close}"))
        })
        .boxed())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nonsense_gives_an_answer_or_a_place(text in scraps()) {
        let (_folder, sources) = sources(&[("k.cu", &text)]);
        for error in [device_code(&sources).err(), outline(&sources).err()].into_iter().flatten() {
            let lines = 1..=text.lines().count() as u32;
            prop_assert!(matches!(&error, FrontendError::Refused { place, .. } if lines.contains(&place.line)), "{error}");
        }
    }
}
