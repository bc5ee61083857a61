//! The files that glslang's preprocessor asks for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::text::{Files, name_of, pattern};

const MAX_DEPTH: usize = 64;
/// With every inclusion counted, since files that include one another twice multiply.
const MAX_INCLUDED_BYTES: u64 = 16 << 20;

/// Serves one run of the preprocessor.
pub(super) struct Includer<'a> {
    files: &'a mut Files,
    /// The files of the command line, which the outermost code includes by their index.
    roots: &'a [&'a Path],
    folders: &'a [PathBuf],
    /// What `__VERSION__` stands for. glslang's own would be that which the code is compiled as.
    version: u32,
    /// By the name that glslang knows each file under.
    paths: HashMap<String, PathBuf>,
    /// The number of the macro that stands for each file's `#pragma once`.
    guards: HashMap<PathBuf, usize>,
    included_bytes: u64,
}

impl<'a> Includer<'a> {
    pub fn new(
        files: &'a mut Files,
        roots: &'a [&'a Path],
        folders: &'a [PathBuf],
        version: u32,
    ) -> Includer<'a> {
        let (paths, guards, included_bytes) = Default::default();
        Includer { files, roots, folders, version, paths, guards, included_bytes }
    }

    /// The name and the text of the file that an `#include` in `includer` asks for.
    pub fn include(
        &mut self,
        header: &str,
        includer: &str,
        depth: usize,
    ) -> Result<(String, String), String> {
        let path = match self.paths.get(includer) {
            Some(includer) => {
                let beside = includer.with_file_name(header);
                let others = self.folders.iter().map(|folder| folder.join(header));
                [beside.clone()]
                    .into_iter()
                    .chain(others)
                    .find(|path| path.is_file())
                    .unwrap_or(beside)
            }
            None => header.parse().map_or(header.into(), |root: usize| self.roots[root].into()),
        };
        if depth > MAX_DEPTH {
            return Err("includes are nested too deeply".into());
        } else if depth > 1 && !path.is_file() {
            return Err(format!("cannot find {}; -I adds a folder to look in", path.display()));
        }
        let text = self.files.read(&path).map_err(|error| error.to_string())?;
        self.included_bytes += text.len() as u64;
        if self.included_bytes > MAX_INCLUDED_BYTES {
            return Err(Error::TooLarge { path, limit: MAX_INCLUDED_BYTES }.to_string());
        }
        let (name, text) = (name_of(&path), self.adapt(&path, &text));
        self.paths.insert(name.clone(), path);
        Ok((name, text))
    }

    /// Moves no line.
    fn adapt(&mut self, path: &Path, text: &str) -> String {
        let respellings = [
            (r"(?m)^[ \t]*#[ \t]*version\b[^/\n]*", String::new()),
            (r"\b__VERSION__\b", self.version.to_string()),
            // glslang forgets a macro that has no space after its name.
            (r"(#[ \t]*define[ \t]+\w+)([^\w\s(\\])", "$1 $2".into()),
        ];
        let respell = |text: String, (old, new)| pattern(old).replace_all(&text, new).into_owned();
        let text = respellings.into_iter().fold(format!("{text}\n"), respell);

        // glslang ignores `#pragma once`, so it becomes an include guard.
        let once = pattern(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+once\b");
        if !once.is_match(&text) {
            return text;
        }
        let next = self.guards.len();
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        let guard = format!("LANESCOPE_ONCE_{}", self.guards.entry(identity).or_insert(next));
        let text = once.replace_all(&text, format!("#define {guard}"));
        format!("#ifndef {guard}\n#line 1 \"{}\"\n{text}\n#endif\n", name_of(path))
    }
}
