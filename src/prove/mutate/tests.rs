use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::names::FaultKind;
use super::plan::{self, Planned, Scope};
use crate::source::syntax::text::PortText;

fn planned(source: &PortText, taken: &[&str]) -> Vec<Planned> {
    let launched = [("k".to_owned(), "k".to_owned())];
    let scope = Scope { launched: &launched, defines: &[], is_support: &|name| name.starts_with("cuda_") };
    plan::mutations(&source.active(&Vec::from_iter(taken.iter().map(|&name| name.to_owned()))), &scope)
}

/// Each mutant as `fault: the changed line`.
fn mutants(text: &str, taken: &[&str]) -> Vec<String> {
    let source = PortText::new(text.to_owned());
    let shown = |Planned { mutation, .. }: Planned| {
        format!("{}: {}", mutation.fault, mutation.applied(text, source.lines_around(&mutation.bytes)).trim())
    };
    planned(&source, taken).into_iter().map(shown).collect()
}

#[test]
fn every_kind_of_fault_is_planted_where_it_can_build() {
    let port = "typedef double real;
uint3 threadIdx, blockIdx;
#define AT(x, y) ((y) * nx + (x))
__constant float table[2] = {0.33333334f, -2.0f};
__kernel void k(__global float* restrict u, __global int* count, __global real* sum, int nx, int ny) {
    __local float tile[8][8];
    const int x = get_global_id(0), y = threadIdx.y;
    if (x >= nx || !y) return;
    tile[x][y] = (float)-x;
    barrier(CLK_LOCAL_MEM_FENCE);
    real third = 0.1 * M_PI;
    for (int j = 0; j <= 3; j++)
        *sum += exp(third);
    u[AT(x, y)] = y > 2 ? sqrt(*u) / table[1] : 0;
    atomic_add(count, 1u << x);
}";
    insta::assert_snapshot!(mutants(port, &[]).join("\n"));
}

#[test]
fn only_the_ports_own_live_code_is_mutated() {
    let port = "int cuda_helper(int a) { return a + 1; }
int unused(int a) { return a + 2; }
#define UNUSED 3
__kernel void k(__global int* u) { // u[0] = 4;
#if FAST
    *u = 5;
#elif SLOW /* a
    comment */
#  ifdef NESTED
    *u = 6;
#  endif
    printf(\"%d\", *u + 7); /* *u = 8; */ return 9;
#else
    *u = cuda_helper(10);
#endif
}";
    assert_eq!(
        mutants(port, &["portproof_branch_1"]),
        ["changed constant: printf(\"%d\", *u + 7); /* *u = 8; */ return 10;"]
    );
    assert!(mutants(port, &["portproof_branch_3"]).iter().all(|line| !line.contains("return")));
}

#[test]
fn a_kernel_that_is_never_launched_has_one_mutant() {
    let source =
        PortText::new("__kernel void k() {} __kernel void other(__global int* u) { u[1] += 2; }".into());
    let found = planned(&source, &[]);
    assert_eq!(Vec::from_iter(found.iter().map(|p| (p.owner.as_str(), p.kernels.len()))), [("other", 0)]);
}

#[test]
fn places_follow_line_directives() {
    let text = "#line 1 \"a.cl\"\none\n#line 1 \"my \\\"b\\\".h\"\n\n  two\n#line 3 \"a.cl\"\nthree";
    let place = |word: &str| {
        let place = PortText::new(text.into()).place(text.find(word).unwrap());
        format!("{}:{}:{}", place.file, place.line, place.column)
    };
    assert_eq!(["one", "two", "three"].map(place), ["a.cl:1:1", "my \"b\".h:2:3", "a.cl:3:1"]);
}

#[test]
fn a_sample_is_seeded_and_even_over_faults_and_lines() {
    let faults =
        [vec![FaultKind::Sign; 100], vec![FaultKind::Barrier; 2], vec![FaultKind::Index; 900]].concat();
    let sample = plan::sample(&faults, 22, 0);
    let count = |fault| sample.iter().filter(|&&at| faults[at] == fault).count();
    assert_eq!([FaultKind::Sign, FaultKind::Barrier, FaultKind::Index].map(count), [10, 2, 10]);
    assert!((0..10).all(|tenth| sample[tenth] / 10 == tenth), "{sample:?}");
    assert_eq!(sample, plan::sample(&faults, 22, 0));
    assert_ne!(sample, plan::sample(&faults, 22, 1));
    assert_eq!(plan::sample(&faults, 5000, 0), Vec::from_iter(0..faults.len()));
}

#[test]
fn deep_and_long_expressions_neither_overflow_nor_explode() {
    let deep = format!("{}u[0]{}", "-(".repeat(20_000), ")".repeat(20_000));
    let long = vec!["u[0]"; 2_000].join(" / ");
    let source = PortText::new(format!("__kernel void k(__global float* u) {{ *u = {deep}; *u = {long}; }}"));
    let bytes: usize = planned(&source, &[]).iter().map(|planned| planned.mutation.replacement.len()).sum();
    assert!((1..4 * source.text.len()).contains(&bytes), "{bytes}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

    #[test]
    fn any_tokens_give_mutations_that_lie_inside_their_probes(
        words in prop::collection::vec(prop::sample::select(Vec::from_iter(
            "( ) ( ) [ ] { } ; ; , ? : = += + - * / < && . ! x y 1 .5f float if for case return barrier \
             atomic_inc é ' \\\n \n#define\tx \n#if \n#endif \n ##".split(' '))), 0..24),
    ) {
        let source = PortText::new(format!("__kernel void k(float x, float y) {{ {} ; }}", words.join(" ")));
        for Planned { mutation, .. } in planned(&source, &["portproof_branch_0"]) {
            for around in [mutation.evaluated.clone()].into_iter().chain(mutation.condition.clone()) {
                prop_assert_ne!(mutation.applied(&source.text, around.clone()), &source.text[around]);
            }
        }
    }
}
