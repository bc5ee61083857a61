//! The types of a kernel's parameters, and whether an argument means the same when read as one.

use std::fmt;

use anyhow::{Result, bail, ensure};
use device::Kernel;
use regex::Regex;

use crate::arguments::{Argument, Buffer, Element};

/// `--arg` has no such type, so it is given as bits.
const BFLOAT: &str = "__nv_bfloat16";

/// What a file says of its kernels besides their names, which lack types if they are `extern "C"`.
pub enum Declarations {
    None,
    Mangled(Vec<String>),
    Ptx(String),
}

impl Declarations {
    pub fn of(&self, kernel: &Kernel) -> Option<Vec<Declared>> {
        let symbol = kernel.symbol();
        let types = parameter_types(kernel.name()).or_else(|| match self {
            Declarations::None => None,
            Declarations::Mangled(symbols) => {
                let names = symbols.iter().map(|symbol| device::demangle(symbol));
                let last_part = |name| profile::without_parameters(name).rsplit("::").next();
                let names: Vec<_> = names.collect();
                let mut named = names.iter().filter(|name| last_part(name) == Some(symbol));
                let first = named.next().filter(|first| named.all(|other| other == *first))?;
                parameter_types(first)
            }
            Declarations::Ptx(ptx) => ptx_types(ptx, symbol),
        })?;
        // Numba passes each array in its kernel's name as several parameters.
        kernel.parameters().is_none_or(|table| table.len() == types.len()).then_some(types)
    }
}

/// A type as a demangler spells it, or one of PTX's.
#[derive(Debug, PartialEq)]
pub struct Declared(String);

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The types between the last parentheses of a demangled name.
fn parameter_types(name: &str) -> Option<Vec<Declared>> {
    let list = name.strip_prefix(profile::without_parameters(name))?.strip_prefix('(')?;
    let mut depth = 0;
    let types = list.strip_suffix(')')?.split(|character| {
        depth += i32::from("(<".contains(character)) - i32::from(")>".contains(character));
        character == ',' && depth == 0
    });
    let types = types.map(str::trim).filter(|declared| !["", "void"].contains(declared));
    Some(types.map(|declared| Declared(declared.into())).collect())
}

fn ptx_types(ptx: &str, symbol: &str) -> Option<Vec<Declared>> {
    let entry = Regex::new(&format!(r"\.entry\s+{}\s*\(([^)]*)\)", regex::escape(symbol))).ok()?;
    let parameters = entry.captures(ptx)?.get(1)?.as_str().split(".param").skip(1);
    let declared = |parameter: &str| match parameter.contains('[') {
        true => Declared("an array of bytes".into()),
        false => Declared(parameter.split_whitespace().next().unwrap_or_default().into()),
    };
    Some(parameters.map(declared).collect())
}

impl Declared {
    /// What it points to. For `float (*) [4]`, that is `float`.
    fn pointee(&self) -> Option<&str> {
        let rows = self.0.split_once(" (*) [").map(|(element, _)| element);
        rows.or(unqualified(&self.0).strip_suffix('*')).map(unqualified)
    }

    /// How to give one.
    pub fn example(&self) -> String {
        match self.pointee() {
            Some(pointee) if pointee.starts_with(BFLOAT) => " --arg 'u16[N]'".into(),
            Some(pointee) => {
                format!(" --arg '{}[N]'", element_of(pointee).unwrap_or(Element::Unsigned(1)))
            }
            None => element_of(&self.0)
                .map_or(" --arg TYPE=VALUE,...".into(), |it| format!(" --arg {it}=VALUE")),
        }
    }

    /// The error says what to give instead.
    pub fn check(&self, argument: &Argument) -> Result<()> {
        let instead = || format!("write{}", self.example());
        match (argument, self.pointee()) {
            (Argument::Buffer(buffer), Some(pointee)) => return check_buffer(buffer, pointee),
            (Argument::Buffer(_), None) => {
                ensure!(element_of(&self.0).is_none(), "it is a buffer; {}", instead());
            }
            (Argument::Value { bytes, buffers, .. }, Some(_)) => {
                let is_null = buffers.is_empty() && bytes.iter().all(|&byte| byte == 0);
                ensure!(is_null, "it is neither a buffer nor null; {}", instead());
            }
            (Argument::Value { element, is_mixed, bytes, .. }, None) => {
                let Some(wanted) = element_of(&self.0) else { return Ok(()) };
                ensure!(!is_mixed, "its fields have several types; {}", instead());
                let suits = reads_as(*element, bytes, wanted, &self.0);
                ensure!(suits, "this {element} would be misread as {wanted}; {}", instead());
            }
        }
        Ok(())
    }
}

fn check_buffer(buffer: &Buffer, pointee: &str) -> Result<()> {
    let (given, held) = (buffer.element(), buffer.type_name());
    if pointee.starts_with(BFLOAT) {
        ensure!(
            buffer.is_untyped() || matches!(given, Some(Element::Signed(2) | Element::Unsigned(2))),
            "it holds {held}, and NumPy has no bfloat16; give its bits as 'u16[N]', or save\n  \
             (array.astype('float32').view('uint32') >> 16).astype('uint16')"
        );
    }
    let Some(wanted) = element_of(pointee) else { return Ok(()) };
    if buffer.is_untyped() || given.is_some_and(|it| reads_as(it, &buffer.bytes, wanted, pointee)) {
        return Ok(());
    }
    let converted = match wanted {
        Element::Float(size @ 4..) if held.starts_with("complex") => {
            format!("complex{}", 16 * size)
        }
        _ => wanted.numpy_name(),
    };
    bail!(
        "it holds {held}, which would be misread as {}\n  \
         Save the array as array.astype('{converted}'), or write the buffer as '{wanted}[N]'.",
        wanted.numpy_name()
    )
}

