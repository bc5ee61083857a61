//! Types, with their two layouts.
//!
//! In buffers and workgroup memory, offsets and sizes are in bytes, and follow the module's
//! decorations. In registers and private variables, scalars follow one another without padding, and
//! each fills whole 32-bit words.

use std::collections::HashSet;
use std::rc::Rc;

use rspirv::spirv::{Dim, ImageFormat};

use crate::error::{Error, Result};

const MAX_BYTES: u64 = u32::MAX as u64;
const MAX_SCALARS: u64 = 1 << 30;
const MAX_DEPTH: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scalar {
    /// All ones or all zeros.
    Bool,
    /// In a register, an integer of 8 or 16 bits is zero-extended, even if it is signed.
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    /// In a register, it is the `F32` of the same value.
    F16,
    F32,
    I64,
    U64,
    F64,
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        match self {
            Scalar::I8 | Scalar::U8 => 1,
            Scalar::I16 | Scalar::U16 | Scalar::F16 => 2,
            Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => 4,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => 8,
        }
    }

    pub fn words(self) -> u32 {
        self.bytes().div_ceil(4)
    }

    pub fn is_narrow(self) -> bool {
        self.bytes() < 4
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// As on the command line, such as `f32`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The type of an array that holds it.
    pub fn numpy_name(self) -> &'static str {
        match self {
            Scalar::I8 => "int8",
            Scalar::U8 => "uint8",
            Scalar::I16 => "int16",
            Scalar::U16 => "uint16",
            Scalar::I32 => "int32",
            Scalar::Bool | Scalar::U32 => "uint32",
            Scalar::F16 => "float16",
            Scalar::F32 => "float32",
            Scalar::I64 => "int64",
            Scalar::U64 => "uint64",
            Scalar::F64 => "float64",
        }
    }

    /// Its bits in memory. `None` for a number that the type cannot hold.
    pub fn encode(self, number: f64) -> Option<u64> {
        match self {
            Scalar::Bool => Some(if number == 0.0 { 0 } else { u32::MAX.into() }),
            Scalar::F16 => Some(half::f16::from_f64(number).to_bits().into()),
            Scalar::F32 => Some((number as f32).to_bits().into()),
            Scalar::F64 => Some(number.to_bits()),
            _ => {
                let span = 1i128 << (8 * self.bytes());
                let least = if self.is_signed() { -span / 2 } else { 0 };
                // The greatest 64-bit integers round up as floats.
                let fits = (least as f64..=(least + span - 1) as f64).contains(&number);
                let whole = (number as i128).min(least + span - 1);
                (fits && number.fract() == 0.0).then_some(whole.rem_euclid(span) as u64)
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Type {
    pub kind: Kind,
    /// In a buffer, from its first byte to its last, without an open array.
    pub size: u32,
    /// In registers.
    pub words: u32,
    /// The scalars in a value of it.
    pub count: u32,
    depth: u32,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Void,
    Scalar(Scalar),
    /// A vector, a matrix or an array. An open array has length 0: it fills the rest of its buffer.
    Sequence {
        element: Rc<Type>,
        length: u32,
        stride: u32,
    },
    Struct(Vec<Member>),
    Pointer(Rc<Type>),
    /// A 64-bit address in a buffer, with the id of the type there, which may be declared later.
    Reference(u32),
    /// With or without a sampler. Its value is an index into the memory's images.
    Image(Image),
    /// Sampling is chosen with the texture, so its value means nothing.
    Sampler,
}

#[derive(Debug)]
pub(crate) struct Member {
    pub name: String,
    pub of: Rc<Type>,
    pub offset: u32,
    /// As a fragment's input, it is not interpolated.
    pub is_flat: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Image {
    pub texel: Scalar,
    pub dimension: Dim,
    pub arrayed: bool,
    pub storage: bool,
    pub format: ImageFormat,
}

impl Image {
    /// The coordinates of a texel, without its layer.
    pub fn axes(&self) -> usize {
        match self.dimension {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    pub fn is_layered(&self) -> bool {
        self.arrayed || self.dimension == Dim::DimCube
    }

    /// 4 where the format is not stated.
    pub fn channels(&self) -> usize {
        let name = format!("{:?}", self.format);
        let letters = name.chars().take_while(char::is_ascii_alphabetic).count();
        if self.format == ImageFormat::R11fG11fB10f { 3 } else { letters.min(4) }
    }
}

impl Type {
    pub fn new(kind: Kind) -> Result<Rc<Type>> {
        let (size, count, depth): (u64, u64, u32) = match &kind {
            Kind::Void => (0, 0, 0),
            Kind::Scalar(scalar) => (scalar.bytes().into(), 1, 0),
            Kind::Image(_) | Kind::Sampler => (4, 1, 0),
            Kind::Pointer(target) => (0, 0, target.depth),
            Kind::Reference(_) => (8, 1, 0),
            Kind::Sequence { element, length: 0, .. } => (0, 0, element.depth),
            Kind::Sequence { element, length, stride } => (
                u64::from(length - 1) * u64::from(*stride) + u64::from(element.size),
                u64::from(*length) * u64::from(element.count),
                element.depth,
            ),
            Kind::Struct(members) => {
                members.iter().fold((0, 0, 0), |so_far, Member { of, offset, .. }| {
                    let end = u64::from(*offset) + u64::from(of.size);
                    (so_far.0.max(end), so_far.1 + u64::from(of.count), so_far.2.max(of.depth))
                })
            }
        };
        if size > MAX_BYTES || count > MAX_SCALARS || depth >= MAX_DEPTH {
            let limits = format!("a type may span 4 GiB, and nest {MAX_DEPTH} deep");
            return Err(Error::TooLarge(limits));
        }
        let words = match &kind {
            Kind::Sequence { element, length, .. } => length * element.words,
            Kind::Struct(members) => members.iter().map(|member| member.of.words).sum(),
            _ => size.div_ceil(4) as u32,
        };
        Ok(Rc::new(Type { kind, words, size: size as u32, count: count as u32, depth: depth + 1 }))
    }

    /// The same type, with the layout that a structure gives to the matrices in a member.
    pub fn with_matrix_layout(self: &Rc<Type>, gap: u32, row_major: bool) -> Result<Rc<Type>> {
        let Kind::Sequence { element, length, stride } = &self.kind else {
            return Ok(self.clone());
        };
        let (element, stride) = match &element.kind {
            Kind::Sequence { element: scalar, length: rows, .. } if scalar.depth == 1 => {
                let (down, across) =
                    if row_major { (gap, scalar.size) } else { (scalar.size, gap) };
                let column =
                    Kind::Sequence { element: scalar.clone(), length: *rows, stride: down };
                (Type::new(column)?, across)
            }
            _ => (element.with_matrix_layout(gap, row_major)?, *stride),
        };
        Type::new(Kind::Sequence { element, length: *length, stride })
    }

    /// Each scalar's offset in a buffer and its type, in the order of a value's parts.
    pub fn leaves(&self) -> Vec<(u32, Scalar)> {
        fn add(of: &Type, start: u32, leaves: &mut Vec<(u32, Scalar)>) {
            match &of.kind {
                _ if of.count == 0 => {}
                Kind::Scalar(scalar) => leaves.push((start, *scalar)),
                Kind::Sequence { element, length, stride } => {
                    (0..*length).for_each(|index| add(element, start + index * stride, leaves));
                }
                Kind::Struct(members) => {
                    members
                        .iter()
                        .for_each(|member| add(&member.of, start + member.offset, leaves));
                }
                Kind::Reference(_) => leaves.push((start, Scalar::U64)),
                _ => leaves.push((start, Scalar::U32)),
            }
        }
        let mut leaves = Vec::new();
        add(self, 0, &mut leaves);
        leaves
    }

    /// A member or element, with the index of its first scalar in a value of the whole.
    pub fn part(&self, index: u32) -> Option<(&Rc<Type>, u32)> {
        match &self.kind {
            Kind::Sequence { element, length, .. } if index < *length => {
                Some((element, index * element.count))
            }
            Kind::Struct(members) => {
                let (before, rest) = members.split_at_checked(index as usize)?;
                Some((&rest.first()?.of, before.iter().map(|member| member.of.count).sum()))
            }
            _ => None,
        }
    }

    /// What its sequences are made of.
    pub fn innermost(&self) -> &Kind {
        match &self.kind {
            Kind::Sequence { element, .. } => element.innermost(),
            other => other,
        }
    }

    /// The kinds of scalar that it holds, in the order that they first come.
    pub fn scalars(&self) -> Vec<Scalar> {
        fn add(of: &Type, scalars: &mut Vec<Scalar>, seen: &mut HashSet<*const Type>) {
            match of.innermost() {
                Kind::Scalar(scalar) if !scalars.contains(scalar) => scalars.push(*scalar),
                Kind::Reference(_) if !scalars.contains(&Scalar::U64) => scalars.push(Scalar::U64),
                Kind::Struct(members) if seen.insert(of) => {
                    members.iter().for_each(|member| add(&member.of, scalars, seen));
                }
                _ => {}
            }
        }
        let mut scalars = Vec::new();
        add(self, &mut scalars, &mut HashSet::new());
        scalars
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Kind::Scalar(scalar) = self.innermost() { Some(*scalar) } else { None }
    }

    /// The length of a matrix's columns.
    pub fn rows(&self) -> usize {
        self.part(0).map_or(1, |(column, _)| column.count.max(1) as usize)
    }
}
