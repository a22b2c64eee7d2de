//! A generated window: its shape, and what each element is known to hold.

use rankle_mpi::Element;

use super::oracle::{Cell, Value};
use super::{Sampler, when};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavor {
    Create,
    Allocate,
    Shared,
    Dynamic,
}

pub(super) struct Window {
    /// The name of the window, and of its memory.
    pub(super) name: &'static str,
    pub(super) flavor: Flavor,
    pub(super) element: Element,
    /// The world rank of each of its ranks. They are all of the world or some of it, in reverse.
    members: Vec<u32>,
    is_world: bool,
    pub(super) is_kept: bool,
    pub(super) contents: Vec<Vec<Cell>>,
}

impl Window {
    pub(super) fn new(sampler: &mut Sampler, name: &'static str, ranks: u32, nodes: u32) -> Self {
        let flavors =
            [Flavor::Create, Flavor::Create, Flavor::Allocate, Flavor::Dynamic, Flavor::Shared];
        let flavor = sampler.pick(&flavors[..if nodes == 1 { 5 } else { 4 }]);
        let element = if sampler.one_in(2) {
            sampler.pick(&[Element::Int, Element::Long])
        } else {
            sampler.pick(Element::ALL)
        };
        let is_world = !sampler.one_in(4);
        let first = if is_world { 0 } else { sampler.between(0, ranks as usize / 2) as u32 };
        let members: Vec<_> =
            if is_world { (0..ranks).collect() } else { (first..ranks).rev().collect() };
        // Small windows make operations meet. The others pass 32 elements, and 4 KiB.
        let usual = sampler.pick(&[1, 2, 4, 4, 8, 8, 40, 4200 / element.size() as usize]);
        let uneven = sampler.one_in(3);
        let size = |_| if uneven { sampler.pick(&[0, usual, usual + 3]) } else { usual };
        let contents =
            members.iter().map(size).map(|size| vec![Some(Value::default()); size]).collect();
        Self { name, flavor, element, members, is_world, is_kept: sampler.keeps(), contents }
    }

    pub(super) fn ranks(&self) -> usize {
        self.members.len()
    }

    /// The field that names it in a step.
    pub(super) fn win(&self) -> String {
        format!("win: {:?}", self.name)
    }

    fn comm(&self) -> String {
        format!(
            "comm: {:?}",
            if self.is_world { String::new() } else { format!("{}_comm", self.name) }
        )
    }

    pub(super) fn barrier(&self) -> String {
        format!("Barrier({})", self.comm())
    }

    fn membership(&self) -> String {
        format!("rank >= {}", self.members.iter().min().unwrap_or(&0))
    }

    /// `steps`, for all of its ranks.
    pub(super) fn on_all(&self, steps: &[String]) -> Vec<String> {
        if self.is_world {
            steps.to_vec()
        } else {
            when(&self.membership(), steps).into_iter().collect()
        }
    }

    /// For each of its ranks, that rank's `steps`.
    pub(super) fn on_each(&self, mut steps: impl FnMut(usize) -> Vec<String>) -> Vec<String> {
        self.members
            .iter()
            .enumerate()
            .filter_map(|(rank, member)| when(&format!("rank == {member}"), &steps(rank)))
            .collect()
    }

    /// The fields that aim an operation at an element.
    pub(super) fn target_fields(&self, target: usize, index: usize) -> String {
        let at = match self.flavor {
            Flavor::Dynamic => {
                format!("\"{}_at[{target}] + {}\"", self.name, index as u64 * self.element.size())
            }
            _ => index.to_string(),
        };
        format!("rank: {target}, at: {at}, {}", self.win())
    }

    pub(super) fn creation(&self) -> Vec<String> {
        let (name, win, comm) = (self.name, self.win(), self.comm());
        let memory = format!("name: {name:?}, of: {:?}, count: \"count\"", self.element);
        let mut steps = self.on_each(|rank| {
            vec![
                format!("Let(\"count\", {})", self.contents[rank].len()),
                format!("Let(\"me\", {rank})"),
            ]
        });
        if !self.is_world {
            steps.push(format!(
                "CommSplit(name: \"{name}_comm\", color: \"{} ? 0 : -1\", key: \"-rank\")",
                self.membership()
            ));
        }
        steps.extend(self.on_all(&match self.flavor {
            Flavor::Create => vec![
                format!("Buffer({memory})"),
                format!("WinCreate(buffer: {name:?}, {win}, {comm})"),
            ],
            Flavor::Allocate => vec![format!("WinAllocate({memory}, {win}, {comm})")],
            Flavor::Shared => vec![format!("WinAllocateShared({memory}, {win}, {comm})")],
            Flavor::Dynamic => vec![
                format!("Buffer(name: \"{name}_spare\", count: 1)"),
                format!("Buffer({memory})"),
                format!("WinCreateDynamic({win}, {comm})"),
                format!("Attach(buffer: {name:?}, {win})"),
                format!("Buffer(name: \"{name}_at\", of: Long, count: {})", self.ranks()),
                format!("Fill(buffer: \"{name}_at[me]\", with: \"&{name}\")"),
                format!("Allreduce(buffer: \"{name}_at\", {comm})"),
            ],
        }));
        steps
    }

    pub(super) fn destruction(&self) -> Vec<String> {
        let detach = (self.flavor == Flavor::Dynamic)
            .then(|| format!("Detach(buffer: {:?}, {})", self.name, self.win()));
        self.on_all(&Vec::from_iter(detach.into_iter().chain([format!("WinFree({})", self.win())])))
    }
}
