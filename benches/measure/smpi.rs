//! SimGrid's SMPI as a baseline. Debian has it in `libsimgrid-dev`.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::process::{Outcome, cost};

/// One of the example C programs, built for a cluster like rankle's default: 100 Gb/s and 1 µs.
pub(crate) struct Smpi {
    folder: TempDir,
    ranks: u32,
}

impl Smpi {
    pub(crate) fn build(program: &str, ranks: u32) -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let source = format!("{}/examples/c/{program}.c", env!("CARGO_MANIFEST_DIR"));
        cost(
            0,
            Command::new("smpicc").args(["-O2", &source, "-o", "program"]).current_dir(&folder),
        )?;
        let platform = [
            "<?xml version='1.0'?>",
            "<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>",
            "<platform version='4.1'>",
            &format!("<cluster id='all' prefix='node' suffix='' radical='0-{}'", ranks - 1),
            "speed='1Gf' bw='100Gbps' lat='1us'/>",
            "</platform>",
        ];
        fs::write(folder.path().join("platform.xml"), platform.join("\n"))?;
        fs::write(
            folder.path().join("hosts"),
            (0..ranks).map(|node| format!("node{node}\n")).collect::<String>(),
        )?;
        Ok(Self { folder, ranks })
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new("smpirun");
        command.current_dir(&self.folder).args(["-np", &self.ranks.to_string()]);
        command.args([
            "-platform",
            "platform.xml",
            "-hostfile",
            "hosts",
            "--log=root.thres:warning",
        ]);
        command.args(["--cfg=smpi/simulate-computation:no", "--cfg=smpi/host-speed:1Gf"]);
        command.args(["--cfg=smpi/coll-selector:mpich", "./program"]);
        command
    }
}
