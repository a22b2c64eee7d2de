//! A generated window: its shape, and what each element is known to hold.

use rankle_mpi::Element;

use super::oracle::{Cell, Value, expectations};
use super::sampler::Topic;
use super::{Breadth, Sampler, when};
use crate::steps::Hint;

const ELEMENTS_MAX: usize = 9000;
/// So that the element which is attached now and then has a page to itself.
const SPARE_AT: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavor {
    Create,
    Allocate,
    Shared,
    Dynamic,
}

pub(super) struct Drawn {
    pub(super) flavor: Flavor,
    pub(super) element: Element,
    pub(super) hints: Vec<Hint>,
}

pub(super) struct Window {
    /// The name of the window, and of its memory.
    pub(super) name: &'static str,
    pub(super) flavor: Flavor,
    pub(super) element: Element,
    hints: Vec<Hint>,
    /// Phases are drawn for these, so that they stay the same when shrinking makes the window plainer.
    pub(super) drawn: Drawn,
    /// The number of elements of each rank, of which `contents` may cover only the first.
    sizes: Vec<usize>,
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
        let may_share = nodes == 1 || sampler.breadth == Breadth::All;
        let flavor = match sampler.pick(&flavors[..if may_share { 5 } else { 4 }]) {
            Flavor::Dynamic if !sampler.has(Topic::Dynamic) => Flavor::Create,
            Flavor::Shared if nodes > 1 => Flavor::Allocate,
            flavor => flavor,
        };
        let element = sampler.element();
        let is_world = !sampler.one_in(4);
        let first = if is_world { 0 } else { sampler.between(0, ranks as usize / 2) as u32 };
        let is_world = sampler.or_plain(is_world, first == 0);
        let members: Vec<_> =
            if is_world { (0..ranks).collect() } else { (first..ranks).rev().collect() };
        // Small windows make operations meet. The others pass 32 elements, and 4 KiB.
        let mut usual = sampler.pick(&[1, 2, 4, 4, 8, 8, 40, 4200 / element.size() as usize]);
        if sampler.has(Topic::Thresholds) {
            usual = sampler.threshold(element, ELEMENTS_MAX) + 8;
        }
        let uneven = sampler.one_in(3);
        let size = |_| if uneven { sampler.pick(&[0, usual, usual + 3]) } else { usual };
        let sizes = Vec::from_iter(members.iter().map(size));
        let contents = sizes.iter().map(|&size| vec![Some(Value::default()); size]).collect();
        let largest = sizes.iter().copied().max().expect("a window has a rank");
        let drawn = Drawn { flavor, element, hints: any_hints(sampler, uneven) };
        Self {
            name,
            is_kept: sampler.keeps(),
            flavor: sampler.or_plain(flavor, Flavor::Create),
            element: sampler.or_plain(element, Element::Int),
            hints: drawn.hints.iter().copied().filter(|_| sampler.keeps()).collect(),
            sizes: sampler.or_plain(sizes, vec![largest; members.len()]),
            drawn,
            members,
            is_world,
            contents,
        }
    }

    pub(super) fn ranks(&self) -> usize {
        self.members.len()
    }

    /// The field that names it in a step.
    pub(super) fn win(&self) -> String {
        format!("win: {:?}", self.name)
    }

    /// The slice that is attached now and then. Its capital letter puts it below the window's memory.
    pub(super) fn spare(&self) -> String {
        format!("{}_spare[{SPARE_AT}]", self.name.to_uppercase())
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
        let fields = format!("hints: {:?}, {win}, {comm}", self.hints);
        let memory = format!("name: {name:?}, of: {:?}, count: \"count\"", self.element);
        let mut steps = self.on_each(|rank| vec![format!("Let(\"count\", {})", self.sizes[rank])]);
        if !self.is_world {
            steps.push(format!(
                "CommSplit(name: \"{name}_comm\", color: \"{} ? 0 : -1\", key: \"-rank\")",
                self.membership()
            ));
        }
        steps.extend(self.on_all(&match self.flavor {
            Flavor::Create => {
                vec![format!("Buffer({memory})"), format!("WinCreate(buffer: {name:?}, {fields})")]
            }
            Flavor::Allocate => vec![format!("WinAllocate({memory}, {fields})")],
            Flavor::Shared => vec![format!("WinAllocateShared({memory}, {fields})")],
            Flavor::Dynamic => vec![
                format!("Buffer(name: \"{}_spare\", count: {})", name.to_uppercase(), 2 * SPARE_AT),
                format!("Buffer({memory})"),
                format!("WinCreateDynamic({fields})"),
                format!("Attach(buffer: {name:?}, {win})"),
                format!("Buffer(name: \"{name}_at\", of: Long, count: {})", self.ranks()),
                format!("Buffer(name: \"{name}_own\", of: Long, count: 1)"),
                format!("Fill(buffer: \"{name}_own\", with: \"&{name}\")"),
                format!("Allgather(from: \"{name}_own\", into: \"{name}_at\", {comm})"),
            ],
        }));
        steps
    }

    /// Of a shared window: the steps by which each rank loads the part of the next.
    pub(super) fn inspection_by_neighbours(&self) -> Vec<String> {
        let (name, win, element) = (format!("{}_next", self.name), self.win(), self.element);
        let loads = self.on_each(|rank| {
            let next = (rank + 1) % self.ranks();
            let query =
                format!("SharedQuery(name: {name:?}, rank: {next}, of: {element:?}, {win})");
            [vec![query], expectations(&name, &self.contents[next], element)].concat()
        });
        let fence = self.on_all(&[format!("Fence({win})")]);
        [fence.clone(), loads, fence].concat()
    }

    pub(super) fn destruction(&self) -> Vec<String> {
        let detach = (self.flavor == Flavor::Dynamic)
            .then(|| format!("Detach(buffer: {:?}, {})", self.name, self.win()));
        self.on_all(&Vec::from_iter(detach.into_iter().chain([format!("WinFree({})", self.win())])))
    }
}

fn any_hints(sampler: &mut Sampler, has_uneven_sizes: bool) -> Vec<Hint> {
    let hints =
        [Hint::NoLocks, Hint::SameDispUnit, Hint::Noncontiguous, Hint::Unordered, Hint::SameOp];
    let hints = hints.into_iter().chain((!has_uneven_sizes).then_some(Hint::SameSize));
    hints.filter(|_| sampler.has(Topic::Hints) && sampler.one_in(3)).collect()
}
