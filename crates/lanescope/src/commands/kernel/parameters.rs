//! Checks arguments against a kernel's parameters, and lays them out as the kernel reads them.

use anyhow::{Result, ensure};
use device::Kernel;

use crate::arguments::{Argument, Element};

/// `upload` puts a buffer on the device and returns its address.
pub fn lay_out(
    kernel: &Kernel,
    arguments: &[Argument],
    mut upload: impl FnMut(&[u8]) -> Result<u64>,
) -> Result<Vec<u8>> {
    let (name, table, types) = (kernel.name(), kernel.parameters(), parameter_types(kernel.name()));
    let hint = types.as_deref().map(example).unwrap_or_default();
    if let Some(count) = table.map(<[_]>::len).or(types.as_ref().map(Vec::len)) {
        let given = arguments.len();
        ensure!(given == count, "{name} needs {count} --arg, not {given}{hint}");
    }

    let pointer_bytes = kernel.pointer_bytes();
    let mut block = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let place = format!("--arg number {} of {name}", index + 1);
        if let Some(declared) = types.as_ref().and_then(|types| types.get(index)) {
            ensure!(
                suits(argument, declared, pointer_bytes),
                "{place} does not suit {declared}{hint}"
            );
        }
        let (bytes, alignment) = match argument {
            Argument::Value { bytes, alignment, .. } => (bytes.clone(), *alignment),
            Argument::Buffer(buffer) => {
                (upload(&buffer.bytes)?.to_le_bytes()[..pointer_bytes].to_vec(), pointer_bytes)
            }
        };
        let mut offset = block.len().next_multiple_of(alignment);
        if let Some(parameter) = table.map(|table| table[index]) {
            let (size, given) = (parameter.size as usize, bytes.len());
            ensure!(given == size, "{place} must have {size} bytes, and has {given}{hint}");
            offset = parameter.offset as usize;
        }
        block.resize(offset, 0);
        block.extend(bytes);
    }
    if let Some(offset) = kernel.last_parameter_read() {
        let given = block.len();
        ensure!(
            (offset as usize) < given,
            "the listing reads a parameter at byte {offset}, and the arguments end at byte {given}; add an --arg"
        );
    }
    Ok(block)
}

/// The types between the last parentheses of a demangled name. An `extern "C"` name has none.
fn parameter_types(name: &str) -> Option<Vec<&str>> {
    let list = name.strip_suffix(')')?;
    let (mut types, mut depth, mut end) = (Vec::new(), 0, list.len());
    for (at, character) in list.char_indices().rev() {
        match character {
            ')' | '>' => depth += 1,
            '(' | ',' if depth == 0 => {
                types.insert(0, list[at + 1..end].trim());
                if character == '(' {
                    types.retain(|declared| !["", "void"].contains(declared));
                    return Some(types);
                }
                end = at;
            }
            '(' | '<' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn element_of(declared: &str) -> Option<Element> {
    Some(match declared.trim_end_matches(" const") {
        "bool" => Element::Bool,
        "char" | "signed char" => Element::Signed(1),
        "short" => Element::Signed(2),
        "int" => Element::Signed(4),
        "long" | "long long" => Element::Signed(8),
        "unsigned char" => Element::Unsigned(1),
        "unsigned short" => Element::Unsigned(2),
        "unsigned int" => Element::Unsigned(4),
        "unsigned long" | "unsigned long long" => Element::Unsigned(8),
        "__half" => Element::Float(2),
        "float" => Element::Float(4),
        "double" => Element::Float(8),
        _ => return None,
    })
}

/// Catches the mistakes that sizes alone do not, such as `i32=2` for a `float`.
fn suits(argument: &Argument, declared: &str, pointer_bytes: usize) -> bool {
    let is_float = |element| matches!(element, Element::Float(_));
    match (argument, element_of(declared)) {
        (Argument::Buffer(_), scalar) => scalar.is_none(),
        (Argument::Value { element, .. }, Some(scalar)) => is_float(*element) == is_float(scalar),
        (Argument::Value { bytes, .. }, None) => {
            !declared.ends_with('*') || *bytes == [0; 8][..pointer_bytes]
        }
    }
}

fn example(types: &[&str]) -> String {
    let spell = |declared: &&str| match declared.strip_suffix('*') {
        Some(pointee) => {
            format!(" --arg '{}[N]'", element_of(pointee).unwrap_or(Element::Unsigned(1)))
        }
        None => element_of(declared)
            .map_or(" --arg TYPE=VALUE,...".into(), |it| format!(" --arg {it}=VALUE")),
    };
    let words: String = types.iter().map(spell).collect();
    if words.is_empty() { words } else { format!("\n  It takes{words}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_are_split_at_the_outer_commas() {
        let name =
            "(anonymous namespace)::k<1, 2>(Pair<int, float>, int (*)(int, int), float const*)";
        assert_eq!(
            parameter_types(name).unwrap(),
            ["Pair<int, float>", "int (*)(int, int)", "float const*"]
        );
        assert_eq!(parameter_types("k()").unwrap(), [""; 0]);
        assert_eq!(parameter_types("k"), None);
    }
}
