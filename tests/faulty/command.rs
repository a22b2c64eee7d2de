//! rankle's command line with protocols that break invariants, for the tests of internal errors.

mod protocol;

use protocol::Fault;

fn main() -> std::process::ExitCode {
    rankle::scenarios::register_protocol(Fault::AssumesFastPuts);
    rankle::cli::main_with_protocol(Fault::MiscountsRanks)
}
