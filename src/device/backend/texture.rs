//! What a texture or surface is made of, and the bytes that describe it to code that samples in software.

use super::Address;
use crate::base::array::Scalar;
use crate::base::element::PORT_TEXTURE_BYTES;

/// What eight bytes of a struct or variable stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub start: Address,
    /// `None` for a plain pointer.
    pub texture: Option<Texture>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Texture {
    pub form: TextureForm,
    pub is_surface: bool,
    pub scalar: Scalar,
    pub channels: u8,
    /// Width, height, and depth or layers. An axis that the form lacks has 1.
    pub extents: [u32; 3],
    /// Texels from one row to the next.
    pub pitch: u32,
    pub address: [AddressMode; 3],
    pub filters: bool,
    pub normalised_coordinates: bool,
    pub normalised_reads: bool,
}

/// Each is read by its own function: `tex1Dfetch`, `tex1D` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TextureForm {
    Linear,
    Line,
    Plane,
    Volume,
    LayeredLine,
    LayeredPlane,
}

/// The numbers are those of `cudaTextureAddressMode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AddressMode {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

impl Texture {
    pub fn texel_bytes(&self) -> usize {
        self.scalar.bytes() * usize::from(self.channels)
    }

    /// From the first texel to the end of the last.
    pub fn bytes(&self) -> usize {
        let [width, height, depth] = self.extents.map(|extent| extent as usize);
        ((height * depth - 1) * self.pitch as usize + width) * self.texel_bytes()
    }

    /// The fields after the pointer, as docs/textures.md lays them out.
    pub fn description(&self) -> [u8; PORT_TEXTURE_BYTES - 8] {
        let [width, height, depth] = self.extents;
        let [x, y, z] = self.address.map(|mode| mode as u8);
        // The numbers are those of `cudaChannelFormatKind`.
        let kind = if self.scalar.is_float() { 2 } else { u8::from(!self.scalar.is_signed_integer()) };
        let mut bytes = [0; _];
        bytes[..16].copy_from_slice(bytemuck::cast_slice(&[width, height, depth, self.pitch]));
        bytes[16..27].copy_from_slice(&[
            kind,
            self.scalar.bytes() as u8,
            self.channels,
            x,
            y,
            z,
            self.filters.into(),
            self.normalised_coordinates.into(),
            self.normalised_reads.into(),
            self.form as u8,
            self.is_surface.into(),
        ]);
        bytes
    }
}

/// CUDA source to put before the user's code, if that has texture or surface references. Otherwise their names stay free.
pub(super) fn references(code: &str) -> &'static str {
    let is_template = |name: &str| {
        code.match_indices(name).any(|(at, _)| code[at + name.len()..].trim_start().starts_with('<'))
    };
    if is_template("texture") || is_template("surface") {
        concat!("#line 1 \"<portproof>/references.cuh\"\n", include_str!("references.cuh"))
    } else {
        ""
    }
}
