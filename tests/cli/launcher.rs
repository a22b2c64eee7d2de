//! Ranks run where the launcher, or a scenario's map, puts them.

use crate::Desk;

/// Prints each rank's node, and the sum of the ranks there, which it reads from a shared window.
const NEIGHBOURS: &str = r#"
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int rank, local, count, length, sum = 0, *mine;
    char name[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm node;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local);
    MPI_Comm_size(node, &count);
    MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, node, &mine, &window);
    *mine = rank;
    MPI_Win_fence(0, window);
    for (int other = 0; other < count; other++) sum += mine[other - local];
    MPI_Get_processor_name(name, &length);
    printf("%d:%s:%d\n", rank, name, sum);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
    return MPI_Finalize();
}
"#;

const ROUND_ROBIN: &str = "-n 5 --set cluster.node_of_rank=[1,0,2,1,0]";

#[test]
fn a_program_finds_its_neighbours_where_the_launcher_put_them() {
    let desk = Desk::new();
    desk.write("neighbours.c", NEIGHBOURS);
    desk.succeed("cc neighbours.c -o neighbours");
    let round_robin = ["0:node0:2", "1:node1:4", "2:node0:2", "3:node1:4"];
    for (flags, expected) in [
        ("--map-by node --host X:2,Y:2", round_robin),
        ("-hosts X,Y -n 4 -genv A=1", round_robin),
        ("--nodes 2 -n 4 -m cyclic --mca btl ugni,self", round_robin),
        ("-H X:1,Y:3", ["0:node0:0", "1:node1:6", "2:node1:6", "3:node1:6"]),
    ] {
        let ran = desk.shell(&format!("RANKLE_SEEDS=3 rankle mpirun {flags} ./neighbours"));
        ran.assert(0, "no finding in 4 schedules of 4 ranks on 2 nodes");
        let mut lines: Vec<_> = ran.stdout.lines().collect();
        lines.sort_unstable();
        assert_eq!(lines, expected, "{flags}");
    }
}

#[test]
fn a_node_list_in_a_hostfile_is_several_hosts() {
    let desk = Desk::new();
    desk.compile("examples/c/hello.c");
    desk.write("hosts", "node[01-02]\n");
    let ran = desk.rankle("mpirun --stack ompi-2020-02 -np 2 --hostfile hosts ./hello");
    ran.assert(1, "stall");
    ran.assert(1, "2 ranks on 2 nodes");
}

#[test]
fn a_replay_keeps_the_map() {
    let desk = Desk::new();
    desk.compile("examples/c/early_reuse.c");
    let ran = desk.rankle("mpirun -hosts X,Y -n 3 ./early_reuse");
    let replay = ran.stderr.lines().find_map(|line| line.trim().strip_prefix("replay: ")).unwrap();
    desk.shell(replay).assert(1, "This is the recorded run");
    desk.shell("cat rankle-out/*.replay.ron").assert(0, "node_of_rank");
}

#[test]
fn every_start_up_and_transport_works_on_a_map() {
    let desk = Desk::new();
    for flags in [
        "--set stack.startup.modex=Direct",
        "--set stack.startup.modex=InstantOn",
        "--set stack.startup.pml.check=NodeLeader",
        "--set stack.startup.pml.check=GatherAtRoot --set stack.startup.daemons.launcher=OnOwnNode",
        "--mca mpi_add_procs_cutoff 1k",
        "--mca btl ugni,self",
        "--mca btl tcp,sm,self",
    ] {
        desk.rankle(&format!("explore fence-halo --seeds 10 {ROUND_ROBIN} {flags}"))
            .assert(0, "5 ranks on 3 nodes");
    }
}

#[test]
fn a_map_of_blocks_runs_exactly_as_blocks_do() {
    let desk = Desk::new();
    let run = "run fence-halo -n 5 --nodes 2 --mca btl ugni,sm,self";
    let mapped = desk.succeed(&format!("{run} --set cluster.node_of_rank=[0,0,0,1,1]"));
    assert_eq!(mapped, desk.succeed(run));
    assert!(!desk.succeed("show fence-halo -n 5").contains("node_of_rank"));
}

#[test]
fn counts_must_agree_with_a_map() {
    let desk = Desk::new();
    desk.write("mapped.ron", "(cluster: (ranks: 3, nodes: 2, node_of_rank: [0, 1, 0]))");
    desk.rankle("run mapped.ron -n 3 --nodes 2").assert(0, "3 ranks on 2 nodes");
    desk.rankle("run mapped.ron -n 8 --set cluster.node_of_rank=[]")
        .assert(0, "8 ranks on 2 nodes");
    for (flags, words) in [
        ("-n 4", "-n 4 cannot apply"),
        ("--nodes 3", "--nodes 3 cannot apply"),
        ("--ppn 2", "--ppn 2 cannot apply"),
        ("--set cluster.ranks=4", "it places 3 ranks, and `ranks` is 4"),
        ("--set cluster.node_of_rank=[0,2,0]", "it skips node 1"),
        ("--set cluster.node_of_rank=[0,1,2]", "it uses 3 nodes, and `nodes` is 2"),
    ] {
        desk.assert_refuses(&format!("run mapped.ron {flags}"), words);
    }
}
