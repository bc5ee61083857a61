//! A kernel's code and source, as the profile keeps them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use profile::{
    Flow, Function, Instruction, Kernel, Notice, Position, Severity, Sink, SourceFile, Target,
};
use sass::{Arch, Opcode, Section, SourceLine};

/// A larger source file is named in the profile, but its text is left out.
const MAX_SOURCE_BYTES: u64 = 8 << 20;

/// The source files that one sink has been given.
#[derive(Debug, Default)]
pub struct Catalog {
    /// By path, and by whether the file was edited since. Modules may differ in that.
    indices: HashMap<(Arc<str>, bool), usize>,
}

impl Catalog {
    /// Adds a kernel and its source files to the sink, and returns the kernel's index there.
    /// `sections` are the kernel's own, then those that it may call. A file that `is_edited` since
    /// they were compiled goes without its text, which would put their counts on the wrong lines.
    pub fn add_kernel(
        &mut self,
        sink: &mut dyn Sink,
        name: &str,
        arch: Arch,
        sections: &[Section],
        mut is_edited: impl FnMut(&str) -> bool,
    ) -> io::Result<usize> {
        let mut kernel = Kernel {
            name: name.to_owned(),
            symbol: sections.first().map(|section| section.name.clone()).unwrap_or_default(),
            target: Target::Sass(arch.0),
            instructions: Vec::new(),
            functions: Vec::new(),
            conditionals: Vec::new(),
        };
        let mut files = HashMap::new();
        for section in sections {
            kernel.functions.extend(functions_of(section, kernel.instructions.len()));
            for instruction in &section.instructions {
                let positions = instruction.source.iter().map(|SourceLine { file, line }| {
                    let file = match files.entry(file) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => {
                            *new.insert(self.index_of(file, &mut is_edited, sink)?)
                        }
                    };
                    Ok(Position { file, line: *line })
                });
                kernel.instructions.push(Instruction {
                    offset: instruction.offset,
                    text: instruction.text.clone(),
                    flow: flow_of(instruction.opcode),
                    source: positions.collect::<io::Result<_>>()?,
                });
            }
        }
        sink.add_kernel(kernel)
    }

    fn index_of(
        &mut self,
        path: &Arc<str>,
        is_edited: impl FnOnce(&str) -> bool,
        sink: &mut dyn Sink,
    ) -> io::Result<usize> {
        let library = is_library(path);
        let edited = !library && is_edited(path);
        if let Some(&index) = self.indices.get(&(path.clone(), edited)) {
            return Ok(index);
        }
        if edited {
            let message = format!(
                "{path} has changed since it was compiled, so its lines are not quoted; build again"
            );
            sink.add_notice(Notice { severity: Severity::Warning, message, instruction: None })?;
        }
        let text = if library || edited { None } else { read_source(Path::new(&**path)) };
        let index = sink.add_file(SourceFile { path: path.to_string(), text, library })?;
        self.indices.insert((path.clone(), edited), index);
        Ok(index)
    }
}

fn functions_of(section: &Section, base: usize) -> Vec<Function> {
    let inner = section.functions.iter().filter_map(|function| {
        let at = section.instructions.binary_search_by_key(&function.offset, |code| code.offset);
        Some((&function.name, at.ok().filter(|&at| at > 0)?))
    });
    let outer = section.instructions.first().map(|_| (&section.name, 0));
    let all = outer.into_iter().chain(inner);
    all.map(|(symbol, at)| Function { symbol: symbol.clone(), first: base + at }).collect()
}

pub fn flow_of(opcode: Opcode) -> Option<Flow> {
    match opcode {
        Opcode::EXIT | Opcode::KILL => Some(Flow::Exit),
        Opcode::CALL => Some(Flow::Call),
        Opcode::RET => Some(Flow::Return),
        _ => opcode.is_flow().then_some(Flow::Branch),
    }
}

pub fn read_source(path: &Path) -> Option<String> {
    // Line information may name anything, and opening a pipe would block.
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Whether a file belongs to a toolkit or the system. The program may have been built on another
/// machine, so the path alone has to do in most cases.
pub fn is_library(path: &str) -> bool {
    const ROOTS: [&str; 4] = ["/usr/include/", "/usr/lib/", "/usr/local/include/", "/opt/cuda/"];
    const FOLDERS: [&str; 8] = [
        "/bin/..//include/",
        "/bin/../targets/",
        "/include/cccl/",
        "/include/cub/",
        "/include/cuda/std/",
        "/include/thrust/",
        "/site-packages/",
        "/dist-packages/",
    ];
    let is_toolkit =
        |folder: &Path| folder.ends_with("include") && folder.join("cuda_runtime_api.h").is_file();
    ROOTS.iter().any(|root| path.starts_with(root))
        || FOLDERS.iter().any(|folder| path.contains(folder))
        || Path::new(path).ancestors().any(is_toolkit)
}
