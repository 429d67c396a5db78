use super::code::{ExpandedPort, branch_query};
use super::instrument::WatchPlan;
use super::places::{self, Files};
use super::*;
use crate::case::Request;
use crate::device::backend::Selector;
use crate::source::syntax::text::PortText;

/// `taken` numbers the `#if` branches that are compiled.
fn code(text: &str, taken: &[usize]) -> ExpandedPort {
    let kernels = Vec::from_iter(taken.iter().map(|number| format!("portproof_branch_{number}")));
    ExpandedPort::new(PortText::new(format!("#line 1 \"k.cl\"\n{text}")), &kernels).unwrap()
}

fn plan(code: &ExpandedPort) -> WatchPlan<'_> {
    WatchPlan::new(code, &|name| name.starts_with("cuda_"))
}

/// The plan's code on one line, with `@3` for a mark, `FLAGS` for the parameter and `flags` for the argument.
fn abridged(plan: &WatchPlan<'_>) -> String {
    let text = plan.text();
    let lines = text.lines().filter(|line| !["//", "#line", "#define"].iter().any(|s| line.starts_with(s)));
    let text = Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ");
    let text = text
        .replace("__global uint* restrict portproof_reached", "FLAGS")
        .replace("portproof_reached", "flags");
    let mut parts = text.split("PORTPROOF_MARK(");
    parts.next().unwrap().to_owned()
        + parts.map(|part| format!("@{}", part.replacen(')', "", 1))).collect::<String>().as_str()
}

#[track_caller]
fn assert_body(body: &str, marked: &str) {
    let code = code(&format!("void f() {{ {body} }}"), &[]);
    assert_eq!(abridged(&plan(&code)), format!("void f ( FLAGS ) {{ {marked} }}"));
}

/// The result of a run in which every mark was passed but `missed`.
fn run(code: &ExpandedPort, missed: &[usize]) -> Lines {
    let plan = plan(code);
    let flags = Vec::from_iter((0..plan.flags()).map(|flag| u32::from(!missed.contains(&flag))));
    places::lines(&plan, &flags, &Files { shown: &str::to_owned, are_generated: false })
}

#[test]
fn an_else_stays_with_its_if_when_arms_get_braces() {
    assert_body(
        "if (a) if (b) x; else y; z;",
        "@0; if ( a ) { @1; if ( b ) { @2; x ; } else { @3; y ; } } z ;",
    );
    assert_body("do x; while (a); for (;;) {}", "@0; do { @1; x ; } while ( a ) ; for ( ; ; ) { }");
}

#[test]
fn a_region_starts_after_each_exit_that_leaves_its_statement() {
    assert_body(
        "while (a) { if (b) break; x; } y; while (a) { return; } z;",
        "@0; while ( a ) { @1; if ( b ) { @2; break ; } @3; x ; } y ; while ( a ) { @4; return ; } @5; z ;",
    );
    assert_body(
        "x = ({ if (a) return; 1; }); y;",
        "@0; x = ( { if ( a ) { @1; return ; } @2; 1 ; } ) ; @3; y ;",
    );
}

#[test]
fn a_region_starts_after_each_label() {
    assert_body(
        "switch (a) { case 1 ? 2 : 3: case 4: x; default: y; break; } z;",
        "@0; switch ( a ) { case 1 ? 2 : 3 : case 4 : @1; x ; default : @2; y ; break ; } z ;",
    );
}

#[test]
fn code_that_a_jump_enters_is_not_blamed_with_the_code_before_it() {
    let code = code("void f() {\ngoto inside;\nx;\nwhile (a) {\ninside:\ny;\n}\nz;\n}", &[]);
    assert_eq!(run(&code, &[1]).to_string(), "k.cl:3");
}

#[test]
fn arms_are_marked_unless_they_are_constant_or_never_evaluated() {
    assert_body(
        "x = g(a ? b, c : d ? e : NULL, 2);",
        "@0; x = g ( a ? ( @1, b , c ) : ( @2, d ? ( @3, e ) : NULL ) , 2 ) ;",
    );
    assert_body(
        "int v[(2 > 1) ? 2 : 1]; x = sizeof(a ? b : c);",
        "@0; int v [ ( 2 > 1 ) ? 2 : 1 ] ; x = sizeof ( a ? b : c ) ;",
    );
}

