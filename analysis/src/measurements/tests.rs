use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Each usable series as `name: at=nanoseconds …`, or else the error.
fn read(text: &str) -> String {
    let describe = |series: &&Series| {
        let points = series.points.iter().map(|(at, time)| format!(" {at}={}", time.as_ns()));
        format!("{}:{}", series.name, points.collect::<String>())
    };
    match Measurements::parse(Path::new("file"), text) {
        Ok(all) => all.usable().iter().map(describe).collect::<Vec<_>>().join("; "),
        Err(error) => error.to_string(),
    }
}

fn operation(text: &str) -> Result<Operation, String> {
    let all = Measurements::parse(Path::new("file"), text).map_err(|it| it.to_string())?;
    all.only().map(|it| it.1).map_err(|it| it.to_string())
}

const CLEAN: &str = ": 8=1500 2048=3000";
const PUT: &str = "# OSU MPI_Put Latency Test v7.4\n";
const ROWS: &str = "# Size       Latency (us)\n8         1.50\n2048      3.00\n";

#[test]
fn columns_are_known_by_their_names_and_units() {
    for text in [
        "MsgSize,latencyNs\n8,1500\n2048,3000",
        "time / µs|Size / B\n---|---\n1.5|8\n3|2K",
        "bytes,ops/s,MB_s,std_us,max_us,avg_us\n8,1,2,3,4,1.5\n2048,1,2,3,4,3",
        "total_bytes,size,ranks,us\n80,8,2,1.5\n20480,2048,2,3\nTotal,,,4.5",
        "bytes,run,us\n8,1,1.4\n8,2,1.5\n8,3,9\n2048,1,3",
        "size latency (us)\n8 1.5\n2 KiB 3",
        "bytes,us\n# size in bytes and time in ms\n8,1.5\n2048,3",
        "bytes;ns\n8;1.500,0\n2.048;3.000",
        "bytes,ns\n8,\"1,500.0\"\n\"2,048\",\"3,000\"",
        "bytes,us\n8,1.5\nbytes,ns\n2048,3000",
        "bytes,us\n8,1.5\n2048,3\nbytes,MB/s\n8,5\n4096,700\nstep,residual\n9000,0.5",
    ] {
        assert_eq!(read(text), CLEAN, "{text}");
    }
}

#[test]
fn what_could_mean_two_things_is_refused() {
    for (text, words) in [
        ("size (doubles),us\n8,1\n", "file:1: no column's name says"),
        ("bytes,bytes,us\n8,9,1\n", "could each be"),
        ("bytes\tns\n8\t1,500\n", "file:2: the mark in \"1,500\""),
        ("bytes,us\n8,1\n1O24,3\n", "file:3: \"1O24\" is no whole number"),
        ("bytes us\n8 1\n1 024 3\n", "file:3: it has 3 columns"),
    ] {
        assert!(read(text).contains(words), "{text}: {}", read(text));
    }
}

#[test]
fn series_are_kept_apart_by_whatever_distinguishes_them() {
    for (text, series) in [
        ("bytes,put_us,get_us\n8,1,2", "put: 8=1000; get: 8=2000"),
        ("bytes,min_us,max_us\n8,1,2", "min_us: 8=1000; max_us: 8=2000"),
        ("threads,bytes,us\n1,8,1\n2,8,2", "threads=1: 8=1000; threads=2: 8=2000"),
        ("nodes,ranks,ms\n1,4,1\n2,8,2\n2,2,3", "ppn=4: 1=1000000 2=2000000; ppn=1: 2=3000000"),
        ("bytes,us\n8,1\n\ntcp\n8,20", "line 1: 8=1000; line 5: 8=20000"),
        ("bytes,us\n8,1\nbytes,us\n8,20", "line 1: 8=1000; line 3: 8=20000"),
    ] {
        assert_eq!(read(text), series, "{text}");
    }
}

#[test]
fn every_layout_of_osu_gives_its_average() {
    for table in [
        "# Size\t\tLatency (us)\n8\t\t1.50\n2048\t\t3.00",
        "# Size            Latency (us)\n0   0.00\n8   1.50\n2048   3.00",
        "# Size       Avg Latency(us)   Min Latency(us)   Max Latency(us)  Iterations\n\
         8   1.50   1.00   9.00   1000\n2048   3.00   1.00   9.00   100",
        "# Size   Latency (us)   Validation   P50 Tail Lat(us)   P99 Tail Lat(us)\n\
         8   1.50   Pass   1.00   9.00\n2048   3.00   Pass   1.00   9.00",
    ] {
        assert_eq!(read(&format!("{PUT}{table}")), CLEAN, "{table}");
    }
    let datatypes = format!("{PUT}# Datatype: MPI_CHAR.\n{ROWS}# Datatype: MPI_INT.\n{ROWS}");
    assert_eq!(read(&datatypes), format!("MPI_CHAR{CLEAN}; MPI_INT{CLEAN}"));
    let init = "# OSU MPI Init Test\nnprocs: 4, min: 1 ms, max: 3 ms, avg: 2 ms\n";
    assert_eq!(read(&format!("{init}{}", init.replace('4', "8"))), ": 4=3000000 8=3000000");
}

