//! Textures, pointers in structs and bfloat16, through the command line. `tests/textures` says what was recorded.

use std::io::Read;

use crate::support::{Folder, checkout, checkout_text, has_gpu};

/// A folder with a case from the checkout as `case.toml`, and its source.
fn copy_of(case: &str, source: &str) -> Folder {
    let name = source.rsplit('/').next().unwrap();
    Folder::with(&[
        ("case.toml", &checkout_text(&format!("tests/{case}.toml"))),
        (name, &checkout_text(&format!("tests/{source}"))),
    ])
}

/// The values of a .npy file, as bytes.
fn data(file: &[u8]) -> &[u8] {
    &file[10 + usize::from(u16::from_le_bytes([file[8], file[9]]))..]
}

fn assert_gives_the_recording(case: &str, source: &str) {
    let folder = copy_of(case, source);
    let mut archive =
        zip::ZipArchive::new(std::fs::File::open(checkout(&format!("tests/{case}.npz"))).unwrap()).unwrap();
    assert!(!archive.is_empty());
    let sides = ["--on host", "--port migrated"].into_iter().chain(has_gpu(case).then_some("--on cuda"));
    for (number, side) in sides.enumerate() {
        folder.run(&format!("run case.toml {side} --math strict --out {number}")).ends(0, &[]);
        for index in 0..archive.len() {
            let (mut member, mut recorded) = (archive.by_index(index).unwrap(), Vec::new());
            member.read_to_end(&mut recorded).unwrap();
            let name = member.name().unwrap().into_owned();
            let computed = folder.read(&format!("{number}/{name}"));
            let (computed, recorded) = (data(&computed), data(&recorded));
            assert_eq!(computed.len(), recorded.len(), "{name} with {side}");
            let first = computed.iter().zip(recorded).position(|(ours, theirs)| ours != theirs);
            assert_eq!(first, None, "the byte at which {name} differs with {side}");
        }
    }
}

#[test]
fn every_mode_and_format_is_sampled_as_a_gpu_did() {
    assert_gives_the_recording("textures/sampling", "textures/sampling.cu");
}

#[test]
fn large_textures_are_addressed_as_a_gpu_did() {
    assert_gives_the_recording("textures/large", "textures/sampling.cu");
}

#[test]
fn structs_variables_references_and_surfaces_give_what_a_gpu_gave() {
    assert_gives_the_recording("textures/holders", "textures/holders.cu");
}

#[test]
fn bfloat16_arithmetic_gives_what_a_gpu_gave() {
    assert_gives_the_recording("host/bfloat16", "host/bfloat16.cu");
}

const SMALL_CU: &str = "#define width 3
struct Pair { const float* from; float* to; };
__device__ float* extra;
texture<float, 1> table;
__global__ void twice(Pair pair) { pair.to[threadIdx.x] = width * pair.from[threadIdx.x]; }
__global__ void fetch(float* out, cudaTextureObject_t line) {
    out[threadIdx.x] = tex1Dfetch<float>(line, threadIdx.x) + width * tex1Dfetch(table, threadIdx.x) + extra[threadIdx.x];
}
__global__ void draw(cudaSurfaceObject_t canvas, float* out) { surf1Dwrite(1.0f, canvas, 4 * threadIdx.x); }
__global__ void move() { ++extra; }
";

fn small(script: &str) -> Folder {
    let case = format!(
        "format = 1\nsource = 'k.cu'\nrun = '''\n{script}\n'''\n\
         structs.Pair = {{ from = 'f32*', to = 'f32*' }}\n\
         symbols = {{ extra = {{ type = 'f32*' }}, table = {{ type = 'texture' }} }}\n\
         [buffers]\n\
         a = {{ type = 'f32', shape = 8, uniform = [1, 2] }}\n\
         b = {{ type = 'f32', shape = 8, uniform = [3, 4] }}\n\
         out = {{ type = 'f32', shape = 8 }}\n\
         bytes = {{ type = 'u8', shape = [2, 4] }}\n\
         wide = {{ type = 'f64', shape = 8 }}\n"
    );
    Folder::with(&[("k.cu", SMALL_CU), ("case.toml", &case)])
}

