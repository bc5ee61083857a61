//! `printf` in device code. The compiler packs the arguments into a buffer, each aligned to its size.

use std::sync::LazyLock;

use fish_printf::{Arg, printf_c_locale};
use regex::bytes::{Captures, Regex};

/// Widths and precisions are cut to this, since a stray argument may be taken for one.
const WIDEST: i64 = 1 << 16;

static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?-u)%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|)([diouxXcspaAeEfFgG%])";
    Regex::new(pattern).expect("the pattern is valid")
});

type Reader<'a> = &'a dyn Fn(u64) -> Option<u8>;

/// The error is an address that cannot be read.
type Result<T> = std::result::Result<T, u64>;

pub fn string_at(read: Reader, address: u64, most: usize) -> Result<Vec<u8>> {
    let bytes = (address..=u64::MAX).take(most).map(|at| read(at).ok_or(at));
    bytes.take_while(|byte| *byte != Ok(0)).collect()
}

/// Returns the text, and the number of arguments that it took.
pub fn format(read: Reader, format: u64, arguments: u64) -> Result<(Vec<u8>, u64)> {
    let format = string_at(read, format, usize::MAX)?;
    let mut arguments = Arguments { read, next: arguments, taken: 0 };
    let (mut text, mut done) = (Vec::new(), 0);
    for conversion in CONVERSION.captures_iter(&format) {
        let whole = conversion.get_match();
        text.extend(&format[done..whole.start()]);
        text.extend(convert(&conversion, &mut arguments)?);
        done = whole.end();
    }
    text.extend(&format[done..]);
    Ok((text, arguments.taken))
}

struct Arguments<'a> {
    read: Reader<'a>,
    next: u64,
    taken: u64,
}

impl Arguments<'_> {
    fn take(&mut self, bytes: u64) -> Result<u64> {
        let start = self.next.checked_next_multiple_of(bytes).ok_or(self.next)?;
        (self.next, self.taken) = (start.saturating_add(bytes), self.taken + 1);
        let mut places = (start..self.next).rev();
        places.try_fold(0, |value, at| Ok(value << 8 | u64::from((self.read)(at).ok_or(at)?)))
    }

    /// A width or precision.
    fn number(&mut self, field: &[u8]) -> Result<i64> {
        let number = match field {
            b"*" => i64::from(self.take(4)? as i32),
            b"" => 0,
            digits => String::from_utf8_lossy(digits).parse().unwrap_or(WIDEST),
        };
        Ok(number.clamp(-WIDEST, WIDEST))
    }
}

fn convert(conversion: &Captures, arguments: &mut Arguments) -> Result<Vec<u8>> {
    let (flags, kind) = (String::from_utf8_lossy(&conversion[1]), char::from(conversion[5][0]));
    let width = arguments.number(&conversion[2])?;
    let precision =
        conversion.get(3).map(|field| arguments.number(field.as_bytes())).transpose()?;
    let precision = precision.and_then(|precision| usize::try_from(precision).ok());
    let to_the_left = width < 0 || flags.contains('-');
    let width = width.unsigned_abs() as usize;

    let padded = |text: Vec<u8>| {
        let padding = vec![b' '; width.saturating_sub(text.len())];
        if to_the_left { [text, padding].concat() } else { [padding, text].concat() }
    };
    let number = |argument: Arg| {
        let left = if to_the_left { "-" } else { "" };
        let width = if width > 0 { width.to_string() } else { String::new() };
        let precision = precision.map_or(String::new(), |digits| format!(".{digits}"));
        let (format, mut text) = (format!("%{flags}{left}{width}{precision}{kind}"), String::new());
        match printf_c_locale(&mut text, &*format, &mut [argument]) {
            Ok(_) => text.into_bytes(),
            Err(_) => conversion[0].to_vec(),
        }
    };
    let (bytes, unused_bits) = match &conversion[4] {
        b"hh" => (4, 56),
        b"h" => (4, 48),
        b"" => (4, 32),
        _ => (8, 0),
    };
    Ok(match kind {
        '%' => b"%".to_vec(),
        'c' => padded(vec![arguments.take(4)? as u8]),
        's' => padded(match arguments.take(8)? {
            0 => b"(null)".to_vec(),
            address => string_at(arguments.read, address, precision.unwrap_or(usize::MAX))?,
        }),
        'p' => padded(match arguments.take(8)? {
            0 => b"(nil)".to_vec(),
            address => format!("{address:#x}").into_bytes(),
        }),
        'd' | 'i' => {
            number(Arg::SInt((arguments.take(bytes)? << unused_bits) as i64 >> unused_bits, 64))
        }
        'o' | 'u' | 'x' | 'X' => {
            number(Arg::UInt(arguments.take(bytes)? << unused_bits >> unused_bits))
        }
        _ => number(Arg::Float(f64::from_bits(arguments.take(8)?))),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_format_prints_or_names_an_unreadable_address(
            text in "(%[-+ #0]{0,3}[*0-9]{0,2}[.]?[*0-9]?[hlz]{0,2}[diouxXcspaAeEfFgGn%]?){1,4}",
            arguments: [u8; 32],
        ) {
            let memory = [&arguments, text.as_bytes(), b"\0"].concat();
            let read = |at: u64| memory.get(at as usize).copied();
            match format(&read, arguments.len() as u64, 0) {
                Ok((_, taken)) => prop_assert!(taken as usize <= 3 * text.matches('%').count()),
                Err(address) => prop_assert_eq!(read(address), None),
            }
        }
    }
}
