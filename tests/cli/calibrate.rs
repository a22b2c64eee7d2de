//! Reading measurements, and fitting presets to them.

use crate::Desk;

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
