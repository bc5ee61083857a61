//! What a Python stack says of the launch that it makes. Stacks have their innermost frame first.

use std::collections::HashMap;
use std::path::Path;

use profile::PythonLine;

use crate::read_source;

/// They launch kernels for their users. The code that they generate has their names too.
const FRAMEWORKS: [&str; 6] = ["torch", "triton", "numba", "numba_cuda", "cuda", "pycuda"];
const INSTALLED: [&str; 4] =
    ["/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"];

/// The modules and functions in which autotuners time their candidates. An empty name is any.
const AUTOTUNERS: [(&str, &str); 4] = [
    ("triton.runtime.autotuner", "_bench"),
    ("torch._inductor.runtime.triton_heuristics", "bench"),
    ("torch._inductor.runtime.benchmarking", ""),
    ("torch._inductor.select_algorithm", ""),
];

/// Longer lines are cut, since each launch keeps its own.
const LONGEST_TEXT: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Frame {
    pub module: String,
    pub function: String,
    pub path: String,
    pub line: u32,
}

impl Frame {
    fn is_of_framework(&self) -> bool {
        let package = self.module.split('.').next().unwrap_or_default();
        // Generated code may have no module, and a path that only starts with its generator's.
        let folder =
            self.path.rsplit_once("-packages/").and_then(|(_, rest)| rest.split('/').next());
        let is_generator = folder.is_some_and(|folder| FRAMEWORKS.contains(&folder));
        // Python gives code without a file a name such as `<string>`.
        FRAMEWORKS.contains(&package)
            || is_generator
            || self.path.starts_with('<') && package != "__main__"
    }

    fn is_installed(&self) -> bool {
        INSTALLED.iter().any(|folder| self.path.contains(folder))
    }
}

pub fn is_autotuning(stack: &[Frame]) -> bool {
    stack.iter().any(|frame| {
        let is_in = |&(module, function): &(&str, &str)| {
            frame.module == module && (function.is_empty() || frame.function == function)
        };
        AUTOTUNERS.iter().any(is_in)
    })
}

/// Whether its thread waits for PyTorch's backward pass, whose kernels another thread launches.
pub fn waits_for_backward(stack: &[Frame]) -> bool {
    stack.first().is_some_and(|frame| frame.module.starts_with("torch.autograd"))
}

/// The innermost frame of the user's own files. In a program that is itself installed, the
/// innermost outside the frameworks.
pub fn user_frame(stack: &[Frame]) -> Option<&Frame> {
    let mut outside = stack.iter().filter(|frame| !frame.is_of_framework());
    let is_launcher =
        |frame: &Frame| Path::new(&frame.path).parent().is_some_and(|it| it.ends_with("bin"));
    let users = outside.clone().find(|frame| !frame.is_installed() && !is_launcher(frame));
    users.or_else(|| outside.next())
}

/// The files that launches have come from, each read once.
#[derive(Debug, Default)]
pub struct Sources(HashMap<String, Vec<String>>);

impl Sources {
    pub fn line_of(&mut self, Frame { path, line, .. }: &Frame) -> PythonLine {
        let lines = self.0.entry(path.clone()).or_insert_with(|| {
            let text = read_source(Path::new(path)).unwrap_or_default();
            text.lines().map(|line| line.trim().chars().take(LONGEST_TEXT).collect()).collect()
        });
        let text = line.checked_sub(1).and_then(|index| lines.get(index as usize));
        PythonLine { path: path.clone(), line: *line, text: text.cloned().unwrap_or_default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user_module(stack: &[(&str, &str)]) -> Option<String> {
        let frame = |&(module, path): &(&str, &str)| Frame {
            module: module.into(),
            function: "f".into(),
            path: path.into(),
            line: 1,
        };
        user_frame(&Vec::from_iter(stack.iter().map(frame))).map(|frame| frame.module.clone())
    }

    #[test]
    fn the_users_frame_is_the_innermost_that_is_neither_installed_nor_generated() {
        let generated = ("torch._inductor.runtime.compile_tasks.c4", "/tmp/torchinductor/c4.py");
        let installed = ("models.bert", "/env/lib/python3.12/site-packages/models/bert.py");
        let (own, main) = (("layers", "/home/layers.py"), ("__main__", "<string>"));
        let launcher = ("__main__", "/env/bin/serve");
        assert_eq!(
            user_module(&[generated, ("", "<fx>"), installed, own, main]).unwrap(),
            "layers"
        );
        assert_eq!(user_module(&[installed, main]).unwrap(), "__main__");
        assert_eq!(user_module(&[generated, installed, launcher]).unwrap(), "models.bert");
        let nameless = ("", "/env/site-packages/torch/codegen.py:codegen(backward)");
        assert_eq!(user_module(&[generated, nameless]), None);
    }
}
