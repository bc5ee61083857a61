//! A whole listing: which lines belong to which section, and their source positions.

use std::{collections::HashMap, sync::Arc};

use super::path::unescape_path;
use super::{
    MAX_LISTING_BYTES, ParseError,
    line::{Code, Line, classify},
    section::OpenSection,
};
use crate::{Arch, Instruction, Listing, Opcode, Section, SourceLine};

/// The name of pasted code that has no heading.
const UNNAMED: &str = "kernel";

impl Listing {
    /// Reads nvdisasm's or cuobjdump's output, or bare instructions. `default_arch` applies where
    /// the text names none, and is preferred where it holds code for several.
    pub fn parse(text: &str, default_arch: Arch) -> Result<Listing, ParseError> {
        if text.len() > MAX_LISTING_BYTES {
            return Err(ParseError::TooLarge);
        }
        let mut reader = Reader { arch: Some(default_arch), ..Reader::default() };
        for (index, line) in text.lines().enumerate() {
            reader.read(index + 1, classify(line))?;
        }
        reader.close()?;

        let archs = || reader.sections.iter().map(|(arch, _)| *arch);
        let Some(arch) = archs().find(|arch| *arch == default_arch).or_else(|| archs().max())
        else {
            return Err(reader.unsupported.unwrap_or(ParseError::Empty));
        };
        let chosen = reader.sections.into_iter().filter(|(of_section, _)| *of_section == arch);
        Ok(Listing { arch, sections: chosen.map(|(_, section)| section).collect() })
    }
}

#[derive(Default)]
struct Reader<'a> {
    /// `None` within code for an unsupported architecture, which is passed over.
    arch: Option<Arch>,
    unsupported: Option<ParseError>,
    sections: Vec<(Arch, Section)>,
    open: Option<OpenSection<'a>>,
    /// Labels that pasted code has before its first instruction.
    early_labels: Vec<&'a str>,
    positions: Positions<'a>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, number: usize, line: Line<'a>) -> Result<(), ParseError> {
        match (line, &mut self.open) {
            (Line::Arch(name), _) => {
                self.close()?;
                let arch = name.parse().map_err(|error| super::Problem::Arch(error).at(number));
                self.arch = arch.map_err(|error| self.unsupported = Some(error)).ok();
            }
            (Line::CodeSection(name), _) => self.start(name, Some(false))?,
            (Line::DumpedFunction(name), _) => self.start(name, None)?,
            (Line::EndOfCode, _) => self.close()?,
            (Line::Position(place, inlined_at), _) => self.positions.add(place, inlined_at),
            (Line::FunctionType(name), Some(open)) => open.function_names.push(name),
            (Line::KernelMark, Some(open)) => open.is_kernel = Some(true),
            (Line::Label(name), Some(open)) => open.label(name),
            (Line::Label(name), None) => self.early_labels.push(name),
            (Line::Code(code), Some(open)) => open
                .push(number, code, self.positions.current())
                .map_err(|problem| problem.at(number))?,
            (Line::Code(code), None) => {
                if let Some(arch) = self.arch.filter(|_| starts_pasted_code(&code)) {
                    let open = self.open.insert(OpenSection::new(UNNAMED, arch, None));
                    self.early_labels.drain(..).for_each(|label| open.label(label));
                    self.read(number, Line::Code(code))?;
                }
            }
            (Line::Ignored | Line::FunctionType(_) | Line::KernelMark, _) => {}
        }
        Ok(())
    }

    fn start(&mut self, name: &'a str, is_kernel: Option<bool>) -> Result<(), ParseError> {
        self.close()?;
        self.open = self.arch.map(|arch| OpenSection::new(name, arch, is_kernel));
        Ok(())
    }

    fn close(&mut self) -> Result<(), ParseError> {
        self.positions = Positions::default();
        if let Some((open, arch)) = self.open.take().zip(self.arch) {
            let section = open.finish()?;
            if !section.instructions.is_empty() {
                self.sections.push((arch, section));
            }
        }
        Ok(())
    }
}

/// Outside sections stand the tools' banners and people's introductions.
fn starts_pasted_code(code: &Code) -> bool {
    Instruction::parse(code.text)
        .is_ok_and(|parsed| code.terminated || parsed.opcode != Opcode::Unknown)
}

/// The inline chain that the comments since the last instruction spell out, innermost first.
#[derive(Default)]
struct Positions<'a> {
    files: HashMap<&'a str, Arc<str>>,
    chain: Vec<SourceLine>,
    /// The last comment ended in "inlined at", so the next one may go on from there.
    continues: bool,
    current: Arc<[SourceLine]>,
}

impl<'a> Positions<'a> {
    fn add(&mut self, place: (&'a str, u32), inlined_at: Option<(&'a str, u32)>) {
        let mut intern = |(file, line)| SourceLine {
            file: self.files.entry(file).or_insert_with(|| unescape_path(file).into()).clone(),
            line,
        };
        let place = intern(place);
        if !self.continues || self.chain.last() != Some(&place) {
            self.chain = vec![place];
        }
        self.chain.extend(inlined_at.map(intern));
        self.continues = inlined_at.is_some();
    }

    fn current(&mut self) -> Arc<[SourceLine]> {
        if !self.chain.is_empty() {
            self.current = std::mem::take(&mut self.chain).into();
        }
        self.current.clone()
    }
}
