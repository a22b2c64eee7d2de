//! Reading measurements, and fitting presets to them.

use serde_json::Value;

use crate::{Desk, ROOT};

/// `examples/c/put_latency.c` on real MPIs, within one two-core machine.
const MEASURED: &str = include_str!("../data/put_latency.csv");

#[test]
fn a_preset_fitted_on_every_other_size_predicts_the_rest() {
    let desk = Desk::new();
    for (series, transport) in [
        ("o5-rdma-tcp", "rdma"),
        ("o5-rdma-tcp", "tcp"),
        ("mpich-shm", "rdma"),
        ("mpich-shm", "shared-memory"),
    ] {
        let rows: Vec<_> = MEASURED.lines().filter(|row| row.starts_with(series)).collect();
        let half = MEASURED.lines().take(1).chain(rows.iter().copied().step_by(2));
        desk.write("half.csv", &half.collect::<Vec<_>>().join("\n"));
        desk.succeed(&format!("calibrate half.csv --transport {transport} --out ."));
        let error = |row: &&str| {
            let cells: Vec<_> = row.split(',').collect();
            let run = desk.json(&format!("run put-latency --variant {transport} --set preset=half.ron --set program.values.bytes={}", cells[1]));
            (run["metrics"]["latency_ns"].as_f64().unwrap()
                / 1e3
                / cells[2].parse::<f64>().unwrap()
                - 1.0)
                .abs()
        };
        let mut errors: Vec<_> = rows.iter().skip(1).step_by(2).map(error).collect();
        errors.sort_by(f64::total_cmp);
        println!("{series} as {transport}: median error {:.3}", errors[errors.len() / 2]);
        assert!(errors[errors.len() / 2] < 0.15);
    }
}

