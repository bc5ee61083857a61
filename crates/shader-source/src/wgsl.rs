//! WGSL, through naga.

use std::collections::HashSet;
use std::path::Path;

use naga::back::{PipelineConstants, pipeline_constants, spv};
use naga::compact::{KeepUnused, compact};
use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{
    Arena, Block, Expression, Literal, Module, ShaderStage, Span, Statement, SwitchCase,
    SwitchValue,
};

use crate::text::{Files, name_of, pattern};
use crate::{Compiled, Error, Options, bytes_of};

/// None of these moves a line.
const RESPELLINGS: [(&str, &str); 5] = [
    // Browsers want this directive, and naga has the feature without it.
    (r"\benable[ \t]+subgroups[ \t]*;", ""),
    (r"(\benable\b[^;\n]*?)(?:\bsubgroups[ \t]*,|,[ \t]*subgroups\b)", "$1"),
    // A video's frame comes from a picture file, like any texture.
    (r"\btexture_external\b", "texture_2d<f32>"),
    // Older versions of wgpu had another name for this, and needed no directive for doubles.
    (r"<[ \t]*push_constant[ \t]*>", "<immediate>"),
    (r"(?s)^(.*\bf64\b)", "enable wgpu_f64; $1"),
];

/// Names an expression that only keeps a binding from being dropped.
const MENTION: &str = "<unused>";
const LAST_CAPABILITY: u32 = 8191;

pub(crate) fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let (name, mut files) = (name_of(path), Files::default());
    let respell = |code: String, (old, new)| pattern(old).replace_all(&code, new).into_owned();
    let code = RESPELLINGS.into_iter().fold(files.read(path)?, respell);
    let refused = |message: String| Error::Compile(message.trim_end().into());
    let validate = |module: &Module| {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module);
        info.map_err(|error| refused(error.emit_to_string_with_path(&code, &name)))
    };
    let mut module = naga::front::wgsl::parse_str(&code)
        .map_err(|error| refused(error.emit_to_string_with_path(&code, &name)))?;
    keep_one_entry(&mut module, options)?;
    let info = validate(&module)?;
    keep_unused_bindings(&mut module, info.get_entry_point(0));

    let (_, overridden) = constants(&module, &options.overrides);
    compact(&mut module, KeepUnused::No);
    let (mut given, mut guessed) = (options.overrides.clone(), Vec::new());
    if options.guesses_overrides {
        let needed = module.overrides.iter().filter(|(_, declared)| declared.init.is_none());
        let is_given = |name: &String| overridden.contains(name);
        guessed.extend(
            needed.filter_map(|(_, declared)| declared.name.clone()).filter(|name| !is_given(name)),
        );
        given.extend(guessed.iter().map(|name| (name.clone(), 1.0)));
    }
    let (constants, _) = constants(&module, &given);
    let info = validate(&module)?;
    let (module, _) = pipeline_constants::process_overrides(&module, &info, None, &constants)
        .map_err(|error| refused(format!("{error}; set an override with --uniform NAME=VALUE")))?;
    let mut module = module.into_owned();
    module.entry_points[0].function.named_expressions.retain(|_, name| name != MENTION);
    let functions = module.functions.iter_mut().map(|(_, function)| function);
    for function in functions.chain([&mut module.entry_points[0].function]) {
        enclose_discards(&mut function.body, &mut function.expressions);
    }
    let words = spv::write_vec(&module, &validate(&module)?, &writer(&code, &name), None)
        .map_err(|error| refused(error.to_string()))?;
    Ok(Compiled {
        spirv: bytes_of(&words),
        files: files.0,
        overridden,
        guessed,
        ..Compiled::default()
    })
}

