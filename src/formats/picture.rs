//! Grey-scale pictures of seismic images: zero is mid-grey, positive is light, and depth runs down.

use std::io::{self, Write};
use std::iter::repeat_n;
use std::path::Path;

use crate::files::{self, FileError};

/// Small images are enlarged to about this many pixels across.
const TARGET_WIDTH: usize = 1000;
/// Enlarging stops at this height, so that a few long traces do not make a vast picture.
const MAX_ENLARGED_HEIGHT: usize = 4000;
/// The palette is the greys from black to white, an odd number so that zero has its own, then magenta.
const MID_GREY: f32 = 127.0;
const NON_FINITE: u8 = 255;
const MAGENTA: [u8; 3] = [255, 0, 255];

/// Draws `values`, stored `[nx][nz]`, and gives the magnitude at which the greys saturate.
pub(crate) fn write_png(path: &Path, values: &[f32], nx: usize, nz: usize) -> Result<f32, FileError> {
    assert_eq!(values.len(), nx * nz, "the values do not fit {nx} x {nz}");
    let clip = clip_of(values);
    files::write_with(path, |out| {
        if values.is_empty() || nx.max(nz) > i32::MAX as usize {
            return Err(io::Error::other(format!("a PNG cannot be {nx} x {nz} pixels")));
        }
        let zoom = ((TARGET_WIDTH + nx / 2) / nx).min(MAX_ENLARGED_HEIGHT / nz).max(1);
        let mut encoder = png::Encoder::new(out, (nx * zoom) as u32, (nz * zoom) as u32);
        let greys = (0..NON_FINITE).map(|level| [(f32::from(level) * 127.5 / MID_GREY).round() as u8; 3]);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(greys.chain([MAGENTA]).flatten().collect::<Vec<_>>());
        let mut writer = encoder.write_header()?;
        let mut pixels = writer.stream_writer()?;
        for z in 0..nz {
            let across = values[z..].iter().step_by(nz);
            let row: Vec<u8> = across.flat_map(|&value| repeat_n(shade(value, clip), zoom)).collect();
            (0..zoom).try_for_each(|_| pixels.write_all(&row))?;
        }
        pixels.finish()?;
        Ok(writer.finish()?)
    })?;
    Ok(clip)
}

/// The 99th percentile of the finite magnitudes, or their maximum if that would hide a sparse image.
fn clip_of(values: &[f32]) -> f32 {
    let mut magnitudes: Vec<f32> = values.iter().filter(|v| v.is_finite()).map(|v| v.abs()).collect();
    if magnitudes.is_empty() {
        return 0.0;
    }
    let rank = (magnitudes.len() * 99).div_ceil(100) - 1;
    let (_, &mut percentile, above) = magnitudes.select_nth_unstable_by(rank, f32::total_cmp);
    if percentile > 0.0 { percentile } else { above.iter().copied().fold(0.0, f32::max) }
}

fn shade(value: f32, clip: f32) -> u8 {
    if !value.is_finite() {
        return NON_FINITE;
    }
    let level = if clip > 0.0 { (value / clip).clamp(-1.0, 1.0) } else { 0.0 };
    (MID_GREY + (level * MID_GREY).round()) as u8
}
