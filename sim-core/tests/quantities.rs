//! Quantities read as people write them, and are written back exactly.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankle_sim_core::{Bandwidth, Bytes, Time};

#[test]
fn every_spelling_of_a_time_agrees() {
    for text in ["1.2us", "1.2 \u{b5}s", "1.2\u{a0}\u{3bc}s", " 1200 ns ", "1.2e-6s", "1_200ns"] {
        assert_eq!(text.parse(), Ok(Time::from_ns(1200)), "{text}");
    }
}

#[test]
fn sizes_tell_binary_from_decimal() {
    assert_eq!("64KiB".parse(), Ok(Bytes(65_536)));
    assert_eq!("64 kB".parse(), Ok(Bytes(64_000)));
    assert_eq!("1.5MiB".parse(), Ok(Bytes(1_572_864)));
    assert_eq!("4096".parse(), Ok(Bytes(4096)));
}

#[test]
fn bandwidths_tell_bits_from_bytes() {
    for text in ["100Gb/s", "100 Gbit/s", "100Gbps", "12.5GB/s"] {
        let rate: Bandwidth = text.parse().unwrap();
        assert_eq!(rate.time(1), Time::from_ps(80), "{text}");
        assert_eq!(rate.time(1 << 40), Time::from_ps(80 << 40), "{text}");
    }
}

#[test]
fn a_refusal_names_the_cause() {
    let time = |text: &str| text.parse::<Time>().unwrap_err().to_string();
    assert!(time("12").contains("unit is missing"));
    assert!(time("1,2us").contains("comma"));
    assert!(time("-1us").contains("negative"));
    assert!(time("0.1ps").contains("whole number of picoseconds"));
    assert!(time("1e30s").contains("too large"));
    assert!(time("soon").contains("such as \"1.2us\""));
    assert!("64KB".parse::<Bytes>().unwrap_err().to_string().contains("kB, KiB"));
    assert!("0Gb/s".parse::<Bandwidth>().unwrap_err().to_string().contains("ever arrive"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn what_is_written_reads_back(digits: u64, shift in 0..64u32, scale in 0..13u32) {
        let steps = (digits >> shift).saturating_mul(10u64.pow(scale));
        prop_assert_eq!(Time::from_ps(steps).to_string().parse(), Ok(Time::from_ps(steps)));
        prop_assert_eq!(Bytes(steps).to_string().parse(), Ok(Bytes(steps)));
        let rate: Bandwidth = format!("{}b/s", steps.max(1)).parse().unwrap();
        prop_assert_eq!(rate.to_string().parse(), Ok(rate));
    }

    #[test]
    fn any_text_is_read_or_quoted_in_a_refusal(text in "[-+0-9._eE ,\u{b5}nusKiB]{0,14}") {
        match text.parse::<Time>() {
            Ok(time) => prop_assert_eq!(time.to_string().parse(), Ok(time)),
            Err(error) => prop_assert!(error.to_string().contains(&text)),
        }
    }
}
