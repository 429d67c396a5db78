//! A texture or surface object in the words of a script.

use crate::base::array::Scalar;
use crate::base::element::ElementType;
use crate::capture::channel::Descriptions;

pub(super) struct AppTexture {
    pub texels: Texels,
    pub element: ElementType,
    /// The script function that makes it, and its options.
    pub call: (String, String),
}

pub(super) enum Texels {
    At(u64),
    /// With its size, and the bytes in a row and the rows in a slice.
    Array {
        handle: u64,
        bytes: u64,
        rows: [u64; 2],
    },
}

/// The error completes "it has a texture that ...". The numbers are those of cuda.h.
pub(super) fn read(found: &Descriptions, is_surface: bool) -> Result<AppTexture, &'static str> {
    const LAYERED: u64 = 1;
    const CUBEMAP: u64 = 4;
    let Descriptions { resource: [kind, place, format, extents @ ..], texture, array, view } = *found;
    let (kind, [width, height, depth, array_format, array_flags]) = (kind as u32, array);
    let format = if kind == 0 { array_format } else { format };
    let scalar = match format as u32 {
        _ if kind == 1 => return Err("is mipmapped"),
        0x01 => Scalar::U8,
        0x02 => Scalar::U16,
        0x03 => Scalar::U32,
        0x08 => Scalar::I8,
        0x09 => Scalar::I16,
        0x0a => Scalar::I32,
        0x10 => Scalar::F16,
        0x20 => Scalar::F32,
        _ => return Err("has a packed or compressed format"),
    };
    let element = ElementType::Numbers(scalar, (format >> 32).clamp(1, 4) as usize);
    let size = element.bytes() as u64;
    let [x, y, z, filter, flags, _, _, _, _, _, red, green, blue, alpha, ..] = texture;
    if kind == 0 && array_flags & CUBEMAP != 0 {
        return Err("is a cubemap");
    } else if flags & 0x10 != 0 || red | green | blue | alpha != 0 || view[0] != 0 {
        return Err("has sRGB, a border colour or a view");
    }
    let (texels, mut options) = match kind {
        0 => {
            let shape: Vec<u64> = [depth, height, width].into_iter().filter(|&extent| extent > 0).collect();
            let (bytes, rows) = (shape.iter().product::<u64>() * size, [width * size, height.max(1)]);
            let layered = if array_flags & LAYERED != 0 { ", layered: true" } else { "" };
            (Texels::Array { handle: place, bytes, rows }, format!("shape: {shape:?}{layered}"))
        }
        2 => (Texels::At(place), format!("shape: {}", extents[0] / size)),
        _ => (
            Texels::At(place),
            format!("shape: [{}, {}], pitch: {}", extents[1], extents[0], extents[2] / size),
        ),
    };
    let is_sampled = !is_surface && kind != 2;
    let modes = [x, y, z].map(|mode| ["wrap", "clamp", "mirror", "border"][mode as usize % 4]);
    let more = [
        (is_sampled, format!(", address: {modes:?}")),
        (is_sampled && filter == 1, ", filter: \"linear\"".into()),
        (is_sampled && flags & 2 != 0, ", normalized_coords: true".into()),
        (
            !is_surface && flags & 1 == 0 && !scalar.is_float() && scalar.bytes() <= 2,
            ", read: \"normalized_float\"".into(),
        ),
    ];
    options.extend(more.into_iter().filter(|(applies, _)| *applies).map(|(_, option)| option));
    let maker = if is_surface {
        "surface"
    } else if kind == 2 {
        "linear_texture"
    } else {
        "texture"
    };
    Ok(AppTexture { texels, element, call: (maker.into(), options) })
}
