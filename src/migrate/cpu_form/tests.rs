//! The shape of twins. tests/cli/cpu_form.rs compares their results.

use super::*;

const X: &str = "int x = (uint)get_group_id(0) * (uint)get_local_size(0) + (uint)get_local_id(0);";

fn form(before: &str, body: &str) -> Result<CpuForm, String> {
    of_program(&format!(
        "{}\n{before}\n__kernel void k(__global float* a, int n) {{ {body} }}",
        Note::CpuForm
    ))
}

fn twin_of(body: &str) -> String {
    let text = form("", body).unwrap().text;
    text[text.find(TWIN).unwrap_or_else(|| panic!("{body} has no twin"))..].to_owned()
}

#[test]
fn a_loop_of_all_threads_goes_outside_the_loop_along_x() {
    let is_outside = |access: &str| {
        let text = twin_of(&format!("{X} if (x >= n) return; for (int k = 0; k < n; k++) {access} += 1;"));
        text.contains("#pragma nounroll")
    };
    assert!(is_outside("a[k * n + x]"));
    assert!(!is_outside("a[x * n + k]"), "each thread walks its own row");
}

#[test]
fn blocks_run_as_one_row_only_if_nothing_tells_them_apart() {
    let has_whole_rows =
        |more: &str| !twin_of(&format!("{X} a[x] = {more};")).contains("cpu__place.group[0]++");
    assert!(has_whole_rows("get_local_size(0) * get_num_groups(0) + get_group_id(1) + get_global_id(0)"));
    for telling in
        ["get_local_id(0)", "get_group_id(0)", "0.5f + get_group_id(0) * get_local_size(0) + get_local_id(0)"]
    {
        assert!(!has_whole_rows(telling), "{telling}");
    }
}

#[test]
fn only_what_cannot_be_computed_again_is_kept_across_a_barrier() {
    let text = twin_of(&format!("{X} float own = a[x], all = a[0]; barrier(3); a[x + 1] = own + all;"));
    let arrays = Vec::from_iter(text.lines().filter(|line| line.ends_with("[1024];")));
    assert!(matches!(arrays[..], [only] if only.contains("own")), "{text}");
}

#[test]
fn only_sums_of_ints_are_widened() {
    assert!(twin_of("a[n - 4] = 0;").contains("(long)(n_1) - (long)(4)"));
    for wrapping in ["uint i = n; a[i - 4] = 0;", "a[n + 4u] = 0;", "uint2 v = n; a[v.x - 4] = 0;"] {
        assert!(!twin_of(wrapping).contains("(long)"), "{wrapping}");
    }
}

#[test]
fn what_is_not_understood_has_no_twin_and_says_why() {
    for (body, cause) in [
        ("goto end; end: a[0] = 1;", "`goto`"),
        ("switch (n) { case 1: barrier(3); }", "`switch`"),
        ("a[get_local_id(n)] = 1;", "`get_local_id`"),
        ("a[0] = sub_group_reduce_add(1);", "`sub_group_reduce_add`"),
        ("atomic_int* p = a;", "is not understood"),
        (&"{".repeat(300).chars().chain("}".repeat(300).chars()).collect::<String>(), "nested"),
    ] {
        let form = form("", body).unwrap();
        assert!(form.text.is_empty() && form.declined[0].1.contains(cause), "{body}: {:?}", form.declined);
    }
    let cause = |before| form(before, "").err().unwrap();
    assert!(cause("#ifdef FP_FAST_FMAF\n#endif").contains("FP_FAST_FMAF"));
    assert!(cause("typedef float Row[4];").contains("array"));
    assert!(of_program("__kernel void k() {}").err().unwrap().contains("lacks the line"));
}
