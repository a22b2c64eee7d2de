//! Which functions the conformance programs call, worked out while the tests are compiled.

const PROGRAMS: &str = concat!(
    include_str!("../../../tests/c/conformance/show.h"),
    include_str!("../../../tests/c/conformance/environment.c"),
    include_str!("../../../tests/c/conformance/communicators.c"),
    include_str!("../../../tests/c/conformance/datatypes.c"),
    include_str!("../../../tests/c/conformance/messages.c"),
    include_str!("../../../tests/c/conformance/collectives.c"),
    include_str!("../../../tests/c/conformance/windows.c"),
);

const SLOTS: usize = 4096;

/// A hash table of every name that stands before a `(`. One pass keeps the compiler quick.
const CALLED: &[u64; SLOTS] = &{
    let (text, mut table, mut name, mut place) = (PROGRAMS.as_bytes(), [0; SLOTS], 0, 0);
    while place < text.len() {
        name = match text[place] {
            byte @ (b'A'..=b'Z' | b'a'..=b'z' | b'0'..=b'9' | b'_') => extend(name, byte),
            b'(' => {
                table[slot(&table, name)] = name;
                0
            }
            _ => 0,
        };
        place += 1;
    }
    table
};

const fn extend(hash: u64, byte: u8) -> u64 {
    (hash ^ byte as u64).wrapping_mul(0x100_0000_01b3)
}

const fn slot(table: &[u64; SLOTS], hash: u64) -> usize {
    let mut slot = hash as usize % SLOTS;
    while table[slot] != 0 && table[slot] != hash {
        slot = (slot + 1) % SLOTS;
    }
    slot
}

pub(super) const fn calls(function: &str) -> bool {
    let (mut rest, mut hash) = (function.as_bytes(), 0);
    while let [first, others @ ..] = rest {
        (hash, rest) = (extend(hash, *first), others);
    }
    CALLED[slot(CALLED, hash)] == hash
}

#[test]
fn a_constant_or_a_part_of_a_name_is_no_call() {
    assert_eq!(["MPI_Bcast", "MPI_Bcas", "MPI_INT"].map(calls), [true, false, false]);
}
