//! What a one-sided operation does to application memory.

use super::{Address, Buffer, Operation, Rank};

/// One read or write.
#[derive(Debug)]
pub struct Effect<'a> {
    pub operation: &'a Operation,
    /// Whose memory it is.
    pub rank: Rank,
    pub address: Address,
    pub before: &'a [u8],
    /// What a write left there. A read has none.
    pub after: Option<&'a [u8]>,
}

/// Which of an operation's buffers an effect touched, and where in its packed data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    SourceRead(u64),
    CompareRead,
    ResultWrite(u64),
    TargetRead(u64),
    TargetWrite(u64),
    /// None of them.
    Stray,
}

impl Effect<'_> {
    pub fn len(&self) -> u64 {
        self.before.len() as u64
    }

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

    pub fn is_at_target(&self) -> bool {
        matches!(self.touch(), Touch::TargetRead(_) | Touch::TargetWrite(_))
    }
}
