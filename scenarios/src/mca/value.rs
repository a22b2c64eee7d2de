//! The values of MCA parameters, as Open MPI's parser reads them.

use crate::diagnostic::Problem;

/// The value of an MCA parameter that is true or false, if `value` is either.
pub fn mca_switch(value: &str) -> Option<bool> {
    match value.trim().to_lowercase().as_str() {
        "t" | "true" | "y" | "yes" | "enabled" => Some(true),
        "f" | "false" | "n" | "no" | "disabled" => Some(false),
        other => integer(other).map(|it| it != 0),
    }
}

pub(super) fn switch(value: &str) -> Result<bool, Problem> {
    mca_switch(value).ok_or_else(|| Problem::new("it is a switch: 0, 1, false or true"))
}

/// Open MPI reads what is no number as 0, and `1.5k` as 1. Those are refused.
pub(super) fn number(value: &str) -> Result<i64, Problem> {
    integer(&value.to_lowercase())
        .ok_or_else(|| Problem::new("it is a whole number, such as 4096, 0x1000 or 4k"))
}

/// C's notation in lower case, and then perhaps k, m or g for a power of 1,024.
fn integer(text: &str) -> Option<i64> {
    let (digits, unit) = text.split_at(text.find(['k', 'm', 'g']).unwrap_or(text.len()));
    let scale = match unit {
        "" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        _ => return None,
    };
    let (sign, digits) = digits.strip_prefix('-').map_or((1, digits), |rest| (-1, rest));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None if digits.starts_with('0') => u64::from_str_radix(digits, 8),
        None => digits.parse(),
    };
    i64::try_from(magnitude.ok()?).ok()?.checked_mul(sign * scale)
}

/// A value that a parameter may have: its number, its name, and the value of the field.
pub(super) type Enumerator = (i64, &'static str, &'static str);

pub(super) fn enumerator(value: &str, known: &[Enumerator]) -> Result<&'static str, Problem> {
    let number = number(value).ok();
    let found = known.iter().find(|it| Some(it.0) == number || it.1.eq_ignore_ascii_case(value));
    found
        .map(|it| it.2)
        .ok_or_else(|| Problem::unknown("value", value, known.iter().map(|it| it.1)))
}

/// A list of components: those to use, or after `^` those not to.
pub(super) struct Components<'a> {
    excludes: bool,
    names: Vec<&'a str>,
}

impl<'a> Components<'a> {
    pub(super) fn parse(value: &'a str) -> Result<Self, Problem> {
        let (value, list) = (value.trim(), value.trim().trim_start_matches('^'));
        if list.contains('^') {
            return Err(Problem::new("`^` comes once, before the whole list"));
        }
        let names = list.split(',').map(str::trim).filter(|it| !it.is_empty());
        Ok(Self { excludes: value.starts_with('^'), names: names.collect() })
    }

    pub(super) fn allows(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.contains(&name) != self.excludes
    }

    /// Those to use, where `available` would be used if nothing were said. `None` if it names none
    /// that is modelled.
    pub(super) fn select<T: Copy + PartialEq>(
        &self,
        known: &[(&str, T)],
        available: &[T],
    ) -> Option<Vec<T>> {
        let named: Vec<_> =
            known.iter().filter(|it| self.names.contains(&it.0)).map(|it| it.1).collect();
        let mut chosen = Vec::new();
        for &component in if self.excludes { available } else { &named } {
            if named.contains(&component) != self.excludes && !chosen.contains(&component) {
                chosen.push(component);
            }
        }
        (!named.is_empty()).then_some(chosen)
    }

    pub(super) fn unknown<T>(&self, known: &[(&str, T)]) -> Vec<&'a str> {
        self.names.iter().copied().filter(|name| !known.iter().any(|it| it.0 == *name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_the_bases_of_c_and_binary_suffixes() {
        for text in ["1024", "1k", "1K", "1kB", "0x400", "0X1k", "02000", "+1024"] {
            assert_eq!(number(text), Ok(1024), "{text}");
        }
        assert_eq!([number("-1"), number("0"), number("2G")], [Ok(-1), Ok(0), Ok(2 << 30)]);
    }

    #[test]
    fn what_open_mpi_would_misread_is_refused() {
        for text in ["", "k", "many", "1.5k", "1t", "09", "--1", "9223372036854775807k"] {
            assert!(number(text).is_err(), "{text}");
        }
    }
}
