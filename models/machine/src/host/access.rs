//! The one way in which models touch memory, so that every effect is observed.

use std::ops::Range;

use rankle_observation::{
    Address, Blame, Buffer, Effect, Finding, FindingKind, Observation, Operation, PAGE, Peek, Rank,
    Run, load_integer,
};
use rankle_sim_core::Digest;
use smallvec::SmallVec;

use super::Unmapped;
use super::{Atomic, Host, Location, Piece};

/// A buffer of more runs or bytes than this is walked, and not listed.
const PIECES_MAX: u64 = 1 << 20;
const PIECES_BYTES_MAX: u64 = 16 << 20;

/// Bytes in flight. Most are a few words.
pub type Payload = SmallVec<[u8; 32]>;

/// The one-sided operation on whose behalf memory is touched, if any.
pub type OnBehalfOf<'a> = Option<&'a Operation>;

impl Host {
    pub(crate) fn read(&self, at: &Location, len: u64, tag: OnBehalfOf<'_>) -> Payload {
        match at {
            Location::Runtime(word) => {
                let mut bytes = Payload::from_elem(0, len as usize);
                word.block.read(word.offset, &mut bytes);
                bytes
            }
            &Location::Application(rank, address) | &Location::Registered(rank, address, _) => {
                let Some(bytes) = self.fetch(rank, address, len, tag) else {
                    return Payload::new();
                };
                self.observe_effect(tag, rank, address, &bytes, None);
                bytes
            }
        }
    }

    pub(crate) fn write(&self, at: &Location, bytes: &[u8], tag: OnBehalfOf<'_>) {
        // A fault of a tagged write is the checkers' business.
        let _ = self.try_write(at, bytes, tag);
    }

    pub(super) fn try_write(
        &self,
        at: &Location,
        bytes: &[u8],
        tag: OnBehalfOf<'_>,
    ) -> Result<(), Unmapped> {
        match at {
            Location::Runtime(word) => {
                word.block.write(word.offset, bytes);
                self.wake(word.block.owner());
                word.block.take_watchers().into_iter().for_each(|watcher| self.wake(watcher));
            }
            &Location::Application(rank, address) | &Location::Registered(rank, address, _) => {
                let before = self.fetch(rank, address, bytes.len() as u64, tag).ok_or(Unmapped)?;
                if self.memory.borrow_mut().write(rank, address, bytes).is_err() {
                    tag.iter().for_each(|it| self.observe(Observation::Fault(it, rank, address)));
                    return Err(Unmapped);
                }
                self.observe_effect(tag, rank, address, &before, Some(bytes));
                if *before != *bytes {
                    self.memory_changed(rank);
                }
            }
        }
        Ok(())
    }

    /// The part `packed` of a buffer's data, with the gaps taken out.
    pub(crate) fn gather(
        &self,
        rank: Rank,
        buffer: &Buffer,
        packed: Range<u64>,
        tag: OnBehalfOf<'_>,
    ) -> Payload {
        let Buffer { address, layout } = buffer;
        if let Some(span) = self.fetch_span(rank, buffer, &packed) {
            for run in tag.iter().flat_map(|_| layout.runs()) {
                self.observe_effect(tag, rank, *address + run.offset, part(&span, run), None);
            }
            let mut data = Payload::from_elem(0, layout.len() as usize);
            layout.pack(&span, &mut data);
            return data;
        }
        if let Some((pieces, data)) = self.fetch_pieces(rank, buffer, &packed) {
            let mut rest = &data[..];
            for &(address, len) in tag.iter().flat_map(|_| &pieces) {
                let piece = rest.split_off(..len).expect("the pieces make up the data");
                self.observe_effect(tag, rank, Address(address), piece, None);
            }
            return data;
        }
        let read =
            |run: Run| self.read(&Location::Application(rank, *address + run.offset), run.len, tag);
        let mut pieces = layout.runs_within(packed).map(read);
        let mut data = pieces.next().unwrap_or_default();
        pieces.for_each(|piece| data.extend_from_slice(&piece));
        data
    }

    /// A buffer with its gaps, if `packed` is all of it and that is quicker than many small runs.
    fn fetch_span(&self, rank: Rank, buffer: &Buffer, packed: &Range<u64>) -> Option<Payload> {
        let Buffer { address, layout } = buffer;
        let is_worth_it = layout.is_close_set() && *packed == (0..layout.len());
        is_worth_it.then(|| self.fetch(rank, *address, layout.extent(), None))?
    }

    /// The runs of the part `packed` of a buffer and their data, if there are several and they are small.
    fn fetch_pieces(
        &self,
        rank: Rank,
        buffer: &Buffer,
        packed: &Range<u64>,
    ) -> Option<(Vec<Piece>, Payload)> {
        let Buffer { address, layout } = buffer;
        if layout.run_count() < 2
            || layout.len() > PIECES_BYTES_MAX
            || layout.run_count() > PIECES_MAX
        {
            return None;
        }
        let piece = |run: Run| ((*address + run.offset).0, run.len as usize);
        let pieces = Vec::from_iter(layout.runs_within(packed.clone()).map(piece));
        let mut data = Payload::from_elem(0, pieces.iter().map(|it| it.1).sum());
        self.memory.borrow().read_pieces(rank, &pieces, &mut data).ok()?;
        Some((pieces, data))
    }

