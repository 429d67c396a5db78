//! `portproof compare`.

use std::path::PathBuf;

use super::Output;
use crate::base::array::Scalar;
use crate::base::error::Error;
use crate::base::formats::{Format, OpenOptions};
use crate::base::text::{header, table};
use crate::base::verdict::Tolerance;
use crate::prove::check::result::text::{DRIFT_COLUMNS, conclusion, drift_cells};
use crate::prove::check::result::{Judgement, Status};
use crate::prove::compare;

/// Compare two files or folders of arrays from any program
#[derive(clap::Args)]
#[command(after_help = "\
With no limit given, integers must be equal, and floats may differ by 1e-5 (f32), 1e-12 (f64) or 2e-3 (f16),
both in relative L2 and as a share of the largest expected magnitude, with and without fill values and spikes.
With limits, an element passes if it meets any one of --absolute, --relative and --ulps, and the array must
meet --l2.

Examples:
  portproof compare cuda/image.npy sycl/image.npy
  portproof compare cuda/ sycl/ --l2 1e-4
  portproof compare a.bin b.bin --type f32 --shape 315,195")]
pub(super) struct Arguments {
    /// The reference: a .npy, .npz, SEG-Y, SU or raw file, or a folder of them
    expected: PathBuf,
    /// What is compared with it
    actual: PathBuf,
    /// The element type of raw files: i8 to i64, u8 to u64, f16, f32 or f64 [default: the other file's]
    #[arg(long = "type", alias = "dtype", value_name = "TYPE")]
    scalar: Option<Scalar>,
    /// The shape of raw files, slowest axis first, as 315,195 [default: the other file's, or flat]
    #[arg(long, value_parser = shape)]
    shape: Option<Extents>,
    /// Raw files are big-endian
    #[arg(long)]
    big_endian: bool,
    /// The format of both, if their extensions do not tell
    #[arg(long)]
    format: Option<Format>,
    /// Compare only this array of .npz files
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
    #[command(flatten)]
    tolerance: Tolerance,
}

/// An alias, since clap takes a plain `Vec` for an option that repeats.
type Extents = Vec<usize>;

fn shape(text: &str) -> Result<Extents, &'static str> {
    let extents =
        text.trim_matches(['(', ')', '[', ']', ',']).split([',', 'x']).map(|extent| extent.trim().parse());
    extents.collect::<Result<_, _>>().map_err(|_| "expected whole numbers with commas between them")
}

pub(super) fn run(arguments: &Arguments) -> Result<Output, Error> {
    let options = OpenOptions {
        format: arguments.format,
        member: arguments.member.clone(),
        raw_scalar: arguments.scalar,
        raw_shape: arguments.shape.clone(),
        raw_big_endian: arguments.big_endian,
    };
    let judgement = compare::compare(&arguments.expected, &arguments.actual, &options, arguments.tolerance)?;
    let status = Status::of([judgement.verdict]);
    let rows = judgement.observations.iter().map(|compared| {
        [vec![compared.name.clone()], drift_cells(&Judgement::of(vec![compared.clone()], None))].concat()
    });
    let mut text = table([header(&[&["array"], &DRIFT_COLUMNS])].into_iter().chain(rows));
    text.extend(judgement.reason.iter().map(|reason| format!("\n{reason}\n")));
    text.extend(judgement.notes.iter().map(|note| format!("note: {note}\n")));
    text += &format!(
        "\n{}\n",
        conclusion(status, judgement.observations.iter().map(|compared| compared.finding.verdict))
    );
    Ok(Output::new("compare", status, text, &judgement))
}
