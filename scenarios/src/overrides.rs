//! Changes to a scenario from outside its file.

use rankle_guests::job::Executable;
use rankle_mpi::settings::{Cluster, Liberty};
use ron::value::RawValue;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Problem;
use crate::scenario::Document;
use crate::syntax::{self, Children};
use crate::{LoadError, Suppression, mca};

/// What the command line can change. They apply in the order of the fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Overrides {
    /// A C program, in place of the scenario's own.
    pub executable: Option<Executable>,
    /// What the library may do besides. A `stack` has none of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub liberties: Vec<Liberty>,
    /// A built-in stack, or the path of one, in place of the scenario's own.
    pub stack: Option<String>,
    /// One of the scenario's variants.
    pub variant: Option<String>,
    /// One of its experiments.
    pub experiment: Option<String>,
    /// Open MPI's MCA parameters, each as a key and a value.
    pub mca: Vec<(String, String)>,
    /// Fields, each as a dotted path and a RON value.
    pub assignments: Vec<(String, String)>,
    /// The number of ranks. Alone, it keeps the number of nodes.
    pub ranks: Option<u32>,
    /// The number of nodes. Alone, it keeps the number of ranks if that gives each node one.
    pub nodes: Option<u32>,
    /// The ranks on each node. Alone, it keeps the number of ranks if that fills a node.
    pub ranks_per_node: Option<u32>,
    /// The node of each rank. The three counts must agree with it, as with the scenario's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_of_rank: Option<Vec<u32>>,
    /// Findings that are only to be counted, besides those that the scenario names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suppressions: Vec<Suppression>,
}

impl Overrides {
    /// These, with the variant `name`.
    #[must_use]
    pub fn variant(self, name: &str) -> Self {
        Self { variant: Some(name.to_owned()), ..self }
    }

    /// These, and `--set path=value`.
    #[must_use]
    pub fn set(mut self, path: &str, value: &str) -> Self {
        self.assignments.push((path.to_owned(), value.to_owned()));
        self
    }

