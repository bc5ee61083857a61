//! The conditionals that a CUDA source file spells out, read with tree-sitter.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use profile::{Construct, SourceFile};
use tree_sitter::{Node, Parser};

use super::constants::Constants;
use crate::code::Role;

/// Code nested deeper than this is not outlined.
const MAX_DEPTH: usize = 200;

pub type Lines = RangeInclusive<u32>;

#[derive(Default)]
pub struct Outline {
    /// Outer ones first, then in order of appearance.
    pub statements: Vec<Statement>,
    remarks: HashMap<u32, Remarks>,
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
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    pub compares: bool,
    pub divides: bool,
    /// The names of the functions and macros that it calls.
    pub calls: Vec<String>,
    pub numbers: Vec<f64>,
}

#[derive(Clone)]
struct Context {
    scope: Lines,
    on_device: bool,
    optional: bool,
    in_condition: bool,
    depth: usize,
}

impl Outline {
    /// `None` without the text, and for languages other than C++.
    pub fn of(file: &SourceFile) -> Option<Outline> {
        const OTHER_LANGUAGES: [&str; 8] =
            [".py", ".ipynb", ".rs", ".jl", ".ptx", ".sass", ".f90", ".cuf"];
        let is_cpp = !OTHER_LANGUAGES.iter().any(|ending| file.path.ends_with(ending));
        let text = file.text.as_deref().filter(|_| is_cpp)?;
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).ok()?;
        let tree = parser.parse(text, None)?;
        let root = tree.root_node();
        let mut reader =
            Reader { text, outline: Outline::default(), constants: Constants::new(text) };
        let context = Context {
            scope: lines_of(root),
            on_device: false,
            optional: false,
            in_condition: false,
            depth: 0,
        };
        reader.read(root, context);
        Some(reader.outline)
    }

    /// The statement whose test a comparison on this line would be part of.
    pub fn statement_at(&self, line: u32, role: Role) -> Option<&Statement> {
        self.statements_at(line).min_by_key(|own| {
            let is_loop = own.construct == Construct::Loop;
            let misfits = role != Role::Steers && is_loop != (role == Role::EndsLoop);
            (own.line() != line, misfits, own.constant)
        })
    }

    pub fn statements_at(&self, line: u32) -> impl Iterator<Item = &Statement> {
        self.statements.iter().filter(move |own| own.head.contains(&line))
    }

    /// The innermost statement that a line lies in.
    pub fn statement_around(&self, line: u32) -> Option<&Statement> {
        self.statements.iter().rfind(|own| own.whole.contains(&line))
    }

    pub fn loop_around(&self, line: u32) -> Option<&Statement> {
        let mut loops = self.statements.iter().filter(|own| own.construct == Construct::Loop);
        loops.rfind(|own| own.whole.contains(&line))
    }

    /// The statements that continue the `if` on this line with `else if`, in order.
    pub fn else_ifs(&self, line: u32) -> Vec<&Statement> {
        let next = |line: &u32| {
            self.statements_at(*line).find_map(|own| own.else_if.filter(|own| own > line))
        };
        let lines = std::iter::successors(next(&line), next);
        lines.filter_map(|line| self.statement_at(line, Role::Steers)).collect()
    }

    pub fn remarks(&self, line: u32) -> Remarks {
        self.remarks.get(&line).cloned().unwrap_or_default()
    }
}

impl Remarks {
    pub fn is_silent(&self) -> bool {
        !self.compares && !self.divides && self.calls.is_empty()
    }
}

impl Statement {
    pub fn line(&self) -> u32 {
        *self.head.start()
    }
}

