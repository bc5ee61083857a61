//! cuBLASLt's descriptors, which are bags of numbered attributes.

use std::collections::BTreeMap;

use crate::{Error, Result, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Layout,
    Matmul,
    Preference,
}

/// Its number in `cublasLt.h`, its size in bytes, and its default.
#[derive(Clone, Copy)]
pub(super) struct Attribute(u32, usize, i64);

macro_rules! attributes {
    ($module:ident { $($name:ident = $number:literal: $type:ty = $default:expr,)* }) => {
        pub(super) mod $module {
            use super::Attribute;
            $(pub const $name: Attribute = Attribute($number, size_of::<$type>(), $default);)*
            pub const ALL: &[Attribute] = &[$($name),*];
        }
    };
}

attributes!(layout {
    TYPE = 0: u32 = 0,
    ORDER = 1: i32 = 0,
    ROWS = 2: u64 = 0,
    COLS = 3: u64 = 0,
    LD = 4: i64 = 0,
    BATCH_COUNT = 5: i32 = 1,
    STRIDED_BATCH_OFFSET = 6: i64 = 0,
    BATCH_MODE = 8: u32 = 0,
});

attributes!(matmul {
    COMPUTE_TYPE = 0: i32 = 0,
    SCALE_TYPE = 1: i32 = 0,
    POINTER_MODE = 2: i32 = 0,
    TRANSA = 3: i32 = 0,
    TRANSB = 4: i32 = 0,
    TRANSC = 5: i32 = 0,
    FILL_MODE = 6: i32 = 2,
    EPILOGUE = 7: u32 = 1,
    BIAS_POINTER = 8: u64 = 0,
    BIAS_BATCH_STRIDE = 10: i64 = 0,
    AUX_POINTER = 11: u64 = 0,
    AUX_LD = 12: i64 = 0,
    AUX_BATCH_STRIDE = 13: i64 = 0,
    ALPHA_VECTOR_BATCH_STRIDE = 14: i64 = 0,
    SM_COUNT_TARGET = 15: i32 = 0,
    A_SCALE_POINTER = 17: u64 = 0,
    B_SCALE_POINTER = 18: u64 = 0,
    C_SCALE_POINTER = 19: u64 = 0,
    D_SCALE_POINTER = 20: u64 = 0,
    AMAX_D_POINTER = 21: u64 = 0,
    AUX_DATA_TYPE = 22: i32 = -1,
    FAST_ACCUM = 25: i8 = 0,
    BIAS_DATA_TYPE = 26: i32 = -1,
    A_SCALE_MODE = 31: i32 = 0,
    B_SCALE_MODE = 32: i32 = 0,
});

// These only guide the choice of a kernel.
attributes!(preference {
    SEARCH_MODE = 0: u32 = 0,
    MAX_WORKSPACE_BYTES = 1: u64 = 0,
    REDUCTION_SCHEME_MASK = 3: u32 = 7,
    MIN_ALIGNMENT_A_BYTES = 5: u32 = 256,
    MIN_ALIGNMENT_B_BYTES = 6: u32 = 256,
    MIN_ALIGNMENT_C_BYTES = 7: u32 = 256,
    MIN_ALIGNMENT_D_BYTES = 8: u32 = 256,
    MAX_WAVES_COUNT = 9: f32 = 0,
    IMPL_MASK = 12: u64 = -1,
});

#[derive(Clone, Debug)]
pub struct Descriptor {
    kind: Kind,
    /// Those that have been set, by number.
    values: BTreeMap<u32, i64>,
}

impl Descriptor {
    pub fn layout(element: i32, rows: i64, columns: i64, leading: i64) -> Descriptor {
        use layout::*;
        let values = [(TYPE, element.into()), (ROWS, rows), (COLS, columns), (LD, leading)];
        Descriptor::new(Kind::Layout, &values)
    }

    pub fn matmul(compute: i32, scale: i32) -> Descriptor {
        let values = [(matmul::COMPUTE_TYPE, compute.into()), (matmul::SCALE_TYPE, scale.into())];
        Descriptor::new(Kind::Matmul, &values)
    }

    pub fn preference() -> Descriptor {
        Descriptor::new(Kind::Preference, &[])
    }

    fn new(kind: Kind, values: &[(Attribute, i64)]) -> Descriptor {
        let values = values.iter().map(|&(Attribute(number, ..), value)| (number, value));
        Descriptor { kind, values: values.collect() }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn set(&mut self, number: u32, bytes: &[u8]) -> Result<()> {
        let attribute = self.attribute(number);
        // What lanescope does not know is off while it is zero.
        if attribute.is_err() && bytes.iter().all(|&byte| byte == 0) {
            return Ok(());
        }
        let Attribute(_, size, _) = attribute?;
        require(bytes.len() == size)?;
        let mut wide = [0; 8];
        wide[8 - size..].copy_from_slice(bytes);
        self.values.insert(number, i64::from_le_bytes(wide) >> (64 - 8 * size));
        Ok(())
    }

    pub fn get(&self, number: u32) -> Result<Vec<u8>> {
        let attribute = self.attribute(number)?;
        Ok(self.value(attribute).to_le_bytes()[..attribute.1].to_vec())
    }

    pub(super) fn value(&self, Attribute(number, _, default): Attribute) -> i64 {
        self.values.get(&number).copied().unwrap_or(default)
    }

    fn attribute(&self, number: u32) -> Result<Attribute> {
        let (known, enumeration) = match self.kind {
            Kind::Layout => (layout::ALL, "cublasLtMatrixLayoutAttribute_t"),
            Kind::Matmul => (matmul::ALL, "cublasLtMatmulDescAttributes_t"),
            Kind::Preference => (preference::ALL, "cublasLtMatmulPreferenceAttributes_t"),
        };
        let found = known.iter().copied().find(|attribute| attribute.0 == number);
        found.ok_or_else(|| Error::Refused(format!("the {enumeration} {number}")))
    }
}
