//! What the front end makes of small programs. tests/cli/loops.rs runs whole ones.

use std::process::Command;

use super::{Dialects, Request, Translated, translate};
use crate::base::error::Error;

/// The statement starts on line 4.
fn translated(statement: &str) -> Result<Translated, Error> {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        "double sqrt(double), g, m[9][9]; int puts(const char *); struct pair {{ double x, y; }}; struct list {{ struct list *next; }};\n\
         double global(void) {{ return g; }} int deep(int n) {{ return n ? deep(n - 1) : 0; }} void put(double *p) {{ *p = 1; }}\n\
         void f(double *a, double *b, int *k, struct pair *p, struct list *l, double ***u, double ***v, int n, int w) {{ int i, j; double t;\n\
         {statement}\n}}\n"
    );
    std::fs::write(folder.path().join("f.c"), source).unwrap();
    let preprocessor = |file: &std::path::Path| {
        let mut command = Command::new("g++");
        command.current_dir(folder.path()).arg("-xc").arg(file);
        command
    };
    let dialects = Dialects { openacc: true, mint: true };
    translate(&Request {
        file: "f.c".as_ref(),
        dialects,
        others: Vec::new(),
        preprocessor: &preprocessor,
        standard: None,
    })
    .map(Option::unwrap)
}

fn cuda(statement: &str) -> String {
    translated(statement).unwrap().device.unwrap().cuda
}

#[track_caller]
fn assert_refused(statement: &str, parts: &[&str]) {
    let Err(error) = translated(statement) else { panic!("accepted:\n{statement}") };
    parts
        .iter()
        .for_each(|part| assert!(error.message.contains(part), "no `{part}` in {error} for\n{statement}"));
}

/// Whether `kernels` runs the outer loop in parallel.
fn is_proven(nest: &str) -> bool {
    !translated(&format!("#pragma acc kernels\n{nest}")).unwrap().notes.contains("f.c:5: note")
}

#[test]
fn independent_loops_are_proven() {
    for nest in [
        "for (i = 0; i < n; i++) a[2 * i] = a[2 * i + 1] + b[k[i]];",
        "for (i = 0; i < n; i += 2) a[i] = a[i + 1];",
        "for (i = 0; i < n; i++) a[i + n] = a[i];",
        "for (i = 1; i < n; i++) p[i].x = p[i - 1].y;",
        "for (j = 0; j < w; j++)\nfor (i = 1; i < n; i++) a[j * n + i] = a[j * n + i - 1];",
        "for (i = 0; i < n; i++)\nfor (j = 1; j < w; j++) a[j * n + i] = a[(j - 1) * n + i];",
        "for (i = 0; i < 9; i++)\nfor (j = 0; j < i; j++) { t = m[i][j]; m[i][j + 1] = t; }",
        "for (int z = 1; z < 5; z++)\nfor (j = 1; j < w - 1; j++) for (i = 1; i < n - 1; i++) { int at = (z * w + j) * n + i; a[at] = b[at - n]; }",
    ] {
        assert!(is_proven(nest), "{nest}");
    }
}

#[test]
fn a_loop_that_may_depend_runs_in_order() {
    for nest in [
        "for (i = 1; i < n; i++) a[i] = a[i - 1];",
        "for (i = 0; i < n; i++) a[k[i]] = b[i];",
        "for (i = 0; i < n; i++) a[i * w] = b[i];",
        "for (i = 0; i < n; i++) a[i / 2] = b[i];",
        "for (i = 0; i < n; i++) a[(unsigned char)i] = b[i];",
        "for (i = 0; i <= n; i++) a[i + n] = a[i];",
        "for (i = 0; i < n; i++) put(a);",
        "for (i = 0; i < n; i++) { double *q = a; q[0] = i; }",
        "for (i = 0; i < n; i++) { double *q[1] = {a}; q[0][0] = i; }",
        "for (i = 0; i < n; i++) { int at = i; if (b[i] > 0) at = 0; a[at] = 1; }",
        "for (i = 0; i < n; i++) { if (b[i] > 0) t = b[i]; a[i] = t; }",
        "for (i = 0; i < n; i++) if (b[i] > 0) g = b[i];",
        "for (i = 0; i < n; i++) { if (b[i] > 0) break; a[i] = 1; }",
        "for (i = 0; i < k[0]; i++) k[i] = 3;",
        "for (j = 0; j < w; j++)\nfor (i = 0; i <= n; i++) a[j * n + i] = j;",
        "for (j = 0; j < w; j++)\nfor (i = 0; i < w; i++) a[j * n + i] = j;",
        "for (j = 0; j < w; j++) {\nfor (i = 0; i < n; i++) ; a[j * n + i] = a[j * n]; }",
        "for (j = 0; j < w; j++)\nfor (unsigned x = 8; x < 9; x--) a[j + x] = j;",
        "for (j = 0; j < 8; j++)\nfor (i = 0; i < 9; i++) m[j][i + 1] = m[j][i];",
        "for (j = 0; j < 8; j++) m[j][k[j]] = j;",
        "for (unsigned x = 0; x < 9; x++) a[x * 0x80000000u] = x;",
        "for (long x = 0; x < 9; x++) { int at = x * 0x100000000; a[at] = x; }",
        "for (unsigned x = n; x != -1u; x--) a[x] = 1;",
        "for (unsigned x = n; x <= n; x--) a[x] = 1;",
    ] {
        assert!(!is_proven(nest), "{nest}");
    }
}