struct Reader<'a> {
    text: &'a str,
    outline: Outline,
    constants: Constants<'a>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, node: Node, mut context: Context) {
        if context.depth == MAX_DEPTH {
            return;
        }
        context.depth += 1;
        let known = self.constants.enter(node);
        self.remark_on(node);
        match node.kind() {
            "function_definition" | "lambda_expression" => {
                let body = node.child_by_field_name("body").unwrap_or(node);
                let head = self.text.get(node.start_byte()..body.start_byte()).unwrap_or_default();
                context.on_device |= head.contains("__device__") || head.contains("__global__");
                (context.scope, context.optional) = (lines_of(node), false);
            }
            "preproc_if" | "preproc_ifdef" => context.optional = true,
            "static_assert_declaration" | "template_argument_list" | "template_parameter_list" => {
                context.in_condition = true;
            }
            _ => {}
        }

        let construct = self
            .construct_of(node)
            .filter(|own| !(context.in_condition && matches!(own, Construct::And | Construct::Or)));
        let condition = node.child_by_field_name("condition");
        if let Some(construct) = construct {
            let alternative = node.child_by_field_name("alternative");
            let else_if = alternative.and_then(|own| own.named_child(0));
            let test = condition.map_or("", |own| self.text_of(own).trim_matches(['(', ')', ' ']));
            self.outline.statements.push(Statement {
                construct,
                has_else: alternative.is_some(),
                compound: test.contains("&&") || test.contains("||"),
                endless: ["for_statement", "while_statement"].contains(&node.kind())
                    && ["", "true", "1"].contains(&test),
                strided: node.child_by_field_name("update").is_some_and(|own| self.strides(own)),
                else_if: else_if
                    .filter(|own| own.kind() == "if_statement")
                    .map(|own| *lines_of(own).start()),
                head: head_of(node),
                whole: lines_of(node),
                scope: context.scope.clone(),
                tests_variable_of: condition.and_then(|own| self.constants.declaration_of(own)),
                constant: self.constants.decides(node),
                surely_compiled: context.on_device && !context.optional,
            });
            context.in_condition |= condition.is_none() && construct != Construct::Loop;
        }
        for child in node.named_children(&mut node.walk()) {
            let mut inner = context.clone();
            if Some(child) == condition {
                inner.in_condition = true;
            } else if child.kind() == "case_statement"
                || (construct.is_some() && !context.in_condition)
            {
                inner.scope = lines_of(child);
            }
            self.read(child, inner);
        }
        self.constants.leave(node, known);
    }

    fn construct_of(&self, node: Node) -> Option<Construct> {
        Some(match node.kind() {
            "if_statement" => Construct::If,
            "conditional_expression" => Construct::Ternary,
            "switch_statement" => Construct::Switch,
            "for_statement" | "for_range_loop" | "while_statement" | "do_statement" => {
                Construct::Loop
            }
            "binary_expression" => match node.child_by_field_name("operator")?.kind() {
                "&&" | "and" => Construct::And,
                "||" | "or" => Construct::Or,
                _ => return None,
            },
            _ => return None,
        })
    }

    fn text_of(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Whether a loop's update adds the width of a warp, a block or the grid.
    fn strides(&self, update: Node) -> bool {
        const WIDTHS: [&str; 6] = ["dim", "warp", "stride", "block", "threads", "grid"];
        self.text_of(update).split_once("+=").is_some_and(|(_, step)| {
            let step = step.trim().to_lowercase();
            WIDTHS.iter().any(|own| step.contains(own))
                || step.parse().is_ok_and(|own: u32| own.is_multiple_of(32))
        })
    }

    fn remark_on(&mut self, node: Node) {
        let source = self.text;
        let text = |node: Node| source.get(node.byte_range()).unwrap_or_default();
        let remarks = &mut self.outline.remarks;
        if let Some(operator) = node.child_by_field_name("operator") {
            let own = remarks.entry(*lines_of(operator).start()).or_default();
            own.compares |= matches!(operator.kind(), "<" | "<=" | ">" | ">=" | "==" | "!=" | "!");
            own.divides |= matches!(operator.kind(), "/" | "%" | "/=" | "%=");
        } else if let Some(function) = node.child_by_field_name("function") {
            let name = text(function).rsplit("::").next().unwrap_or_default();
            remarks.entry(*lines_of(node).start()).or_default().calls.push(name.to_owned());
        } else if node.kind() == "number_literal" {
            let number = text(node).trim_end_matches(['f', 'F', 'u', 'U', 'l', 'L']).parse::<f64>();
            remarks.entry(*lines_of(node).start()).or_default().numbers.extend(number);
        }
    }
}

fn lines_of(node: Node) -> Lines {
    node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1
}

fn head_of(node: Node) -> Lines {
    let field = |name| node.child_by_field_name(name);
    let last = field("update").or(field("condition")).or(field("right")).map(lines_of);
    let whole = lines_of(node);
    match (node.kind(), last) {
        ("do_statement", Some(condition)) => condition,
        ("conditional_expression", Some(condition)) => {
            // Its comparison may carry the line of the question mark.
            let first_side =
                field("consequence").map_or(*condition.end(), |own| *lines_of(own).start());
            *whole.start()..=first_side
        }
        (_, last) => *whole.start()..=last.map_or(*whole.start(), |own| *own.end()),
    }
}
