//! WGSL, through naga.

use std::path::Path;

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{EntryPoint, Module, ShaderStage};

use crate::text::{name_of, pattern, read_text};
use crate::{Compiled, Error, Options, bytes_of};

pub(crate) fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let (name, text) = (name_of(path), read_text(path)?);
    // Browsers want this directive, and naga has the feature without it.
    let code = pattern(r"\benable[ \t]+subgroups[ \t]*;").replace(&text, "");
    // A video's frame comes from a picture file, like any texture.
    let code = pattern(r"\btexture_external\b").replace_all(&code, "texture_2d<f32>");
    let refused = |message: String| Error::Compile(message.trim_end().into());
    let module = naga::front::wgsl::parse_str(&code)
        .map_err(|error| refused(error.emit_to_string_with_path(&code, &name)))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| refused(error.emit_to_string_with_path(&code, &name)))?;
    let entry = entry_point(&module, options.entry.as_deref())?;

    let declared =
        |name: &String| module.overrides.iter().find(|(_, o)| o.name.as_ref() == Some(name));
    let mut constants = PipelineConstants::default();
    let mut overridden = Vec::new();
    for (name, value) in &options.overrides {
        if let Some((_, constant)) = declared(name) {
            constants.insert(constant.id.map_or(name.clone(), |id| id.to_string()), *value);
            overridden.push(name.clone());
        }
    }
    let chosen = Some((entry.stage, entry.name.as_str()));
    let (module, info) = pipeline_constants::process_overrides(&module, &info, chosen, &constants)
        .map_err(|error| refused(format!("{error}; set an override with --uniform NAME=VALUE")))?;

    // No guards of naga's own: they would be conditionals that the user never wrote.
    let writer = spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        debug_info: Some(spv::DebugInfo {
            source_code: &code,
            file_name: &name,
            language: spv::SourceLanguage::WGSL,
        }),
        ..spv::Options::default()
    };
    let pipeline =
        spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() };
    let words = spv::write_vec(&module, &info, &writer, Some(&pipeline))
        .map_err(|error| refused(error.to_string()))?;
    Ok(Compiled { spirv: bytes_of(&words), files: vec![(name, text.clone())], overridden })
}

fn entry_point<'a>(module: &'a Module, wanted: Option<&str>) -> Result<&'a EntryPoint, Error> {
    let runnable =
        |entry: &&EntryPoint| matches!(entry.stage, ShaderStage::Fragment | ShaderStage::Compute);
    let entries: Vec<_> = module.entry_points.iter().filter(runnable).collect();
    let chosen = match (wanted, entries.as_slice()) {
        (_, []) => return Err(Error::Compile("it has no @fragment or @compute function".into())),
        (None, [only]) => Some(only),
        _ => entries.iter().find(|entry| entry.name == wanted.unwrap_or("main")),
    };
    chosen.copied().ok_or_else(|| {
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        Error::Compile(format!("choose one of {} with --entry", names.join(", ")))
    })
}