#[test]
fn another_programs_numbers_do_not_join_a_benchmark() {
    for trailer in ["JobID Elapsed\n4711000 12", "step residual\n1 0.5\n4096 0.1"] {
        assert_eq!(read(&format!("{PUT}{ROWS}{trailer}")), CLEAN, "{trailer}");
    }
}

#[test]
fn a_launchers_prefix_is_passed_over() {
    for prefix in [" 0: ", "[0] ", "[1,0]<stdout>:", "Mon Mar  2 10:00:00 2026[1,0]<stdout>:"] {
        let log: String =
            format!("{PUT}{ROWS}").lines().map(|it| format!("{prefix}{it}\n")).collect();
        assert_eq!(read(&log), CLEAN, "{log}");
    }
}

#[test]
fn a_title_says_what_was_measured() {
    let intel = |above: &str| {
        format!("{above}\n #bytes #repetitions t[usec] Mbytes/sec\n 8 1000 1.50 5.3\n")
    };
    let single = "# #processes = 2\n#    MODE: NON-AGGREGATE";
    for (text, expected) in [
        (format!("# OSU MPI_Get latency Test v5.3\n{ROWS}"), Ok(Operation::Get)),
        (format!("# OSU MPI Latency Test\n{ROWS}"), Ok(Operation::Send)),
        ("op,bytes,us\nMPI_Get,8,1".into(), Ok(Operation::Get)),
        (intel("# Benchmarking PingPong"), Ok(Operation::Send)),
        (intel(&format!("# Benchmarking Unidir_get\n{single}")), Ok(Operation::Get)),
        (intel(&format!("# Benchmarking Unidir_Get\n{single}")), Err("IMB-EXT")),
        (intel("# Benchmarking Unidir_put\n#    MODE: AGGREGATE"), Err("NON-AGGREGATE")),
        (intel("# Benchmarking Multi-PingPong"), Err("Multi-PingPong")),
        (intel("# Benchmarking PingPong\n# #processes = 8"), Err("8 processes")),
        (format!("# OSU MPI_Put-CUDA Latency Test v7.4\n{ROWS}"), Err("MPI_Put-CUDA")),
        (format!("# OSU MPI Latency Persistent Test\n{ROWS}"), Err("Persistent")),
        (format!("{PUT}# Window creation: MPI_Win_create_dynamic\n{ROWS}"), Err("create_dynamic")),
        (format!("{PUT}# Synchronization: MPI_Win_flush_local\n{ROWS}"), Err("flush_local")),
        ("op,bytes,us\naccumulate,8,1".into(), Err("\"accumulate\"")),
    ] {
        match (operation(&text), expected) {
            (Err(error), Err(words)) => assert!(error.contains(words), "{text}: {error}"),
            (found, expected) => assert_eq!(found, expected.map_err(String::from), "{text}"),
        }
    }
}

const NOISE: [&str; 10] = [
    "",
    "Job finished",
    "Job 123 finished",
    "2 tasks",
    "Exit 0",
    "real\t0m1.204s",
    "2026-03-02 10:00:00",
    "Allocated 2 nodes for 30 s",
    "WARNING: size mismatch on node, retrying in seconds",
    "[1772445600.1] [n01:77:0] ucp_context.c:1081 UCX  WARN  network device 'mlx5_0:1' is not available",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn other_lines_of_a_log_change_nothing(noise in prop::collection::vec((0..5usize, 0..NOISE.len()), 0..12)) {
        let clean = format!("{PUT}{ROWS}");
        let mut lines: Vec<_> = clean.lines().collect();
        for (place, which) in noise {
            lines.insert(place * lines.len() / 4, NOISE[which]);
        }
        prop_assert_eq!(read(&lines.join("\n")), CLEAN);
    }

    #[test]
    fn any_text_gives_times_above_zero_or_an_error_that_names_the_file(
        text in "(bytes|nodes|ppn|op|us|µs|# |KB|0|8|1e99|nan|[.,;\"\t -]|\n){0,40}",
    ) {
        match Measurements::parse(Path::new("file"), &format!("bytes,us\n{text}")) {
            Ok(all) => prop_assert!(all.usable().iter().flat_map(|it| &it.points).all(|it| it.1.as_ps() > 0)),
            Err(error) => prop_assert!(error.to_string().starts_with("file:")),
        }
    }
}