    /// Writes those runs together. Says whether it has.
    fn scatter_pieces(
        &self,
        rank: Rank,
        buffer: &Buffer,
        packed: &Range<u64>,
        data: &[u8],
    ) -> bool {
        self.fetch_pieces(rank, buffer, packed).is_some_and(|(pieces, before)| {
            let data = &data[..before.len()];
            if *before != *data {
                self.memory_changed(rank);
            }
            self.memory.borrow_mut().write_pieces(rank, &pieces, data).is_ok()
        })
    }

    /// Writes all of a buffer at once, and its gaps as they were. Says whether it has.
    fn scatter_span(&self, rank: Rank, buffer: &Buffer, packed: &Range<u64>, data: &[u8]) -> bool {
        let is_still = |_: &Payload| self.memory.borrow().is_still(rank);
        let Some(before) = self.fetch_span(rank, buffer, packed).filter(is_still) else {
            return false;
        };
        let mut after = Payload::from_slice(&before);
        buffer.layout.unpack(data, &mut after);
        let is_written = self.memory.borrow_mut().write(rank, buffer.address, &after).is_ok();
        if is_written && before != after {
            self.memory_changed(rank);
        }
        is_written
    }

    /// Writes `data` into a buffer, from `start` bytes into its packed data.
    pub(crate) fn scatter(
        &self,
        rank: Rank,
        buffer: &Buffer,
        start: u64,
        data: &[u8],
        tag: OnBehalfOf<'_>,
    ) {
        let packed = start..start + data.len() as u64;
        if tag.is_none()
            && (self.scatter_span(rank, buffer, &packed, data)
                || self.scatter_pieces(rank, buffer, &packed, data))
        {
            return;
        }
        for run in buffer.layout.runs_within(packed) {
            let piece = &data[(run.packed_offset - start) as usize..][..run.len as usize];
            let written = self.try_write(
                &Location::Application(rank, buffer.address + run.offset),
                piece,
                tag,
            );
            if written.is_err() && tag.is_none() {
                let message = format!(
                    "{rank} received data into memory that is read-only or no longer mapped"
                );
                return self.witness.abort(Finding::new(
                    FindingKind::Crash,
                    Blame::Program,
                    message,
                ));
            }
        }
    }

    /// The first half of `atomic`.
    pub(crate) fn read_element(&self, at: &Location, atomic: Atomic, tag: OnBehalfOf<'_>) -> u64 {
        load_integer(&self.read(at, atomic.width(), tag)) as u64
    }

    /// The second half of `atomic`, which read `old`.
    pub(crate) fn write_element(
        &self,
        at: &Location,
        atomic: Atomic,
        old: u64,
        tag: OnBehalfOf<'_>,
    ) {
        let new = atomic.outcome(old);
        if let Location::Runtime(word) = at {
            self.sim.amend(|record| {
                record.object = Some(word.as_lock().object());
                record.detail = new.map_or(format!("it stays {old:#x}"), |new| {
                    format!("{old:#x} becomes {new:#x}")
                });
            });
        }
        if let Some(new) = new {
            self.write(at, &new.to_le_bytes()[..atomic.width() as usize], tag);
        }
    }

    /// Both halves at one instant. Returns the old value.
    pub(crate) fn update(&self, at: &Location, atomic: Atomic, tag: OnBehalfOf<'_>) -> u64 {
        let old = self.read_element(at, atomic, tag);
        self.write_element(at, atomic, old, tag);
        old
    }

    fn fetch(
        &self,
        rank: Rank,
        address: Address,
        len: u64,
        tag: OnBehalfOf<'_>,
    ) -> Option<Payload> {
        let memory = self.memory.borrow();
        // A wild length must not be allocated for.
        let checked = if len > PAGE { memory.check(rank, address, len) } else { Ok(()) };
        let fetched = checked.and_then(|()| {
            let mut bytes = Payload::from_elem(0, len as usize);
            memory.read(rank, address, &mut bytes).map(|()| bytes)
        });
        if let (Err(_), Some(operation)) = (&fetched, tag) {
            self.observe(Observation::Fault(operation, rank, address));
        }
        fetched.ok()
    }

    fn observe_effect(
        &self,
        tag: OnBehalfOf<'_>,
        rank: Rank,
        address: Address,
        before: &[u8],
        after: Option<&[u8]>,
    ) {
        if let Some(operation) = tag {
            let effect = Effect { operation, rank, address, before, after };
            self.observe(Observation::Effect(&effect));
        }
    }
}

fn part(span: &[u8], run: Run) -> &[u8] {
    &span[run.offset as usize..][..run.len as usize]
}

impl Peek for Host {
    fn checksum(&self, rank: Rank, buffer: &Buffer) -> u64 {
        Digest::default()
            .with_bytes(&self.gather(rank, buffer, 0..buffer.layout.len(), None))
            .into()
    }
}
