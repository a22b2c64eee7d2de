//! Command lines, and the jobs that they make.
//!
//! A map such as `XYX` is the host of each rank. The rules behind them were compared with runs of
//! Open MPI 4.1.4 and 5.0.11 and of MPICH 4.0.2, and with Slurm's source.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankle_guests::job::{Executable, Stdin};
use rankle_scenarios::Source;

use super::job::Job;
use super::request::Variables;

/// Leading words such as `A=1` are the environment. A word `<text` is a file that holds the text.
fn job(line: &str) -> Result<Job, String> {
    let folder = tempfile::tempdir().unwrap();
    let file = |word: String| {
        let Some((before, text)) = word.split_once('<') else { return word };
        let path = folder.path().join("file");
        std::fs::write(&path, text).unwrap();
        format!("{before}{}", path.display())
    };
    let words: Vec<_> = shlex::split(line).unwrap().into_iter().map(file).collect();
    let assignments =
        words.iter().map_while(|it| it.split_once('=').filter(|_| !it.starts_with('-')));
    let variables: Variables =
        assignments.map(|(name, value)| (name.into(), value.into())).collect();
    let words = [&["--display-map".to_owned()], &words[variables.len()..]].concat();
    Job::new(&words, &variables).map_err(|error| error.to_string())
}

/// The host of each rank, as `--display-map` shows it. An unnamed host is its number.
fn hosts(job: &Job) -> Vec<String> {
    let mut hosts = BTreeMap::new();
    for line in job.map_to_display.as_ref().unwrap().lines().skip(1) {
        let (host, ranks) = line.split_once('(').unwrap().1.split_once("): ").unwrap();
        for rank in ranks.split([' ', ',']).filter_map(|it| it.parse::<u32>().ok()) {
            hosts.insert(rank, host.replace("unnamed ", "").replace("localhost", "L"));
        }
    }
    hosts.into_values().collect()
}

#[track_caller]
fn assert_maps(rows: &[(&str, &str)]) {
    for (flags, map) in rows {
        let placed = job(&format!("{flags} a")).map(|job| hosts(&job).concat());
        assert_eq!(placed.as_deref(), Ok(*map), "{flags}");
    }
}

#[track_caller]
fn assert_refusals(rows: &[(&str, &str)]) {
    for (flags, words) in rows {
        let refusal = job(&format!("{flags} a")).err().unwrap_or_default();
        assert!(refusal.contains(words), "{flags}: {refusal}");
    }
}

fn executable(line: &str) -> Executable {
    job(line).unwrap().overrides.executable.unwrap()
}

