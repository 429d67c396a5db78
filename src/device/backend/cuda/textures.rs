//! Hardware textures and surfaces over buffers.
//!
//! All but linear textures need a CUDA array, which is a copy of the buffer. It is brought up to date
//! before each launch that can reach it, and a surface is copied back afterwards.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUarray, CUarray_format, CUdeviceptr, CUmemorytype, CUresourcetype};

use crate::base::array::Scalar;
use crate::device::backend::{AddressMode, BackendError, Memory, Target, Texture, TextureForm};

/// What `cudaDeviceProp::textureAlignment` is on every GPU that CUDA 12 runs on.
const LINEAR_ALIGNMENT: usize = 512;

#[derive(Default)]
pub(super) struct Textures {
    objects: Vec<Object>,
    /// Memories that a struct or variable has pointed to, so that any launch may write them.
    exposed: Vec<Memory>,
}

struct Object {
    target: Target,
    texture: Texture,
    start: CUdeviceptr,
    /// Null for a linear texture.
    array: CUarray,
    is_current: bool,
    handle: u64,
}

impl Textures {
    /// The pointer, or the texture or surface object. `start` is the address of `target`.
    pub fn handle(&mut self, target: Target, start: CUdeviceptr) -> Result<u64, BackendError> {
        let Some(texture) = target.texture else {
            if !self.exposed.contains(&target.start.memory) {
                self.exposed.push(target.start.memory);
            }
            return Ok(start);
        };
        if let Some(known) = self.objects.iter().find(|known| known.target == target) {
            return Ok(known.handle);
        }
        let mut object = Object { target, texture, start, array: null_mut(), is_current: false, handle: 0 };
        object.create()?;
        Ok(self.objects.push_mut(object).handle)
    }

    pub fn note_write(&mut self, memory: Memory) {
        for object in &mut self.objects {
            object.is_current &= object.target.start.memory != memory;
        }
    }

    pub fn before_launch(&mut self, reached: &[Target]) -> Result<(), BackendError> {
        for object in &mut self.objects {
            if !object.array.is_null() && !object.is_current && reached.contains(&object.target) {
                object.copy(CopyDirection::ToArray)?;
                object.is_current = true;
            }
        }
        Ok(())
    }

    pub fn after_launch(&mut self, reached: &[Target]) -> Result<(), BackendError> {
        let surfaces = self
            .objects
            .iter()
            .filter(|object| object.texture.is_surface && reached.contains(&object.target));
        let mut written = self.exposed.clone();
        for surface in surfaces {
            surface.copy(CopyDirection::ToBuffer)?;
            written.push(surface.target.start.memory);
        }
        written.into_iter().for_each(|memory| self.note_write(memory));
        Ok(())
    }
}

impl Object {
    fn create(&mut self) -> Result<(), BackendError> {
        let resource = if self.texture.form == TextureForm::Linear { self.linear()? } else { self.array()? };
        let (texture, handle) = (&self.texture, &raw mut self.handle);
        if texture.is_surface {
            // SAFETY: the resource is an array that was made for a surface.
            return Ok(unsafe { sys::cuSurfObjectCreate(handle, &resource) }.result()?);
        }
        let reads_integers = !texture.scalar.is_float() && !texture.normalised_reads;
        let (point, linear) =
            (sys::CUfilter_mode::CU_TR_FILTER_MODE_POINT, sys::CUfilter_mode::CU_TR_FILTER_MODE_LINEAR);
        let sampler = sys::CUDA_TEXTURE_DESC {
            addressMode: texture.address.map(|mode| match mode {
                AddressMode::Wrap => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
                AddressMode::Clamp => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
                AddressMode::Mirror => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
                AddressMode::Border => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
            }),
            filterMode: if texture.filters { linear } else { point },
            flags: flag(reads_integers, sys::CU_TRSF_READ_AS_INTEGER)
                | flag(texture.normalised_coordinates, sys::CU_TRSF_NORMALIZED_COORDINATES),
            maxAnisotropy: 0,
            mipmapFilterMode: point,
            mipmapLevelBias: 0.0,
            minMipmapLevelClamp: 0.0,
            maxMipmapLevelClamp: 0.0,
            borderColor: [0.0; 4],
            reserved: [0; _],
        };
        // SAFETY: both descriptions are whole, and no view is given.
        Ok(unsafe { sys::cuTexObjectCreate(handle, &resource, &sampler, std::ptr::null()) }.result()?)
    }

