//! HLSL, whose files do not say which function to run.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use regex::Captures;

use crate::glslang::{self, Dialect};
use crate::text::{GENERATED, Text, pattern};
use crate::{Error, Options, Stage, Words, short_circuit};

/// HLSL 2021's functions that glslang lacks.
const NEWER_FUNCTIONS: [(&str, &str); 3] = [
    ("select", "(c, a, b) (!!(c) ? (a) : (b))"),
    ("and", "(a, b) (!!(a) && (b))"),
    ("or", "(a, b) (!!(a) || (b))"),
];

const TARGET: &str = r":\s*(?i:SV_Target|SV_Depth)";

pub(crate) fn compile(path: &Path, options: &Options) -> Result<(Words, Text), Error> {
    let mut text = Text::read(path, options)?;
    let (entry, stage) = choose_entry(&text, options.entry.as_deref())?;
    if !text.has(&format!(r"\b{}\s*\(", regex::escape(&entry))) {
        let path = path.display();
        return Err(Error::Compile(format!(
            "{path} has no function `{entry}`; name one with --entry"
        )));
    }
    text.replace(r"\bunsigned\s+int", "uint");
    let mut code = format!("#line 1 \"{GENERATED}\"\n");
    for (name, definition) in NEWER_FUNCTIONS {
        if !text.has(&format!(r"\b(?:define|(?:float|half|u?int|bool)\d?)\s+{name}\s*\(")) {
            code += &format!("#define {name}{definition}\n");
        }
    }
    code += &separate_register_classes(&text.code);
    let direct3d_9 = text.has(r"\btex(?:[123]D|CUBE)(?:lod|bias|grad|proj)?\s*\(");
    let words = glslang::compile(&code, stage, Dialect::Hlsl { entry: &entry, direct3d_9 })
        .map_err(|log| log.into_error(&text))?;
    Ok((short_circuit::add_branches(&words).unwrap_or(words), text))
}

/// Direct3D numbers its `b`, `t`, `u` and `s` registers apart. Where numbers repeat, the classes
/// become bindings in that order.
fn separate_register_classes(code: &str) -> Cow<'_, str> {
    const PER_CLASS: u32 = 128;
    let register = pattern(r"\bregister\s*\(\s*((?i:[btus]))([0-9]{1,4})\b");
    let read = |found: &Captures| {
        let class = "btus".find(&found[1].to_lowercase()).unwrap_or(0) as u32;
        (found[2].parse::<u32>().unwrap_or(0), class)
    };
    let used: HashSet<_> = register.captures_iter(code).map(|found| read(&found)).collect();
    let numbers: HashSet<_> = used.iter().map(|(number, _)| number).collect();
    if numbers.len() == used.len() {
        return code.into();
    }
    register.replace_all(code, |found: &Captures| {
        let (number, class) = read(found);
        format!("register({}{}", &found[1], class * PER_CLASS + number)
    })
}

fn choose_entry(text: &Text, wanted: Option<&str>) -> Result<(String, Stage), Error> {
    let entries = entry_points(text);
    let named = |name: &str| entries.iter().find(|(entry, _)| entry == name).cloned();
    match (wanted, entries.as_slice()) {
        (Some(name), _) => Ok(named(name).unwrap_or((name.into(), Stage::Fragment))),
        (None, [only]) => Ok(only.clone()),
        (None, []) if text.has(r"\bmain\s*\([^()]*\)\s*:\s*(?i:SV_Position)") => {
            Err(Error::Compile("`main` is a vertex shader, not a pixel or compute shader".into()))
        }
        (None, []) => Ok(("main".into(), Stage::Fragment)),
        (None, several) => named("main")
            .ok_or_else(|| Error::several_entries(several.iter().map(|(name, _)| name))),
    }
}

/// Functions with `[numthreads]`, and those that give a render target: as their result, in a
/// structure, or in a parameter.
fn entry_points(text: &Text) -> Vec<(String, Stage)> {
    let names = |signature: &str| -> Vec<String> {
        pattern(signature).captures_iter(&text.code).map(|found| found[1].into()).collect()
    };
    let compute = names(r"\[\s*(?i:numthreads)[^\]]*\]\s*(?:\[[^\]]*\]\s*)*void\s+(\w+)");
    let mut pixel = names(&format!(r"(\w+)\s*\([^()]*\)\s*(?:{TARGET}|:\s*COLOR)"));
    pixel.extend(names(&format!(r"\bvoid\s+(\w+)\s*\([^()]*{TARGET}")));
    for outputs in names(&format!(r"\bstruct\s+(\w+)\s*\{{[^{{}}]*{TARGET}")) {
        pixel.extend(names(&format!(r"\b{outputs}\s+(\w+)\s*\(")));
    }
    let staged = |names: Vec<String>, stage| names.into_iter().map(move |name| (name, stage));
    let mut entries: Vec<_> =
        staged(compute, Stage::Compute).chain(staged(pixel, Stage::Fragment)).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup();
    entries
}