#[test]
fn an_inner_loop_that_may_race_for_one_element_stays_in_its_thread() {
    let nest = |read: &str| {
        cuda(&format!(
            "#pragma acc parallel loop\nfor (i = 0; i < n; i++)\n#pragma acc loop\nfor (j = 0; j < 7; j++) {{\n\
             b[i * 7 + j] = {read};\nif (k[j])\n#pragma acc atomic\na[i] *= 2; }}"
        ))
    };
    assert!(nest("1").contains("work.y = ") && !nest("a[i]").contains("work.y = "), "{}", nest("1"));
}

#[test]
fn the_launcher_tests_what_a_proof_assumes() {
    let text = cuda("#pragma acc kernels\nfor (j = 0; j < 9; j++) for (i = w; i < n / 2; i++) m[j][i] = 1;");
    for condition in ["loops::Wide(w) >= 0;", "loops::Wide(n / 2) - 1 <= 8;"] {
        assert!(text.contains(&format!("work.assumptions_hold &= {condition}")), "{text}");
    }
}

#[test]
fn a_scalar_that_only_a_later_clause_reads_is_given_back() {
    let later = "#pragma acc parallel loop private(t) copy(a[0:w])\nfor (i = 0; i < n; i++) a[i] = t = 1;";
    assert!(cuda(&format!("#pragma acc kernels\nw = k[0];\n{later}")).contains("region.store(\"w\""));
}

#[test]
fn rows_are_checked_at_each_launch_unless_the_host_leaves_them_alone() {
    let steps = |host: &str| {
        cuda(&format!(
            "#pragma mint parallel\nwhile (w--) {{\n#pragma mint for\nfor (i = 0; i < n; i++) u[i][0][0] = 1;\n{host} }}"
        ))
    };
    assert!(steps("u = v;").contains("Rows::kFixed"));
    for host in ["u[0][1] = a;", "u[1]++;", "put(a);"] {
        assert!(steps(host).contains("Rows::kMayMove"), "{host}");
    }
}

#[test]
fn a_certain_dependence_in_a_marked_loop_is_refused_with_both_accesses() {
    let marked = |body: &str| format!("#pragma acc parallel loop\nfor (i = 1; i < n; i++) {body}");
    assert_refused(
        &marked("{\na[i] = 1;\nb[i] = a[i - 1]; }"),
        &["f.c:5: error", "writes `a[i]` at f.c:6", "reads `a[i - 1]` at f.c:7"],
    );
    assert_refused(&marked("t += a[i];"), &["writes `t`", "reads `t`", "reduction"]);
    assert_refused(&marked("for (j = 0; j < w; j++) b[j] += a[i];"), &["writes `b[j]`"]);
    assert_refused(
        &marked("\n#pragma acc loop vector\nfor (j = 1; j < 9; j++) m[i][j] = m[i][j - 1];"),
        &["f.c:7: error", "`m[i][j - 1]`"],
    );
    assert_refused(
        "#pragma mint for nest(all)\nfor (i = 1; i < n; i++) for (j = 1; j < n; j++) u[0][i][j] = u[0][i + 1][j];",
        &["`u[0][i][j]`", "`u[0][i + 1][j]`"],
    );
    // These are for the watch, since they may be right.
    for body in [
        "a[k[i]] = b[i];",
        "if (i % 2) a[i] = a[i - 1];",
        "a[i] = a[i + 100];",
        "for (j = k[i]; j < k[i + 1]; j++) a[j] = 0;",
    ] {
        assert!(cuda(&marked(body)).contains("loops::kPlain"), "{body}");
    }
}

