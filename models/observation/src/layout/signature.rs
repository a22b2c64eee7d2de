//! Type signatures: the basic types of some data, in the order in which a message carries them.

use std::rc::Rc;

use super::{Element, Layout};

/// A signature that changes type more often than this in one period is not kept, and matches any.
const STRETCHES_MAX: usize = 1024;

/// One period of the signature of data that is not all of one type, as so many bytes of each type in
/// turn. An empty one matches any other, as `MPI_BYTE` and `MPI_PACKED` do.
#[derive(Debug, Clone, Default)]
pub struct Signature(Rc<Vec<(Element, u64)>>);

/// The first place at which two signatures differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mismatch {
    /// Where it is in the packed data.
    pub byte: u64,
    /// What each has there.
    pub elements: [Element; 2],
}

impl Signature {
    /// That of the data of `layouts`, one after another.
    pub fn of(layouts: impl IntoIterator<Item = Layout>) -> Self {
        let mut stretches = Vec::<(Element, u64)>::new();
        for layout in layouts {
            if layout.period().is_none() {
                return Self::default();
            }
            for (element, len) in layout.stretches() {
                let is_full = stretches.len() == STRETCHES_MAX;
                match stretches.last_mut() {
                    Some((last, total)) if *last == element => *total += len,
                    _ if is_full => return Self::default(),
                    _ => stretches.push((element, len)),
                }
            }
        }
        Self(Rc::new(stretches))
    }
}

impl Layout {
    /// The bytes after which its signature repeats, unless it matches any.
    fn period(&self) -> Option<u64> {
        match &self.signature {
            None => Some(self.element.size()).filter(|_| self.element != Element::Byte),
            Some(Signature(stretches)) => {
                stretches.iter().map(|it| it.1).reduce(u64::saturating_add)
            }
        }
    }

    fn stretches(&self) -> impl Iterator<Item = (Element, u64)> {
        let pair = self.element.pair().filter(|_| self.signature.is_none());
        let uniform = match (self.signature.as_ref().map(|it| &it.0[..]), pair) {
            (None, None) => Some(self.element),
            (None, Some([value, location])) => Some(value).filter(|&it| it == location),
            (Some(&[(only, _)]), _) => Some(only),
            (Some(_), _) => None,
        };
        let pair = pair.into_iter().flatten().map(|part| (part, part.size()));
        let mixed = self.signature.iter().flat_map(|it| it.0.iter().copied()).chain(pair).cycle();
        let mut left = self.len();
        let endless = uniform.map(|element| (element, u64::MAX)).into_iter().chain(mixed);
        endless.map_while(move |(element, len)| {
            let len = len.min(left);
            left -= len;
            (len > 0).then_some((element, len))
        })
    }

    /// Where its signature first differs from that of `other`, as far as the shorter goes.
    pub fn mismatch(&self, other: &Self) -> Option<Mismatch> {
        // Two periodic sequences that agree for the sum of their periods agree for ever.
        let enough = self.period()?.saturating_add(other.period()?);
        let (mut ours, mut theirs) = (self.stretches(), other.stretches());
        let (mut our, mut their, mut byte) = (ours.next()?, theirs.next()?, 0);
        while byte < enough {
            if our.0 != their.0 {
                return Some(Mismatch { byte, elements: [our.0, their.0] });
            }
            let len = our.1.min(their.1);
            byte += len;
            our = if our.1 == len { ours.next()? } else { (our.0, our.1 - len) };
            their = if their.1 == len { theirs.next()? } else { (their.0, their.1 - len) };
        }
        None
    }
}