#[test]
fn flags_reach_prototypes_kernels_and_functions_that_macros_make_or_call() {
    let code = code(
        "#define MAKE(n) int get_##n(void) { return n; }\n#define GET get_1()\nint get_1(void);\nMAKE(1)\n\
         int cuda_own(int a) { return a ? 1 : 2; }\n\
         kernel void a(int x) { cuda_own(GET); }\nkernel void b() { int get_1(); a(1); }",
        &[],
    );
    assert_eq!(
        abridged(&plan(&code)),
        "#undef MAKE #undef GET int get_1 ( FLAGS ) ; int get_1 ( FLAGS ) { @0; return 1 ; } \
         int cuda_own ( int a ) { return a ? 1 : 2 ; } \
         kernel void a ( FLAGS, int x ) { @1; cuda_own ( get_1 ( flags ) ) ; } \
         kernel void b ( FLAGS ) { @2; int get_1 ( FLAGS ) ; a ( flags, 1 ) ; }"
    );
}

#[test]
fn a_pragma_that_must_open_its_block_stays_there_and_loop_hints_go() {
    assert_body(
        "\n#pragma OPENCL FP_CONTRACT OFF\nif (a)\n#pragma unroll N\nfor (;;) _Pragma(\"unroll\") for (;;) ;",
        "#pragma OPENCL FP_CONTRACT OFF @0; if ( a ) { @1; for ( ; ; ) { @2; for ( ; ; ) { ; } } }",
    );
}

#[test]
fn only_the_function_that_does_not_build_and_its_callees_are_given_up() {
    let code =
        code("int a() { return 1; } int b(int x) { return x ? a() : 0; } kernel void k() { b(1); }", &[]);
    let mut plan = plan(&code);
    let mut give_up = || {
        assert!(plan.watch_less("portproof_function_1.cl:2:1: error: no"));
        let lines = places::lines(&plan, &[1; 5], &Files { shown: &str::to_owned, are_generated: false });
        (lines.watched, Vec::from_iter(lines.unwatched), Vec::from_iter(lines.unwatched_arms))
    };
    assert_eq!(give_up(), (3, vec![], vec!["b".into()]));
    assert_eq!(give_up(), (1, vec!["a".into(), "b".into()], vec![]));
    assert!(abridged(&plan).ends_with("kernel void k ( FLAGS ) { @4; b ( 1 ) ; }"));
}

#[test]
fn an_overload_is_given_up_before_the_kernel_that_calls_its_built_in_namesake() {
    let code =
        code("__attribute__((overloadable)) float fabs(S s) { x; } kernel void k() { fabs(1.0f); }", &[]);
    let mut plan = plan(&code);
    assert!(plan.watch_less("portproof_function_1.cl:2:1: error: no matching function"));
    assert!(
        abridged(&plan).ends_with("fabs ( S s ) { x ; } kernel void k ( FLAGS ) { @1; fabs ( 1.0f ) ; }")
    );
}

#[test]
fn the_outermost_regions_are_named_with_their_lines_and_words() {
    let code = code(
        "#define MAX(a, b) (a > b ? a : b)\nkernel void k() {\n  if (a) {\n    x; // why\n    if (b) y;\n  }\n  \
         z = MAX(p,\n  q);\n}\nkernel void idle() { x; }\n#line 3 \"util.h\"\nvoid unused() { x; }",
        &[],
    );
    let lines = run(&code, &[1, 2, 4, 5, 6]);
    assert_eq!((lines.watched, lines.to_string().as_str()), (6, "k.cl:4-5, 7; util.h:3"));
    let quoted = Vec::from_iter(lines.unreached.iter().map(|region| (region.column, &*region.quotation)));
    assert_eq!(quoted, [(5, "x; if (b) y;"), (7, "in MAX: q"), (17, "x;")]);
}

#[test]
fn a_function_that_only_an_idle_kernel_calls_is_left_out_with_it() {
    let text = "void own() { x; }\nvoid shared() { x; }\nkernel void idle() { own(); shared(); }\n\
                kernel void k() { if (a) shared(); }";
    assert_eq!(run(&code(text, &[]), &[0, 1, 2, 4]).to_string(), "k.cl:2, 4");
}

#[test]
fn merged_runs_keep_only_what_none_reached() {
    let text = "kernel void k() {\nif (a) {\n#if A\nx;\n#else\ny;\n#endif\nif (b)\nz;\n}\n}";
    assert!(branch_query(&PortText::new(text.into())).is_some_and(|query| !query.contains("if (a)")));
    let (never_enters, enters) = (run(&code(text, &[0]), &[1, 2, 3]), run(&code(text, &[1]), &[3]));
    assert_eq!(never_enters.to_string(), "k.cl:4, 8-9");
    let stored: Lines = serde_json::from_str(&serde_json::to_string(&never_enters).unwrap()).unwrap();
    let merged = stored.merge(enters.clone());
    assert_eq!((merged.watched, merged.to_string().as_str()), (5, "k.cl:4, 9"));
    assert_eq!(merged, enters.merge(never_enters));
    assert_eq!(merged.clone().for_report().unreached, merged.unreached);

    let mut blind = Lines::default();
    blind.unwatched.insert("k".into());
    assert_eq!(merged.merge(blind).unreached, []);
}

