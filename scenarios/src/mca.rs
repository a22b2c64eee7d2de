//! Open MPI's MCA parameters, as assignments to a scenario's fields.

use rankle_models::settings::{Modex, OscKind, Pml, Stack, TransportKind};
use serde::Serialize;

use crate::diagnostic::Problem;
use crate::overrides::assign;
use crate::scenario::Document;
use crate::syntax;

/// How a parameter's value becomes that of its field.
enum Reading {
    Number,
    /// The field's value if the parameter is false, and if it is true.
    Switch(&'static str, &'static str),
    Words(&'static [(&'static str, &'static str)]),
    /// One of the two switches that together choose the modex.
    AsyncModex,
    CollectData,
    /// Lists of components.
    Osc,
    Btl,
    Pml,
    Coll,
}

const PARAMETERS: &[(&str, &str, Reading)] = &[
    ("osc", "stack.osc", Reading::Osc),
    ("btl", "stack.transports.loaded", Reading::Btl),
    ("coll", "stack.collectives.long", Reading::Coll),
    ("coll_hcoll_enable", "stack.collectives.long", Reading::Switch("Signed", KEEP)),
    ("pml", "stack.startup.pml.viable", Reading::Pml),
    ("pml_ob1_priority", "stack.startup.pml.priorities.ob1", Reading::Number),
    ("pml_cm_priority", "stack.startup.pml.priorities.cm", Reading::Number),
    ("pml_ucx_priority", "stack.startup.pml.priorities.ucx", Reading::Number),
    ("pml_base_check_pml", "stack.startup.pml.check", Reading::Switch("Skipped", KEEP)),
    ("pmix_base_async_modex", "stack.startup.modex", Reading::AsyncModex),
    ("pmix_base_collect_data", "stack.startup.modex", Reading::CollectData),
    ("async_mpi_init", "stack.startup.closing_barrier", Reading::Switch("Awaited", "Skipped")),
    ("mpi_add_procs_cutoff", "stack.startup.add_procs_cutoff", Reading::Number),
    ("osc_rdma_locking_mode", "stack.osc_rdma.locking", Reading::Words(LOCKING_MODES)),
    (
        "osc_ucx_enable_nonblocking_accumulate",
        "stack.osc_ucx.accumulate",
        Reading::Switch("Blocking", "Nonblocking"),
    ),
];

/// Leaves the field as the stack has it.
const KEEP: &str = "";
const LOCKING_MODES: &[(&str, &str)] =
    &[("two_level", "TwoLevel"), ("0", "TwoLevel"), ("on_demand", "OnDemand"), ("1", "OnDemand")];
/// Each modex, by `async_modex` and `collect_data`.
const MODEXES: [(Modex, [bool; 2]); 4] = [
    (Modex::Full, [false, true]),
    (Modex::BarrierThenDirect, [false, false]),
    (Modex::Direct, [true, false]),
    (Modex::Background, [true, true]),
];

const OSCS: &[(&str, OscKind)] = &[("rdma", OscKind::Rdma), ("ucx", OscKind::Ucx)];
const PMLS: &[(&str, Pml)] = &[("ob1", Pml::Ob1), ("cm", Pml::Cm), ("ucx", Pml::Ucx)];
const COLLS: &[(&str, ())] = &[("hcoll", ())];
const BTLS: &[(&str, TransportKind)] = &[
    ("self", TransportKind::Loopback),
    ("sm", TransportKind::SharedMemory),
    ("vader", TransportKind::SharedMemory),
    ("tcp", TransportKind::Tcp),
    ("ugni", TransportKind::Ugni),
    ("ofi", TransportKind::Rdma),
    ("uct", TransportKind::Rdma),
    ("openib", TransportKind::Rdma),
];

/// A list of components: those to use, or after `^` those not to.
struct Components<'a> {
    excludes: bool,
    names: Vec<&'a str>,
}

impl<'a> Components<'a> {
    fn parse(value: &'a str) -> Self {
        let names =
            value.trim_start_matches('^').split(',').map(str::trim).filter(|it| !it.is_empty());
        Self { excludes: value.starts_with('^'), names: names.collect() }
    }

