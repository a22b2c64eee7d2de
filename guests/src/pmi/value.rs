//! PMIx's structs, whose layout every version since 2 shares.

use bytemuck::{Pod, Zeroable};
use rankle_observation::Address;

use crate::client::{Client, Ptr, Served};

const PMIX_UNDEF: u16 = 0;
const PMIX_BOOL: u16 = 1;
pub(super) const PMIX_STRING: u16 = 3;
const PMIX_UINT16: u16 = 13;
pub(super) const PMIX_UINT32: u16 = 14;
/// The types up to this one are plain numbers, but for strings.
const PMIX_DOUBLE: u16 = 17;
const PMIX_BYTE_OBJECT: u16 = 27;

/// `pmix_proc_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Proc {
    pub(super) namespace: [u8; 256],
    pub(super) rank: u32,
}

/// `pmix_value_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RawValue {
    kind: u16,
    gap: [u16; 3],
    data: [u64; 3],
}

/// `pmix_info_t`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Directive {
    key: [u8; 512],
    flags: u64,
    value: RawValue,
}

/// A value, apart from any process's memory.
#[derive(Clone)]
pub(super) struct Value {
    kind: u16,
    pub(super) bytes: Vec<u8>,
}

impl Directive {
    /// Whether one of `directives` turns `key` on.
    pub(super) fn is_set(directives: &[Self], key: &str) -> bool {
        directives.iter().any(|Self { key: name, value, .. }| {
            let is_on =
                value.kind == PMIX_UNDEF || value.kind == PMIX_BOOL && value.data[0] as u8 != 0;
            is_on && name.split(|&byte| byte == 0).next() == Some(key.as_bytes())
        })
    }
}

impl Value {
    pub(super) fn u16(number: usize) -> Self {
        Self { kind: PMIX_UINT16, bytes: (number as u16).to_le_bytes().into() }
    }

    pub(super) fn u32(number: u32) -> Self {
        Self { kind: PMIX_UINT32, bytes: number.to_le_bytes().into() }
    }

    pub(super) fn string(text: String) -> Self {
        Self { kind: PMIX_STRING, bytes: text.into() }
    }

    /// There is none for a type with parts of its own.
    pub(super) fn read(client: &Client, value: Ptr<RawValue>) -> Served<Option<Self>> {
        let RawValue { kind, data: [first, len, _], .. } = value.read(client)?;
        let bytes = match kind {
            PMIX_STRING if first == 0 => Vec::new(),
            PMIX_STRING => client.string(Address(first))?,
            PMIX_BYTE_OBJECT => client.bytes(Address(first), len)?,
            ..=PMIX_DOUBLE => first.to_le_bytes().into(),
            _ => return Ok(None),
        };
        Ok(Some(Self { kind, bytes }))
    }

    /// A copy on the process's heap, which its library frees.
    pub(super) fn write(&self, client: &Client) -> Served<Ptr<RawValue>> {
        let data = match self.kind {
            PMIX_STRING | PMIX_BYTE_OBJECT => {
                [client.allocate_string(&self.bytes)?.address().0, self.bytes.len() as u64, 0]
            }
            _ => [rankle_observation::load_integer(&self.bytes) as u64, 0, 0],
        };
        client.allocate(&[RawValue { kind: self.kind, gap: [0; 3], data }], 0)
    }

    /// As the store has it.
    pub(super) fn pack(&self) -> Vec<u8> {
        [&self.kind.to_le_bytes()[..], &self.bytes].concat()
    }

    pub(super) fn unpack(packed: &[u8]) -> Self {
        let (kind, bytes) = packed.split_first_chunk().expect("it was packed");
        Self { kind: u16::from_le_bytes(*kind), bytes: bytes.into() }
    }
}
