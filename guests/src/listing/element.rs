//! Elements as C has them.

use rankle_observation::Element;

use super::Member;

/// The C type of each element that is not a pair.
pub(super) const NUMBERS: [(Element, &str); 16] = [
    (Element::Byte, "unsigned char"),
    (Element::Bool, "_Bool"),
    (Element::Char, "signed char"),
    (Element::UnsignedChar, "unsigned char"),
    (Element::Short, "short"),
    (Element::UnsignedShort, "unsigned short"),
    (Element::Int, "int"),
    (Element::Unsigned, "unsigned"),
    (Element::Long, "long"),
    (Element::UnsignedLong, "unsigned long"),
    (Element::Float, "float"),
    (Element::Double, "double"),
    (Element::LongDouble, "long double"),
    (Element::FloatComplex, "float _Complex"),
    (Element::DoubleComplex, "double _Complex"),
    (Element::LongDoubleComplex, "long double _Complex"),
];

/// A library without Fortran lacks Fortran's pairs, so those of C stand in for them.
fn portable(element: Element) -> Element {
    match element {
        Element::TwoFloat => Element::FloatInt,
        Element::TwoDouble => Element::DoubleInt,
        other => other,
    }
}

/// The name of the datatype of a listing's `element`. Unlike `MPI_CHAR`, each can be reduced.
pub fn datatype_name(element: Element) -> String {
    if element == Element::Char { "MPI_SIGNED_CHAR".into() } else { portable(element).name() }
}

/// The distance between the elements of an array, in bytes.
pub fn extent(element: Element) -> u64 {
    let element = portable(element);
    element.size().next_multiple_of(element.alignment())
}

/// A member's place in [`NUMBERS`], and its offset in bytes.
pub(super) fn locate(element: Element, member: Member) -> (usize, u64) {
    let (number, offset) = match (portable(element).pair(), member) {
        (Some([value, location]), Member::Location) => {
            (location, value.size().max(location.size()))
        }
        (Some([value, _]), Member::Value) => (value, 0),
        (None, _) => (element, 0),
    };
    let place = NUMBERS.iter().position(|it| it.0 == number);
    (place.expect("the members of a pair are numbers"), offset)
}

pub(super) fn c_type(element: Element) -> String {
    let value = NUMBERS[locate(element, Member::Value).0].1;
    match element.pair() {
        Some(_) => format!("struct {{ {value} value; int loc; }}"),
        None => value.into(),
    }
}
