//! Checks arguments against a kernel's parameters, and lays them out as the kernel reads them.

use anyhow::{Context, Result, ensure};
use device::Kernel;

use super::types::Declared;
use crate::arguments::Argument;

const TRITON: &str = "\n  \
    If it is Triton's: a constexpr is no parameter, nor is an integer that was 1 when it was compiled.\n  \
    Triton adds two pointers at the end (older releases add fewer), to scratch memory that most\n  \
    kernels do not use. Give each as --arg u64=0.";

/// `types` are the parameters', where they are known. `upload` puts a buffer on the device and
/// returns its address.
pub fn lay_out(
    kernel: &Kernel,
    types: Option<&[Declared]>,
    arguments: &[Argument],
    mut upload: impl FnMut(&[u8]) -> Result<u64>,
) -> Result<Vec<u8>> {
    let (name, table) = (kernel.name(), kernel.parameters());
    let examples: String = types.into_iter().flatten().map(Declared::example).collect();
    let sizes = Vec::from_iter(table.into_iter().flatten().map(|it| it.size.to_string()));
    let hint = match (examples.is_empty(), sizes.is_empty()) {
        (false, _) => format!("\n  It takes{examples}"),
        (true, false) => format!("\n  Its parameters' sizes in bytes are {}.", sizes.join(", ")),
        (true, true) => String::new(),
    };
    if let Some(count) = table.map(<[_]>::len).or(types.map(<[_]>::len)) {
        let given = arguments.len();
        // Triton fixes the size of its blocks, which little else does.
        let triton = if kernel.resources().required_block.is_some() { TRITON } else { "" };
        ensure!(given == count, "{name} needs {count} --arg, not {given}{hint}{triton}");
    }

    let pointer_bytes = kernel.pointer_bytes();
    let mut block = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let place = format!("--arg number {} of {name}", index + 1);
        if let Some(declared) = types.and_then(|types| types.get(index)) {
            declared
                .check(argument)
                .with_context(|| format!("{place} does not suit {declared}"))?;
        }
        let (bytes, alignment) = match argument {
            Argument::Value { bytes, alignment, buffers, .. } => {
                let mut bytes = bytes.clone();
                for (offset, buffer) in buffers {
                    let address = upload(&buffer.bytes)?.to_le_bytes();
                    ensure!(
                        address.len() == pointer_bytes,
                        "{place}: on sm_21 a struct cannot hold a buffer"
                    );
                    bytes[*offset..][..address.len()].copy_from_slice(&address);
                }
                (bytes, *alignment)
            }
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
