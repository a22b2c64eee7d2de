//! Figures, as SVG and PNG. The font is built in, so they look the same on every machine.

mod bars;
mod files;
mod lines;
mod scale;

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::register_font;

pub(crate) use bars::{Bar, Bars, Cell, Heat};
pub(crate) use lines::{CurveKind, Datum, Lines, Series};
pub(crate) use scale::Dimension;

use crate::markup::printable;

const FONT: &str = "sans-serif";
const WIDTH: u32 = 900;
const LINE: i32 = 17;
/// In pixels, on average, in the size that labels have.
const CHARACTER: u32 = 7;

/// Okabe and Ito's palette, which colour-blind readers can tell apart.
pub(crate) const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(120, 120, 120),
];

type Area<B> = DrawingArea<B, Shift>;
type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

pub(crate) struct Figure {
    /// The stem of its files' names.
    pub(crate) name: String,
    pub(crate) title: String,
    pub(crate) caption: String,
    pub(crate) body: Body,
}

pub(crate) enum Body {
    Lines(Lines),
    Bars(Bars),
    Heat(Heat),
}

fn font(size: u32) -> TextStyle<'static> {
    // plotters sizes a font by its line, and not by its em.
    (FONT, f64::from(size) * 1.2).into_font().color(&BLACK)
}

/// `text`, cut to fit `characters`.
fn label(text: &str, characters: usize) -> String {
    let text = printable(text).replace('\n', " ");
    if text.chars().count() <= characters {
        text
    } else {
        text.chars().take(characters - 1).chain(['…']).collect()
    }
}

impl Figure {
    fn caption_lines(&self) -> Vec<String> {
        textwrap::wrap(&printable(&self.caption), 130).into_iter().map(String::from).collect()
    }

    fn size(&self) -> (u32, u32) {
        let body = match &self.body {
            Body::Lines(_) => 440,
            Body::Bars(bars) => bars.height(),
            Body::Heat(heat) => heat.height(),
        };
        (WIDTH, 50 + body + self.caption_lines().len() as u32 * LINE as u32)
    }

    fn draw<B: DrawingBackend>(&self, backend: B) -> Drawn<B> {
        static REGISTERED: Once = Once::new();
        // Should that fail, drawing says that there is no font.
        REGISTERED
            .call_once(|| drop(register_font(FONT, FontStyle::Normal, dejavu::sans::regular())));
        let (area, caption) = (backend.into_drawing_area(), self.caption_lines());
        area.fill(&WHITE)?;
        area.draw_text(&label(&self.title, 95), &font(16), (14, 12))?;
        let (body, foot) =
            area.split_vertically(self.size().1 as i32 - 8 - caption.len() as i32 * LINE);
        for (line, row) in caption.iter().zip(0..) {
            foot.draw_text(line, &font(12).color(&RGBColor(90, 90, 90)), (14, row * LINE))?;
        }
        let body = body.margin(42, 4, 10, 14);
        match &self.body {
            Body::Lines(lines) => lines.draw(&body)?,
            Body::Bars(bars) => bars.draw(&body)?,
            Body::Heat(heat) => heat.draw(&body)?,
        }
        area.present()
    }
}
