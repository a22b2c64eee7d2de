//! Open MPI's MCA parameters, as assignments to a scenario's fields.

mod parameters;
mod value;

use rankle_mpi::settings::{Alternates, OscKind, Pml, Routing, SmWindows, Stack, TransportKind};
use serde::Serialize;

use parameters::{BTLS, COLLS, KEEP, MODEXES, OSCS, PARAMETERS, PMLS, ROUTEDS, Reading, SMSCS};
pub use value::mca_switch;
use value::{Components, enumerator, number, switch};

use crate::diagnostic::Problem;
use crate::overrides::assign;
use crate::scenario::Document;
use crate::{LoadError, syntax};

/// What a user must be told of a parameter, if some or all of it has no effect.
pub(crate) fn warning(key: &str, value: &str) -> Option<String> {
    if key == "pml_cm_priority" {
        return Some(format!(
            "the MCA parameter {key} is in no Open MPI 4.1 or 5.0, and has no effect"
        ));
    }
    let Some((.., reading)) = PARAMETERS.iter().find(|it| it.0 == key) else {
        return Some(format!("the MCA parameter {key} is not modelled, and has no effect"));
    };
    let list = Components::parse(value).ok()?;
    let unknown = match reading {
        Reading::Osc => list.unknown(OSCS).into_iter().filter(|&name| name != "sm").collect(),
        Reading::Btl => list.unknown(BTLS),
        Reading::Pml => list.unknown(PMLS),
        Reading::Coll => list.unknown(COLLS),
        Reading::Routed => list.unknown(ROUTEDS),
        Reading::Smsc => list.unknown(SMSCS),
        _ => Vec::new(),
    };
    (!unknown.is_empty()).then(|| {
        format!("{key} {} is not modelled, and naming it has no effect", unknown.join(","))
    })
}

/// `document` with `parameters`, each a key and a value.
pub(crate) fn apply(
    mut document: Document,
    parameters: &[(String, String)],
) -> Result<Document, LoadError> {
    let osc = parameters.iter().rfind(|it| it.0 == "osc").map_or("", |it| &it.1);
    // What the list of BTLs means depends on the PML and the one-sided component.
    let (btls, others): (Vec<_>, Vec<_>) = parameters.iter().partition(|it| it.0 == "btl");
    for (key, value) in others.into_iter().chain(btls) {
        let applied = if key == "btl" && chooses_pml_ucx(&document.stack) {
            set_btls_beside_ucx(document, value, osc)
        } else {
            set(document, key, value)
        };
        document = applied.map_err(|problem| problem.within(&format!("--mca {key} {value}")))?;
    }
    Ok(document)
}

fn set(mut document: Document, key: &str, value: &str) -> Result<Document, Problem> {
    for (_, path, reading) in PARAMETERS.iter().filter(|it| it.0 == key) {
        if let Some(field) = reading.field(value.trim(), &document.stack)?.filter(|it| it != KEEP) {
            document = assign(&document, &format!("stack.{path}"), &field)?;
        }
    }
    Ok(document)
}

fn chooses_pml_ucx(stack: &Stack) -> bool {
    let pml = &stack.startup.pml;
    pml.priorities.choose(&pml.viable) == Some(Pml::Ucx)
}

/// UCX uses no BTL, so only osc/rdma is left to heed the list. It gives way to osc/ucx if no BTL
/// leaves the node.
fn set_btls_beside_ucx(mut document: Document, btls: &str, osc: &str) -> Result<Document, Problem> {
    let Some(left) = select_btls(btls, &document.stack)? else { return Ok(document) };
    let within_node = [TransportKind::Loopback, TransportKind::SharedMemory];
    if left.iter().all(|kind| within_node.contains(kind)) && Components::parse(osc)?.allows("ucx") {
        document.stack.osc = OscKind::Ucx;
    }
    if document.stack.osc == OscKind::Ucx {
        return Ok(document);
    }
    if left.iter().all(|&kind| kind == TransportKind::Loopback) {
        return Err(Problem::new("it leaves osc/rdma no transport").help("use --mca osc ucx"));
    }
    set(document, "btl", btls)
}