#[test]
fn a_migrated_function_merges_with_itself_on_other_lines() {
    let missing = |blank_lines: usize, flags: [u32; 3]| {
        let code = code(&format!("{}kernel void k() {{ if (a) x; else y; }}", "\n".repeat(blank_lines)), &[]);
        places::lines(&plan(&code), &flags, &Files { shown: &str::to_owned, are_generated: true })
    };
    let merged = missing(0, [1, 0, 1]).merge(missing(5, [1, 1, 0]));
    assert_eq!((merged.watched, merged.unreached), (3, vec![]));
}

#[test]
fn a_function_that_is_nested_too_deeply_is_left_unwatched() {
    let code = code(&format!("void f() {}{}", "{".repeat(5000), "}".repeat(5000)), &[]);
    assert_eq!(Vec::from_iter(run(&code, &[]).unwatched), ["f"]);
}

/// Runs a kernel `k` of `port` on 64 values from 0 to 1.
fn on_a_device(port: &str, header: &str, runner: &Runner) -> Result<Lines, Error> {
    let folder = files::scratch_folder().unwrap();
    let case = "format = 1\nsource = 'k.cu'\nrun = 'launch(\"k\", 4, 16, [x]);'\ndefines = { LIMIT = 2 }\n\
                buffers.x = { type = 'f32', shape = 64, uniform = [0, 1] }\nports.mine = 'k.cl'";
    let cuda = "__global__ void k(float* x) {}";
    for (name, text) in [("case.toml", case), ("k.cu", cuda), ("k.cl", port), ("lib/util.h", header)] {
        files::write(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    let case = Case::load(Request { path: folder.path().join("case.toml"), ..Request::default() }).unwrap();
    let device = Selector::any(Api::Opencl).first().unwrap();
    unreached(&case, &case.ports[0], &device, runner)
}

#[test]
fn a_device_tells_which_lines_of_a_port_and_its_header_never_ran() {
    let header = "#pragma once
        float clip(float v) {
            if (v > LIMIT) return LIMIT;
            return v;
        }";
    let port = "#include \"lib/util.h\"
        #define UNLESS(c) if (!(c))
        kernel void k(global float* x) {
            int i = get_global_id(0); if (x[i] < 0) x[i] = 0.1f; else x[i] = clip(x[i]);
        #ifndef __OPENCL_VERSION__
            if (i < 0) x[i] = 2;
        #endif
            float2 pair = (float2)(x[i]) < 5 ? (float2)(1) : (float2)(2);
            UNLESS(i >= 0)
                x[i] = pair.x;
        }
        kernel void idle(global float* x) { x[0] = 0; }";
    let lines = on_a_device(port, header, &Runner::in_process()).unwrap();
    assert_eq!(lines.to_string(), "k.cl:4, 10; lib/util.h:3");
    assert_eq!((lines.unreached[0].quotation.as_str(), lines.unwatched.len()), ("x[i] = 0.1f;", 0));
}

#[test]
fn a_port_that_does_not_build_with_every_mark_is_watched_in_part() {
    let port = "enum { WIDE = 1 };
        float own(float v) { float held[WIDE ? 2 : 1] = {v}; return held[0]; }
        kernel void k(global float* x) { int i = get_global_id(0); x[i] = i < 0 ? 7 : own(x[i]); }";
    let lines = on_a_device(port, "", &Runner::in_process()).unwrap();
    assert_eq!(
        (lines.to_string().as_str(), Vec::from_iter(lines.unwatched_arms)),
        ("k.cl:3", vec!["own".into()])
    );
}

#[test]
fn a_run_that_passes_its_budget_measures_nothing() {
    let mut runner = Runner::in_process();
    runner.instruments.budget = Some(std::time::Duration::ZERO);
    let error =
        on_a_device("kernel void k(global float* x) { x[get_global_id(0)] = 1; }", "", &runner).unwrap_err();
    assert_eq!((error.kind, error.message.as_str()), (ErrorKind::OverBudget, "it takes more than 0 s"));
}
