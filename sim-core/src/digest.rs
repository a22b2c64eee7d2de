//! A fingerprint of a run.

use std::fmt;

use serde::{Deserialize, Serialize, de};

/// An order-sensitive 64-bit hash, the same on every platform. It guards against accident only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u64);

impl Digest {
    /// This digest with one more word mixed in.
    #[inline]
    #[must_use]
    pub fn with(self, word: u64) -> Self {
        // Each step is a bijection, so two inputs that differ in one word never collide.
        let mixed = (self.0 ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(mixed ^ (mixed >> 29))
    }

    /// This digest with `bytes` mixed in.
    #[must_use]
    pub fn with_bytes(self, bytes: &[u8]) -> Self {
        let (words, rest) = bytes.as_chunks();
        let digest = words.iter().fold(self, |digest, &word| digest.with(u64::from_le_bytes(word)));
        digest.with(rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)))
    }
}

impl From<Digest> for u64 {
    fn from(digest: Digest) -> Self {
        digest.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl Serialize for Digest {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let digest = u64::from_str_radix(&String::deserialize(input)?, 16);
        digest.map(Self).map_err(|_| de::Error::custom("a digest is 16 hexadecimal digits"))
    }
}
