//! Numbers with units, read and written exactly.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de;

/// Why a text such as `"1.2us"` is not the quantity that was wanted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {what}: {cause}")]
pub struct QuantityError {
    text: String,
    what: &'static str,
    cause: String,
}

/// The units of one kind of quantity, as multiples of its smallest step.
pub(crate) struct Units {
    pub(crate) what: &'static str,
    pub(crate) example: &'static str,
    pub(crate) step: &'static str,
    /// Written in output, and listed in errors. Ascending.
    pub(crate) usual: &'static [(&'static str, u64)],
    pub(crate) also: &'static [(&'static str, u64)],
}

impl Units {
    pub(crate) fn parse(&self, text: &str) -> Result<u64, QuantityError> {
        self.steps(text.trim()).map_err(|cause| self.error(text, cause))
    }

    pub(crate) fn error(&self, text: &str, cause: String) -> QuantityError {
        QuantityError { text: text.to_owned(), what: self.what, cause }
    }

    fn steps(&self, text: &str) -> Result<u64, String> {
        if text.starts_with('-') {
            return Err("it is negative".into());
        }
        if text.contains(',') {
            return Err("a comma is ambiguous; use a point for decimals, and no separator".into());
        }
        let (number, unit) = text.split_at(text.rfind(is_numeral).map_or(0, |last| last + 1));
        let (digits, exponent) = decimal(number)
            .ok_or_else(|| format!("expected a number and a unit, such as {:?}", self.example))?;
        if digits == 0 && unit.is_empty() {
            return Ok(0);
        }
        let too_large = || "it is too large".to_owned();
        let scaled = digits.checked_mul(self.scale(unit.trim())?.into()).ok_or_else(too_large)?;
        let power = 10u128.checked_pow(exponent.unsigned_abs());
        let steps = if exponent >= 0 {
            power.and_then(|power| scaled.checked_mul(power)).ok_or_else(too_large)?
        } else {
            let whole = power.filter(|power| scaled % power == 0).map(|power| scaled / power);
            whole.ok_or_else(|| format!("it is not a whole number of {}", self.step))?
        };
        steps.try_into().map_err(|_| too_large())
    }

    fn scale(&self, unit: &str) -> Result<u64, String> {
        let known = self.usual.iter().chain(self.also).find(|(name, _)| *name == unit);
        known.map(|&(_, scale)| scale).ok_or_else(|| {
            let names: Vec<_> = self.usual.iter().map(|&(name, _)| name).collect();
            let problem = match unit {
                "" => "the unit is missing".to_owned(),
                _ => format!("the unit {unit:?} is unknown or ambiguous"),
            };
            format!("{problem}; use one of {}", names.join(", "))
        })
    }

    /// Writes `steps` in the largest unit that shows it exactly with at most three decimals.
    pub(crate) fn write(&self, steps: u64, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let thousandths = u128::from(steps) * 1000;
        let exact = |scale: u64| scale <= steps.max(1) && thousandths % u128::from(scale) == 0;
        let &(unit, scale) =
            self.usual.iter().rev().find(|(_, scale)| exact(*scale)).ok_or(fmt::Error)?;
        let value = thousandths / u128::from(scale);
        let number = format!("{}.{:03}", value / 1000, value % 1000);
        out.pad(&format!("{}{unit}", number.trim_end_matches('0').trim_end_matches('.')))
    }
}

fn is_numeral(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

/// Reads `12.5e3` as digits and a power of ten, so that no float rounds it.
fn decimal(number: &str) -> Option<(u128, i32)> {
    let number = number.replace('_', "");
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((&number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    Some((format!("{whole}{fraction}").parse().ok()?, exponent))
}

/// Reads a quantity from a string. A bare number goes to the same parser, which then either knows
/// a default unit or asks for one.
pub(crate) struct QuantityVisitor<T>(pub(crate) &'static Units, pub(crate) PhantomData<T>);

impl<T: FromStr<Err = QuantityError>> de::Visitor<'_> for QuantityVisitor<T> {
    type Value = T;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} in quotes, such as {:?}", self.0.what, self.0.example)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

/// Gives a quantity its text form, in `Display` and in serde.
macro_rules! text_form {
    ($quantity:ty, $units:expr) => {
        impl std::fmt::Display for $quantity {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $units.write(self.0.into(), out)
            }
        }

        impl serde::Serialize for $quantity {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $quantity {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let visitor = $crate::quantity::QuantityVisitor(&$units, std::marker::PhantomData);
                input.deserialize_any(visitor)
            }
        }
    };
}
pub(crate) use text_form;
