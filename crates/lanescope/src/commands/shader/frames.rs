//! Draws a Shadertoy export. Each tab is a kernel of the profile, and each frame a launch of it.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};
use collect::Depth;
use profile::{Compilation, Kernel, Launch, Profile, Severity, SourceFile};
use shader::{Inputs, Memory};
use shader_source::{Export, Options};

use super::shadertoy::Player;
use super::{Args, Drawn};
use crate::{interrupt, status};

impl Args {
    /// The pictures are those of the last frame's Image tab. A fault or the limit ends the run.
    pub(super) fn draw_frames(
        &self,
        export: &Export,
        options: Options,
        given: &Inputs,
    ) -> Result<Drawn> {
        let mut player = Player::new(export, &self.source.file, given)?;
        let compile = |tab| self.source.compile(&Options { tab, ..options.clone() });
        let compiled = (0..export.tabs.len()).map(compile).collect::<Result<Vec<_>>>()?;
        self.save_spirv(&compiled[compiled.len() - 1])?;
        if self.frames.is_none() && export.tabs.len() > 1 {
            status::note(
                "only the first frame is drawn, from empty buffers; --frames N draws more",
            );
        }
        let (mut profile, mut picture, mut heatmap) = (self.new_profile(), None, None);
        let mut warned = HashSet::new();
        let frames = self.frames.map_or(1, u32::from);
        for (frame, index) in
            (0..frames).flat_map(|frame| (0..compiled.len()).map(move |index| (frame, index)))
        {
            interrupt::heed();
            let (tab, is_last) = (&export.tabs[index], frame == frames - 1);
            // Uniforms are folded into the code, so each frame has a program of its own.
            let mut inputs = player.inputs(index, self.frames.map(|_| frame));
            let (program, memory) =
                self.prepare(&compiled[index], &mut inputs).context(tab.name.clone())?;
            let depth = if is_last { self.depth() } else { Depth::CountsOnly };
            let has_heatmap = is_last && !tab.is_buffer && self.heatmap.is_some();
            if frame == 0 {
                let asked =
                    self.ask_driver(&compiled[index], &program).context(tab.name.clone())?;
                profile
                    .compilations
                    .extend(asked.map(|found| Compilation { kernel: index, ..found }));
            }
            let compilation = profile.compilation_of(index);
            let launch = self.launch(&program, compilation)?;
            let mut run = self.watch(&program, &memory, &launch, compilation, depth, has_heatmap);
            if let Some(drawn) = memory.target() {
                player.keep(
                    index,
                    drawn,
                    program.dependence.assumed.iter().any(|input| input.made_up),
                );
            }
            if is_last {
                // A buffer's alpha is data, not coverage.
                let pixels = run
                    .picture
                    .iter_mut()
                    .filter(|_| tab.is_buffer)
                    .flat_map(|picture| picture.rgba.chunks_mut(4));
                pixels.for_each(|pixel| pixel[3] = u8::MAX);
                self.embed_picture(&mut run)?;
                (picture, heatmap) = (run.picture, run.heatmap);
            }
            // A line is warned of in its first frame only.
            run.launch.notices.retain(|notice| {
                notice.severity == Severity::Fault || warned.insert((index, notice.instruction))
            });
            let kernel = Kernel { name: tab.name.clone(), ..program.kernel(run.conditionals) };
            add_kernel(&mut profile, index, kernel, program.files());
            profile.launches.push(Launch {
                kernel: index,
                counts: profile.counts.len(),
                ..run.launch
            });
            profile.counts.push(run.counts);
            if profile.has_fault() || self.limit.is_reached() {
                break;
            }
        }
        self.limit.record(&mut profile);
        profile.end_at_fault();
        Ok(Drawn { profile, picture, heatmap, memory: Memory::default() })
    }
}

/// `files` are those that the kernel's positions refer to.
fn add_kernel(profile: &mut Profile, index: usize, mut kernel: Kernel, files: &[SourceFile]) {
    if let Some(known) = profile.kernels.get_mut(index) {
        // A blend counts as a conditional only in the frames that could skip a side of it.
        let both = known.conditionals.drain(..).chain(kernel.conditionals);
        let distinct: BTreeMap<_, _> = both.map(|found| (found.instruction, found)).collect();
        known.conditionals = distinct.into_values().collect();
        return;
    }
    let number = |file: &SourceFile| {
        profile.files.iter().position(|known| known == file).unwrap_or_else(|| {
            profile.files.push(file.clone());
            profile.files.len() - 1
        })
    };
    let numbers: Vec<_> = files.iter().map(number).collect();
    for position in kernel.instructions.iter_mut().flat_map(|instruction| &mut instruction.source) {
        position.file = numbers[position.file];
    }
    profile.kernels.push(kernel);
}
