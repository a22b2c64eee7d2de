//! Pointers into a rank's process. Their types say which way the data goes.

use std::marker::PhantomData;

use rankle_observation::Address;

use super::{Parameter, Passing, Pointee, Type};

/// The address of a `T` in a rank's process, which rankle may read, write or both.
pub(in crate::mpi) struct Pointer<T, const READS: bool, const WRITES: bool>(i64, PhantomData<T>);

pub(in crate::mpi) type In<T> = Pointer<T, true, false>;
pub(in crate::mpi) type Out<T> = Pointer<T, false, true>;
pub(in crate::mpi) type InOut<T> = Pointer<T, true, true>;

impl<T, const READS: bool, const WRITES: bool> Clone for Pointer<T, READS, WRITES> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const READS: bool, const WRITES: bool> Copy for Pointer<T, READS, WRITES> {}

impl<T, const READS: bool, const WRITES: bool> PartialEq for Pointer<T, READS, WRITES> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Pointee, const READS: bool, const WRITES: bool> Parameter for Pointer<T, READS, WRITES> {
    const TYPE: Type = Type {
        base: T::BASE,
        passing: match (READS, WRITES) {
            (true, false) => Passing::In,
            (_, true) => Passing::Out,
            (false, false) => Passing::Callback,
        },
    };

    fn from_word(word: i64) -> Self {
        Self::new(word)
    }
}

impl<T, const READS: bool, const WRITES: bool> Pointer<T, READS, WRITES> {
    pub(in crate::mpi) const fn new(word: i64) -> Self {
        Self(word, PhantomData)
    }

    pub(in crate::mpi) const fn word(self) -> i64 {
        self.0
    }

    pub(in crate::mpi) fn address(self) -> Address {
        Address(self.0 as u64)
    }

    /// The `U` that lies `bytes` further on.
    pub(in crate::mpi) fn offset<U>(self, bytes: usize) -> Pointer<U, READS, WRITES> {
        Pointer::new(self.0.wrapping_add(bytes as i64))
    }
}