fn variables(environment: &BTreeMap<String, String>) -> Vec<String> {
    environment.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn open_mpi_fills_slots_and_spreads_the_excess() {
    assert_maps(&[
        ("-H X,Y,X", "XXY"),
        ("-H X -H Y", "XY"),
        ("-H X.a,X.b,me@Y", "XXY"),
        ("-H X,Y -n 5 --oversubscribe", "XXXYY"),
        ("-H X:4,Y:1,Z:2 -n 9 --oversubscribe", "XXXXXYYZZ"),
        ("-H X:4,Y:4 --map-by socket:PE=2 -n6", "XXXXYY"),
        ("-H localhost,127.0.0.1", "LL"),
    ]);
}

#[test]
fn open_mpi_maps_and_then_ranks() {
    assert_maps(&[
        ("--map-by node --host X:2,Y:2", "XYXY"),
        ("-H X:4,Y:1,Z:2 --map-by NODE -n 5", "XYZXZ"),
        ("-H X:4,Y:1,Z:2 --map-by node:OVERSUBSCRIBE -n 12", "XYZXYZXYZXYZ"),
        ("-H X:4,Y:1,Z:2 --map-by node --rank-by slot", "XXXXYZZ"),
        ("-H X:4,Y:1,Z:2 --map-by slot --rank-by node -n 6", "XYZXXX"),
        ("-H X:4,Y:4 -N 2 -n 3", "XXY"),
        ("-H X:4,Y:4 --map-by ppr:2:node --rank-by node", "XYXY"),
        ("-H X:4,Y:4 -pernode", "XY"),
        ("--hostfile '<X\nY\nX' --map-by seq", "XYX"),
        ("--rankfile '<rank 0=Y slot=0\nrank 2=Y slot=1\nrank 1=X slot=0'", "YXY"),
    ]);
}

#[test]
fn ranks_share_a_node_unless_hosts_or_a_count_for_each_are_given() {
    assert_maps(&[
        ("", "LL"),
        ("-n 3 --map-by node", "LLL"),
        ("-N 3", "000"),
        ("-n 5 -N 2", "00112"),
        ("-n 5 -ppn 2", "00112"),
    ]);
}

#[test]
fn a_later_program_is_placed_round_the_earlier_ones() {
    assert_maps(&[
        ("-H X:4,Y:1,Z:2 -n 5 a : -n 2", "XXXXYZZ"),
        ("-H X:4,Y:1,Z:2 --map-by node -n 2 a : -n 3", "XYXZX"),
        ("-H X:4,Y:1,Z:2 -N 1 -n 2 a : -n 2", "XYXZ"),
        ("-n 1 -H X a : -n 2 -H Y:2 a : -n 1 -H X:2", "XYYX"),
        ("-hosts X,Y -n 1 a : -n 2", "XYX"),
        ("-hosts X,Y a :", "XYXY"),
    ]);
}

#[test]
fn hostfiles_are_read_as_open_mpi_reads_them() {
    assert_maps(&[
        ("--hostfile '<X slots = 2\nY slots = 2'", "XXYY"),
        ("--hostfile '<X max_slots=2\nY max-slots=2'", "XXYY"),
        ("--hostfile '<X slots=2\nY slots=1\nX'", "XXXY"),
        ("--hostfile '<X slots=0\nY slots=2'", "YY"),
        ("--hostfile '<me@X count=2\nY cpu=1 // spare'", "XXY"),
        ("--hostfile '<X slots=4\nY slots=1\nZ slots=2' -H Z,X", "ZX"),
        ("--hostfile '<X\nX\nY\nY'", "XXYY"),
        ("--hostfile '<X' -n 3", "XXX"),
        ("--hostfile '<X\nY' --map-by node -n 3", "XYX"),
        ("--hostfile '<X\nY' --mca orte_set_default_slots 2", "XXYY"),
    ]);
}

#[test]
fn a_hostfile_saved_another_way_reads_the_same() {
    assert_maps(&[
        ("--hostfile '<\u{feff}# ours\r\n\r\nX slots=2\r\nY slots=1\r\n'", "XXY"),
        ("--hostfile '<  X\tSLOTS=2 \nY\u{a0}Slots=1'", "XXY"),
    ]);
}

#[test]
fn a_hostfile_that_cannot_be_read_is_refused_at_its_line() {
    assert_refusals(&[
        ("--hostfile '<# none'", "file: it names no host"),
        ("--hostfile '<X\nY' -n 2", "file:1: Open MPI would give X a slot for each core"),
        ("--hostfile '<Our cluster\nX slots=2'", "file:1: expected slots=N or max_slots=N"),
        ("-f '<Hosts\nX:2'", "file:1: \"Hosts\" looks like a title"),
        ("--hostfile '<X slots=1\nY,slots=2'", "file:2: expected a host name"),
        ("--hostfile '<X;2'", "file:1: expected a host name"),
        ("--hostfile '<X,2'", "file:1: expected a host name"),
        ("--hostfile '<X slots=two'", "file:1: expected a whole number"),
        ("--hostfile '<X slots=2\nX slots=2'", "file:2: the slots of X were already given"),
        ("--hostfile '<X max_slots=2' -n 3", "file:1: X would get 3 ranks, and max_slots allows 2"),
        ("--hostfile '<X slots=2' -H Q", "Q is not in the hostfile"),
        ("-rf '<rank 1=X slot=0'", "it does not place rank 0"),
    ]);
}

#[test]
fn hydra_goes_round_its_hosts() {
    assert_maps(&[
        ("-hosts X,Y -n 5", "XYXYX"),
        ("-hosts X:2,Y:1 -n 7", "XXYXXYX"),
        ("-hosts X,Y,X -n 5", "XYXXY"),
        ("-hosts X:3,Y:1 -ppn 2 -n 6", "XXYYXX"),
        ("-hosts X,Y -ppn 2", "XXYY"),
        ("-hosts X:2,Y:2 -map-by socket -n 4", "XXYY"),
        ("-f '<X\nY' -n 4", "XYXY"),
        ("-f '<X:1\nX:1\nY:1\nX:2' -ppn 2 -n 7", "XXYYXXX"),
        ("-hostfile '<X:2\nY:2 ifhn=lo' -n 6", "XXYYXX"),
        ("-host X,Y -genv A 1 -n 4", "XYXY"),
        ("'HYDRA_HOST_FILE=<X\nY' -n 3", "XYX"),
    ]);
}

#[test]
fn srun_spreads_tasks_over_all_its_nodes() {
    assert_maps(&[
        ("--nodes 3", "012"),
        ("--nodes=2 -n 5", "00011"),
        ("--nodes 2 --ntasks-per-node 2 -m cyclic:block", "0101"),
        ("--ntasks 5 -w X,Y --distribution plane=2", "XXYYX"),
        ("-w X,Y,X,X -m arbitrary", "XYXX"),
        ("-w X,Y,Z --exclude Y -n 4", "XXZZ"),
        ("'SLURM_HOSTFILE=<X*2\nY,X' --ntasks 4", "XXYX"),
        ("SLURM_DISTRIBUTION=cyclic --nodes 2 -n 4", "0101"),
    ]);
}

#[test]
fn node_lists_expand_in_order_wherever_hosts_are_named() {
    assert_maps(&[
        ("--hostfile <n[01-02]", "n01n02"),
        ("--hostfile '<n[9-10] slots=2'", "n9n9n10n10"),
        ("-H n[07,01-02]:1,X", "n07n01n02X"),
        ("-hosts r[1-2]n[0-1]-ib", "r1n0-ibr1n1-ibr2n0-ibr2n1-ib"),
    ]);
    assert_refusals(&[
        ("-w n[2-1]", "a node list"),
        ("-w n[1", "a node list"),
        ("-w n1]", "a host name"),
    ]);
}

#[test]
fn an_allocation_gives_the_hosts_that_no_flag_names() {
    assert_maps(&[
        ("SLURM_JOB_NODELIST=n[1-3] 'SLURM_TASKS_PER_NODE=2(x2),1'", "n1n1n2n2n3"),
        ("SLURM_JOB_NODELIST=n[1-3] -H X", "X"),
        ("'PBS_NODEFILE=<X\nX\nY'", "XXY"),
    ]);
    assert_refusals(&[(
        "SLURM_JOB_NODELIST=n[1-3] SLURM_TASKS_PER_NODE=2",
        "a count for each node",
    )]);
}

#[test]
fn parameters_place_ranks_and_give_way_to_flags() {
    assert_maps(&[
        ("-H X:2,Y:2 --mca rmaps_base_mapping_policy node", "XYXY"),
        ("OMPI_MCA_rmaps_base_bynode=1 -H X:2,Y:2", "XYXY"),
        ("OMPI_MCA_rmaps_base_bynode=1 -H X:2,Y:2 --mca rmaps_base_bynode 0", "XXYY"),
        ("PRTE_MCA_rmaps_default_mapping_policy=ppr:1:node -H X:2,Y:2", "XY"),
        ("OMPI_MCA_rmaps_base_mapping_policy=node -H X:2,Y:2 --map-by core", "XXYY"),
        ("-H X:2,Y:2 -x OMPI_MCA_rmaps_base_ranking_policy=node", "XYXY"),
        ("'OMPI_MCA_orte_default_hostfile=<X slots=1\nY slots=2'", "XYY"),
        ("OMPI_MCA_rmaps_base_oversubscribe=yes -hosts X,Y -n 3", "XYX"),
    ]);
    let line = "OMPI_MCA_rmaps_base_bynode=1 OMPI_MCA_pml=ucx OMPI_MCA_osc=ucx --mca pml ob1 a";
    let left = [("osc", "ucx"), ("pml", "ob1")].map(|(key, value)| (key.into(), value.into()));
    assert_eq!(job(line).unwrap().overrides.mca, left);
}

#[test]
fn placement_that_cannot_be_applied_is_refused_by_name() {
    assert_refusals(&[
        ("--map-by ppr:2:socket", "--map-by: it is not supported"),
        ("--map-by core:span", "--map-by: it is not supported"),
        ("--map-by dist", "not \"dist\""),
        ("--nolocal", "--nolocal: it is not supported"),
        ("--mca rmaps seq", "--mca rmaps: it is not supported"),
        ("OMPI_MCA_rmaps_base_n_persocket=1", "OMPI_MCA_rmaps_base_n_persocket: it is not"),
        ("--tune x", "files of MCA parameters"),
        ("--set cluster.nodes=2", "cluster.nodes: it is not supported"),
        ("-N 2 --map-by node", "--map-by: it contradicts -N"),
        ("-H X,Y -N 2 -n 5", "-N: it has room for 4 ranks, not 5"),
        ("-H X,Y -n 3 --nooversubscribe", "X would get 2 ranks"),
        ("-hosts X,Y --map-by node", "-hosts is Hydra's and --map-by is Open MPI's"),
        ("-N 2 --ntasks-per-node 2", "-N means one thing to Open MPI and another to srun"),
        ("--nodes 2 -c 4", "-c means one thing"),
        ("--nodes 2-4", "one count of nodes"),
        ("--nodes 2 -n 5 --ntasks-per-node 2", "room for 4 ranks"),
        ("-w X,Y -m arbitrary --nodes 1", "it contradicts --nodes"),
        ("-f '<X max_slots=1'", "only Open MPI's flags heed max_slots"),
        ("-m block,Pack", "without Pack"),
        ("-n 1 a :", "needs its own -n"),
        ("--pernode=2", "it takes no value"),
    ]);
}

#[test]
fn absurd_sizes_are_refused_before_anything_is_built() {
    assert_refusals(&[
        ("-H node[1-999999999]", "limit of 100000 hosts"),
        ("-w a[1-999]b[1-999]", "limit of 100000 hosts"),
        ("-w X*4000000000", "limit of 100000 hosts"),
        ("-n 4000000000 -N 1", "at most 16384 ranks"),
        ("-H X:4000000000,Y:4000000000", "at most 16384 ranks"),
        ("-hosts X:4000000000", "at most 16384 ranks"),
        ("--nodes 4000000000", "at most 16384 ranks"),
    ]);
}

#[test]
fn each_program_has_its_own_arguments_directory_and_whole_environment() {
    for line in [
        "-genv A=1 -env B 2 -n 2 env C=3 a -n : -env A 4 -wdir /tmp -n 1 b x : -n 1 c",
        "--configfile '<-genv A 1 -env B=2 -n 2 env C=3 a -n\n# b\n-env A 4 -wdir /tmp -n 1 b x\n-n 1 c'",
    ] {
        let job = executable(line);
        assert_eq!((job.path.as_str(), job.arguments.join(" ").as_str()), ("env", "C=3 a -n"));
        assert_eq!(variables(&job.environment), ["A=1", "B=2"]);
        let [second, third] = &job.other_apps[..] else { panic!("{job:?}") };
        assert_eq!((second.first_rank, second.path.as_str(), second.arguments.len()), (2, "b", 1));
        assert_eq!(
            (variables(&second.environment), second.directory.to_str()),
            (vec!["A=4".into()], Some("/tmp"))
        );
        assert_eq!((third.first_rank, variables(&third.environment)), (3, vec!["A=1".into()]));
        assert_eq!(third.directory, job.directory);
    }
}

#[test]
fn a_variable_exported_before_the_first_program_is_for_all() {
    let job = executable("-x A=1 -n 1 a : -x B=2 -n 1 b");
    assert_eq!(variables(&job.environment), ["A=1"]);
    assert_eq!(variables(&job.other_apps[0].environment), ["A=1", "B=2"]);
}

#[test]
fn only_the_names_of_inherited_variables_are_kept() {
    let job = executable(
        "A=secret UCX_TLS=secret -x A=1 -x A -x UCX_* -genvlist B,C -envlist D -genvall a",
    );
    assert_eq!(Vec::from_iter(&job.inherited), ["A", "B", "C", "D", "UCX_TLS"]);
    assert_eq!(job.environment, BTreeMap::new());
}

#[test]
fn standard_input_goes_where_it_is_sent() {
    let stdin =
        ["", "--stdin 1", "-s all", "--stdin=none"].map(|it| executable(&format!("{it} a")).stdin);
    assert_eq!(stdin, [Stdin::Rank(0), Stdin::Rank(1), Stdin::All, Stdin::Nobody]);
    assert_refusals(&[("--stdin 2", "no rank 2 in a job of 2")]);
}

#[test]
fn output_is_labelled_as_each_launcher_labels_it() {
    for (flags, prefix) in [
        ("", None),
        ("--tag-output", Some("[1,{rank}]<{stream}>:")),
        ("--timestamp-output", Some("{time}<{stream}>:")),
        ("--output tag,timestamp", Some("{time}[1,{rank}]<{stream}>:")),
        ("-l", Some("[{rank}] ")),
        ("-prepend-pattern '%h/%r %% '", Some("{node}/{rank} % ")),
        ("--label", Some("{rank}: ")),
    ] {
        assert_eq!(executable(&format!("{flags} a")).output_prefix.as_deref(), prefix, "{flags}");
    }
}

/// The node of each rank, by the rule that `Cluster` documents.
fn nodes_in_model(job: Job) -> Vec<u32> {
    let mut overrides = job.overrides;
    overrides.executable = None;
    let cluster = Source::blank("job").load(&overrides).unwrap().cluster().clone();
    let even =
        |node| cluster.ranks / cluster.nodes + u32::from(node < cluster.ranks % cluster.nodes);
    let block = |node| vec![node; cluster.ranks_per_node.unwrap_or_else(|| even(node)) as usize];
    if cluster.node_of_rank.is_empty() {
        (0..cluster.nodes).flat_map(block).take(cluster.ranks as usize).collect()
    } else {
        cluster.node_of_rank
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_model_gets_the_map_that_is_displayed(
        flags in "-H|--map-by node -H|--rank-by node -H|-hosts|-ppn 2 -hosts|-w|-m cyclic -w",
        list in "[W-Z]:[1-4](,[W-Z](:[1-4])?){0,4}",
        ranks in 1..20usize,
    ) {
        let job = job(&format!("{flags} {list} -n {ranks} a")).unwrap();
        let (hosts, nodes) = (hosts(&job), nodes_in_model(job));
        prop_assert_eq!((hosts.len(), nodes.len()), (ranks, ranks));
        for one in 0..ranks {
            for other in 0..one {
                prop_assert_eq!(hosts[one] == hosts[other], nodes[one] == nodes[other]);
            }
        }
    }

    #[test]
    fn any_hostfile_places_every_rank_or_is_refused(
        flag in "--hostfile|-f|-F",
        text in "(X|n|é|0|2|slots| |\n|[=:,*@#.\\[\\]-]){0,12}",
    ) {
        match job(&format!("{flag} '<{text}' -n 3 a")) {
            Ok(job) => prop_assert_eq!(hosts(&job).len(), 3),
            Err(refusal) => prop_assert!(refusal.contains("file:") || refusal.contains("slot"), "{}", refusal),
        }
    }
}
