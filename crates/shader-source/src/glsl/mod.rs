//! GLSL of any version, for OpenGL, WebGL or Vulkan.
//!
//! glslang runs twice. First it preprocesses the files, with the macros of their own version. The
//! result is respelled as recent GLSL, with every token kept on its line, and then compiled.

mod globals;
mod glslang;
mod includes;
mod modernise;
mod shadertoy;
mod version;
mod zeroing;

use std::path::Path;

use crate::export::{Export, Tab};
use crate::text::{Files, GENERATED, check_nesting, has};
use crate::{Compiled, Error, Options, Stage, Words, bytes_of};
use glslang::{Dialect, Log};
use includes::Includer;
use version::Version;

const MAIN: &str = r"\bvoid\s+main\s*\(";

struct Shader<'a> {
    /// The Common tab, if there is one, and the shader's own file.
    roots: Vec<&'a Path>,
    files: Files,
    /// Unless the file's name leaves it open.
    stage: Option<Stage>,
    options: &'a Options,
    /// The tab of a Shadertoy export that it is.
    tab: Option<&'a Tab>,
}

pub(crate) fn compile(
    path: &Path,
    stage: Option<Stage>,
    options: &Options,
) -> Result<Compiled, Error> {
    let roots: Vec<_> = options.common.as_deref().into_iter().chain([path]).collect();
    Shader { roots, files: Files::default(), stage, options, tab: None }.finish()
}

pub(crate) fn compile_tab(path: &Path, options: &Options) -> Result<Compiled, Error> {
    let export = Export::read(path)?;
    let missing = || Error::BadExport { path: path.into(), cause: "a tab is missing".into() };
    let tab = export.tabs.get(options.tab).ok_or_else(missing)?;
    let texts = export.common.iter().map(|code| ("Common", code)).chain([(&*tab.name, &tab.code)]);
    // A tab's lines are reported as if the export were a folder of files.
    let texts: Vec<_> = texts.map(|(name, code)| (path.join(name), code)).collect();
    let mut files = Files::default();
    texts.iter().for_each(|(path, code)| files.add(path, code));
    let roots = texts.iter().map(|(path, _)| path.as_path()).collect();
    Shader { roots, files, stage: Some(Stage::Fragment), options, tab: Some(tab) }.finish()
}

impl Shader<'_> {
    fn finish(mut self) -> Result<Compiled, Error> {
        for root in &self.roots {
            self.files.read(root)?;
        }
        match self.compile() {
            Ok(words) => {
                Ok(Compiled { spirv: bytes_of(&words), files: self.files.0, ..Compiled::default() })
            }
            Err(log) => Err(self.files.refusal(log.complaints(), &log.0)),
        }
    }

    fn compile(&mut self) -> Result<Words, Log> {
        let version = Version::stated_in(&self.files).unwrap_or_default();
        let (likely, other) = match version.number {
            450.. => (Dialect::Vulkan, Dialect::OpenGl),
            _ => (Dialect::OpenGl, Dialect::Vulkan),
        };
        // This also finds the includes, where `mainImage` or the version may lie.
        let code = self.preprocess(version, likely, ["", ""]);
        if !self.options.is_vertex
            && self.files.mention(r"\bmainImage\b")
            && let Some(words) = shadertoy::compile(self)?
        {
            return Ok(words);
        }
        let (first_guess, version) = (version, Version::stated_in(&self.files).unwrap_or_default());
        if version != first_guess {
            return self.compile();
        }
        // Only errors tell the two dialects apart: each has declarations that the other forbids.
        code.and_then(|code| self.compile_main(code, version, likely)).or_else(|first| {
            let code = self.preprocess(version, other, ["", ""]);
            let second = code.and_then(|code| self.compile_main(code, version, other));
            second.map_err(|second| first.or_further(second))
        })
    }

    /// The user's code, with our `macros` before it and our code `after` it.
    fn preprocess(
        &mut self,
        version: Version,
        dialect: Dialect,
        [macros, after]: [&str; 2],
    ) -> Result<String, Log> {
        let ours = format!("#line 1 \"{GENERATED}\"\n");
        let mut outer = version.header(false) + &ours;
        outer.extend((0..self.roots.len()).map(|root| format!("#include \"{root}\"\n")));
        outer += after;
        let mut macros = version.macros(&self.files) + macros;
        for define in &self.options.defines {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            macros += &format!(
                "#undef {}\n#define {name} {value}\n",
                name.split('(').next().unwrap_or(name)
            );
        }
        let mut includer = Includer::new(
            &mut self.files,
            &self.roots,
            &self.options.include_folders,
            version.number,
        );
        let stage = self.stage.unwrap_or(Stage::Fragment);
        let code = glslang::preprocess(&macros, &outer, stage, dialect, &mut includer)?;
        check_nesting(GENERATED, &code).map_err(Log)?;
        // The header is chosen again once the code is known.
        Ok(code[code.find(&ours).unwrap_or(0)..].to_owned())
    }

    fn compile_main(
        &self,
        mut code: String,
        version: Version,
        dialect: Dialect,
    ) -> Result<Words, Log> {
        if !has(&code, MAIN) {
            let path = self.roots[self.roots.len() - 1].display();
            return Err(Log(format!("{path} has no function `main` or `mainImage`")));
        }
        let is_compute = has(&code, r"\blocal_size_");
        let stage = self.stage.unwrap_or(if is_compute { Stage::Compute } else { Stage::Fragment });
        if stage != Stage::Compute && version.is_old() {
            modernise::modernise(&mut code, stage);
        }
        if has(&code, r"\bmainImage\b") {
            code = zeroing::initialise_inner_variables(&code);
        }
        let colour = if has(&code, r"\bgl_Frag(Color|Data)\b") {
            "layout(location = 0) out vec4 lanescope_colours[1];\n\
             #define gl_FragColor lanescope_colours[0]\n\
             #define gl_FragData lanescope_colours\n"
        } else {
            ""
        };
        compile_after(colour, &code, stage, dialect, version)
    }
}

/// Compiles preprocessed code after declarations of ours.
fn compile_after(
    ours: &str,
    code: &str,
    stage: Stage,
    dialect: Dialect,
    version: Version,
) -> Result<Words, Log> {
    let header = version.header(has(code, r"#extension\b|(Fine|Coarse)\s*\("));
    let code = format!("{header}#line 1 \"{GENERATED}\"\n{ours}{code}");
    glslang::compile(&globals::assign_bindings(&globals::demote_constants(&code)), stage, dialect)
}