const FETCH: &str =
    "write(extra, b); write(table, linear_texture(a)); launch(\"fetch\", 1, 8, [out, linear_texture(b)]);";

#[test]
fn what_a_kernel_writes_through_a_struct_is_judged() {
    let folder = small("launch(\"twice\", 1, 8, [Pair(#{ from: a, to: out })]);");
    folder.edit("k.cu", "__global__ void move() { ++extra; }", "");
    folder.run("check case.toml --math strict").ends(0, &["identical"]);
    folder.run("migrate k.cu -o port").ends(0, &[]);
    folder.edit("port/k.cl", "* pair.from", "+ pair.from");
    folder.run("check case.toml --math strict --port port/k.cl").ends(1, &["diverged"]);
}

#[test]
fn a_port_by_hand_may_take_plain_pointers_for_textures_and_pointer_variables() {
    let folder = small(&format!("{FETCH} swap(a, b); launch(\"fetch\", 1, 4, [out, linear_texture(b)]);"));
    let port = "__kernel void fetch(__global float* out, __global float* line, __global float* table, __global float* extra)\n\
        { int i = get_local_id(0); out[i] = line[i] + 3 * table[i] + extra[i]; }";
    folder.write("k.cl", port);
    folder.run("check case.toml --math strict --port k.cl").ends(0, &["identical"]);
}

#[test]
fn one_parameter_takes_an_offset_then_a_whole_buffer_then_null() {
    let folder = small(
        "for from in [a + 4, b, (), a] { launch(\"twice\", 1, 4, [Pair(#{ from: from, to: out })]); observe(out); }",
    );
    folder.edit("k.cu", "__global__ void move() { ++extra; }", "");
    folder.edit("k.cu", "{ pair.to", "{ if (pair.from) pair.to");
    folder.run("check case.toml --math strict").ends(0, &["identical"]);
}

#[test]
fn a_users_macro_does_not_reach_the_sampling_code() {
    let folder = small(FETCH);
    folder.edit("k.cu", "__global__ void move() { ++extra; }", "");
    // Nor are its branches the user's to reach.
    folder.run("check case.toml --math strict").ends(0, &["identical", "every line ran"]);
}

#[test]
fn what_no_gpu_would_make_is_refused_when_the_case_loads() {
    for (script, cause) in [
        ("texture(wide);", "declare it as i32x2"),
        ("texture(a, #{ filtre: \"linear\" });", "did you mean `filter`"),
        ("texture(a, #{ address: \"repeat\" });", "\"wrap\""),
        ("texture(bytes, #{ filter: \"linear\" });", "a linear filter needs floats"),
        ("texture(a, #{ read: \"normalized_float\" });", "only 8- and 16-bit integers"),
        ("texture(a + 1);", "spans 8 elements, and `a` has 7"),
        ("texture(bytes, #{ pitch: 3 });", "the pitch is 3"),
        ("texture(bytes, #{ pitch: 5 });", "spans 9 elements"),
        ("texture(a, #{ shape: [0, 2] });", "not 0"),
        ("texture(a, #{ shape: 1 << 40 });", "use `linear_texture`"),
        ("texture(a, #{ layered: true });", "a layered one 2 or 3"),
        ("linear_texture(a, #{ filter: \"linear\" });", "no option `filter`"),
        ("Pair(#{ from: wide, to: out });", "a `f32*` cannot point to `wide`"),
        ("Pair(#{ from: 0, to: out });", "`()` for a null pointer"),
        ("write(table, a);", "expected a texture"),
        ("fill(extra, 0);", "only `write` sets"),
    ] {
        small(script).run("run case.toml --on host").ends(2, &[cause]);
    }
    let folder = small("");
    folder.edit("case.toml", "type = 'f64'", "type = 'texture'");
    folder.run("run case.toml --on host").ends(2, &["a buffer cannot hold textures"]);
}

