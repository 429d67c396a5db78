//! The script functions that make a texture or surface over a buffer. They refuse what no GPU would make.

use rhai::{Array, Dynamic, Map};

use super::values::Textured;
use super::values::{count, extents};
use crate::base::error::suggest;
use crate::case::buffers::Declared;
use crate::case::interpreter::{Fallible, fail};
use crate::device::backend::{AddressMode, Texture, TextureForm};
use crate::device::run::Buffer;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Maker {
    Texture,
    Linear,
    Surface,
}

impl Maker {
    pub const ALL: [(&str, Self); 3] =
        [("texture", Self::Texture), ("linear_texture", Self::Linear), ("surface", Self::Surface)];

    fn options(self) -> &'static [&'static str] {
        match self {
            Self::Texture => &["shape", "pitch", "layered", "address", "filter", "normalized_coords", "read"],
            Self::Linear => &["shape", "read"],
            Self::Surface => &["shape", "pitch", "layered"],
        }
    }
}

const ADDRESS_MODES: [(&str, AddressMode); 4] = [
    ("clamp", AddressMode::Clamp),
    ("border", AddressMode::Border),
    ("wrap", AddressMode::Wrap),
    ("mirror", AddressMode::Mirror),
];

pub(super) fn make(maker: Maker, buffer: Buffer, declared: &Declared, options: &Map) -> Fallible<Textured> {
    if let Some(unknown) = options.keys().find(|key| !maker.options().contains(&key.as_str())) {
        return fail(format!("there is no option `{unknown}` here{}", suggest(unknown, maker.options())));
    }
    let name = &declared.name;
    let (scalar, channels) = match declared.kind.element.lanes() {
        Some((scalar, channels @ (1 | 2 | 4))) if scalar.bytes() <= 4 && !declared.is_symbol => {
            (scalar, channels)
        }
        _ => {
            return fail(format!(
                "a texture needs a buffer of 1, 2 or 4 channels of at most 32 bits, and `{name}` is {} of {}; \
                 for doubles, declare it as i32x2",
                if declared.is_symbol { "a symbol" } else { "a buffer" },
                declared.kind.element
            ));
        }
    };
    let remaining = declared.elements().saturating_sub(buffer.offset);
    let shape = match options.get("shape") {
        Some(shape) => extents("the shape", shape)?,
        None if maker == Maker::Linear => vec![remaining],
        None => {
            let whole = &declared.kind.layout.shape;
            whole[..whole.len() - usize::from(channels > 1)].to_vec()
        }
    };
    let (form, extents) = geometry(maker, &shape, truth(options, "layered")?)?;
    let pitch = options.get("pitch").map_or(Ok(extents[0] as usize), |pitch| count("the pitch", pitch))?;
    let Some(pitch) = i32::try_from(pitch).ok().map(i32::cast_unsigned).filter(|&pitch| pitch >= extents[0])
    else {
        return fail(format!(
            "the pitch is {pitch} texels, but must be from the width, {}, to 2^31",
            extents[0]
        ));
    };
    let option = |key, names| options.get(key).map_or(Ok(false), |value| choice(key, value, names));
    let texture = Texture {
        form,
        is_surface: maker == Maker::Surface,
        scalar,
        channels: channels as u8,
        extents,
        pitch,
        address: options
            .get("address")
            .map_or(Ok([AddressMode::Clamp; 3]), |modes| address_modes(modes, shape.len()))?,
        filters: option("filter", &[("point", false), ("linear", true)])?,
        normalised_coordinates: truth(options, "normalized_coords")?,
        normalised_reads: option("read", &[("element", false), ("normalized_float", true)])?,
    };
    let needed = texture.bytes() / texture.texel_bytes();
    if needed > remaining {
        let offset = buffer.offset;
        return fail(format!(
            "the texture spans {needed} elements, and `{name}` has {remaining} from offset {offset}"
        ));
    }
    if texture.normalised_reads && (scalar.is_float() || scalar.bytes() > 2) {
        return fail(format!(
            "only 8- and 16-bit integers are read as normalized floats, and `{name}` holds {scalar}"
        ));
    }
    if texture.filters && !scalar.is_float() && !texture.normalised_reads {
        return fail(format!(
            "a linear filter needs floats or `read: \"normalized_float\"`, and `{name}` holds {scalar}"
        ));
    }
    Ok(Textured(buffer, texture))
}

/// The form, and its width, height and depth. The limits are those of compute capability 9.0.
fn geometry(maker: Maker, shape: &[usize], is_layered: bool) -> Fallible<(TextureForm, [u32; 3])> {
    let (form, extents, most) = match (shape, is_layered) {
        (&[x], _) if maker == Maker::Linear => (TextureForm::Linear, [x, 1, 1], [1 << 28, 1, 1]),
        _ if maker == Maker::Linear => return fail("the shape of a linear texture is one number"),
        (&[x], false) if maker == Maker::Surface => (TextureForm::Line, [x, 1, 1], [32_768, 1, 1]),
        (&[x], false) => (TextureForm::Line, [x, 1, 1], [131_072, 1, 1]),
        (&[y, x], false) => (TextureForm::Plane, [x, y, 1], [131_072, 65_536, 1]),
        (&[z, y, x], false) => (TextureForm::Volume, [x, y, z], [16_384; 3]),
        (&[layers, x], true) => (TextureForm::LayeredLine, [x, 1, layers], [32_768, 1, 2048]),
        (&[layers, y, x], true) => (TextureForm::LayeredPlane, [x, y, layers], [32_768, 32_768, 2048]),
        _ => {
            return fail(format!(
                "a texture has 1 to 3 axes, and a layered one 2 or 3, but its shape is {shape:?}"
            ));
        }
    };
    match extents.into_iter().zip(most).find(|&(extent, most)| extent == 0 || extent > most) {
        Some((extent, most)) => fail(format!(
            "a GPU's texture of this kind has from 1 to {most} texels along that axis, not {extent}{}",
            if form == TextureForm::Line && maker == Maker::Texture {
                "; for tex1Dfetch, use `linear_texture`"
            } else {
                ""
            }
        )),
        None => Ok((form, extents.map(|extent| extent as u32))),
    }
}

/// One mode for each of the texture's axes, or those of x, y and z in order. An axis that is left out clamps.
fn address_modes(value: &Dynamic, axes: usize) -> Fallible<[AddressMode; 3]> {
    let mut modes = [AddressMode::Clamp; 3];
    let Some(given) = value.read_lock::<Array>() else {
        modes[..axes].fill(choice("address", value, &ADDRESS_MODES)?);
        return Ok(modes);
    };
    if given.len() > 3 {
        return fail("`address` has at most three modes: for x, y and z");
    }
    for (mode, value) in modes.iter_mut().zip(given.iter()) {
        *mode = choice("address", value, &ADDRESS_MODES)?;
    }
    Ok(modes)
}

fn choice<T: Copy>(key: &str, value: &Dynamic, names: &[(&str, T)]) -> Fallible<T> {
    let given = value.to_string();
    names.iter().find(|(name, _)| *name == given).map(|(_, meaning)| Ok(*meaning)).unwrap_or_else(|| {
        let names: Vec<String> = names.iter().map(|(name, _)| format!("{name:?}")).collect();
        fail(format!("`{key}` is one of {}, not `{given}`", names.join(", ")))
    })
}

fn truth(options: &Map, key: &str) -> Fallible<bool> {
    options.get(key).map_or(Ok(false), |value| {
        value.as_bool().or_else(|_| fail(format!("`{key}` is true or false, not `{value}`")))
    })
}
