//! HLSL, whose files do not say which function to run.

use std::path::Path;

use crate::glslang::{self, Dialect};
use crate::text::{Text, pattern};
use crate::{Compiled, Error, Options, Stage};

pub(crate) fn compile(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let text = Text::read(path, options)?;
    let entries = entry_points(&text);
    let named = |name: &str| entries.iter().find(|(entry, _)| entry == name).cloned();
    let (entry, stage) = match (&options.entry, entries.as_slice()) {
        (Some(name), _) => named(name).unwrap_or((name.clone(), Stage::Fragment)),
        (None, [only]) => only.clone(),
        (None, []) => ("main".into(), Stage::Fragment),
        (None, several) => named("main").ok_or_else(|| {
            let names: Vec<_> = several.iter().map(|(name, _)| name.as_str()).collect();
            Error::Compile(format!("choose one of {} with --entry", names.join(", ")))
        })?,
    };
    if !text.has(&format!(r"\b{}\s*\(", regex::escape(&entry))) {
        let path = path.display();
        return Err(Error::Compile(format!(
            "{path} has no function `{entry}`; name one with --entry"
        )));
    }
    glslang::compile(&text.code, &text, stage, Dialect::Hlsl { entry: &entry })
        .map_err(|log| log.into_error(&text))
}

/// Functions with `[numthreads]`, and those that return a render target.
fn entry_points(text: &Text) -> Vec<(String, Stage)> {
    let kinds = [
        (r"\[\s*[nN]um[tT]hreads[^\]]*\]\s*(?:\[[^\]]*\]\s*)*void\s+(\w+)", Stage::Compute),
        (r"(\w+)\s*\([^()]*\)\s*:\s*(?:[sS][vV]_T(?:arget|ARGET)|COLOR)", Stage::Fragment),
    ];
    let mut entries = Vec::new();
    for (signature, stage) in kinds {
        let signature = pattern(signature);
        entries.extend(signature.captures_iter(&text.code).map(|found| (found[1].into(), stage)));
    }
    entries.dedup();
    entries
}