    /// Those to use, where `available` would be used if nothing were said. `None` if it names none
    /// that is modelled.
    fn select<T: Copy + PartialEq>(&self, known: &[(&str, T)], available: &[T]) -> Option<Vec<T>> {
        let named: Vec<_> =
            known.iter().filter(|it| self.names.contains(&it.0)).map(|it| it.1).collect();
        let mut chosen = Vec::new();
        for &component in if self.excludes { available } else { &named } {
            if named.contains(&component) != self.excludes && !chosen.contains(&component) {
                chosen.push(component);
            }
        }
        (!named.is_empty()).then_some(chosen)
    }

    fn unknown<T>(&self, known: &[(&str, T)]) -> Vec<&'a str> {
        self.names.iter().copied().filter(|name| !known.iter().any(|it| it.0 == *name)).collect()
    }
}

/// What a user must be told of a parameter, if some or all of it has no effect.
pub(crate) fn warning(key: &str, value: &str) -> Option<String> {
    let Some((.., reading)) = PARAMETERS.iter().find(|it| it.0 == key) else {
        return Some(format!("the MCA parameter {key} is not modelled, and has no effect"));
    };
    let list = Components::parse(value.trim());
    let unknown = match reading {
        Reading::Osc => list.unknown(OSCS),
        Reading::Btl => list.unknown(BTLS),
        Reading::Pml => list.unknown(PMLS),
        Reading::Coll => list.unknown(COLLS),
        _ => Vec::new(),
    };
    (!unknown.is_empty()).then(|| {
        format!("{key} {} is not modelled, and naming it has no effect", unknown.join(","))
    })
}

pub(crate) fn apply(document: Document, key: &str, value: &str) -> Result<Document, Problem> {
    let Some((_, path, reading)) = PARAMETERS.iter().find(|it| it.0 == key) else {
        return Ok(document);
    };
    match reading.field(value.trim(), &document.stack)? {
        Some(field) if field != KEEP => assign(&document, path, &field),
        _ => Ok(document),
    }
}

impl Reading {
    fn field(&self, value: &str, stack: &Stack) -> Result<Option<String>, Problem> {
        let list = Components::parse(value);
        if list.names.iter().any(|name| name.contains('^')) {
            return Err(Problem::new("`^` comes once, before the whole list"));
        }
        Ok(match self {
            Self::Number => Some(value.to_owned()),
            Self::Switch(off, on) => Some(String::from(*if switch(value)? { on } else { off })),
            Self::Words(words) => {
                let unknown = || Problem::unknown("value", value, words.iter().map(|it| it.0));
                Some(words.iter().find(|it| it.0 == value).ok_or_else(unknown)?.1.into())
            }
            Self::AsyncModex | Self::CollectData => {
                let mut switches =
                    MODEXES.iter().find(|it| it.0 == stack.startup.modex).unwrap_or(&MODEXES[0]).1;
                switches[usize::from(matches!(self, Self::CollectData))] = switch(value)?;
                MODEXES.iter().find(|it| it.1 == switches).map(|it| ron(&it.0))
            }
            Self::Osc => {
                let allowed = some_left(list.select(OSCS, &[OscKind::Rdma, OscKind::Ucx]))?;
                allowed.filter(|it| !it.contains(&stack.osc)).map(|it| ron(&it[0]))
            }
            // Any build of Open MPI can fall back on TCP.
            Self::Btl => some_left(
                list.select(BTLS, &[&stack.transports.loaded[..], &[TransportKind::Tcp]].concat()),
            )?
            .map(|it| ron(&it)),
            Self::Pml => {
                some_left(list.select(PMLS, &stack.startup.pml.viable))?.map(|it| ron(&it))
            }
            // Only hcoll has the wrong table of types, and only if the stack says so.
            Self::Coll => (!list.names.is_empty()
                && list.names.contains(&"hcoll") == list.excludes)
                .then(|| "Signed".into()),
        })
    }
}

fn some_left<T>(chosen: Option<Vec<T>>) -> Result<Option<Vec<T>>, Problem> {
    if chosen.as_ref().is_some_and(Vec::is_empty) {
        Err(Problem::new("it leaves no component that is modelled"))
    } else {
        Ok(chosen)
    }
}

fn ron(value: &impl Serialize) -> String {
    syntax::write(value, 0).trim().to_owned()
}

fn switch(value: &str) -> Result<bool, Problem> {
    match value.to_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "enabled" => Ok(true),
        "f" | "false" | "n" | "no" | "disabled" => Ok(false),
        number => number
            .parse::<i64>()
            .map(|it| it != 0)
            .map_err(|_| Problem::new("it is a switch: 0, 1, false or true")),
    }
}
