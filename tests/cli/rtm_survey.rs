//! `portproof rtm` on users' files.

use crate::support::Folder;

const PARAMETERS: &str = "tmpdir=out\nvpfile=v.bin\nnx=41\nnz=40\nnt=400\ndx=10.\ndz=10.\ndt=0.001\nfpeak=30.\nns=2\nfsx=10\nds=20\nnxb=20\nnzb=20\n";

fn velocity() -> Vec<f32> {
    (0..41 * 40).map(|i| if i % 40 < 22 { 2000.0 } else { 3000.0 }).collect()
}

pub fn survey() -> Folder {
    let folder = Folder::with(&[("s.par", PARAMETERS)]);
    folder.write("v.bin", bytemuck::cast_slice(&velocity()));
    folder
}

#[test]
fn every_format_and_spelling_gives_the_same_image() {
    let folder = survey();
    folder.run("rtm s.par").ends(0, &["modelled from vpfile"]);
    let image = folder.read("out/dir.image");
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, f32>(&image), folder.read_npy::<f32>("out/image.npy"));
    assert!(image.iter().any(|&byte| byte != 0) && folder.read("out/image.png").starts_with(b"\x89PNG"));

    folder.write_npy(
        "v.npy",
        "<f8",
        false,
        "(41, 40)",
        &velocity().into_iter().map(f64::from).collect::<Vec<_>>(),
    );
    let untidy = format!(
        "\u{feff}# a survey\r\n\r\n{}iss=0\r\nvendor = x\r\n",
        PARAMETERS.replace('=', " = ").replace('\n', "  \r\n")
    );
    folder.write("untidy.par", untidy.replace("v.bin", "\"v.npy\""));
    for data in ["d.bin", "d.npy", "d.sgy"] {
        folder.run(&format!("rtm s.par --make-data --set datfile={data}")).ends(0, &[]);
        folder
            .run(&format!("rtm untidy.par --set datfile={data} --out other"))
            .ends(0, &["`vendor` is not a parameter"]);
        assert!(folder.read("other/dir.image") == image, "{data}");
    }
    folder.run("rtm s.par --make-data --set datfile=d.bin").ends(2, &["--force"]);
    folder.run("rtm s.par --make-data --force --set datfile=v.bin").ends(2, &["it is an input"]);
    folder.run("rtm s.par --set datfile=d.sgy --set dt=0.0005").ends(2, &["0.001 s apart"]);
}

#[test]
fn coordinates_that_contradict_the_parameters_are_refused() {
    let folder = survey();
    folder.edit("s.par", "nt=400", "nt=41\ndatfile=d.sgy");
    folder.edit("s.par", "dx=10.", "dx=40");
    folder.run("rtm s.par --make-data").ends(0, &[]);
    let run = |options: &str| folder.run(&format!("rtm s.par {options}"));
    run("--set dx=25").ends(2, &["d.sgy: its receivers are 40 m apart, but dx is 25"]);
    run("--set ds=19").ends(2, &["shot 1 is 1200 m from the first receiver", "is 1160 m"]);
    assert!(!folder.path("out").exists());
    run("--set dx=25 --ignore-coordinates").ends(0, &["were ignored"]);

    let mut file = folder.read("d.sgy");
    folder.write("d.su", &file[3600..]);
    run("--set datfile=d.su --set fsx=11").ends(2, &["d.su: shot 0 is 400 m from the first receiver"]);
    file[3254..3256].copy_from_slice(&2u16.to_be_bytes());
    folder.write("d.sgy", &file);
    run("").ends(2, &["12.192 m apart", "in feet"]);
    run("--set dx=12.192").ends(0, &[]);

    // The first gather as a model of 41 by 41 cells, with its receivers' x as CDP x.
    let trace_bytes = 240 + 4 * 41;
    file.truncate(3600 + 41 * trace_bytes);
    for trace in file[3600..].chunks_exact_mut(trace_bytes) {
        trace.copy_within(80..84, 180);
        trace[240..].copy_from_slice(&2000f32.to_be_bytes().repeat(41));
    }
    folder.write("v.sgy", &file);
    run("--set vpfile=v.sgy --set nz=41").ends(2, &["v.sgy: its traces are 12.192 m apart, but dx is 40"]);
}

#[test]
fn a_cpu_gets_its_own_port_which_images_as_the_plain_one_does() {
    let folder = survey();
    let ran = folder.run("rtm s.par --on opencl:0 --math strict --json").ends(0, &[]).json();
    assert_eq!(ran["port"] == "cpu", ran["device"]["kind"] == "cpu", "{ran}");
    folder.run("rtm s.par --on opencl:0 --math strict --port migrated --out other").ends(0, &[]);
    assert!(folder.read("other/dir.image") == folder.read("out/dir.image"));
}

#[test]
fn a_padded_velocity_takes_the_place_of_the_random_border() {
    let folder = survey();
    folder.run("rtm s.par").ends(0, &[]);
    folder.write("ext.bin", bytemuck::cast_slice(&vec![2000f32; 2 * 81 * 80]));
    folder.run("rtm s.par --set vel_ext_file=ext.bin --out other").ends(0, &[]);
    assert!(folder.read("other/dir.image") != folder.read("out/dir.image"));
}

#[test]
fn what_cannot_be_imaged_is_refused_with_the_numbers() {
    let folder = survey();
    folder.write_npy("turned.npy", "<f4", false, "(40, 41)", &velocity());
    folder.write("km.bin", bytemuck::cast_slice(&[2f32; 41 * 40]));
    let settings = [
        "dt=0.0018",
        "nz=39",
        "ns=3",
        "gz=40",
        "order=5",
        "dx=2,5",
        "vpfile=turned.npy",
        "vpfile=km.bin",
        "datfile=v.bin",
        "fpeek=1",
    ];
    let messages = settings.map(|setting| {
        format!("{setting}\n{}", folder.run(&format!("rtm s.par --set {setting}")).ends(2, &[]).text)
    });
    insta::assert_snapshot!(messages.join("\n"));
    folder.edit("s.par", "nzb=20", "nzb 20");
    folder.run("rtm s.par").ends(2, &["s.par:14", "not `key=value`"]);
}
