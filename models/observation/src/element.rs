//! MPI's predefined datatypes.

use serde::{Deserialize, Serialize};

use super::number::{load_integer, load_real, store_integer, store_real};

/// A predefined datatype, laid out as on x86-64 Linux.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    /// `MPI_BYTE`, `MPI_PACKED`.
    Byte,
    /// `MPI_C_BOOL`.
    Bool,
    /// `MPI_CHAR`, `MPI_SIGNED_CHAR`, `MPI_INT8_T`.
    Char,
    /// `MPI_UNSIGNED_CHAR`, `MPI_UINT8_T`.
    UnsignedChar,
    /// `MPI_SHORT`, `MPI_INT16_T`.
    Short,
    /// `MPI_UNSIGNED_SHORT`, `MPI_UINT16_T`.
    UnsignedShort,
    /// `MPI_INT`, `MPI_INT32_T`, `MPI_WCHAR`.
    #[default]
    Int,
    /// `MPI_UNSIGNED`, `MPI_UINT32_T`.
    Unsigned,
    /// `MPI_LONG`, `MPI_LONG_LONG`, `MPI_INT64_T`, `MPI_AINT`, `MPI_OFFSET`, `MPI_COUNT`.
    Long,
    /// `MPI_UNSIGNED_LONG`, `MPI_UNSIGNED_LONG_LONG`, `MPI_UINT64_T`.
    UnsignedLong,
    /// `MPI_FLOAT`.
    Float,
    /// `MPI_DOUBLE`.
    Double,
    /// `MPI_LONG_DOUBLE`. Reductions keep only the precision of a double.
    LongDouble,
    /// `MPI_C_FLOAT_COMPLEX`.
    FloatComplex,
    /// `MPI_C_DOUBLE_COMPLEX`.
    DoubleComplex,
    /// `MPI_C_LONG_DOUBLE_COMPLEX`.
    LongDoubleComplex,
    /// `MPI_SHORT_INT`.
    ShortInt,
    /// `MPI_2INT`.
    TwoInt,
    /// `MPI_LONG_INT`.
    LongInt,
    /// `MPI_FLOAT_INT`.
    FloatInt,
    /// `MPI_DOUBLE_INT`.
    DoubleInt,
    /// `MPI_LONG_DOUBLE_INT`.
    LongDoubleInt,
}

/// How an element's bytes are understood.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Byte,
    Bool,
    Signed,
    Unsigned,
    Real,
    /// A real part and an imaginary part, each of this type.
    Complex(Element),
    /// A value of this type in the first half, and an `int` location in the second.
    Pair(Element),
}

