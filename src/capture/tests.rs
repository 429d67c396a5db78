//! Captures a mock application, which plays the driver too, and reads damaged traces.

use std::process::Command;

use super::draft::CapturedCase;
use super::project::names;
use super::trace::Event;
use super::*;
use crate::device::backend::{Api, Selector};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/capture").join(path)
}

struct Mock(tempfile::TempDir);

impl Mock {
    fn build() -> Self {
        let mock = Self(files::scratch_folder().unwrap());
        let compile = |words: &str, source: Option<PathBuf>| {
            let mut compiler = Command::new("c++");
            assert!(
                compiler.current_dir(&mock.0).args(source).args(words.split(' ')).status().unwrap().success()
            );
        };
        compile(
            "-shared -fPIC -ldl -Wl,-soname,libcuda.so.1 -o libcuda.so.1",
            Some(fixture("mock/mock.cpp")),
        );
        compile("./libcuda.so.1 -Wl,-rpath,$ORIGIN -o app", None);
        mock
    }

    fn record(&self, arguments: &str, adjust: impl FnOnce(&mut LaunchSelection)) -> (u8, CaptureRecording) {
        let home = self.0.path();
        let command =
            [home.join("app").into()].into_iter().chain(arguments.split(' ').map(Into::into)).collect();
        let application = Application { command, cupti: Some(home.join("libcuda.so.1")), is_diverted: true };
        let build = AppBuild {
            inputs: vec![fixture("mock")],
            compile_commands: None,
            flags: vec![],
            has_flags: true,
        };
        let mut selection = LaunchSelection {
            kernels: vec![],
            launches: Some(1..=1 << 40),
            most_bytes: 1 << 30,
            trusts_nothing: false,
        };
        adjust(&mut selection);
        let folder = tempfile::tempdir_in(home).unwrap().keep();
        let (ending, recording) =
            record(&application, &build, &selection, &host(), [&folder, &folder.join("case")]).unwrap();
        (ending.code(), recording.unwrap())
    }
}

fn host() -> Device {
    Selector::any(Api::Host).first().unwrap()
}

/// Plays the mock's kernels over a trace, and gives how many of the application's results that met.
#[track_caller]
fn results_met(CaptureRecording { trace, contents, .. }: &CaptureRecording) -> usize {
    let mut memory: Vec<Vec<u8>> =
        trace.buffers.iter().map(|b| contents.whole(b.start.unwrap()).unwrap()).collect();
    let byte = |(buffer, offset): trace::Spot| offset * trace.buffers[buffer].element.bytes();
    let word = |bytes: &[u8], at: usize| bytemuck::pod_read_unaligned::<u32>(&bytes[at..][..4]);
    let mut met = 0;
    for event in &trace.events {
        match event {
            Event::Write { to, content } => {
                memory[to.0][byte(*to)..][..content.bytes].copy_from_slice(&contents.whole(*content).unwrap())
            }
            &Event::Copy { to, from, count } => {
                let bytes = memory[from.0][byte(from)..][..byte((from.0, count))].to_vec();
                memory[to.0][byte(to)..][..bytes.len()].copy_from_slice(&bytes);
            }
            Event::Launch { arguments: trace::CapturedValue { bytes, links }, block, .. } => {
                let (to, keys) = (links[links.len() - 1].to, trace.buffers.iter().position(|b| b.is_symbol));
                if links.len() == 1 {
                    for half in memory[to.0][byte(to)..].chunks_mut(2).take(block[0] as usize) {
                        half.copy_from_slice(
                            &bytemuck::pod_read_unaligned::<u16>(half).wrapping_add(3).to_le_bytes(),
                        );
                    }
                    continue;
                }
                let salt = word(bytes, 24) ^ word(&memory[keys.unwrap()], word(bytes, 24) as usize % 2 * 4);
                for at in (0..word(bytes, 16) as usize).map(|thread| 4 * thread) {
                    let (old, input) = (word(&memory[to.0], byte(to) + at), word(&memory[links[0].to.0], at));
                    let new = old.wrapping_mul(31).wrapping_add(input).wrapping_add(salt);
                    memory[to.0][byte(to) + at..][..4].copy_from_slice(&new.to_le_bytes());
                }
            }
            Event::Result { buffer, content } => {
                assert_eq!(memory[*buffer], contents.whole(*content).unwrap(), "result {met}");
                met += 1;
            }
            Event::Set { .. } => panic!("the mock has no pointer in a symbol"),
            Event::Stir { .. } | Event::Observe { .. } => panic!("a trace has no epilogue"),
        }
    }
    met
}

