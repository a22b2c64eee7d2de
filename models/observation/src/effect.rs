//! What a one-sided operation does to application memory.

use super::{Address, Buffer, Operation, Rank};

/// One read or write.
#[derive(Debug)]
pub struct Effect<'a> {
    /// On whose behalf it happened.
    pub operation: &'a Operation,
    /// Whose memory it is.
    pub rank: Rank,
    /// Where it starts.
    pub address: Address,
    /// What was there.
    pub before: &'a [u8],
    /// What a write left there. A read has none.
    pub after: Option<&'a [u8]>,
}

/// Which of an operation's buffers an effect touched, and where in its packed data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    /// It read what the operation sends.
    SourceRead(u64),
    /// It read the value that a compare-and-swap expects.
    CompareRead,
    /// It stored what the operation fetched.
    ResultWrite(u64),
    /// It read the window.
    TargetRead(u64),
    /// It wrote the window.
    TargetWrite(u64),
    /// None of them.
    Stray,
}

#[expect(clippy::len_without_is_empty, reason = "it is a size, and not a collection")]
impl Effect<'_> {
    /// How many bytes it touched.
    pub fn len(&self) -> u64 {
        self.before.len() as u64
    }

    /// What it is to its operation.
    pub fn touch(&self) -> Touch {
        let operation = self.operation;
        let within = |rank: Rank, buffer: Option<&Buffer>| {
            buffer.filter(|_| rank == self.rank)?.locate(self.address, self.len())
        };
        let at_origin = |buffer| within(operation.origin(), buffer);
        let target = within(operation.target, Some(&operation.target_buffer));
        let touch = if self.after.is_some() {
            let result = || at_origin(operation.result()).map(Touch::ResultWrite);
            // Writing back what was read is a fair way to do a no-op, but no way to do a get.
            let may_write = operation.source().is_some() || operation.is_atomic();
            target.filter(|_| may_write).map(Touch::TargetWrite).or_else(result)
        } else {
            (at_origin(operation.source()).map(Touch::SourceRead))
                .or_else(|| at_origin(operation.compare()).map(|_| Touch::CompareRead))
                .or(target.map(Touch::TargetRead))
        };
        touch.unwrap_or(Touch::Stray)
    }

    /// Whether it touched the bytes that the operation names in the window.
    pub fn is_at_target(&self) -> bool {
        matches!(self.touch(), Touch::TargetRead(_) | Touch::TargetWrite(_))
    }
}
