//! Tables of the C functions that rankle serves, with typed arguments.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use rankle_observation::Address;

use super::{Client, Halt, Served};

/// The type of a parameter, which crosses the channel as one word.
pub(crate) trait FromWord {
    fn from_word(word: i64) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {
        $(impl FromWord for $type {
            fn from_word(word: i64) -> Self {
                word as Self
            }
        })*
    };
}

integers!(u8, u16, i32, u32, i64, u64);

impl FromWord for Address {
    fn from_word(word: i64) -> Self {
        Self(word as u64)
    }
}

/// The address of a `T` in a rank's process.
#[derive(Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Ptr<T>(u64, PhantomData<T>);

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> FromWord for Ptr<T> {
    fn from_word(word: i64) -> Self {
        Self(word as u64, PhantomData)
    }
}

impl<T> Ptr<T> {
    pub(crate) const NULL: Self = Self(0, PhantomData);

    pub(crate) fn is_null(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn word(self) -> i64 {
        self.0 as i64
    }

    pub(crate) fn address(self) -> Address {
        Address(self.0)
    }

    /// The `U` that lies `bytes` further on.
    pub(crate) fn offset<U>(self, bytes: u64) -> Ptr<U> {
        Ptr(self.0.wrapping_add(bytes), PhantomData)
    }
}

impl<T: Pod> Ptr<T> {
    pub(crate) fn read(self, client: &Client) -> Served<T> {
        Ok(bytemuck::pod_read_unaligned(&client.bytes(self.address(), size_of::<T>() as u64)?))
    }

    /// A null pointer stands for a value that is all zeros.
    pub(crate) fn read_or_zero(self, client: &Client) -> Served<T> {
        if self.is_null() { Ok(T::zeroed()) } else { self.read(client) }
    }

    pub(crate) fn read_all(self, client: &Client, count: u64) -> Served<Vec<T>> {
        let len = count.checked_mul(size_of::<T>() as u64).ok_or(Halt::BadPointer)?;
        Ok(bytemuck::pod_collect_to_vec(&client.bytes(self.address(), len)?))
    }

    pub(crate) fn write(self, client: &Client, value: T) -> Served<()> {
        self.write_all(client, &[value])
    }

    pub(crate) fn write_all(self, client: &Client, values: &[T]) -> Served<()> {
        client.store(self.address(), bytemuck::cast_slice(values))
    }
}

/// Gives `$server` a list of its `FUNCTIONS`, and a method that serves a call of any of them.
macro_rules! interface {
    (
        $server:ty, |$this:ident, $client:ident|
        $($name:ident($($parameter:ident: $type:ty),*) => $body:expr;)*
    ) => {
        impl $server {
            pub(crate) const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];

            pub(crate) async fn serve(
                &self,
                $client: &$crate::client::Client,
                request: &$crate::process::Request,
            ) -> $crate::client::Served {
                let $this = self;
                match request.name() {
                    $(stringify!($name) => {
                        let [$($parameter,)* ..] = request.arguments;
                        $(let $parameter = <$type as $crate::client::FromWord>::from_word($parameter);)*
                        $body
                    })*
                    other => unreachable!("{other} is not among the functions"),
                }
            }
        }
    };
}
pub(crate) use interface;
