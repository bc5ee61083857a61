//! The grammar of one operand.

use winnow::{
    Parser,
    ascii::{dec_uint, float, hex_uint},
    combinator::{alt, delimited, eof, opt, preceded, repeat, separated, terminated},
    error::EmptyError,
    token::take_while,
};

use crate::{
    Address, Constant, Half, Immediate, Operand, Predicate, Register, Source, Symbol, Value,
};

type Parsed<T> = Result<T, EmptyError>;

/// `text` holds no white space. What fits no rule is kept as a word, for the decoder to refuse.
pub(super) fn operand(text: &str) -> Operand {
    let mut rules = alt((
        predicate.map(Operand::Predicate),
        preceded('B', dec_uint.verify(|index| *index < 16)).map(Operand::Barrier),
        address.map(Operand::Address),
        matrix_descriptors,
        source.map(Operand::Value),
    ));
    rules.parse(text).unwrap_or_else(|_| Operand::Word(text.to_owned()))
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.')
}

fn predicate(input: &mut &str) -> Parsed<Predicate> {
    let numbered = preceded('P', dec_uint.verify(|index| *index < 7));
    let index = alt((alt(("PT", "pt")).value(7), numbered));
    let (negated, uniform, index) = (flag('!'), flag('U'), index).parse_next(input)?;
    Ok(Predicate { index, uniform, negated })
}

fn flag<'a>(mark: char) -> impl Parser<&'a str, bool, EmptyError> {
    opt(mark).map(|found| found.is_some())
}

fn register(input: &mut &str) -> Parsed<Register> {
    alt((
        alt(("RZ", "URZ")).value(Register::Zero),
        preceded('R', dec_uint.verify(|index| *index < 255)).map(Register::General),
        preceded("UR", dec_uint.verify(|index| *index < 255)).map(Register::Uniform),
    ))
    .parse_next(input)
}

fn integer(input: &mut &str) -> Parsed<i64> {
    let (negative, magnitude): (_, u64) =
        (flag('-'), preceded("0x", hex_uint)).parse_next(input)?;
    Ok(if negative { magnitude.wrapping_neg() } else { magnitude } as i64)
}

fn immediate(input: &mut &str) -> Parsed<Immediate> {
    let nan = terminated(preceded(opt('+'), flag('-')), alt(("QNAN", "SNAN")));
    alt((
        integer.map(Immediate::Integer),
        nan.map(|negative| Immediate::Nan { negative, field: None }),
        float.verify(|real: &f64| !real.is_nan()).map(Immediate::Real),
    ))
    .parse_next(input)
}

fn symbol(input: &mut &str) -> Parsed<Symbol> {
    let name = || take_while(1.., is_name_char);
    // The descriptor of a kernel, by which another kernel launches it.
    let target = || alt((delimited("fun@fdesc(", name(), ')'), name()));
    let sum = || (target(), opt(preceded('+', integer)));
    let half = alt((alt(("32@lo", "`")).value(Half::Low), "32@hi".value(Half::High)));
    let place = delimited('(', alt((delimited('(', sum(), ')'), sum())), ')');
    let (half, (name, addend)): (_, (&str, _)) = (half, place).parse_next(input)?;
    Ok(Symbol { name: name.to_owned(), addend: addend.unwrap_or(0), half })
}

fn selectors<'a>(input: &mut &'a str) -> Parsed<Vec<&'a str>> {
    let word = take_while(1.., |c: char| c.is_ascii_alphanumeric() || c == '_');
    repeat(0.., preceded('.', word)).parse_next(input)
}

fn source(input: &mut &str) -> Parsed<Source> {
    if let Some(value) = opt(terminated(immediate, eof)).parse_next(input)? {
        return Ok(Value::Immediate(value).into());
    }
    let value = alt((
        register.map(Value::Register),
        constant.map(Value::Constant),
        symbol.map(Value::Symbol),
    ));
    let (negated, inverted, absolute, value, mut words) =
        (flag('-'), flag('~'), flag('|'), value, selectors).parse_next(input)?;
    if absolute {
        words.extend(preceded('|', selectors).parse_next(input)?);
    }
    let reuse = words.contains(&"reuse");
    let selectors = words.into_iter().filter(|word| *word != "reuse").map(String::from).collect();
    Ok(Source { value, negated, absolute, inverted, selectors, reuse })
}

fn constant(input: &mut &str) -> Parsed<Constant> {
    let bank = delimited("c[", integer.verify_map(|bank| u8::try_from(bank).ok()), ']');
    let (bank, place) = (bank, bracketed).parse_next(input)?;
    let index = match (place.base, place.uniform) {
        (index, Register::Zero) | (Register::Zero, index) => index,
        _ => return Err(EmptyError),
    };
    match (i32::try_from(place.offset), place.scale, place.symbol) {
        (Ok(offset), 1, None) => Ok(Constant { bank, index, offset }),
        _ => Err(EmptyError),
    }
}

fn address(input: &mut &str) -> Parsed<Address> {
    preceded(opt(delimited("desc[", register, ']')), bracketed).parse_next(input)
}

fn matrix_descriptors(input: &mut &str) -> Parsed<Operand> {
    let (first, options) = (delimited("gdesc[", register, ']'), selectors).parse_next(input)?;
    Ok(Operand::MatrixDescriptors {
        first,
        options: options.into_iter().map(String::from).collect(),
    })
}

enum Term<'a> {
    Register(Register, Vec<&'a str>),
    Offset(i64),
    Symbol(Symbol),
}

fn bracketed(input: &mut &str) -> Parsed<Address> {
    let term = alt((
        (register, selectors).map(|(register, words)| Term::Register(register, words)),
        integer.map(Term::Offset),
        symbol.map(Term::Symbol),
    ));
    let terms: Vec<Term> = delimited('[', separated(1..=4, term, '+'), ']').parse_next(input)?;
    let (base, uniform) = (Register::Zero, Register::Zero);
    let mut address = Address { base, wide: None, scale: 1, uniform, offset: 0, symbol: None };
    for term in terms {
        match term {
            Term::Offset(offset) => address.offset = address.offset.wrapping_add(offset),
            Term::Symbol(symbol) if address.symbol.is_none() => address.symbol = Some(symbol),
            Term::Symbol(_) => return Err(EmptyError),
            Term::Register(register, words) => {
                match (register, address.base, address.uniform) {
                    (Register::Zero, ..) => {}
                    (Register::General(_), Register::Zero, _) => address.base = register,
                    (Register::Uniform(_), _, Register::Zero) => address.uniform = register,
                    _ => return Err(EmptyError),
                }
                for word in words {
                    match word {
                        "64" => address.wide = Some(true),
                        "U32" => address.wide = Some(false),
                        "X4" => address.scale = 4,
                        "X8" => address.scale = 8,
                        "X16" => address.scale = 16,
                        "reuse" => {}
                        _ => return Err(EmptyError),
                    }
                }
            }
        }
    }
    Ok(address)
}
