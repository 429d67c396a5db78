use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn checkout_text(path: &str) -> String {
    std::fs::read_to_string(checkout(path)).unwrap()
}

/// `text` with one change, which must find its place.
#[track_caller]
pub fn edited(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "`{from}` is not in the text");
    text.replacen(from, to, 1)
}

pub fn binary() -> Command {
    Command::new(env!("CARGO_BIN_EXE_portproof"))
}

/// A scratch folder to run the binary in. Its name has a space and an accent, as users' do.
pub struct Folder(tempfile::TempDir);

pub struct Ran {
    pub code: i32,
    /// Standard output, and then standard error.
    pub text: String,
    pub stdout: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("mes données ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// A copy of a built-in case and its ports, which the case's name then means.
    pub fn with_case(name: &str) -> Self {
        let folder = Self::with(&[]);
        for own in ["reference_cuda", "ports"].map(|top| format!("{top}/{name}")) {
            for file in std::fs::read_dir(checkout(&own)).unwrap() {
                let path = format!("{own}/{}", file.unwrap().file_name().display());
                folder.write(&path, checkout_text(&path));
            }
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A path as an argument.
    pub fn at(&self, name: &str) -> String {
        self.path(name).display().to_string()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        self.write(name, edited(&self.text(name), from, to));
    }

    /// `descr` and `shape` are as NumPy writes them.
    pub fn write_npy<T: bytemuck::Pod>(
        &self,
        name: &str,
        descr: &str,
        fortran: bool,
        shape: &str,
        values: &[T],
    ) {
        let order = if fortran { "True" } else { "False" };
        let header = format!(
            "{:<117}\n",
            format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}")
        );
        self.write(
            name,
            [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), bytemuck::cast_slice(values)].concat(),
        );
    }

    pub fn read_npy<T: npyz::Deserialize>(&self, name: &str) -> Vec<T> {
        npyz::NpyFile::new(&self.read(name)[..]).unwrap().into_vec().unwrap()
    }

    /// Runs portproof with the words of `line`.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line, |_| ())
    }

    pub fn run_with(&self, line: &str, adjust: impl FnOnce(&mut Command)) -> Ran {
        let mut command = binary();
        adjust(self.prepare(&mut command, line));
        Ran::of(&mut command)
    }

    /// As [`Self::run`], with a command that starts portproof.
    pub fn run_as(&self, command: &mut Command, line: &str) -> Ran {
        Ran::of(self.prepare(command, line))
    }

    /// Nothing that the user has tuned may reach a test.
    pub fn prepare<'a>(&self, command: &'a mut Command, line: &str) -> &'a mut Command {
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env("XDG_DATA_HOME", self.path("data"))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::from_output(command.output().unwrap())
    }

    pub fn from_output(output: std::process::Output) -> Self {
        let stdout = String::from_utf8(output.stdout).unwrap();
        let text = format!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
        Ran {
            code: output.status.code().unwrap_or_else(|| panic!("portproof was killed:\n{text}")),
            text,
            stdout,
        }
    }

    /// Checks the exit code, and that the output has each of `parts`.
    #[track_caller]
    pub fn ends(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        parts.iter().for_each(|part| assert!(self.text.contains(part), "no `{part}` in:\n{}", self.text));
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The rows of every case of `check --json`.
    pub fn rows(&self) -> Vec<Value> {
        self.json()["cases"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|case| case["results"].as_array().unwrap().clone())
            .collect()
    }

    /// Each row as `port mode verdict`.
    pub fn verdicts(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| ["port", "math", "verdict"].map(|key| row[key].as_str().unwrap()).join(" "))
            .collect()
    }
}

/// Says that a test is left out, past the test harness's capture.
pub fn skip(test: &str, why: &str) {
    std::io::Write::write_all(&mut std::io::stderr(), format!("SKIPPED {test}: {why}\n").as_bytes()).unwrap();
}

/// Whether there is an NVIDIA GPU. If not, the test is skipped, or fails if `PORTPROOF_REQUIRE_GPU` is set.
pub fn has_gpu(test: &str) -> bool {
    let lack = Folder::with(&[]).run("devices --json").json()["unavailable"]["cuda"].take();
    if !lack.is_null() {
        assert!(std::env::var_os("PORTPROOF_REQUIRE_GPU").is_none(), "{test} needs an NVIDIA GPU: {lack}");
        skip(test, "there is no NVIDIA GPU");
    }
    lack.is_null()
}

/// Leaves a command neither a C++ compiler nor CUDA's devices.
pub fn without_a_reference(command: &mut Command) {
    command.env("CXX", "/nonexistent").env("CUDA_VISIBLE_DEVICES", "");
}

pub const SCALE_CU: &str = "#include \"gain.h\"
__global__ void scale(const float* x, float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + GAIN;
}
";

pub const SCALE_CL: &str = "#include \"gain.h\"
__kernel void scale(__global const float* x, __global float* y, float a, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] = a * x[i] + GAIN;
}
";

pub const SCALE_CASE: &str = r#"format = 1
source = "k.cu"
run = '''
launch("scale", ceil_div(n, 64), 64, [x, y, 0.3, n]);
'''

[params]
n = 1000

[buffers]
x = { type = "f32", shape = ["n"], uniform = [-1, 1] }
y = { type = "f32", shape = ["n"] }

[ports]
mine = "k.cl"
"#;

/// A small case with a right port.
pub fn scale() -> Folder {
    Folder::with(&[
        ("k.cu", SCALE_CU),
        ("k.cl", SCALE_CL),
        ("gain.h", "#pragma once\n#define GAIN 0.7f\n"),
        ("k.toml", SCALE_CASE),
    ])
}
