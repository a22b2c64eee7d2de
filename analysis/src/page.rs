//! A self-contained HTML report. Whatever is passed in as text stays text.

use std::path::Path;

use crate::markup::escape;
use crate::{Story, head};

const OPENING: &str = "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n\
<meta name='viewport' content='width=device-width'>\n";

const STYLE: &str = "\
body{font:15px/1.5 system-ui,sans-serif;color:#222;max-width:70rem;margin:2rem auto;padding:0 1rem}\
h2{margin-top:2.5rem;border-bottom:1px solid #ccc}svg{max-width:100%;height:auto}figure{margin:1.5rem 0}\
pre{background:#f5f5f5;padding:.8rem;overflow:auto;font-size:13px}.table{overflow:auto;max-height:34rem}\
table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\
th,td{padding:.2rem .7rem;text-align:left;border-bottom:1px solid #e3e3e3}th{position:sticky;top:0;background:#eee}";

/// A page in the making.
pub struct Page(String);

impl Page {
    /// A page with nothing but its title.
    pub fn new(title: &str) -> Self {
        let mut page =
            Self(format!("{OPENING}<title>{}</title>\n<style>{STYLE}</style>\n", escape(title)));
        page.element("h1", title);
        page
    }

    /// Whether the file at `path` is a page that some release wrote.
    pub(crate) fn is_at(path: &Path) -> bool {
        head(path).is_some_and(|text| {
            text.starts_with(OPENING) && text.contains("</title>\n<style>body{font:")
        })
    }

    fn element(&mut self, tag: &str, text: &str) {
        if !text.is_empty() {
            self.0 += &format!("<{tag}>{}</{tag}>\n", escape(text));
        }
    }

    /// Begins a section.
    pub fn heading(&mut self, text: &str) {
        self.element("h2", text);
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) {
        self.element("p", text);
    }

    /// Adds text whose lines and spaces matter.
    pub fn code(&mut self, text: &str) {
        self.element("pre", text);
    }

    /// Adds a table, whose first row is its header.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        self.0 += "<div class='table'><table>\n";
        for (row, tag) in rows.iter().zip(["th"].into_iter().chain(std::iter::repeat("td"))) {
            let cells: String =
                row.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect();
            self.0 += &format!("<tr>{cells}</tr>\n");
        }
        self.0 += "</table></div>\n";
    }

    /// Adds a story, as a diagram and in words.
    pub fn story(&mut self, story: &Story) {
        self.svg(&story.diagram());
        self.code(&story.to_string());
    }

    /// `svg` is this crate's own.
    pub(crate) fn svg(&mut self, svg: &str) {
        self.0 += &format!("<figure>{svg}</figure>\n");
    }

    /// The text of the file.
    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }
}
