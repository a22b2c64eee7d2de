//! A file view: which bytes of a file a rank sees.

use std::ops::Range;

use rankle_observation::Run;

use crate::datatype::Datatype;
use crate::error::{ErrorClass, Result, require};

/// A filetype may describe far more than is ever read or written.
const RUNS_CHECKED: usize = 1 << 20;

/// The arguments of `MPI_File_set_view`.
#[derive(Debug, Clone)]
pub struct View {
    /// Where it starts, in bytes.
    pub displacement: u64,
    /// What offsets count.
    pub etype: Datatype,
    /// What is repeated from there on.
    pub filetype: Datatype,
    /// Whether the data is in `external32`.
    pub is_external32: bool,
}

impl Default for View {
    fn default() -> Self {
        let byte = Datatype::from(rankle_observation::Element::Byte);
        Self { displacement: 0, etype: byte.clone(), filetype: byte, is_external32: false }
    }
}

impl View {
    /// Its data must ascend, and may overlap only in a file that is not `written`.
    pub(super) fn validate(&self, written: bool) -> Result {
        let Self { etype, filetype, .. } = self;
        let is_whole = etype.size() > 0 && filetype.size().is_multiple_of(etype.size());
        require(is_whole, ErrorClass::Type, || "its filetype is not made of its etype")?;
        let (lowest, layout) = filetype.layout(1)?;
        require(lowest >= 0, ErrorClass::Io, || "its filetype has a negative displacement")?;
        for (run, next) in layout.runs().zip(layout.runs().skip(1)).take(RUNS_CHECKED) {
            require(
                run.offset <= next.offset,
                ErrorClass::Io,
                || "its filetype's displacements decrease",
            )?;
            let overlap = "its filetype overlaps itself, and its file is open for writing";
            require(!written || run.offset + run.len <= next.offset, ErrorClass::Io, || overlap)?;
        }
        Ok(())
    }

    /// The bytes in the file that an etype takes.
    pub(super) fn unit(&self) -> u64 {
        if self.is_external32 { self.etype.external_size() } else { self.etype.size() }
    }

    /// Has `visit` see each range of the file that holds some of the view's `bytes`, until it says no.
    pub(super) fn walk(
        &self,
        bytes: Range<u64>,
        mut visit: impl FnMut(Range<u64>) -> Result<bool>,
    ) -> Result {
        if bytes.is_empty() || self.filetype.size() == 0 {
            return Ok(());
        }
        let (lowest, layout) = self.filetype.layout(bytes.end.div_ceil(self.filetype.size()))?;
        let start = self.displacement.saturating_add_signed(lowest);
        for Run { offset, len, .. } in layout.runs_within(bytes) {
            let first = start.saturating_add(offset);
            if !visit(first..first.saturating_add(len))? {
                break;
            }
        }
        Ok(())
    }

    /// `MPI_File_get_byte_offset`.
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        let (byte, mut place) = (offset.saturating_mul(self.unit()), self.displacement);
        self.walk(byte..byte.saturating_add(1), |range| {
            place = range.start;
            Ok(false)
        })?;
        Ok(place)
    }

    /// The offset of the first etype that starts past a file of `size` bytes.
    pub(super) fn end(&self, size: u64) -> u64 {
        let mut bounds = 0..if self.filetype.size() == 0 { 0 } else { size };
        while !bounds.is_empty() {
            let middle = bounds.start.midpoint(bounds.end);
            let is_inside = self.byte_offset(middle).is_ok_and(|it| it < size);
            bounds = if is_inside { middle + 1..bounds.end } else { bounds.start..middle };
        }
        bounds.start
    }
}