impl Element {
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::Byte,
        Self::Bool,
        Self::Char,
        Self::UnsignedChar,
        Self::Short,
        Self::UnsignedShort,
        Self::Int,
        Self::Unsigned,
        Self::Long,
        Self::UnsignedLong,
        Self::Float,
        Self::Double,
        Self::LongDouble,
        Self::FloatComplex,
        Self::DoubleComplex,
        Self::LongDoubleComplex,
        Self::ShortInt,
        Self::TwoInt,
        Self::LongInt,
        Self::FloatInt,
        Self::DoubleInt,
        Self::LongDoubleInt,
    ];

    /// The first of its names in MPI, such as `MPI_UNSIGNED_LONG`.
    pub fn name(self) -> String {
        let (words, prefix) = match self.form().0 {
            _ if self == Self::TwoInt => return "MPI_2INT".into(),
            Class::Bool | Class::Complex(_) => (format!("{self:?}"), "MPI_C"),
            _ => (format!("{self:?}"), "MPI"),
        };
        let spelled = words.chars().flat_map(|letter| {
            letter.is_uppercase().then_some('_').into_iter().chain(letter.to_uppercase())
        });
        prefix.chars().chain(spelled).collect()
    }

    /// Its size in bytes, with any padding.
    pub fn size(self) -> u64 {
        self.form().1
    }

    /// Its size without the padding that a pair may have.
    pub fn unpadded_size(self) -> u64 {
        if let Class::Pair(value) = self.form().0 {
            value.size() + Self::Int.size()
        } else {
            self.size()
        }
    }

    /// What its address must be a multiple of in a C struct.
    pub fn alignment(self) -> u64 {
        self.size() >> u8::from(matches!(self.form().0, Class::Pair(_) | Class::Complex(_)))
    }

    pub(super) fn form(self) -> (Class, u64) {
        match self {
            Self::Byte => (Class::Byte, 1),
            Self::Bool => (Class::Bool, 1),
            Self::Char => (Class::Signed, 1),
            Self::UnsignedChar => (Class::Unsigned, 1),
            Self::Short => (Class::Signed, 2),
            Self::UnsignedShort => (Class::Unsigned, 2),
            Self::Int => (Class::Signed, 4),
            Self::Unsigned => (Class::Unsigned, 4),
            Self::Long => (Class::Signed, 8),
            Self::UnsignedLong => (Class::Unsigned, 8),
            Self::Float => (Class::Real, 4),
            Self::Double => (Class::Real, 8),
            Self::LongDouble => (Class::Real, 16),
            Self::FloatComplex => (Class::Complex(Self::Float), 8),
            Self::DoubleComplex => (Class::Complex(Self::Double), 16),
            Self::LongDoubleComplex => (Class::Complex(Self::LongDouble), 32),
            Self::ShortInt => (Class::Pair(Self::Short), 8),
            Self::TwoInt => (Class::Pair(Self::Int), 8),
            Self::LongInt => (Class::Pair(Self::Long), 16),
            Self::FloatInt => (Class::Pair(Self::Float), 8),
            Self::DoubleInt => (Class::Pair(Self::Double), 16),
            Self::LongDoubleInt => (Class::Pair(Self::LongDouble), 32),
        }
    }

    /// Whether compare-and-swap is defined on it: an integer, a logical or a byte.
    pub fn is_discrete(self) -> bool {
        matches!(self.form().0, Class::Byte | Class::Bool | Class::Signed | Class::Unsigned)
    }

    /// Where its `int` location lies, if it is a pair for `MaxLoc` and `MinLoc`.
    pub fn location_offset(self) -> Option<u64> {
        matches!(self.form().0, Class::Pair(_)).then(|| self.size() / 2)
    }

    /// Stores `value` in the element `bytes`, converting as a C assignment would. A pair keeps its
    /// location, and a complex number its imaginary part.
    pub fn encode(self, value: i64, bytes: &mut [u8]) {
        let len = bytes.len().min(self.size() as usize);
        match self.form().0 {
            Class::Complex(part) | Class::Pair(part) => part.encode(value, bytes),
            Class::Real => store_real(value as f64, &mut bytes[..len]),
            Class::Bool => store_integer((value != 0).into(), &mut bytes[..len]),
            _ => store_integer(value.into(), &mut bytes[..len]),
        }
    }

    /// The value of the element `bytes`, converted as a C cast would.
    pub fn decode(self, bytes: &[u8]) -> i64 {
        match self.form().0 {
            Class::Complex(part) | Class::Pair(part) => part.decode(bytes),
            Class::Real => self.real(bytes) as i64,
            _ => self.integer(bytes) as i64,
        }
    }

    /// The element `bytes`, for a message.
    pub fn show(self, bytes: &[u8]) -> String {
        let second = bytes.get(self.size() as usize / 2..).unwrap_or_default();
        match self.form().0 {
            Class::Complex(part) => format!("{}{:+}i", part.real(bytes), part.real(second)),
            Class::Pair(part) => format!("({}, {})", part.show(bytes), Self::Int.show(second)),
            Class::Real => self.real(bytes).to_string(),
            _ => self.integer(bytes).to_string(),
        }
    }

    pub(super) fn integer(self, bytes: &[u8]) -> i128 {
        let bytes = &bytes[..bytes.len().min(self.size() as usize)];
        let negative =
            self.form().0 == Class::Signed && bytes.last().is_some_and(|top| top & 0x80 != 0);
        load_integer(bytes) as i128 - (i128::from(negative) << (8 * bytes.len()).min(64))
    }

    pub(super) fn real(self, bytes: &[u8]) -> f64 {
        load_real(&bytes[..bytes.len().min(self.size() as usize)])
    }
}
