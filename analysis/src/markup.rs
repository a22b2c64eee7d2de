//! Text inside SVG and HTML.

/// `text`, such that it stays text between tags and in a quoted attribute.
pub(crate) fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

/// XML has no way at all to write most control characters.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