fn keep_one_entry(module: &mut Module, options: &Options) -> Result<(), Error> {
    let (entries, wanted) = (&mut module.entry_points, options.entry.as_deref());
    entries.retain(|entry| match entry.stage {
        ShaderStage::Vertex => options.is_vertex,
        stage => {
            !options.is_vertex && matches!(stage, ShaderStage::Fragment | ShaderStage::Compute)
        }
    });
    let chosen = match (wanted, entries.len()) {
        (_, 0) if options.is_vertex => {
            return Err(Error::Compile("it has no @vertex function".into()));
        }
        (_, 0) => return Err(Error::Compile("it has no @fragment or @compute function".into())),
        (None, 1) => Some(0),
        _ => entries.iter().position(|entry| entry.name == wanted.unwrap_or("main")),
    };
    let chosen =
        chosen.ok_or_else(|| Error::several_entries(entries.iter().map(|entry| &entry.name)))?;
    *entries = vec![entries.swap_remove(chosen)];
    Ok(())
}

/// naga would drop them, and `--arg` would then miscount. One that shares its binding with a used
/// one belongs to another entry point.
fn keep_unused_bindings(module: &mut Module, uses: &FunctionInfo) {
    let function = &mut module.entry_points[0].function;
    let (used, unused): (Vec<_>, Vec<_>) =
        module.global_variables.iter().partition(|(handle, _)| !uses[*handle].is_empty());
    let mut taken: HashSet<_> = used.iter().filter_map(|(_, global)| global.binding).collect();
    for (handle, global) in unused {
        if global.binding.is_some_and(|binding| taken.insert(binding)) {
            let mention =
                function.expressions.append(Expression::GlobalVariable(handle), Span::UNDEFINED);
            function.named_expressions.insert(mention, MENTION.into());
        }
    }
}

/// In WGSL the statement after a `discard` still runs, but naga writes `OpKill` and drops the rest
/// of the block. Alone in a `switch` of one case, it is followed by a merge block to go on at.
fn enclose_discards(block: &mut Block, expressions: &mut Arena<Expression>) {
    for (statement, span) in block.span_iter_mut() {
        let inner: Vec<&mut Block> = match statement {
            Statement::Block(inner) => vec![inner],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop { body, continuing, .. } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter_mut().map(|it| &mut it.body).collect(),
            Statement::Kill => {
                let (span, mut body) = (span.map_or(Span::UNDEFINED, |span| *span), Block::new());
                body.push(Statement::Kill, span);
                let selector = expressions.append(Expression::Literal(Literal::U32(0)), span);
                let only = SwitchCase { value: SwitchValue::Default, body, fall_through: false };
                *statement = Statement::Switch { selector, cases: vec![only] };
                continue;
            }
            _ => continue,
        };
        inner.into_iter().for_each(|inner| enclose_discards(inner, expressions));
    }
}

/// The values for the module's overrides, and their names.
fn constants(module: &Module, given: &[(String, f64)]) -> (PipelineConstants, Vec<String>) {
    let (mut constants, mut names) = (PipelineConstants::default(), Vec::new());
    for (name, value) in given {
        for (_, declared) in module.overrides.iter() {
            let number = declared.id.map(|id| id.to_string());
            if [&declared.name, &number].contains(&&Some(name.clone())) {
                constants.insert(number.unwrap_or(name.clone()), *value);
                names.push(name.clone());
            }
        }
    }
    (constants, names)
}

/// No guards of naga's own: they would be conditionals that the user never wrote.
fn writer<'a>(source_code: &'a str, file_name: &'a str) -> spv::Options<'a> {
    // Without integers of 8 bits, naga works on packed bytes within whole words.
    let capabilities = (0..=LAST_CAPABILITY).filter_map(spv::Capability::from_u32);
    let language = spv::SourceLanguage::WGSL;
    spv::Options {
        lang_version: (1, 3),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
        capabilities: Some(
            capabilities.filter(|capability| *capability != spv::Capability::Int8).collect(),
        ),
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Native,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        debug_info: Some(spv::DebugInfo { source_code, file_name, language }),
        ..spv::Options::default()
    }
}