fn select_btls(value: &str, stack: &Stack) -> Result<Option<Vec<TransportKind>>, Problem> {
    // Any build of Open MPI can fall back on TCP.
    let available = [&stack.transports.loaded[..], &[TransportKind::Tcp]].concat();
    Ok(Components::parse(value)?.select(BTLS, &available))
}

impl Reading {
    fn field(&self, value: &str, stack: &Stack) -> Result<Option<String>, Problem> {
        let list = Components::parse(value)?;
        Ok(match self {
            Self::Number => Some(number(value)?.to_string()),
            Self::BytesOrAutomatic if number(value)? == 0 => Some("None".into()),
            Self::Bytes | Self::BytesOrAutomatic => Some(format!("\"{}B\"", number(value)?)),
            Self::Switch(off, on) => Some(String::from(*if switch(value)? { on } else { off })),
            Self::OneOf(known) => Some(enumerator(value, known)?.into()),
            Self::AsyncModex | Self::CollectData => {
                let mut switches =
                    MODEXES.iter().find(|it| it.0 == stack.startup.modex).unwrap_or(&MODEXES[0]).1;
                switches[usize::from(matches!(self, Self::CollectData))] = switch(value)?;
                MODEXES.iter().find(|it| it.1 == switches).map(|it| ron(&it.0))
            }
            Self::Osc => one_of(list.select(OSCS, &[OscKind::Rdma, OscKind::Ucx]), stack.osc)?,
            Self::OscSm if !list.allows("sm") => Some(ron(&SmWindows::Never)),
            Self::OscSm if OSCS.iter().all(|it| !list.allows(it.0)) => {
                Some(ron(&SmWindows::SharedOrAllocated))
            }
            Self::OscSm => None,
            Self::OscPt2pt => {
                let is_lost = stack.osc_rdma.alternates == Alternates::SharedMemoryOrPt2pt
                    && !list.allows("pt2pt");
                is_lost.then(|| ron(&Alternates::SharedMemoryOnly))
            }
            Self::BtlNic => {
                let named = list.select(BTLS, &[]).unwrap_or_default();
                named.contains(&TransportKind::Rdma).then(|| "KeepsNic".into())
            }
            Self::Routed => {
                let allowed = list.select(ROUTEDS, &[Routing::Tree, Routing::Direct]);
                one_of(allowed, stack.startup.daemons.routing)?
            }
            Self::Btl => some_left(select_btls(value, stack)?)?.map(|it| ron(&it)),
            Self::Pml => {
                some_left(list.select(PMLS, &stack.startup.pml.viable))?.map(|it| ron(&it))
            }
            // Only hcoll has the wrong table of types, and only if the stack says so.
            Self::Coll => (!list.allows("hcoll")).then(|| "Signed".into()),
            // A node is taken to have CMA, and the other mechanisms only if they are asked for.
            Self::Smsc if list.allows("cma") => None,
            Self::Smsc => {
                let is_any_named = list.select(SMSCS, &[]).is_some_and(|it| !it.is_empty());
                Some(if is_any_named { "Available" } else { "Unavailable" }.into())
            }
        })
    }
}

/// The first of `allowed`, unless `current` is among them.
fn one_of<T: PartialEq + Serialize>(
    allowed: Option<Vec<T>>,
    current: T,
) -> Result<Option<String>, Problem> {
    Ok(some_left(allowed)?.filter(|it| !it.contains(&current)).map(|it| ron(&it[0])))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_and_size_reaches_a_field() {
        for (key, _, reading) in PARAMETERS {
            if matches!(reading, Reading::Number | Reading::Bytes | Reading::BytesOrAutomatic) {
                let document = set(Document::default(), key, "777").unwrap();
                assert!(ron(&document.stack).contains("777"), "{key}");
            }
        }
    }
}
