//! What a launcher gives the processes of a job: their programs, host names, variables and input.

use std::io;
use std::time::Duration;

use rankle_machine::host::Placement;
use rankle_mpi::settings::Stack;
use rankle_observation::Rank;

use super::{App, Executable, StartUp, Stdin};
use crate::host;
use crate::mpi::Installation;
use crate::process::{Files, Input, Launch, Program, Seat, TRACER_VARIABLE};

/// Scripts read these. Open MPI's launcher sets the first four, and MPICH's the others.
const VARIABLES: &[&str] = &[
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "PMI_RANK",
    "PMI_SIZE",
    "MPI_LOCALRANKID",
    "MPI_LOCALNRANKS",
];

pub(super) fn plan(
    executable: &Executable,
    files: Files,
    placement: &Placement,
    stack: &Stack,
) -> io::Result<Launch> {
    let program = |mut app: App| {
        match &executable.library {
            Some(library) => library.set_up(&mut app.environment, placement, stack)?,
            None => Installation::set_up(&mut app.environment, !executable.preloads_model)?,
        }
        Ok(Program {
            file: app.file(),
            takes_preloaded_shim: executable.library.is_some() && app.loads_library(),
            name: app.path,
            arguments: app.arguments,
            directory: app.directory,
            environment: app.environment,
        })
    };
    let has_snapshot = executable.library.is_some() && executable.start_up == StartUp::Nominal
        || executable.preloads_model;
    let ranks = placement.ranks().filter(|_| has_snapshot);
    // A real library starts up differently on another NIC.
    let nic = executable
        .library
        .as_ref()
        .map(|_| format!("{:?}", stack.transports.rdma))
        .unwrap_or_default();
    Ok(Launch {
        programs: executable.apps().into_iter().map(program).collect::<io::Result<_>>()?,
        variables: VARIABLES,
        placement: ranks.map(|rank| placement.node(rank).0).collect(),
        files,
        file_room: host::file_room(),
        spin_limit: Duration::from_nanos(executable.spin_limit.as_ns()),
        version: executable.hash.unwrap_or_default().with_bytes(nic.as_bytes()).into(),
        has_snapshot,
    })
}

/// A debugger stays with one process, so its rank cannot come from a snapshot.
pub(super) fn admit_debugger(launch: &mut Launch) {
    launch.has_snapshot = false;
    for program in &mut launch.programs {
        program.environment.insert(TRACER_VARIABLE.into(), std::process::id().to_string());
    }
}

pub(super) fn seats(executable: &Executable, placement: &Placement) -> Vec<Seat> {
    let input =
        executable.input.as_deref().map_or(Input::Inherited, |text| Input::Text(text.into()));
    let seat = |rank: Rank| {
        let node = placement.node(rank);
        let local_rank = placement.local_rank(rank) as u32;
        let values = [rank.0, placement.size, local_rank, placement.ranks_on(node).len() as u32];
        Seat {
            program: executable.app_number(rank),
            host_name: format!("node{}", node.0),
            values: values.repeat(2).iter().map(u32::to_string).collect(),
            input: [Stdin::All, Stdin::Rank(rank.0)]
                .contains(&executable.stdin)
                .then(|| input.clone()),
        }
    };
    placement.ranks().map(seat).collect()
}

impl Executable {
    /// Which of its programs a rank runs, as `MPI_APPNUM` counts them.
    pub(super) fn app_number(&self, rank: Rank) -> usize {
        self.other_apps.partition_point(|app| app.first_rank <= rank.0)
    }
}
