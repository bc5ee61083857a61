//! HLSL and Slang, through Slang's compiler.
//!
//! It runs twice. The preprocessed code tells which function to run, which a file seldom says, and
//! which of HLSL's features that Slang lacks must be supplied. Then the source is compiled.

mod entry;
mod slangc;
mod supplement;

use std::collections::HashSet;
use std::path::Path;

use rspirv::dr::Operand;

use crate::outline::declarations;
use crate::text::{Files, check_nesting, has, name_of, pattern};
use crate::{Compiled, Error, Options, Stage};
use entry::{choose_entry, choose_vertex_entry};
use slangc::Slangc;
use supplement::supplement;

pub(crate) fn compile(path: &Path, language: &str, options: &Options) -> Result<Compiled, Error> {
    let mut files = Files::default();
    let mut source = String::new();
    if let Some(common) = &options.common {
        files.read(common)?;
        let whole = std::path::absolute(common);
        let whole = whole.map_err(|source| Error::Read { path: common.clone(), source })?;
        source += &format!("#include \"{}\"\n", whole.display());
    }
    source += &format!("#line 1 \"{}\"\n{}\n", name_of(path), files.read(path)?);

    let program = options.slangc.as_deref().ok_or(Error::NoSlang)?;
    let mut preprocessor: Vec<_> = options
        .defines
        .iter()
        .map(
            |define| {
                if define.contains('=') { format!("-D{define}") } else { format!("-D{define}=1") }
            },
        )
        .collect();
    for folder in &options.include_folders {
        let whole = std::path::absolute(folder);
        let whole = whole.map_err(|source| Error::Read { path: folder.clone(), source })?;
        preprocessor.push(format!("-I{}", whole.display()));
    }
    let slangc = Slangc { program, path, language, preprocessor };
    let code = String::from_utf8_lossy(&slangc.run(&source, &["-E"], &mut files)?).into_owned();
    check_nesting(&name_of(path), &code).map_err(Error::Compile)?;
    let choose = if options.is_vertex { choose_vertex_entry } else { choose_entry };
    let (entry, stage) = choose(path, &declarations(&code), options.entry.as_deref())?;

    // Slang's declarations may come in any order, and a module's name must come first.
    source += &format!("\n#line 1 \"<inlined>\"\n{}", supplement(&code, language));
    let stage = match stage {
        Stage::Vertex => "vertex",
        Stage::Fragment => "fragment",
        Stage::Compute => "compute",
    };
    let mut flags = vec!["-entry", &entry, "-stage", stage, "-target", "spirv", "-o", "-"];
    flags.extend(["-O0", "-g1", "-fvk-use-dx-layout", "-fvk-use-entrypoint-name"]);
    // Unused buffers keep their place among the arguments, and `discard` leaves a helper behind.
    flags.extend(["-preserve-params", "-capability", "spvDemoteToHelperInvocation"]);
    flags.extend(register_shifts(&code));
    flags.extend(has(&code, r"\bunsigned\s+int").then_some("-Dunsigned=Unsigned::"));
    let spirv = slangc.run(&source, &flags, &mut files)?;

    read_included(&spirv, &mut files)?;
    let raw = pattern(r"ByteAddressBuffer\s+(\w+)");
    let untyped = raw.captures_iter(&code).map(|found| found[1].into()).collect();
    Ok(Compiled { spirv, files: files.0, untyped, ..Compiled::default() })
}

/// The module names each file that went into it.
fn read_included(spirv: &[u8], files: &mut Files) -> Result<(), Error> {
    let module = rspirv::dr::load_bytes(spirv)
        .map_err(|error| Error::Compile(format!("Slang wrote bad SPIR-V: {error}")))?;
    let strings = module.debug_string_source.iter().flat_map(|string| &string.operands);
    for string in strings {
        if let Operand::LiteralString(name) = string
            && Path::new(name).is_file()
        {
            files.read(Path::new(name))?;
        }
    }
    Ok(())
}

/// Direct3D numbers its `b`, `t`, `u` and `s` registers apart. Where numbers repeat, the classes
/// become bindings in that order.
fn register_shifts(code: &str) -> Vec<&'static str> {
    let register = pattern(r"\bregister\s*\(\s*((?i:[btus]))([0-9]+)\b");
    let found = register.captures_iter(code).map(|found| found.extract().1);
    let used: HashSet<_> = found.map(|[class, number]| (class.to_lowercase(), number)).collect();
    let numbers: HashSet<_> = used.iter().map(|(_, number)| number).collect();
    if numbers.len() == used.len() {
        return Vec::new();
    }
    let shifts = [
        ["-fvk-b-shift", "0", "all"],
        ["-fvk-t-shift", "128", "all"],
        ["-fvk-u-shift", "256", "all"],
        ["-fvk-s-shift", "384", "all"],
    ];
    shifts.concat()
}
