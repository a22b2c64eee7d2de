//! MPI's portable representation of data, `external32`.

use rankle_observation::Element;

use super::{Datatype, TypeMap};

impl Datatype {
    /// The same predefined type, but that its integer takes 4 bytes in `external32`, as a `long` does.
    #[must_use]
    pub fn narrow_in_external32(&self) -> Self {
        let mut map = TypeMap::clone(&self.0);
        map.external_size = 4 * map.basic_elements;
        if let Some((_, value)) = map.members.first_mut() {
            *value = value.narrow_in_external32();
        }
        Self::new(map)
    }

    /// The bytes that one of it takes in `external32`.
    pub fn external_size(&self) -> u64 {
        self.0.external_size
    }

    /// Converts packed data of this type.
    pub fn to_external32(&self, mut data: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        for (element, size) in self.elements_for_ever() {
            let Some(bytes) = data.split_off(..element.size() as usize) else { break };
            element.to_external32(bytes, size, &mut out);
        }
        out
    }

    /// Converts it back, as far as it has whole elements.
    pub fn from_external32(&self, mut data: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        for (element, size) in self.elements_for_ever() {
            let Some(bytes) = data.split_off(..size as usize) else { break };
            element.from_external32(bytes, &mut out);
        }
        out
    }

    /// The basic elements of one copy after another, each with its size in `external32`.
    fn elements_for_ever(&self) -> impl Iterator<Item = (Element, u64)> {
        let mut left = vec![(if self.size() == 0 { 0 } else { u64::MAX }, &*self.0)];
        std::iter::from_fn(move || {
            loop {
                let (count, map) = left.pop()?;
                if count == 0 {
                    continue;
                }
                left.push((count - 1, map));
                if map.members.is_empty() {
                    return Some((map.element?, map.external_size));
                }
                left.extend(map.members.iter().rev().map(|(count, member)| (*count, &*member.0)));
            }
        })
    }
}
