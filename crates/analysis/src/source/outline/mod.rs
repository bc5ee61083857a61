//! The conditionals that a CUDA source file spells out, by line.

mod constants;
mod reader;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use profile::{Construct, SourceFile};

use crate::code::Purpose;

/// A line with more statements is generated code, and the rest of them add nothing to tell by.
const MAX_STATEMENTS_ON_A_LINE: usize = 16;

pub type Lines = RangeInclusive<u32>;

#[derive(Default)]
pub struct Outline {
    /// Outer ones first, then in order of appearance.
    pub statements: Vec<Statement>,
    lines: HashMap<u32, Line>,
}

/// An `if`, `?:`, `switch` or loop, or an `&&` or `||` outside the condition of one.
pub struct Statement {
    pub construct: Construct,
    pub has_else: bool,
    /// Its condition has an `&&` or `||`.
    pub compound: bool,
    /// It is a loop without a test.
    pub endless: bool,
    /// It is a loop that steps over other lanes' items, as in `i += blockDim.x`.
    pub strided: bool,
    /// It holds a `break`, `continue`, `return` or `goto`.
    pub jumps: bool,
    /// The line of the `if` that is its `else`.
    else_if: Option<u32>,
    /// The lines on which its test may be placed. The first is the statement's own.
    pub head: Lines,
    pub whole: Lines,
    /// The innermost side, loop body or function that it lies in.
    pub scope: Lines,
    /// The line that declares its condition, where that is just a variable.
    pub tests_variable_of: Option<u32>,
    /// The compiler knows its outcome, or a loop's number of rounds.
    pub constant: bool,
    /// It is in a device function, and no `#if` inside that function may have left it out.
    pub surely_compiled: bool,
}

/// What else is on a line that may give rise to a comparison.
#[derive(Debug, Default)]
pub struct Remarks {
    pub compares: bool,
    pub divides: bool,
    /// It calls anything.
    pub calls: bool,
    /// It calls a function of the math library that makes tests of its own.
    pub calls_math: bool,
    /// It uses a macro that may hold a test.
    pub expands_tests: bool,
    pub numbers: Vec<f64>,
}

/// Statements are given by their index.
#[derive(Default)]
struct Line {
    remarks: Remarks,
    /// Those whose head it is part of.
    heads: Vec<usize>,
    /// The innermost statement, and the innermost loop, that it lies in.
    around: Option<usize>,
    loop_around: Option<usize>,
    /// Those that test a variable which it declares.
    testing: Vec<usize>,
}

impl Outline {
    /// `None` without the text, and for languages other than C++.
    pub fn of(file: &SourceFile) -> Option<Outline> {
        const OTHER_LANGUAGES: [&str; 8] =
            [".py", ".ipynb", ".rs", ".jl", ".ptx", ".sass", ".f90", ".cuf"];
        let is_cpp = !OTHER_LANGUAGES.iter().any(|ending| file.path.ends_with(ending));
        reader::read(file.text.as_deref().filter(|_| is_cpp)?)
    }

    /// Outer statements are added first.
    fn add(&mut self, statement: Statement) {
        let index = self.statements.len();
        for number in statement.whole.clone() {
            let line = self.lines.entry(number).or_default();
            line.around = Some(index);
            if statement.construct == Construct::Loop {
                line.loop_around = Some(index);
            }
            if statement.head.contains(&number) && line.heads.len() < MAX_STATEMENTS_ON_A_LINE {
                line.heads.push(index);
            }
        }
        if let Some(declared) = statement.tests_variable_of {
            self.lines.entry(declared).or_default().testing.push(index);
        }
        self.statements.push(statement);
    }

    /// The statement whose test a comparison on this line would be part of.
    pub fn statement_at(&self, line: u32, purpose: Purpose) -> Option<&Statement> {
        self.statements_at(line).min_by_key(|statement| {
            let is_loop = statement.construct == Construct::Loop;
            let misfits = purpose != Purpose::Steers && is_loop != (purpose == Purpose::EndsLoop);
            (statement.line() != line, misfits, statement.constant)
        })
    }

    /// Outer ones first.
    pub fn statements_at(&self, line: u32) -> impl Iterator<Item = &Statement> {
        let heads = self.lines.get(&line).into_iter().flat_map(|line| &line.heads);
        heads.map(|&index| &self.statements[index])
    }

    /// The statements whose condition is just a variable that this line declares.
    pub fn statements_testing(&self, line: u32) -> impl Iterator<Item = &Statement> {
        let testing = self.lines.get(&line).into_iter().flat_map(|line| &line.testing);
        testing.map(|&index| &self.statements[index])
    }

    /// The innermost statement that a line lies in.
    pub fn statement_around(&self, line: u32) -> Option<&Statement> {
        Some(&self.statements[self.lines.get(&line)?.around?])
    }

    pub fn loop_around(&self, line: u32) -> Option<&Statement> {
        Some(&self.statements[self.lines.get(&line)?.loop_around?])
    }

    /// The statements that continue the `if` on this line with `else if`, in order.
    pub fn else_ifs(&self, line: u32) -> impl Iterator<Item = &Statement> {
        let next = |line: &u32| {
            self.statements_at(*line).filter_map(|first| first.else_if).find(|next| next > line)
        };
        let lines = std::iter::successors(next(&line), next);
        lines.filter_map(|line| self.statement_at(line, Purpose::Steers))
    }

    pub fn remarks(&self, line: u32) -> &Remarks {
        static NONE: Remarks = Remarks {
            compares: false,
            divides: false,
            calls: false,
            calls_math: false,
            expands_tests: false,
            numbers: Vec::new(),
        };
        self.lines.get(&line).map_or(&NONE, |line| &line.remarks)
    }
}

impl Remarks {
    /// Whether nothing on the line could have asked for a comparison.
    pub fn is_silent(&self) -> bool {
        !self.compares && !self.divides && !self.calls && !self.expands_tests
    }

    /// Whether division or the math library may have put tests on the line.
    pub fn may_call_routine(&self) -> bool {
        self.divides || self.calls_math
    }
}

impl Statement {
    pub fn line(&self) -> u32 {
        *self.head.start()
    }
}
