//! `--list-inputs`.

use anyhow::{Context, Result};
use shader::{Declared, InputKind, Inputs};
use shader_source::{Export, Options};

use super::shadertoy::Player;
use super::{Args, settings};
use crate::output::Stream;

impl Args {
    pub(super) fn print_inputs(
        &self,
        options: Options,
        export: Option<&Export>,
        inputs: &mut Inputs,
    ) -> Result<()> {
        let mut options = Options { guesses_overrides: true, ..options };
        let guess = |kind, name, value: &str, about: &str, is_optional| Declared {
            kind,
            name,
            value: value.into(),
            about: about.into(),
            is_optional,
        };
        let mut declared = Vec::new();
        if let Some(export) = export {
            let player = Player::new(export, &self.source.file, inputs)?;
            let channel =
                |name| guess(InputKind::Texture, name, "noise", "not in the export", true);
            declared.extend(player.missing_media().into_iter().map(channel));
            // Every tab has the same uniforms.
            options.tab = export.tabs.len() - 1;
            *inputs = player.inputs(options.tab, None);
        }
        let compiled = self.source.compile(&options)?;
        self.save_spirv(&compiled)?;
        (inputs.compiled_in, inputs.untyped) =
            (compiled.overridden.clone(), compiled.untyped.clone());
        let overrides = compiled.guessed.iter().cloned();
        declared
            .extend(overrides.map(|name| guess(InputKind::Uniform, name, "1", "override", false)));
        let of_vertices = self.draw.declared(&options, inputs)?;
        let listed =
            self.source.parse(&compiled).and_then(|module| shader::list_inputs(&module, inputs));
        declared
            .extend(listed.with_context(|| format!("cannot run {}", self.source.file.display()))?);

        for input in of_vertices {
            if declared.iter().all(|known| (known.kind, &known.name) != (input.kind, &input.name)) {
                declared.push(input);
            }
        }
        let given =
            [self.source.settings(), self.shape.settings(), self.inputs.settings()].concat();
        let lines = settings::listing(&given, &declared);
        Stream::Stdout.print(true, |screen| {
            lines.iter().try_for_each(|line| screen.line(&[(Default::default(), line)]))
        })
    }
}
