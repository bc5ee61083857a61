//! The shader's file, and how it is compiled.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use shader::Module;
use shader_source::{Compiled, Export, Options};
use toolchain::Slang;

use super::settings::Setting;
use crate::options::fetch_slang;
use crate::{files, shader_compiler};

const LANGUAGES: [&str; 9] =
    ["glsl", "frag", "comp", "shadertoy", "json", "hlsl", "slang", "wgsl", "spv"];

#[derive(clap::Args)]
#[group(id = "source")]
pub struct Args {
    /// Shadertoy code or GLSL (.glsl, .frag, .comp), a Shadertoy export (.json), .hlsl, .slang,
    /// .wgsl or .spv
    pub file: PathBuf,

    /// Compile the file as if it had this extension
    #[arg(long, short = 'x', value_name = "NAME", value_parser = LANGUAGES)]
    language: Option<String>,

    /// The function to run, where the file has several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,

    /// Code to put before the file's, such as Shadertoy's Common tab
    #[arg(long, value_name = "FILE")]
    common: Option<PathBuf>,

    /// Define a macro, as 1 unless a value follows; repeatable
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,

    /// Look for included files in this folder too; repeatable
    #[arg(short = 'I', value_name = "DIR")]
    include_folders: Vec<PathBuf>,

    /// Install Slang's pinned compiler into the cache with pip, as HLSL and Slang files need
    #[arg(long, visible_alias = "fetch-toolchain")]
    fetch_slang: bool,
}

impl Args {
    /// Takes a line of an inputs file, unless it is for other options. The command line wins.
    pub fn take(&mut self, Setting { option, value, .. }: &Setting) -> Result<bool> {
        let name = |define: &str| define.split('=').next().map(str::to_owned);
        match option.as_str() {
            "-D" if self.defines.iter().any(|define| name(define) == name(value)) => {}
            "-D" => self.defines.push(value.clone()),
            "-I" => self.include_folders.push(value.into()),
            "--entry" => drop(self.entry.get_or_insert(value.clone())),
            "--common" => drop(self.common.get_or_insert(value.into())),
            "--language" => {
                ensure!(
                    LANGUAGES.contains(&value.as_str()),
                    "the languages are {}",
                    LANGUAGES.join(", ")
                );
                self.language.get_or_insert(value.clone());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub fn settings(&self) -> Vec<Setting> {
        let texts = [
            ("--language", self.language.as_slice()),
            ("--entry", self.entry.as_slice()),
            ("-D", &self.defines),
        ];
        let paths = [("--common", self.common.as_slice()), ("-I", &self.include_folders)];
        let texts = texts
            .into_iter()
            .flat_map(|(option, all)| all.iter().map(move |text| Setting::new(option, text)));
        let paths = paths.into_iter().flat_map(|(option, all)| {
            all.iter().map(move |path| Setting::new(option, path.display()))
        });
        texts.chain(paths).collect()
    }

    /// What the compiler needs to know, apart from the inputs.
    pub fn options(&self) -> Result<Options> {
        self.common.as_deref().map_or(Ok(()), files::claim_input)?;
        for define in &self.defines {
            let is_name =
                define.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
            ensure!(is_name && !define.contains('\n'), "-D {define}: expected NAME or NAME=VALUE");
        }
        if self.fetch_slang {
            fetch_slang()?;
        }
        let mut options = Options {
            entry: self.entry.clone(),
            common: self.common.clone(),
            language: self.language.clone(),
            defines: self.defines.clone(),
            include_folders: self.include_folders.clone(),
            ..Options::default()
        };
        if shader_source::needs_slang(&self.file, &options) && self.file.exists() {
            options.slangc = Some(Slang::find()?.program);
        }
        Ok(options)
    }

    /// The tabs, if the file is a Shadertoy export.
    pub fn export(&self, options: &Options) -> Result<Option<Export>> {
        Ok(shader_source::is_export(&self.file, options)
            .then(|| Export::read(&self.file))
            .transpose()?)
    }

    pub fn compile(&self, options: &Options) -> Result<Compiled> {
        let compiled = shader_compiler::compile(&self.file, options)?;
        compiled.files.iter().try_for_each(|(path, _)| files::claim_input(path.as_ref()))?;
        Ok(compiled)
    }

    pub fn parse(&self, compiled: &Compiled) -> Result<Module, shader::Error> {
        Module::parse(&compiled.spirv, self.entry.as_deref(), text_of(compiled))
    }
}

/// Finds the text of a file that a module names.
pub fn text_of(compiled: &Compiled) -> impl Fn(&str) -> Option<String> {
    |path| match compiled.files.iter().find(|(name, _)| name == path) {
        Some((_, text)) => Some(text.clone()),
        None => catalog::read_source(Path::new(path)),
    }
}
