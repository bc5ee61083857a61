//! Which function to run. An HLSL file seldom says, since its build names the function.

use std::path::Path;

use crate::outline::Declaration;
use crate::text::{has, pattern};
use crate::{Error, Stage};

pub(super) fn choose_entry(
    path: &Path,
    all: &[Declaration],
    wanted: Option<&str>,
) -> Result<(String, Stage), Error> {
    let entries = entry_points(all);
    let named = |name: &str| entries.iter().find(|(entry, _)| entry == name).cloned();
    let name = wanted.unwrap_or("main");
    let function = all.iter().find(|declaration| declaration.names().eq([name]));
    let refuse = |why: String| Err(Error::Compile(why));
    match (named(name), wanted, entries.as_slice(), function) {
        (Some(entry), ..) => Ok(entry),
        (_, None, [only], _) => Ok(only.clone()),
        (_, None, [_, ..], _) => Err(Error::several_entries(entries.iter().map(|(name, _)| name))),
        (.., Some(function)) if is_of_other_stage(function, all) => {
            refuse(format!("`{name}` is not a pixel or compute shader"))
        }
        // A pixel shader need not draw.
        (.., Some(_)) => Ok((name.into(), Stage::Fragment)),
        _ => refuse(format!(
            "{} has no pixel or compute shader `{name}`; name one with --entry",
            path.display()
        )),
    }
}

pub(super) fn choose_vertex_entry(
    path: &Path,
    all: &[Declaration],
    wanted: Option<&str>,
) -> Result<(String, Stage), Error> {
    let others = entry_points(all);
    let functions = all.iter().filter(|it| !it.body.is_empty() && it.head.contains('('));
    let giving_positions = functions.filter(|function| is_of_other_stage(function, all));
    let mut names: Vec<String> =
        giving_positions.filter_map(|it| Some(it.names().last()?.into())).collect();
    names.retain(|name| others.iter().all(|(other, _)| other != name));
    match (wanted, names.as_slice()) {
        (Some(name), _) => Ok((name.into(), Stage::Vertex)),
        (None, [only]) => Ok((only.clone(), Stage::Vertex)),
        (None, _) if names.iter().any(|name| name == "main") => Ok(("main".into(), Stage::Vertex)),
        (None, []) => Err(Error::Compile(format!("{} has no vertex shader", path.display()))),
        (None, _) => Err(Error::several_entries(names.iter())),
    }
}

/// Functions that state their stage, and those that give a render target: as their result, in a
/// structure, or in a parameter.
fn entry_points(all: &[Declaration]) -> Vec<(String, Stage)> {
    const TARGET: &str = r":\s*(?i:SV_Target|SV_Depth)";
    let compute = pattern(r#"\b(?i:numthreads)\s*\(|\bshader\s*\(\s*"compute""#);
    let pixel = pattern(&format!(r#"{TARGET}|\bshader\s*\(\s*"(?:fragment|pixel)""#));
    let (colour, targets) = (pattern(r":\s*COLOR\d?\s*$"), structures_with(all, TARGET));
    let functions = all.iter().filter(|it| !it.body.is_empty() && it.head.contains('('));
    let stage_of = |function: &Declaration| {
        let gives_targets = targets.iter().any(|name| function.has_keyword(name));
        if compute.is_match(function.head) {
            return Some(Stage::Compute);
        }
        (gives_targets || pixel.is_match(function.head) || colour.is_match(&function.bare))
            .then_some(Stage::Fragment)
    };
    let mut entries: Vec<(String, Stage)> =
        functions.filter_map(|it| Some((it.names().last()?.into(), stage_of(it)?))).collect();
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup();
    entries
}

/// Of a function that is not among the entry points.
fn is_of_other_stage(function: &Declaration, all: &[Declaration]) -> bool {
    const POSITION: &str = r":\s*(?i:SV_Position|POSITION)";
    let attribute = r"\b(?i:shader|maxvertexcount|domain)\s*\(";
    has(function.head, &format!(r"{attribute}|\bout\s[^,]*{POSITION}"))
        || has(&function.bare, POSITION)
        || structures_with(all, POSITION).iter().any(|name| function.has_keyword(name))
}

fn structures_with<'a>(all: &'a [Declaration], semantic: &str) -> Vec<&'a str> {
    let semantic = pattern(semantic);
    let structures = all.iter().filter(|it| it.has_keyword("struct") && semantic.is_match(it.body));
    structures.flat_map(Declaration::names).collect()
}