#[test]
fn a_file_gives_the_same_fit_however_it_was_saved() {
    let desk = Desk::new();
    let fit = |text: &str| {
        desk.write("mesuré.txt", text);
        desk.json("calibrate mesuré.txt")["points"].clone()
    };
    let clean = fit("bytes,microseconds\n8,2.5\n1024,3\n65536,14.25\n");
    for saved in [
        "\u{feff}Latency, by size\r\n\r\n\"Size (bytes)\",\"Latency (µs)\"\r\n8,2.5\r\n1024,3\r\n65536,14.25\r\n,\r\n\r\n",
        "size;min_ns;median_ns\n64KiB;1;14250,0\n8;1;2500\n1024;1;3000",
        "BYTES,MICROSECONDS\r8,2.5\r1024,3\r65536,14.25\r",
        "bytes\tms\n8\t0.0025\n1024\t3e-3\n65536\t0.01425\n",
        "\n# OSU MPI_Put Latency Test v7.3\n# Window creation: MPI_Win_allocate\n# Synchronization: MPI_Win_flush\n\
         # Datatype: MPI_CHAR.\n# Size          Latency (us)\n8     2.50\n1024     3.00\n65536     14.25\n",
    ] {
        assert_eq!(fit(saved), clean, "{saved}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_line_and_cause() {
    let desk = Desk::new();
    for (text, words) in [
        ("bytes,latency\n8,2\n", "data.csv:1: no column is a time with its unit"),
        ("bytes,us\n8,2,5\n", "data.csv:2: it has 3 columns"),
        ("bytes,us\n8,2\n16,NaN\n", "data.csv:3: \"NaN\" is no time"),
        ("8,2\n16,3\n", "no header"),
        (
            "# OSU MPI_Put Bandwidth Test v7.3\n# Size  Bandwidth (MB/s)\n8  2\n",
            "only osu_put_latency",
        ),
        (MEASURED, "--series"),
    ] {
        desk.write("data.csv", text);
        desk.assert_refuses("calibrate data.csv", words);
    }
}

#[test]
fn a_preset_fitted_for_tcp_runs_over_tcp() {
    let desk = Desk::new();
    desk.write("ours.csv", "bytes,latency_us\n8,30\n65536,100\n");
    desk.succeed("calibrate ours.csv --transport tcp --out .");
    assert!(desk.succeed("run put-latency --set preset=ours.ron").contains("TCP"));
}

#[test]
fn start_up_times_are_fitted_and_overlaid() {
    let desk = Desk::new();
    let truth =
        "--ppn 4 --set stack.startup.daemons.spawn=250ms --set cluster.management.bandwidth=20Mb/s";
    let row = |nodes| {
        format!(
            "{nodes},{}\n",
            desk.json(&format!("run modex-scaling --nodes {nodes} {truth}"))["metrics"]["init_time_ns"]
        )
    };
    desk.write(
        "init.csv",
        &("nodes,init_ns\n".to_owned() + &[1, 2, 4, 8, 16, 32, 48, 64].map(row).concat()),
    );
    assert!(
        desk.json("calibrate init.csv --ppn 4 --hold-out")["held_out_median_error"]
            .as_f64()
            .unwrap()
            < 0.05
    );
    desk.succeed("sweep modex-scaling --vary nodes=2,4 --ppn 4 --measured init.csv --out both");
    assert!(desk.read("both/sweep-init_time_ns.svg").contains("measured"));
}

/// A desk with the files of `tests/data/measurements`.
fn desk_with_samples() -> Desk {
    let desk = Desk::new();
    desk.shell(&format!("cp '{ROOT}'/tests/data/measurements/* .")).assert(0, "");
    desk
}

/// The bytes and nanoseconds that `calibrate` takes from a file.
fn points(desk: &Desk, arguments: &str) -> Vec<(u64, u64)> {
    let point = |it: &Value| (it["at"].as_u64().unwrap(), it["measured_ns"].as_u64().unwrap());
    desk.json(&format!("calibrate {arguments}"))["points"]
        .as_array()
        .unwrap()
        .iter()
        .map(point)
        .collect()
}

#[test]
fn each_table_is_read_in_the_units_of_its_own_header() {
    let desk = desk_with_samples();
    let clean = [(8, 1600), (64, 1700), (4096, 3100), (1 << 20, 88_000)];
    assert_eq!(points(&desk, "two_units.csv"), clean);
    assert_eq!(points(&desk, "gib_first.csv"), clean);
    assert_eq!(
        points(&desk, "size_kb.csv"),
        [(1024, 2100), (4096, 3100), (65536, 9000), (1 << 20, 88_000)]
    );
}

#[test]
fn a_file_of_several_series_asks_for_one() {
    let desk = desk_with_samples();
    desk.assert_refuses("calibrate by_transport.csv", r#"--series: "ib", "tcp""#);
    desk.assert_refuses("calibrate put_then_get.txt", r#"--series: "put", "get""#);
    desk.assert_refuses("calibrate put_then_get.txt --series send", "no series \"send\"");
    assert_eq!(points(&desk, "by_transport.csv --series TCP")[0], (8, 21_000));
    assert_eq!(points(&desk, "put_then_get.txt --series get")[0], (1, 4830));
    assert!(
        desk.succeed("calibrate put_then_get.txt --series get").contains("a get and its flush")
    );
}

#[test]
fn a_sweep_overlays_each_series_or_the_one_chosen() {
    let desk = desk_with_samples();
    let overlaid = |flags: &str| {
        desk.succeed(&format!(
            "sweep put-latency --vary program.values.bytes=8,64 --plot latency_ns --out both --measured put_then_get.txt {flags}"
        ));
        let plot = desk.read("both/sweep-latency_ns.svg");
        ["put measured", "get measured"].map(|name| plot.contains(name))
    };
    assert_eq!([overlaid(""), overlaid("--series get")], [[true, true], [false, true]]);
}

#[test]
fn a_jobs_log_gives_what_the_benchmark_printed() {
    let desk = desk_with_samples();
    assert_eq!(points(&desk, "trailer.txt"), points(&desk, "put_then_get.txt --series put"));
}

#[test]
fn intels_benchmarks_are_read_by_name_and_mode() {
    let desk = desk_with_samples();
    assert_eq!(points(&desk, "imb.txt"), [(0, 1500), (8, 1600), (4096, 3100), (1 << 20, 88_000)]);
    desk.assert_refuses(
        "calibrate imb_job.txt",
        r#"--series: "PingPong", "Unidir_put NON-AGGREGATE""#,
    );
    assert_eq!(
        points(&desk, "imb_job.txt --series unidir_put"),
        [(8, 2100), (4096, 2900), (1 << 20, 91_000)]
    );
    desk.assert_refuses("calibrate imb_job.txt --series Unidir_Get", "IMB-EXT");
    desk.assert_refuses("calibrate imb_job.txt --series Allreduce", "it is from Allreduce");
}

#[test]
fn a_fence_is_not_fitted_as_a_flush() {
    let desk = desk_with_samples();
    for call in ["MPI_Win_fence", "MPI_Win_lock/unlock", "MPI_Win_post/start/complete/wait"] {
        desk.write("other.txt", &desk.read("trailer.txt").replace("MPI_Win_flush", call));
        desk.assert_refuses(
            "calibrate other.txt",
            &format!("other.txt:6: it was synchronised by {call}"),
        );
    }
}

#[test]
fn a_fit_that_is_far_off_writes_nothing() {
    let desk = Desk::new();
    desk.write("falling.csv", "bytes,us\n8,9000\n64,900\n512,90\n4096,9\n32768,0.9\n");
    desk.assert_refuses("calibrate falling.csv", "no preset is written");
    assert!(!desk.0.path().join("rankle-out").exists());
}

#[test]
fn the_ranks_on_each_node_come_from_the_file() {
    let desk = Desk::new();
    desk.write("init.csv", "nodes,ranks,ms\n2,8,130\n4,16,135\n");
    assert!(desk.succeed("calibrate init.csv").contains("--ppn 4"));
    desk.assert_refuses("calibrate init.csv --ppn 2", "4 ranks on each node");
}

#[test]
fn any_text_file_may_have_bare_returns_and_none_may_be_utf_16() {
    let desk = Desk::new();
    let text = "// Two ranks.\r(cluster: (ranks: 2))\r";
    desk.write("mine.ron", text);
    assert!(desk.succeed("run mine.ron").contains("2 ranks"));
    for mark in ["", "\u{feff}"] {
        let wide: Vec<_> =
            format!("{mark}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(desk.0.path().join("wide.txt"), wide).unwrap();
        desk.assert_refuses("run wide.txt", "wide.txt: it is in UTF-16");
        desk.assert_refuses("calibrate wide.txt", "wide.txt: it is in UTF-16");
    }
    std::fs::write(desk.0.path().join("latin.csv"), b"ours\nbytes,\xb5s\n").unwrap();
    desk.assert_refuses("calibrate latin.csv", "line 2 is not UTF-8");
}
