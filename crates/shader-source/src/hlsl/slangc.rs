//! Runs Slang's compiler, and reads its messages.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use crate::text::{Complaint, Files, name_of};
use crate::{Error, containment};

pub(super) struct Slangc<'a> {
    pub program: &'a Path,
    /// The shader, in whose folder includes and imports are looked for.
    pub path: &'a Path,
    /// `hlsl` or `slang`.
    pub language: &'a str,
    /// The user's `-D` and `-I` flags.
    pub preprocessor: Vec<String>,
}

impl Slangc<'_> {
    /// Gives it `source` on standard input, and returns its standard output.
    pub fn run(&self, source: &str, flags: &[&str], files: &mut Files) -> Result<Vec<u8>, Error> {
        let mut command = Command::new(self.program);
        command.args(["-enable-machine-readable-diagnostics", "-I", "."]).args(&self.preprocessor);
        command.args(["-lang", self.language]).args(flags).args(["--", "-"]);
        if let Some(folder) = self.path.parent().filter(|folder| folder.is_dir()) {
            command.current_dir(folder);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let cannot_run = |source| Error::CannotRun { path: self.program.into(), source };
        let mut child = containment::limit(&mut command).spawn().map_err(cannot_run)?;
        let mut input = child.stdin.take().expect("it is piped");
        let output = thread::scope(|scope| {
            // If it stops reading, its status says why.
            scope.spawn(move || input.write_all(source.as_bytes()));
            child.wait_with_output().map_err(cannot_run)
        })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let log = String::from_utf8_lossy(&output.stderr);
        let mut complaints = complaints(&log);
        // It names an included file from the folder that it ran in.
        let paths: Vec<_> = complaints.iter().map(|it| self.path.with_file_name(it.file)).collect();
        let names: Vec<_> = paths.iter().map(|path| name_of(path)).collect();
        for (complaint, (path, name)) in complaints.iter_mut().zip(paths.iter().zip(&names)) {
            if complaint.file != name_of(self.path) && path.is_file() {
                files.read(path)?;
                complaint.file = name;
            }
        }
        Err(files.refusal(complaints, &format!("Slang failed ({})\n{log}", output.status)))
    }
}

/// A row has a code, a severity, a file, two lines with their columns, and a message. The `span`
/// after an error says more than the error's own row.
fn complaints(log: &str) -> Vec<Complaint<'_>> {
    let (mut complaints, mut follows_error) = (Vec::<Complaint>::new(), false);
    for row in log.lines() {
        let fields: Vec<_> = row.splitn(8, '\t').collect();
        let &[_, severity, file, line, _, _, _, message] = fields.as_slice() else { continue };
        let is_error = severity.contains("error");
        if is_error {
            complaints.push(Complaint { file, line: line.parse().unwrap_or(0), message });
        } else if let Some(error) = complaints.last_mut()
            && follows_error
            && severity == "span"
            && !message.is_empty()
        {
            error.message = message;
        }
        follows_error = is_error;
    }
    complaints
}
