//! The pipeline around a shader, worked out from its declarations.

use ash::vk::{DescriptorType, Format};
use serde::{Deserialize, Serialize};
use spirv::{Decoration, Dim, ExecutionModel, Op, StorageClass};

use crate::module::{Id, Module, text};
use crate::{Shader, vertex};

/// For an array of resources whose length is open.
const MANY_DESCRIPTORS: u32 = 1024;
const MAX_ATTACHMENTS: u32 = 8;

/// All but the shader's own words. Vulkan's enumerations go by their numbers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    pub entry: String,
    pub constants: Vec<(u32, Vec<u32>)>,
    pub wave: Option<u32>,
    /// The type and the count of the descriptors at each binding of the only set.
    pub bindings: Vec<(i32, u32)>,
    /// For a fragment shader.
    pub vertex: Option<Vec<u32>>,
    /// The format at each location.
    pub attachments: Vec<i32>,
}

impl Pipeline {
    /// Also gives each of the module's resources a binding of its own: other APIs let them clash.
    pub fn around(module: &mut Module, shader: &Shader) -> Pipeline {
        let is_fragment = module.globals().iter().any(|global| {
            global.op == Op::EntryPoint
                && global.operands[0] == ExecutionModel::Fragment as u32
                && text(&global.operands[2..]) == shader.entry
        });
        let mut pipeline = Pipeline {
            entry: shader.entry.into(),
            constants: shader.constants.to_vec(),
            wave: shader.wave,
            vertex: is_fragment.then(|| vertex::feeding(module).words()),
            ..Pipeline::default()
        };
        let places = [Decoration::DescriptorSet, Decoration::Binding].map(|place| place as u32);
        (module.instructions)
            .retain(|global| global.op != Op::Decorate || !places.contains(&global.operands[1]));
        for (id, class, of) in module.variables() {
            let (element, count) = module.elements(of);
            let class = StorageClass::from_u32(class);
            if let Some(descriptor) = class.and_then(|class| descriptor(module, class, element)) {
                module.annotate(Op::Decorate, [id, places[0], 0]);
                module.annotate(Op::Decorate, [id, places[1], pipeline.bindings.len() as u32]);
                pipeline.bindings.push((descriptor.as_raw(), count.unwrap_or(MANY_DESCRIPTORS)));
            } else if class == Some(StorageClass::Output)
                && let Some(first) = module.decoration(id, Decoration::Location)
            {
                let end = first.saturating_add(count.unwrap_or(1)).min(MAX_ATTACHMENTS) as usize;
                let formats = &mut pipeline.attachments;
                formats.resize(formats.len().max(end), Format::UNDEFINED.as_raw());
                formats[end.min(first as usize)..end].fill(format(module, element).as_raw());
            }
        }
        pipeline
    }
}

fn descriptor(module: &Module, class: StorageClass, of: Id) -> Option<DescriptorType> {
    const STORAGE: u32 = 2;
    let is_old_buffer = || module.decoration(of, Decoration::BufferBlock).is_some();
    Some(match (class, module.declaration(of)) {
        (StorageClass::StorageBuffer, _) => DescriptorType::STORAGE_BUFFER,
        (StorageClass::Uniform, _) if is_old_buffer() => DescriptorType::STORAGE_BUFFER,
        (StorageClass::Uniform, _) => DescriptorType::UNIFORM_BUFFER,
        (_, (Op::TypeSampler, _)) => DescriptorType::SAMPLER,
        (_, (Op::TypeSampledImage, &[_, image])) => match descriptor(module, class, image)? {
            DescriptorType::SAMPLED_IMAGE => DescriptorType::COMBINED_IMAGE_SAMPLER,
            other => other,
        },
        (_, (Op::TypeImage, &[_, _, dimension, _, _, _, usage, ..])) => {
            match (Dim::from_u32(dimension)?, usage) {
                (Dim::DimSubpassData, _) => DescriptorType::INPUT_ATTACHMENT,
                (Dim::DimBuffer, STORAGE) => DescriptorType::STORAGE_TEXEL_BUFFER,
                (Dim::DimBuffer, _) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                (_, STORAGE) => DescriptorType::STORAGE_IMAGE,
                _ => DescriptorType::SAMPLED_IMAGE,
            }
        }
        _ => return None,
    })
}

fn format(module: &Module, of: Id) -> Format {
    match module.declaration(of) {
        (Op::TypeVector, &[_, scalar, _]) => format(module, scalar),
        (Op::TypeInt, [_, _, 0]) => Format::R32G32B32A32_UINT,
        (Op::TypeInt, _) => Format::R32G32B32A32_SINT,
        _ => Format::R16G16B16A16_SFLOAT,
    }
}