#[test]
fn what_is_not_supported_is_refused_with_its_line() {
    let each = "\nfor (i = 0; i < n; i++) a[i] = 1;";
    for (directive, cause) in [
        ("acc serial", "`serial` is not supported"),
        ("acc host_data use_device(a)", "`host_data`"),
        ("acc parallel loop tile(4)", "`tile`"),
        ("acc parallel loop if(n)", "`if`"),
        ("acc parallel loop copyin(readonly: a[0:n])", "`readonly:`"),
        ("acc parallel loop copy(a)", "give a section"),
        ("acc parallel loop copy(a[0:])", "needs a length"),
        ("acc parallel loop copy(c[0:n])", "no variable `c`"),
        ("acc parallel loop copy(a[0:n]", "do not pair"),
        ("acc parallel loop collapse(2)", "asks for 2 loops"),
        ("acc parallel loop seq gang", "`seq` cannot"),
        ("acc parallel loop default(none)", "is in no clause"),
        ("acc parallel loop reduction(-:t)", "`reduction` starts"),
        ("acc loop", "in no `parallel`"),
        ("acc atomic", "none of the forms"),
        ("acc", "names no directive"),
        ("mint for nowait", "`nowait`"),
        ("mint for tile(16) chunksize(3)", "does not divide"),
        ("mint for tile(n)", "whole numbers"),
        ("mint copy(u, toDevice, n, n)", "needs 3 extents"),
        ("mint copy(a, there, n)", "the form is"),
    ] {
        assert_refused(&format!("#pragma {directive}{each}"), &["f.c:4: error", cause]);
    }
    for (body, cause) in [
        ("puts(\"x\");", "`puts` cannot run"),
        ("a[i] = deep(i);", "recurses"),
        ("a[i] = global();", "uses the global `g`"),
        ("{ static int calls; a[i] = calls; }", "a static variable"),
        ("{ double row[n]; row[0] = 1; }", "variable length"),
        ("a[i] = 2.0L * i;", "`long double`"),
        ("l[i] = l[i + n];", "has a pointer"),
        ("return;", "jumps out"),
        ("*a++ = 1;", "changes the host's pointer"),
        ("{\n#pragma acc update self(a[0:1])\n}", "cannot stand here"),
    ] {
        assert_refused(&format!("#pragma acc parallel loop\nfor (i = 0; i < n; i++) {body}"), &[cause]);
    }
    assert_refused("#pragma acc parallel private(t)\na[0] = t;", &["f.c:5: error", "`firstprivate` would"]);
    assert_refused("if (n)\n#pragma acc update self(a[0:1])\nn++;", &["must stand in braces"]);
    assert_refused(
        "#pragma acc parallel num_gangs(4) reduction(+:t)\nt += 1;",
        &["each of the `num_gangs` gangs"],
    );
}

#[test]
fn arguments_are_converted_as_in_c() {
    assert!(
        cuda("#pragma acc parallel loop\nfor (i = 0; i < n; i++) { float x = i; a[i] = sqrt(x); }")
            .contains("sqrt(((double)(x)))")
    );
}

#[test]
fn a_stencil_is_found_in_nested_and_in_flat_subscripts() {
    let nest = "#pragma mint for nest(all)\nfor (int z = 1; z < n; z++) for (j = 1; j < w - 1; j++) for (i = 1; i < n - 1; i++)";
    let nested = cuda(&format!(
        "{nest} v[z][j][i] = u[z - 1][j][i] + (u[z + 1][j][i] + u[z][j][i + 1] * u[z][j][i - 1]);"
    ));
    let flat = cuda(&format!(
        "{nest} {{ int c = (z * w + j) * n + i; b[c] = a[c - n * w] + (a[c + w * n] + a[c + 1] * a[c - 1]); }}"
    ));
    assert!(
        nested.contains("= u_zm1 + (u_zp1 + u_xp1 * u_xm1);") && nested.contains("__shared__"),
        "{nested}"
    );
    assert!(flat.contains("= a_zm1 + (a_zp1 + a_xp1 * a_xm1);"), "{flat}");
    // A read that may not be made could lie outside the array.
    assert!(
        !cuda(&format!("{nest} v[z][j][i] = z > 1 ? u[z - 2][j][i] + u[z][j][i] : 0;"))
            .contains("kRegisters")
    );
}

#[test]
fn a_pointer_with_no_clause_is_copied_only_where_its_reach_is_certain() {
    let host = |body: &str| {
        translated(&format!("#pragma acc parallel loop\nfor (i = 1; i < n; i++) {body}")).unwrap().host
    };
    assert!(host("a[i] = b[i - 1] + b[i + 1];").contains("{(long)n - 2 >= 0, 0, (long)n}"));
    for body in ["if (i % 2) a[i] = 1;", "put(a + i);"] {
        assert!(!host(body).contains("portproof_range_of"), "{body}");
    }
}