    /// A sentence for each of its MCA parameters that is not modelled in full.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let is_real = self.executable.as_ref().is_some_and(Executable::has_real_library);
        self.mca
            .iter()
            .filter(move |_| !is_real)
            .filter_map(|(key, value)| mca::warning(key, value))
    }

    /// `document` with the MCA parameters of these.
    pub(crate) fn apply_mca(&self, document: Document) -> Result<Document, LoadError> {
        mca::apply(document, &self.mca)
    }

    /// The count that `name` stands for in a sweep, if it is one of the three that place ranks.
    pub(crate) fn placement_flag(&mut self, name: &str) -> Option<&mut Option<u32>> {
        match name {
            "ranks" | "n" => Some(&mut self.ranks),
            "nodes" => Some(&mut self.nodes),
            "ppn" | "ranks_per_node" => Some(&mut self.ranks_per_node),
            _ => None,
        }
    }

    pub(crate) fn place(&self, cluster: &mut Cluster) -> Result<(), Problem> {
        if let Some(map) = &self.node_of_rank {
            (cluster.node_of_rank, cluster.ranks_per_node) = (map.clone(), None);
        }
        if cluster.node_of_rank.is_empty() {
            self.place_in_blocks(cluster)
        } else {
            self.place_by_map(cluster)
        }
    }

    /// A map cannot be stretched, so a count may only repeat what it says.
    fn place_by_map(&self, cluster: &mut Cluster) -> Result<(), Problem> {
        let map = &cluster.node_of_rank;
        let ranks = map.len() as u32;
        let nodes = map.iter().max().map_or(0, |last| last.saturating_add(1));
        let clashes = [
            ("-n", self.ranks.filter(|&it| it != ranks)),
            ("--nodes", self.nodes.filter(|&it| it != nodes)),
            ("--ppn", self.ranks_per_node),
        ];
        if let Some((flag, count)) = clashes.iter().find_map(|&(flag, it)| Some((flag, it?))) {
            let message = format!(
                "{flag} {count} cannot apply: cluster.node_of_rank places {ranks} ranks on {nodes} nodes"
            );
            let help = "to place ranks in blocks, add --set 'cluster.node_of_rank=[]'";
            return Err(Problem::new(message).help(help));
        }
        if self.node_of_rank.is_some() || self.ranks.or(self.nodes).is_some() {
            (cluster.ranks, cluster.nodes) = (ranks, nodes);
        }
        Ok(())
    }

    fn place_in_blocks(&self, cluster: &mut Cluster) -> Result<(), Problem> {
        let nodes_for = |ranks: u32, width: u32| ranks.div_ceil(width.max(1));
        let (ranks, nodes) = match (self.ranks, self.nodes, self.ranks_per_node) {
            (None, None, None) => return Ok(()),
            (Some(ranks), nodes, None) => (ranks, nodes.unwrap_or(cluster.nodes)),
            (None, Some(nodes), None) => (cluster.ranks.max(nodes), nodes),
            (None, Some(nodes), Some(width)) => (nodes.saturating_mul(width), nodes),
            (Some(ranks), Some(nodes), Some(width)) if nodes_for(ranks, width) != nodes => {
                let message =
                    format!("{ranks} ranks at {width} per node do not make {nodes} nodes");
                return Err(Problem::new(message).help("give any two of -n, --nodes and --ppn"));
            }
            (ranks, _, Some(width)) => {
                let ranks = ranks.unwrap_or(cluster.ranks.max(width));
                (ranks, nodes_for(ranks, width))
            }
        };
        (cluster.ranks, cluster.nodes, cluster.ranks_per_node) =
            (ranks, nodes, self.ranks_per_node);
        if ranks > Cluster::RANKS_MAX {
            return Err(Problem::new(format!(
                "a job has at most {} ranks, not {ranks}",
                Cluster::RANKS_MAX
            )));
        }
        Ok(())
    }
}

/// `document` with the field at `path` set to `value`.
///
/// No generic RON value keeps the names of variants, so this works on text: it writes the document
/// with all its defaults, replaces the field, and reads it again.
pub(crate) fn assign(document: &Document, path: &str, value: &str) -> Result<Document, Problem> {
    let text = syntax::write(document, 0);
    let path: Vec<_> = path.trim().split('.').collect();
    let (span, unwritten) = syntax::locate(&text, &path);
    let old = &text[span.clone()];
    let (span, label) = match (unwritten, old.find('(')) {
        ([], _) => (span, String::new()),
        // A step leaves out the fields that are at their defaults.
        ([field], Some(open))
            if is_name(field) && old[..open].chars().all(char::is_alphanumeric) =>
        {
            (span.start + open + 1..span.start + open + 1, format!("{field}: "))
        }
        ([name, ..], _) => {
            return Err(Problem::unknown(
                "field",
                name,
                Children::of(old).0.iter().map(|(name, _)| name.as_str()),
            ));
        }
    };
    let with = |value: &str| {
        let comma = if label.is_empty() { "" } else { "," };
        let edited = format!("{}{label}{value}\n{comma}{}", &text[..span.start], &text[span.end..]);
        syntax::parse(&edited).map_err(|(problem, _)| problem)
    };
    // A shell takes the quotes off "2us" and "rank + 1".
    let quoted = || with(&format!("{value:?}"));
    match RawValue::from_ron(value) {
        Ok(_) if value.starts_with('"') => with(value),
        Ok(_) if old.starts_with('"') => quoted(),
        Ok(_) => with(value).or_else(|as_typed| quoted().map_err(|_| as_typed)),
        Err(cause) if value.starts_with(['(', '[', '{', '"']) => {
            quoted().map_err(|_| Problem::new(format!("the value is not RON: {}", cause.code)))
        }
        Err(_) => quoted(),
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