    fn linear(&self) -> Result<sys::CUDA_RESOURCE_DESC, BackendError> {
        let offset = self.target.start.offset_bytes;
        if !offset.is_multiple_of(LINEAR_ALIGNMENT) {
            return Err(BackendError::Unsupported(format!(
                "a GPU's linear texture must start at a multiple of {LINEAR_ALIGNMENT} bytes, not {offset}"
            )));
        }
        let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_LINEAR);
        resource.res.linear = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_3 {
            devPtr: self.start,
            format: format(self.texture.scalar),
            numChannels: self.texture.channels.into(),
            sizeInBytes: self.texture.bytes(),
        };
        Ok(resource)
    }

    fn array(&mut self) -> Result<sys::CUDA_RESOURCE_DESC, BackendError> {
        use TextureForm::*;
        let Texture { form, extents: [width, height, depth], .. } = self.texture;
        let shape = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: width as usize,
            Height: if matches!(form, Line | LayeredLine) { 0 } else { height as usize },
            Depth: if matches!(form, Line | Plane) { 0 } else { depth as usize },
            Format: format(self.texture.scalar),
            NumChannels: self.texture.channels.into(),
            Flags: flag(matches!(form, LayeredLine | LayeredPlane), sys::CUDA_ARRAY3D_LAYERED)
                | flag(self.texture.is_surface, sys::CUDA_ARRAY3D_SURFACE_LDST),
        };
        // SAFETY: the driver writes one handle.
        unsafe { sys::cuArray3DCreate_v2(&raw mut self.array, &shape) }.result()?;
        let mut resource = resource(CUresourcetype::CU_RESOURCE_TYPE_ARRAY);
        resource.res.array = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_1 { hArray: self.array };
        Ok(resource)
    }

    fn copy(&self, direction: CopyDirection) -> Result<(), BackendError> {
        let to_array = matches!(direction, CopyDirection::ToArray);
        let [width, height, depth] = self.texture.extents.map(|extent| extent as usize);
        let pitch = self.texture.pitch as usize * self.texture.texel_bytes();
        let (buffer, array) = (CUmemorytype::CU_MEMORYTYPE_DEVICE, CUmemorytype::CU_MEMORYTYPE_ARRAY);
        // On each side, the driver reads only the fields of that side's memory type.
        let copy = sys::CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: if to_array { buffer } else { array },
            srcHost: std::ptr::null(),
            srcDevice: self.start,
            srcArray: self.array,
            reserved0: null_mut(),
            srcPitch: pitch,
            srcHeight: height,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: if to_array { array } else { buffer },
            dstHost: null_mut(),
            dstDevice: self.start,
            dstArray: self.array,
            reserved1: null_mut(),
            dstPitch: pitch,
            dstHeight: height,
            WidthInBytes: width * self.texture.texel_bytes(),
            Height: height,
            Depth: depth,
        };
        // SAFETY: `Run` checked that the texels lie inside the buffer, and the array has their extents.
        Ok(unsafe { sys::cuMemcpy3DAsync_v2(&copy, null_mut()) }.result()?)
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        if self.handle != 0 {
            let destroy =
                if self.texture.is_surface { sys::cuSurfObjectDestroy } else { sys::cuTexObjectDestroy };
            // SAFETY: the handle is of that kind, and nothing uses it again.
            unsafe { destroy(self.handle) };
        }
        if !self.array.is_null() {
            // SAFETY: nothing uses the array again.
            unsafe { sys::cuArrayDestroy(self.array) };
        }
    }
}

fn flag(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}

fn resource(kind: CUresourcetype) -> sys::CUDA_RESOURCE_DESC {
    let reserved = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_5 { reserved: [0; _] };
    sys::CUDA_RESOURCE_DESC {
        resType: kind,
        res: sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1 { reserved },
        flags: 0,
    }
}

fn format(scalar: Scalar) -> CUarray_format {
    match scalar {
        Scalar::I8 => CUarray_format::CU_AD_FORMAT_SIGNED_INT8,
        Scalar::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        Scalar::I16 => CUarray_format::CU_AD_FORMAT_SIGNED_INT16,
        Scalar::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        Scalar::I32 => CUarray_format::CU_AD_FORMAT_SIGNED_INT32,
        Scalar::U32 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT32,
        Scalar::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        Scalar::F32 => CUarray_format::CU_AD_FORMAT_FLOAT,
        Scalar::I64 | Scalar::U64 | Scalar::F64 => unreachable!("a case makes no texture of {scalar}"),
    }
}

enum CopyDirection {
    ToArray,
    ToBuffer,
}