#[test]
fn a_launch_that_a_gpu_would_get_wrong_or_trap_on_gives_no_result() {
    for (script, cause) in [
        (FETCH.replace("linear_texture(b)", "texture(b)"), "tex1Dfetch reads what `linear_texture` makes"),
        (FETCH.replace("linear_texture(b)", "linear_texture(bytes)"), "integers is read as floats"),
        (FETCH.replace("linear_texture(a)", "()"), "a texture or surface is null"),
        (FETCH.replace("write(extra, b)", "write(extra, b + 9)"), "would pass its end"),
        (FETCH.replace("linear_texture(b)", "linear_texture(out + 1)"), "k.cu:7: two threads"),
        ("launch(\"draw\", 1, 9, [surface(a), out]);".into(), "outside its bounds"),
        ("launch(\"draw\", 1, 8, [surface(a), a]);".into(), "cannot also have a pointer"),
        (
            "write(extra, a); launch(\"move\", 1, 1, []); swap(a, b); launch(\"move\", 1, 1, []);".into(),
            "cannot follow the swap",
        ),
    ] {
        let ran = small(&script).run("run case.toml --on host");
        assert!(ran.code != 0 && ran.text.contains(cause), "{script}: {}", ran.text);
    }
}

#[test]
fn mipmaps_and_cubemaps_are_refused_by_name() {
    let source = "__global__ void k(float* x, cudaTextureObject_t t) { *x = texCubemap<float>(t, 1, 0, 0); }\n\
        __global__ void m(float* x, cudaTextureObject_t t) { *x = tex2DLod<float>(t, 1, 0, 0); }";
    Folder::with(&[("k.cu", source)])
        .run("migrate k.cu -o port")
        .ends(1, &["M07", "mipmaps, cubemaps", "2 refused"]);
}

#[test]
fn a_draft_with_textures_and_pointers_gives_a_verdict_once_it_is_confirmed() {
    let source = "struct Grid { int n; const float* u; float* next; };\n\
        texture<uchar4, 2, cudaReadModeNormalizedFloat> picture;\n\
        __device__ float* gains;\n\
        __global__ void k(Grid grid, cudaTextureObject_t ids, int n) {\n\
            int i = blockIdx.x * blockDim.x + threadIdx.x;\n\
            if (i < n) grid.next[i] = grid.u[i] * gains[i] + tex2D(picture, i, 3).y + tex1Dfetch<int2>(ids, i).y;\n\
        }";
    let folder = Folder::with(&[("k.cu", source)]);
    folder.run("init k.cu").ends(0, &["give each the options"]);
    let case = folder.text("k.toml");
    for part in ["u = \"f32*\"", "linear_texture(ids_texels)", "\"i32x2\"", "\"u8x4\"", "write(gains, "] {
        assert!(case.contains(part), "no `{part}` in:\n{case}");
    }
    folder.edit("k.toml", "unproven =", "# unproven =");
    folder.run("check k.toml --math strict").ends(0, &["identical"]);
}

#[test]
fn a_case_holds_bfloat16_as_numbers() {
    let source = "#include <cuda_bf16.h>\n\
        __global__ void k(const __nv_bfloat16* x, const __nv_bfloat16* f, __nv_bfloat162* y, __nv_bfloat16 gain) \
        { y[threadIdx.x] = __halves2bfloat162(x[threadIdx.x] * gain, f[threadIdx.x]); }";
    let case = "format = 1\nsource = 'k.cu'\n\
        run = 'write(x + 1, x[0] - 4.5); launch(\"k\", 1, 2, [x, f, y, bf16(-2.001)]);'\n\
        [buffers]\n\
        x = { type = 'bf16', values = [1.5, 0] }\n\
        f = { type = 'bf16', file = 'f.npy' }\n\
        y = { type = 'bf16x2', shape = 2, uniform = [-1, 1] }\n";
    let folder = Folder::with(&[("k.cu", source), ("case.toml", case)]);
    folder.write_npy("f.npy", "<f4", false, "(2,)", &[257f32, -259.0]);
    for side in ["--on host", "--port migrated"] {
        folder.run(&format!("run case.toml {side} --out out")).ends(0, &[]);
        assert_eq!(folder.read_npy::<f32>("out/y.npy"), [-3.0, 256.0, 6.0, -260.0]);
    }
}
