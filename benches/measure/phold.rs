//! The engine alone, against a bare heap and two other Rust simulators.

use std::process::Command;

use crate::process::{Outcome, cost, medians};

const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/phold");
/// NeXosim's mesh has a port for each pair of actors.
const MESH_ACTORS_MAX: u32 = 1024;

pub(crate) fn phold() -> Outcome<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/phold/Cargo.toml");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--manifest-path", manifest, "--target-dir", BUILT]);
    cost(0, build.env("RUSTFLAGS", "--cfg madsim"))?;
    for actors in [16, 1024, 65_536] {
        let engine = |name: &str, millions: u32| {
            let mut run = Command::new(format!("{BUILT}/release/{name}"));
            run.args([actors, millions * 1_000_000].map(|it| it.to_string()));
            run
        };
        let [heap, ours, madsim, star] = medians(
            5,
            [
                (0, &mut engine("heap", 10)),
                (0, &mut engine("rankle", 10)),
                (0, &mut engine("madsim", 1)),
                (0, &mut engine("nexosim", 1)),
            ],
        )?
        .map(|it| 1.0 / it.seconds);
        let mesh = (actors <= MESH_ACTORS_MAX)
            .then(|| medians(3, [(0, engine("nexosim", 1).arg("mesh"))]));
        let nexosim = mesh.transpose()?.map_or(star, |[mesh]| star.max(1.0 / mesh.seconds));
        let (heap, ours) = (10.0 * heap, 10.0 * ours);
        println!(
            "  {actors} actors, million messages/s: rankle {ours:.1}, heap {heap:.1}, madsim {madsim:.2}, \
             NeXosim {nexosim:.2}; {:.2} of the heap, {:.1} times the faster peer",
            ours / heap,
            ours / madsim.max(nexosim)
        );
    }
    Ok(())
}
