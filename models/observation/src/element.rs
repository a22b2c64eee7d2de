//! MPI's predefined datatypes.

use serde::{Deserialize, Serialize};

use super::number::{Extended, Real, load_integer, store_integer};

/// A predefined datatype, as on x86-64 Linux. A pair is packed: it has the padding of a C struct only
/// as a datatype.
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
    /// `MPI_LONG_DOUBLE`.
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
    /// `MPI_2REAL`.
    TwoFloat,
    /// `MPI_2DOUBLE_PRECISION`.
    TwoDouble,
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
    /// A value of the first type, and then a location of the second.
    Pair(Element, Element),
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
        Self::TwoFloat,
        Self::TwoDouble,
    ];

    /// The first of its names in MPI, such as `MPI_UNSIGNED_LONG`.
    pub fn name(self) -> String {
        let (words, prefix) = match self.form().0 {
            _ if self == Self::TwoInt => return "MPI_2INT".into(),
            _ if self == Self::TwoFloat => return "MPI_2REAL".into(),
            _ if self == Self::TwoDouble => return "MPI_2DOUBLE_PRECISION".into(),
            Class::Bool | Class::Complex(_) => (format!("{self:?}"), "MPI_C"),
            _ => (format!("{self:?}"), "MPI"),
        };
        let spelled = words.chars().flat_map(|letter| {
            letter.is_uppercase().then_some('_').into_iter().chain(letter.to_uppercase())
        });
        prefix.chars().chain(spelled).collect()
    }

    /// Its size in bytes.
    pub fn size(self) -> u64 {
        self.form().1
    }

    /// What its address must be a multiple of in a C struct.
    pub fn alignment(self) -> u64 {
        match self.form().0 {
            Class::Pair(value, location) => value.size().max(location.size()),
            Class::Complex(part) => part.size(),
            _ => self.size(),
        }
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
            Self::ShortInt => (Class::Pair(Self::Short, Self::Int), 6),
            Self::TwoInt => (Class::Pair(Self::Int, Self::Int), 8),
            Self::LongInt => (Class::Pair(Self::Long, Self::Int), 12),
            Self::FloatInt => (Class::Pair(Self::Float, Self::Int), 8),
            Self::DoubleInt => (Class::Pair(Self::Double, Self::Int), 12),
            Self::LongDoubleInt => (Class::Pair(Self::LongDouble, Self::Int), 20),
            Self::TwoFloat => (Class::Pair(Self::Float, Self::Float), 8),
            Self::TwoDouble => (Class::Pair(Self::Double, Self::Double), 16),
        }
    }

    /// Whether compare-and-swap is defined on it: an integer, a logical or a byte.
    pub fn is_discrete(self) -> bool {
        matches!(self.form().0, Class::Byte | Class::Bool | Class::Signed | Class::Unsigned)
    }

    /// The types of its value and of its location, if it is a pair for `MaxLoc` and `MinLoc`.
    pub fn pair(self) -> Option<[Self; 2]> {
        if let Class::Pair(value, location) = self.form().0 {
            Some([value, location])
        } else {
            None
        }
    }

    /// Appends the element `bytes` to `out` in MPI's `external32`, where it takes `size` bytes.
    pub fn to_external32(self, bytes: &[u8], size: u64, out: &mut Vec<u8>) {
        let bits = match self.form().0 {
            Class::Complex(part) => {
                let parts = bytes.chunks(part.size() as usize);
                return parts.for_each(|bytes| part.to_external32(bytes, size / 2, out));
            }
            _ if self == Self::LongDouble => Extended::load(bytes).to_quad(),
            _ => load_integer(bytes),
        };
        out.extend(&bits.to_be_bytes()[16 - size as usize..]);
    }

    /// Appends to `out` the element that is `bytes` in `external32`.
    pub fn from_external32(self, bytes: &[u8], out: &mut Vec<u8>) {
        let bits = || bytes.iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let mut native = [0; 16];
        match self.form().0 {
            Class::Complex(part) => {
                let parts = bytes.chunks(bytes.len() / 2);
                return parts.for_each(|bytes| part.from_external32(bytes, out));
            }
            _ if self == Self::LongDouble => Extended::from_quad(bits()).store(&mut native),
            _ => store_integer(self.integer(&bits().to_le_bytes()[..bytes.len()]), &mut native),
        }
        out.extend(&native[..self.size() as usize]);
    }

    /// Stores `value` in the element `bytes`, converting as a C assignment would. A pair keeps its
    /// location, and a complex number its imaginary part.
    pub fn encode(self, value: i64, bytes: &mut [u8]) {
        let len = bytes.len().min(self.size() as usize);
        match self.form().0 {
            Class::Complex(part) | Class::Pair(part, _) => part.encode(value, bytes),
            Class::Real => (value as f64).store(&mut bytes[..len]),
            Class::Bool => store_integer((value != 0).into(), &mut bytes[..len]),
            _ => store_integer(value.into(), &mut bytes[..len]),
        }
    }

    /// The value of the element `bytes`, converted as a C cast would.
    pub fn decode(self, bytes: &[u8]) -> i64 {
        match self.form().0 {
            Class::Complex(part) | Class::Pair(part, _) => part.decode(bytes),
            Class::Real => self.real(bytes) as i64,
            _ => self.integer(bytes) as i64,
        }
    }

    /// The element `bytes`, for a message.
    pub fn show(self, bytes: &[u8]) -> String {
        let after = |first: Self| bytes.get(first.size() as usize..).unwrap_or_default();
        match self.form().0 {
            Class::Complex(part) => format!("{}{:+}i", part.real(bytes), part.real(after(part))),
            Class::Pair(value, location) => {
                format!("({}, {})", value.show(bytes), location.show(after(value)))
            }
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
        f64::load(&bytes[..bytes.len().min(self.size() as usize)])
    }
}