#[track_caller]
fn assert_noted(recording: &CaptureRecording, parts: &[&str]) {
    let notes = recording.trace.notes.join("\n");
    parts.iter().for_each(|part| assert!(notes.contains(part), "no `{part}` in:\n{notes}"));
}

#[test]
fn a_trace_holds_all_that_its_launches_saw_however_the_capture_ends() {
    let mock = Mock::build();
    let (code, whole) = mock.record("1 3000", |_| ());
    assert!(code == 0 && results_met(&whole) > 100, "{:?}", whole.trace.notes);
    let threads = |event: &Event| if let Event::Launch { block, .. } = event { Some(block[0]) } else { None };
    assert_eq!(
        Vec::from_iter(whole.trace.events.iter().filter_map(threads).take(2)),
        [5, 7],
        "the graph's nodes"
    );
    assert_noted(&whole, &["`gemm_32x32`: not captured, since it has no source", "CUDA graphs"]);

    let (code, crashed) = mock.record("2 200 abort", |selection| selection.kernels = vec!["m*x".into()]);
    assert!(code == 134 && results_met(&crashed) > 10);
    assert!(matches!(crashed.trace.events.last(), Some(Event::Result { .. })));
    assert_noted(&crashed, &["SIGABRT", "`bump<3>`: not captured, since it is not selected"]);

    let (_, window) = mock.record("3 500", |selection| {
        (selection.launches, selection.kernels) = (Some(101..=120), vec!["mix".into()])
    });
    assert!(window.trace.launches() == 20 && results_met(&window) > 0);

    let (_, sample) = mock.record("1 9000", |selection| selection.launches = None);
    assert!(results_met(&sample) > 50 && (1000..1100).contains(&sample.trace.launches()));
    assert_noted(&sample, &["as a sample of each kernel and shape"]);
    assert_eq!(Vec::from_iter(sample.trace.uncaptured.keys()), ["gemm_32x32", "graphs"]);

    let (code, full) = mock.record("1 3000", |selection| selection.most_bytes = 100_000);
    assert!(code == 0 && results_met(&full) > 0 && full.trace.launches() < whole.trace.launches());
    assert_noted(&full, &["size limit", "growing intervals"]);
}

#[test]
fn a_damaged_trace_is_refused_or_drafted_and_never_panics() {
    let (folder, whole) =
        (files::scratch_folder().unwrap(), files::read_text(&fixture("features/trace.json")).unwrap());
    std::fs::copy(fixture("features/contents.bin"), folder.path().join("contents.bin")).unwrap();
    let digits: Vec<usize> = whole.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at).collect();
    let digits: Vec<usize> = digits.into_iter().filter(|&at| ":,[".contains(&whole[at - 1..at])).collect();
    let (mut random, mut refused) = (crate::base::random::Random::new(8, 0), 0);
    for round in 0..120 {
        // Types and buffers come first, and are few.
        let at =
            digits[random.integer(0, if round % 2 == 0 { 150 } else { digits.len() as i128 - 1 }) as usize];
        let number = ["0", "3", "77", "4294967295", "1844674407370955161", "-"][round / 2 % 6];
        std::fs::write(
            folder.path().join("trace.json"),
            format!("{}{number}{}", &whole[..at], &whole[at + 1..]),
        )
        .unwrap();
        match Trace::load(folder.path()) {
            Ok((trace, contents)) => drop(CapturedCase::new(&trace, &trace.events, &contents, folder.path())),
            Err(error) => refused += usize::from(error.message.contains("is damaged")),
        }
    }
    assert!((30..120).contains(&refused), "{refused}");
}

#[test]
fn kernels_get_the_names_that_a_case_gives_them() {
    let names = [
        ("_ZN4blas3sumIfLj64EEEv4ViewIT_EPS2_", "blas::sum<float, 64>"),
        ("_Z1kILb1ELin3EEvv", "k<true, -3>"),
        ("__nv_static_21__9287fd4e_4_s_cu_main__ZN32_GLOBAL__N__9287fd4e_4_s_cu_main2akEPi", "ak"),
        ("f", "f"),
    ];
    for (mangled, name) in names {
        let whole = names::demangled(mangled);
        assert_eq!(crate::source::kernel_names::split_overload(&whole).map_or(&*whole, |both| both.0), name);
    }
    assert_eq!(names::demangled("_Z1ki"), "k(int)");
    let fits = ["sum", "blas::sum", "blas::sum<float,64>", "s*", "*64>", "su", "sum*x"];
    assert_eq!(
        fits.map(|pattern| names::matches(pattern, names[0].1)),
        [true, true, true, true, true, false, false]
    );
}
