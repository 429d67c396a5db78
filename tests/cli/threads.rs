//! What `migrate` does about code that counts on the way that a GPU runs its threads.

use crate::support::Folder;

fn kernel(body: &str) -> Folder {
    let start = "__global__ void k(const int* n, int* out) {\n__shared__ int s[128], tile[18][18];\nint t = threadIdx.x;";
    Folder::with(&[("k.cu", &format!("{start}\n{body}\n}}"))])
}

#[test]
fn what_nvcc_may_reorder_or_a_cpu_would_hang_on_is_refused_at_its_line() {
    let rows = [
        ("M19", "if (t < 32) { s[t] += s[t + 2]; s[t] += s[t + 1]; } out[t] = s[0];"),
        ("M19", "for (int d = 16; d; d /= 2) if (t < d) s[t] += s[t + d]; out[t] = s[0];"),
        ("M19", "s[t] = n[t]; out[t] = s[t + 1];"),
        ("M19", "if (t == 5) s[0] = n[t]; out[t] = s[0];"),
        ("M19", "if (n[t]) s[0] = 1; out[t] = s[0];"),
        ("M19", "out[blockIdx.x] += n[t];"),
        ("M20", "while (atomicCAS(out, 0, 1)) {} out[1]++; atomicExch(out, 0);"),
        ("M20", "while (atomicExch(s, 1) == 1) {} out[t] = 1; atomicExch(s, 0);"),
        ("M20", "if (t == 32) ((volatile int*)s)[0] = 1; while (!((volatile int*)s)[0]) {}"),
        ("M20", "while (__ldcv(n) == 0) {}"),
        ("M21", "if (t & 1) out[t] = __any_sync(~0u, n[t]); else out[t] = __any_sync(~0u, 0);"),
        ("M21", "if (t < 32) { s[t] = 1; __syncthreads(); } else { __syncthreads(); out[t] = s[0]; }"),
    ];
    for (code, body) in rows {
        let said = kernel(body).run("migrate k.cu --dry-run").text;
        assert!(said.contains(&format!("refused k [{code}]")) && said.contains("k.cu:4:"), "{body}\n{said}");
    }
}

#[test]
fn code_with_no_race_gets_no_barrier() {
    let bodies = [
        "out[t] += n[t]; out[t] *= 2;",
        "for (int i = t; i < n[0]; i += blockDim.x) out[i] += 1;",
        "s[2 * t] = 1; out[t] = s[2 * t + 1];",
        "s[t] = 1; s[t + blockDim.x] = 2; out[t] = s[t];",
        "if (t == 0) { out[0] += 1; out[1] = out[0]; }",
        "int y = threadIdx.y; tile[y + 1][t + 1] = n[t]; if (t == 0) tile[y + 1][0] = 0; if (t == 15) tile[y + 1][17] = 0;",
        "int seen = *out, old; do { old = seen; seen = atomicCAS(out, old, old * n[t]); } while (seen != old);",
    ];
    for body in bodies {
        let folder = kernel(body);
        folder.run("migrate k.cu -o .").ends(0, &[]);
        assert!(!folder.text("k.cl").contains("barrier("), "{}", folder.text("k.cl"));
    }
}

fn launched(body: &str, block: &str) -> Folder {
    let folder = kernel(body);
    let buffers = "[buffers]\nn = { type = \"i32\", shape = 64 }\nout = { type = \"i32\", shape = 64 }";
    folder.write(
        "k.toml",
        format!("format = 1\nsource = \"k.cu\"\nrun = 'launch(\"k\", 1, {block}, [n, out]);'\n{buffers}"),
    );
    folder
}

#[test]
fn threads_along_an_axis_that_the_kernel_ignores_update_once() {
    let folder = launched("out[t] += 3;", "[8, 4]");
    folder.run("run k.toml -o out").ends(0, &[]);
    assert_eq!(folder.read_npy::<i32>("out/out.npy")[..9], [3, 3, 3, 3, 3, 3, 3, 3, 0]);
}

#[test]
fn such_a_launch_is_refused_where_the_threads_would_also_count() {
    let body = "out[t] += 3; atomicAdd(out + 63, 1);";
    launched(body, "8").run("run k.toml").ends(0, &[]);
    let said = launched(body, "[8, 4]").run("run k.toml");
    assert!(said.code != 0 && said.text.contains("one thread along"), "{}", said.text);
}