fn reads_as(given: Element, bytes: &[u8], wanted: Element, declared: &str) -> bool {
    // Plain `char` is text or bytes, and PTX calls every integer unsigned.
    let has_no_sign = declared == "char" || declared.starts_with(".u");
    given.reads_as(wanted, bytes)
        || has_no_sign
            && matches!(given, Element::Signed(size) | Element::Unsigned(size) if size == wanted.size())
}

fn unqualified(declared: &str) -> &str {
    let qualifiers = [" const", " volatile", " restrict"];
    let shorter = qualifiers.iter().find_map(|qualifier| declared.strip_suffix(qualifier));
    shorter.map_or(declared, unqualified)
}

/// The type of a number, or of all numbers in one of CUDA's vector or complex types.
fn element_of(declared: &str) -> Option<Element> {
    let declared = unqualified(declared);
    if let Some((library, part)) =
        declared.strip_suffix('>').and_then(|it| it.split_once("::complex<"))
        && ["std", "cuda", "thrust"].contains(&library.split("::").next()?)
    {
        return element_of(part);
    }
    let unaligned = declared.trim_end_matches("_16a").trim_end_matches("_32a");
    let vector_of = unaligned.strip_suffix(['1', '2', '3', '4']).filter(|it| !it.starts_with('.'));
    Some(match vector_of.unwrap_or(declared) {
        "bool" => Element::Bool,
        "char" | "signed char" => Element::Signed(1),
        "short" | ".s16" => Element::Signed(2),
        "int" | ".s32" => Element::Signed(4),
        "long" | "long long" | "longlong" => Element::Signed(8),
        "unsigned char" | "uchar" | ".u8" => Element::Unsigned(1),
        "unsigned short" | "ushort" | ".u16" => Element::Unsigned(2),
        "unsigned int" | "uint" | "dim" | ".u32" => Element::Unsigned(4),
        "unsigned long" | "unsigned long long" | "ulong" | "ulonglong" => Element::Unsigned(8),
        "__half" => Element::Float(2),
        "float" | ".f32" => Element::Float(4),
        "double" | ".f64" => Element::Float(8),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelt(types: Option<Vec<Declared>>) -> Option<Vec<String>> {
        Some(types?.into_iter().map(|declared| declared.0).collect())
    }

    #[test]
    fn types_are_split_at_the_outer_commas() {
        let name =
            "(anonymous namespace)::k<1, 2>(Pair<int, float>, int (*)(int, int), float const*)";
        assert_eq!(
            spelt(parameter_types(name)).unwrap(),
            ["Pair<int, float>", "int (*)(int, int)", "float const*"]
        );
        assert_eq!(parameter_types("k()").unwrap(), []);
        assert_eq!(parameter_types("k"), None);
    }

    #[test]
    fn ptx_gives_the_types_of_scalars() {
        let ptx = ".entry k2(.param .u8 a)\n.entry k(\n.param .u64 .ptr .align 1 p,\n\
                   .param .f32 f, .param .align 4 .b8 s[8]\n)";
        assert_eq!(spelt(ptx_types(ptx, "k")).unwrap(), [".u64", ".f32", "an array of bytes"]);
    }

    #[test]
    fn an_argument_suits_a_type_only_if_its_numbers_keep_their_meaning() {
        for (declared, right, wrong) in [
            ("int*", "u32[2]=7", "i64[2]"),
            ("int const volatile*", "i32[2]=-1", "u32[2]=0x80000000"),
            ("unsigned int*", "i32[2]=7", "i32[2]=7,-1"),
            ("float const* restrict", "f32[2]", "i32[2]"),
            ("float4*", "f32[2,4]", "f64[2,4]"),
            ("double4_32a*", "f64[4]", "f32[8]"),
            ("float (*) [4]", "f32[2,4]", "f64[2,4]"),
            ("thrust::THRUST_300001_NS::complex<double>*", "f64[2]", "f32[4]"),
            ("uchar4*", "u8[4]=200", "i64[4]"),
            ("char*", "u8[4]=200", "i32[4]"),
            ("bool*", "u8[2]=0,1", "u8[2]=2"),
            ("__half2*", "f16[2]", "f32[2]"),
            ("__nv_bfloat16*", "u16[2]", "f16[2]"),
            ("Particle*", "f64[2]", "u64=4"),
            ("void*", "u64=0", "u64=4"),
            ("double", "f64=1", "f32=1,2"),
            ("unsigned int", "i32=1", "i32=-1"),
            ("float2", "f32=1,2", "f32=1,i32=2"),
            ("dim3", "i32=1,2,3", "f32=1,2,3"),
            (".u32", "i32=-1", "f32=1"),
            (".f32", "f32=1", "i32=1"),
        ] {
            let check = |text| Declared(declared.into()).check(&Argument::parse(text).unwrap());
            assert!(check(right).is_ok(), "{right} for {declared}");
            assert!(check(wrong).is_err(), "{wrong} for {declared}");
        }
    }
}
