//! The calls to Vulkan, which only a worker makes. The device lives until the process ends.

use std::ffi::{CStr, CString};

use ash::khr::pipeline_executable_properties as executables;
use ash::prelude::VkResult;
use ash::vk::{self, ShaderStageFlags as Stages};
use serde::{Deserialize, Serialize};

use crate::code::Code;
use crate::pipeline::Pipeline;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Identity {
    /// `RADV of Mesa 22.3.6`
    pub driver: String,
    pub device: String,
    /// It changes with each build of the driver.
    pub build: [u8; 16],
}

pub(crate) struct Device {
    pub identity: Identity,
    device: ash::Device,
    executables: executables::Device,
    /// Those that may ask for a width of wave, and the narrowest.
    sizable: (Stages, u32),
    push_constant_bytes: u32,
    /// It keeps the loader loaded.
    _entry: ash::Entry,
}

fn text(name: Result<&CStr, impl Sized>) -> String {
    name.unwrap_or_default().to_string_lossy().into()
}

impl Device {
    pub fn open() -> Result<Device, String> {
        // SAFETY: this is the system's Vulkan loader, and it outlives all that is made through it.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| error.to_string())?;
        Device::open_radv(entry).map_err(|error| error.to_string())
    }

    fn open_radv(entry: ash::Entry) -> VkResult<Device> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let about = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: each structure borrows what it points to, and each handle comes from the call
        // before. Only features that the device has are asked for.
        unsafe {
            let instance = entry.create_instance(&about, None)?;
            for gpu in instance.enumerate_physical_devices()? {
                let mut driver = vk::PhysicalDeviceDriverProperties::default();
                let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
                let mut all = vk::PhysicalDeviceProperties2::default()
                    .push_next(&mut driver)
                    .push_next(&mut sizes);
                instance.get_physical_device_properties2(gpu, &mut all);
                let properties = all.properties;
                if driver.driver_id != vk::DriverId::MESA_RADV {
                    continue;
                }

                let mut one = vk::PhysicalDeviceVulkan11Features::default();
                let mut two = vk::PhysicalDeviceVulkan12Features::default();
                let mut three = vk::PhysicalDeviceVulkan13Features::default();
                let mut listings =
                    vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
                let mut features = vk::PhysicalDeviceFeatures2::default()
                    .push_next(&mut one)
                    .push_next(&mut two)
                    .push_next(&mut three)
                    .push_next(&mut listings);
                instance.get_physical_device_features2(gpu, &mut features);
                // Games leave it off, and it changes the code of loads.
                features.features.robust_buffer_access = vk::FALSE;
                let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
                let extensions = [executables::NAME.as_ptr()];
                let about = vk::DeviceCreateInfo::default()
                    .queue_create_infos(&queues)
                    .enabled_extension_names(&extensions)
                    .push_next(&mut features);
                let device = instance.create_device(gpu, &about, None)?;
                return Ok(Device {
                    identity: Identity {
                        driver: format!("RADV of {}", text(driver.driver_info_as_c_str())),
                        device: text(properties.device_name_as_c_str()),
                        build: properties.pipeline_cache_uuid,
                    },
                    executables: executables::Device::new(&instance, &device),
                    device,
                    sizable: (sizes.required_subgroup_size_stages, sizes.min_subgroup_size),
                    push_constant_bytes: properties.limits.max_push_constants_size,
                    _entry: entry,
                });
            }
        }
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER)
    }

    pub fn compile(&self, pipeline: &Pipeline, words: &[u32]) -> Result<Code, String> {
        let entry = CString::new(&*pipeline.entry).map_err(|error| error.to_string())?;
        let code =
            self.compile_entry(pipeline, words, &entry).map_err(|error| error.to_string())?;
        match code.listing.iter().any(|line| line.trim_start().starts_with("s_endpgm")) {
            true => Ok(code),
            false => Err("it gives no machine code, as when it was built without LLVM".into()),
        }
    }

    /// After a failure the worker is ended, so nothing is released then.
    fn compile_entry(&self, pipeline: &Pipeline, words: &[u32], entry: &CStr) -> VkResult<Code> {
        let kind = if pipeline.vertex.is_some() { Stages::FRAGMENT } else { Stages::COMPUTE };
        let bindings = pipeline.bindings.iter().zip(0..).map(|(&(descriptor, count), binding)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(vk::DescriptorType::from_raw(descriptor))
                .descriptor_count(count)
                .stage_flags(kind)
        });
        let bindings: Vec<_> = bindings.collect();
        let pushed =
            [vk::PushConstantRange::default().stage_flags(kind).size(self.push_constant_bytes)];
        let (mut places, mut values) = (Vec::new(), Vec::new());
        for (constant_id, words) in &pipeline.constants {
            let (offset, size) = (values.len() as u32, 4 * words.len());
            places.push(vk::SpecializationMapEntry { constant_id: *constant_id, offset, size });
            values.extend(words.iter().flat_map(|word| word.to_ne_bytes()));
        }
        let constants = vk::SpecializationInfo::default().map_entries(&places).data(&values);
        let (sizable, narrowest) = self.sizable;
        let mut wave =
            pipeline.wave.filter(|&wave| sizable.contains(kind) && wave >= narrowest).map(|wave| {
                vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                    .required_subgroup_size(wave)
            });

        let device = &self.device;
        // SAFETY: each structure borrows what it points to, and each handle is this device's and is
        // destroyed once, after its last use. An invalid shader can only crash this worker.
        unsafe {
            let about = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&about, None)?];
            let about = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            let layout =
                device.create_pipeline_layout(&about.push_constant_ranges(&pushed), None)?;
            let stage = |kind, words, entry| {
                let about = vk::ShaderModuleCreateInfo::default().code(words);
                let module = device.create_shader_module(&about, None)?;
                VkResult::Ok(
                    vk::PipelineShaderStageCreateInfo::default()
                        .stage(kind)
                        .module(module)
                        .name(entry),
                )
            };
            let mut stages = vec![stage(kind, words, entry)?.specialization_info(&constants)];
            if let Some(wave) = &mut wave {
                stages[0] = stages[0].push_next(wave);
            }
            if let Some(vertex) = &pipeline.vertex {
                stages.push(stage(Stages::VERTEX, vertex, c"main")?);
            }
            let built = self.build(&stages, layout, &pipeline.attachments)?;
            let code = self.read(built, kind)?;
            device.destroy_pipeline(built, None);
            stages.iter().for_each(|stage| device.destroy_shader_module(stage.module, None));
            device.destroy_pipeline_layout(layout, None);
            device.destroy_descriptor_set_layout(sets[0], None);
            Ok(code)
        }
    }

    /// A compute pipeline for one stage. For two, one that draws triangles with a depth test.
    ///
    /// # Safety
    /// The handles are this device's.
    unsafe fn build(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo],
        layout: vk::PipelineLayout,
        attachments: &[i32],
    ) -> VkResult<vk::Pipeline> {
        let flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR
            | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
        let no_cache = vk::PipelineCache::null();
        let built = if let &[stage] = stages {
            let about =
                vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout);
            // SAFETY: the caller says so.
            unsafe { self.device.create_compute_pipelines(no_cache, &[about], None) }
        } else {
            let formats: Vec<_> = attachments.iter().copied().map(vk::Format::from_raw).collect();
            let mut targets = vk::PipelineRenderingCreateInfo::default()
                .color_attachment_formats(&formats)
                .depth_attachment_format(vk::Format::D32_SFLOAT);
            let written = vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA);
            let written = vec![written; formats.len()];
            let blending = vk::PipelineColorBlendStateCreateInfo::default().attachments(&written);
            let vertices = vk::PipelineVertexInputStateCreateInfo::default();
            let triangles = vk::PipelineInputAssemblyStateCreateInfo::default()
                .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
            let viewport =
                vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
            let later = vk::PipelineDynamicStateCreateInfo::default()
                .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
            let filling = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
            let samples = vk::PipelineMultisampleStateCreateInfo::default()
                .rasterization_samples(vk::SampleCountFlags::TYPE_1);
            let depth = vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_test_enable(true)
                .depth_write_enable(true)
                .depth_compare_op(vk::CompareOp::LESS);
            let about = vk::GraphicsPipelineCreateInfo::default()
                .flags(flags)
                .stages(stages)
                .layout(layout)
                .vertex_input_state(&vertices)
                .input_assembly_state(&triangles)
                .viewport_state(&viewport)
                .dynamic_state(&later)
                .rasterization_state(&filling)
                .multisample_state(&samples)
                .depth_stencil_state(&depth)
                .color_blend_state(&blending)
                .push_next(&mut targets);
            // SAFETY: the caller says so.
            unsafe { self.device.create_graphics_pipelines(no_cache, &[about], None) }
        };
        built.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
    }

    /// # Safety
    /// The pipeline came from [`Device::build`].
    unsafe fn read(&self, pipeline: vk::Pipeline, stage: Stages) -> VkResult<Code> {
        let about = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: the caller says so. A statistic's format says which member of its union is set,
        // and the listing's buffer has the size that the driver asked for.
        unsafe {
            let all = self.executables.get_pipeline_executable_properties(&about)?;
            let index = all.iter().position(|found| found.stages.contains(stage));
            let index = index.ok_or(vk::Result::ERROR_UNKNOWN)?;
            let about = vk::PipelineExecutableInfoKHR::default()
                .pipeline(pipeline)
                .executable_index(index as u32);

            let statistics = self.executables.get_pipeline_executable_statistics(&about)?;
            let statistics = (statistics.iter())
                .filter(|found| found.format == vk::PipelineExecutableStatisticFormatKHR::UINT64)
                .map(|found| (text(found.name_as_c_str()), found.value.u64));

            let mut forms =
                self.executables.get_pipeline_executable_internal_representations(&about)?;
            let mut assembly = Vec::new();
            if let Some(form) =
                forms.iter_mut().find(|form| form.name_as_c_str() == Ok(c"Assembly"))
            {
                assembly.resize(form.data_size, 0u8);
                form.p_data = assembly.as_mut_ptr().cast();
            }
            let fill = self.executables.fp().get_pipeline_executable_internal_representations_khr;
            fill(self.device.handle(), &about, &mut (forms.len() as u32), forms.as_mut_ptr())
                .result()?;
            let assembly = text(CStr::from_bytes_until_nul(&assembly));
            Ok(Code::new(all[index].subgroup_size, statistics.collect(), &assembly))
        }
    }
}
