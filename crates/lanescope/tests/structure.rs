//! What each crate must not know, and that no modules import one another in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The crates that each must not depend on, even through others.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("lanes", &["sass", "profile"]),
    ("sass", &["lanes", "profile"]),
    ("sim", &["profile", "toolchain"]),
    ("shader", &["sass"]),
    ("shader-source", &["lanes"]),
    ("radv", &["lanes"]),
    ("profile", &["sass", "lanes"]),
    ("toolchain", &["lanes"]),
    ("nsight", &["lanes"]),
    ("analysis", &["lanes", "report"]),
    ("report", &["lanes"]),
    ("runtime", &["analysis"]),
];

/// The crates whose modules are in layers.
const LAYERED: &[&str] = &[
    "collect",
    "cuda-model",
    "lanes",
    "lanescope",
    "nsight",
    "radv",
    "runtime",
    "sass",
    "shader-source",
    "sim",
    "shader",
];

type Graph<Node> = BTreeMap<Node, BTreeSet<Node>>;
type ModulePath = Vec<String>;

fn crates() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn reachable<'a, Node: Ord>(graph: &'a Graph<Node>, from: &Node) -> BTreeSet<&'a Node> {
    let mut pending = Vec::from_iter(graph.get(from).into_iter().flatten());
    let mut reached = BTreeSet::new();
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(graph.get(node).into_iter().flatten());
        }
    }
    reached
}

#[test]
fn no_crate_depends_on_what_it_must_not_know() {
    let mut graph = Graph::new();
    for folder in fs::read_dir(crates()).unwrap().map(Result::unwrap) {
        let manifest = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        let shipped = manifest.split("[dev-dependencies]").next().unwrap();
        let paths = shipped.split("path = \"../").skip(1);
        let names = paths.map(|rest| rest.split('"').next().unwrap().to_owned());
        graph.insert(folder.file_name().into_string().unwrap(), names.collect());
    }
    assert!(reachable(&graph, &"runtime".into()).contains(&"lanes".to_owned()));
    for (name, forbidden) in FORBIDDEN {
        let used = reachable(&graph, &name.to_string());
        let wrong = used.iter().find(|used| forbidden.contains(&used.as_str()));
        assert_eq!(wrong, None, "{name} depends on it, among {used:?}");
    }
}

#[test]
fn no_modules_import_one_another_in_a_circle() {
    let mut found = Vec::new();
    for name in LAYERED {
        let mut modules = BTreeMap::new();
        read_modules(&crates().join(name).join("src"), &[], &mut modules);
        found.extend(circular_imports(&modules).iter().map(|import| format!("{name}: {import}")));
    }
    assert!(found.is_empty(), "these imports form circles:\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_through_a_reexport() {
    let sources =
        [("", "pub use a::A;"), ("a", "use crate::{b::{B, C}, c};"), ("b", "crate::A"), ("c", "")];
    let module = |name: &str| name.split_terminator(' ').map(String::from).collect();
    let modules = sources.map(|(name, code)| (module(name), paths_in(code))).into();
    assert_eq!(circular_imports(&modules), ["a uses b", "b uses a"]);
}

/// Finds each module's file, and the paths that its code names outside its tests.
fn read_modules(folder: &Path, parent: &[String], all: &mut BTreeMap<ModulePath, Vec<ModulePath>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module = match name {
            "lib" | "main" | "mod" => parent.to_vec(),
            _ => [parent, &[name.to_owned()]].concat(),
        };
        if path.is_dir() {
            read_modules(&path, &module, all);
        } else if path.extension().is_some_and(|it| it == "rs") && !name.ends_with("tests") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code: Vec<_> = code.filter(|line| !line.trim_start().starts_with("//")).collect();
            all.insert(module, paths_in(&code.join("\n")));
        }
    }
}

/// Every path of two or more names, with the braces of `use` multiplied out.
fn paths_in(code: &str) -> Vec<ModulePath> {
    let (mut paths, mut prefixes, mut path) = (Vec::new(), Vec::<ModulePath>::new(), Vec::new());
    let code = code.replace("::{", "«").replace("::", "·");
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    for piece in code.split_inclusive(|letter| !is_name(letter)).chain([" "]) {
        let (name, mark) = piece.split_at(piece.trim_end_matches(|it| !is_name(it)).len());
        path.extend((!name.is_empty()).then(|| name.to_owned()));
        if mark == "·" {
            continue;
        }
        let whole = [prefixes.concat(), path.clone()].concat();
        match mark {
            "«" => prefixes.push(path.clone()),
            _ if !path.is_empty() && whole.len() > 1 => paths.push(whole),
            _ => {}
        }
        if mark == "}" {
            prefixes.pop();
        }
        path.clear();
    }
    paths
}

/// The module that defines what `path` names from within `from`.
fn resolve(
    modules: &BTreeMap<ModulePath, Vec<ModulePath>>,
    from: &[String],
    path: &[String],
) -> ModulePath {
    let mut at = from.to_vec();
    for (index, name) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(name)].concat();
        match name.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if modules.contains_key(&child) => at = child,
            _ if index == 0 => break,
            _ => {
                let is_child = |name: &String| {
                    modules.contains_key(&[at.clone(), vec![name.clone()]].concat())
                };
                let mut imports = modules[&at].iter().filter(|import| is_child(&import[0]));
                let import = imports.find(|import| import.last() == Some(name));
                return import.map_or(at.clone(), |import| resolve(modules, &at, import));
            }
        }
    }
    at
}

/// A module stands for all that is inside it. A module and its parent may use each other.
fn circular_imports(modules: &BTreeMap<ModulePath, Vec<ModulePath>>) -> Vec<String> {
    let mut graph = Graph::<String>::new();
    for (user, paths) in modules {
        for used in paths.iter().map(|path| resolve(modules, user, path)) {
            if let Some(level) = user.iter().zip(&used).position(|(a, b)| a != b) {
                let [user, used] = [user, &used].map(|module| module[..=level].join("::"));
                graph.entry(user).or_default().insert(used);
            }
        }
    }
    let imports = graph.iter().flat_map(|(user, all)| all.iter().map(move |used| (user, used)));
    let circular = imports.filter(|(user, used)| reachable(&graph, used).contains(user));
    circular.map(|(user, used)| format!("{user} uses {used}")).collect()
}
