//! Each pass by itself: a small kernel's tree before the pass, and after it.

use crate::source::sources::Sources;

/// The dumps of `k` on each side of a pass, which must change it.
fn around(pass: &str, body: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("k.cu");
    std::fs::write(&file, format!("__global__ void k(float x, int i, int n) {{ {body} }}")).unwrap();
    let all = crate::migrate::dump_passes(&Sources { files: vec![file], ..Default::default() }, &[]).unwrap();
    let stages: Vec<&str> = all.split("== k ").collect();
    let position = stages.iter().position(|stage| stage.starts_with(&format!("after {pass}\n")));
    let position = position.unwrap_or_else(|| panic!("{pass} changed nothing:\n{all}"));
    stages[position - 1..=position].join("\n")
}

#[test]
fn negation_is_hidden_where_it_varies() {
    insta::assert_snapshot!(around("negation", "x = -x; x += threadIdx.x; __syncthreads(); x *= -1.0f;"));
}

#[test]
fn a_return_before_a_barrier_clears_a_flag() {
    insta::assert_snapshot!(around("masking", "if (threadIdx.x > n) return; x = 1; __syncthreads();"));
}

#[test]
fn a_loop_that_varies_runs_until_no_flag_is_left() {
    insta::assert_snapshot!(around(
        "masking",
        "for (i = threadIdx.x; i < n; i++) { if (i == 3) continue; __syncthreads(); }"
    ));
}

#[test]
fn a_shuffle_leaves_its_flag() {
    insta::assert_snapshot!(around("hoisting", "if (threadIdx.x < n) x += __shfl_down_sync(1, x, 1);"));
}

#[test]
fn a_volatile_store_is_split_at_barriers() {
    insta::assert_snapshot!(around("hoisting", "__shared__ volatile int v[2]; i = v[n]++;"));
}

#[test]
fn a_branch_that_the_group_may_skip_is_marked_at_both_ends() {
    insta::assert_snapshot!(around("regrouping", "if (n > 1) { x = 0; __syncthreads(); }"));
}
