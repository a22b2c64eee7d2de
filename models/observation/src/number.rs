//! Little-endian numbers of any width. A slice's length tells its format.

const DOUBLE_FRACTION_BITS: u32 = 52;
/// The x87's exponent bias, less a double's.
const REBIAS: i32 = 16_383 - 1_023;

/// The unsigned integer that `bytes` hold.
pub fn load_integer(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
}

pub(super) fn store_integer(value: i128, bytes: &mut [u8]) {
    bytes.iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}

pub(super) fn load_real(bytes: &[u8]) -> f64 {
    let bits = load_integer(bytes);
    match bytes.len() {
        4 => f32::from_bits(bits as u32).into(),
        8 => f64::from_bits(bits as u64),
        _ => from_extended(bits),
    }
}

pub(super) fn store_real(value: f64, bytes: &mut [u8]) {
    // The payload of a computed NaN depends on the platform.
    let value = if value.is_nan() { f64::NAN } else { value };
    let bits = match bytes.len() {
        4 => (value as f32).to_bits().into(),
        8 => value.to_bits().into(),
        _ => to_extended(value),
    };
    store_integer(bits, bytes);
}

/// From the x87's 80 bits, truncating. What a normal double cannot hold becomes zero or infinite.
fn from_extended(bits: u128) -> f64 {
    let (sign, exponent) = ((bits >> 79) as u64 & 1, (bits >> 64) as i32 & 0x7fff);
    let fraction = (bits as u64) << 1 >> (64 - DOUBLE_FRACTION_BITS);
    let (exponent, fraction) = match exponent - REBIAS {
        _ if exponent == 0x7fff => (0x7ff, fraction),
        ..=0 => (0, 0),
        0x7ff.. => (0x7ff, 0),
        exponent => (exponent as u64, fraction),
    };
    f64::from_bits(sign << 63 | exponent << DOUBLE_FRACTION_BITS | fraction)
}

fn to_extended(value: f64) -> i128 {
    let bits = value.to_bits();
    let significand = 1 << 63 | bits << (64 - DOUBLE_FRACTION_BITS) >> 1;
    let (exponent, significand) = match (bits >> DOUBLE_FRACTION_BITS) as i32 & 0x7ff {
        0 => (0, 0),
        0x7ff => (0x7fff, significand),
        exponent => (exponent + REBIAS, significand),
    };
    i128::from(bits >> 63) << 79 | i128::from(exponent) << 64 | i128::from(significand)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_doubles_have_the_x87_layout() {
        for (value, bits) in
            [(1.0, 0x3fff_8000_0000_0000_0000), (-2.5, 0xc000_a000_0000_0000_0000), (0.0, 0)]
        {
            assert_eq!(to_extended(value), bits);
            assert_eq!(from_extended(bits as u128), value);
        }
        assert_eq!(from_extended(to_extended(f64::INFINITY) as u128), f64::INFINITY);
    }
}
