//! The engine alone, against a bare heap and two other Rust simulators.

use std::process::Command;

use crate::process::{Outcome, cost, median_cost};

const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/phold");
/// NeXosim's mesh has a port for each pair of actors.
const MESH_ACTORS_MAX: u32 = 1024;

pub(crate) fn phold() -> Outcome<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/phold/Cargo.toml");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--release", "--manifest-path", manifest, "--target-dir", BUILT]);
    cost(0, build.env("RUSTFLAGS", "--cfg madsim"))?;
    for actors in [16, 1024, 65_536] {
        let rate = |engine: &str, millions: u32, mode: &[&str]| -> Outcome<f64> {
            let mut run = Command::new(format!("{BUILT}/release/{engine}"));
            run.args([actors, millions * 1_000_000].map(|it| it.to_string())).args(mode);
            Ok(f64::from(millions) / median_cost(3, 0, &mut run)?.seconds)
        };
        let (heap, ours, madsim) =
            (rate("heap", 10, &[])?, rate("rankle", 10, &[])?, rate("madsim", 1, &[])?);
        let mesh = if actors <= MESH_ACTORS_MAX { rate("nexosim", 1, &["mesh"])? } else { 0.0 };
        let nexosim = rate("nexosim", 1, &[])?.max(mesh);
        println!(
            "  {actors} actors, million messages/s: rankle {ours:.1}, heap {heap:.1}, madsim {madsim:.2}, \
             NeXosim {nexosim:.2}; {:.2} of the heap, {:.1} times the faster peer",
            ours / heap,
            ours / madsim.max(nexosim)
        );
    }
    Ok(())
}
