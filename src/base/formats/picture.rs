//! Grey-scale pictures of seismic images: zero is mid-grey, positive is light, and depth runs down.

use std::io::{self, Write};
use std::iter::repeat_n;
use std::path::Path;

use crate::base::files::{FileError, Staged};

/// Small images are enlarged to about this many pixels across.
const TARGET_WIDTH: usize = 1000;
/// Enlarging stops at this height, so that a few long traces do not make a vast picture.
const MAX_ENLARGED_HEIGHT: usize = 4000;
/// The palette is the greys from black to white, an odd number so that zero has its own, then magenta.
const MID_GREY: f32 = 127.0;
const NON_FINITE: u8 = 255;
const MAGENTA: [u8; 3] = [255, 0, 255];

/// Draws `values`, stored `[nx][nz]`, in a file that has yet to take its place.
pub(crate) fn stage_png(path: &Path, values: &[f32], nx: usize, nz: usize) -> Result<Staged, FileError> {
    assert_eq!(values.len(), nx * nz, "the values do not fit {nx} x {nz}");
    let clip = clip_of(values);
    Staged::new(path, |out| {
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
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The clip, the picture's size, and its pixels row by row.
    fn draw(values: &[f32], nx: usize, nz: usize) -> (f32, (u32, u32), Vec<[u8; 3]>) {
        let file = tempfile::NamedTempFile::new().unwrap();
        stage_png(file.path(), values, nx, nz).unwrap().place().unwrap();
        let clip = clip_of(values);
        let mut decoder = png::Decoder::new(io::Cursor::new(std::fs::read(file.path()).unwrap()));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        (clip, (frame.width, frame.height), bytes.as_chunks().0.to_vec())
    }

    #[test]
    fn depth_runs_down_and_an_outlier_does_not_set_the_scale() {
        let mut values = vec![2.0; 500 * 3];
        values[..4].copy_from_slice(&[0.0, -2.0, f32::NAN, 1e30]);
        let (clip, size, pixels) = draw(&values, 500, 3);
        assert_eq!((clip, size), (2.0, (1000, 6)));
        assert_eq!([0, 2000, 4000, 2].map(|at| pixels[at]), [[128; 3], [0; 3], MAGENTA, [255; 3]]);
    }

    #[test]
    fn zeros_are_grey_and_a_lone_spike_shows() {
        let mut values = vec![0.0; 1000];
        let (clip, _, pixels) = draw(&values, 1000, 1);
        assert_eq!((clip, pixels), (0.0, vec![[128; 3]; 1000]));
        values[7] = -3.0;
        let (clip, _, pixels) = draw(&values, 1000, 1);
        assert_eq!((clip, pixels[7]), (3.0, [0; 3]));
    }
}
