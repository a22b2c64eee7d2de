//! Figures with a named row for each design: stacked bars, and heat maps.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::scale::Scale;
use super::{Area, CHARACTER, Dimension, Drawn, PALETTE, font, label};

const NAME_CHARACTERS: usize = 52;

pub(crate) struct Bars {
    pub(crate) x: (String, Dimension),
    /// The name of each colour.
    pub(crate) legend: Vec<&'static str>,
    pub(crate) rows: Vec<Bar>,
}

pub(crate) struct Bar {
    pub(crate) name: String,
    /// A length for each colour.
    pub(crate) parts: Vec<f64>,
    /// Written at its end.
    pub(crate) note: String,
}

pub(crate) struct Heat {
    pub(crate) x: String,
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<(String, Vec<Cell>)>,
}

pub(crate) struct Cell {
    /// From 0 to 1, unless there is none.
    pub(crate) share: Option<f64>,
    pub(crate) text: String,
}

/// The rows from the top down, and the width that their names need.
fn row_scale<'a>(
    names: impl ExactSizeIterator<Item = &'a String> + DoubleEndedIterator + Clone,
) -> (Scale, u32) {
    let longest =
        names.clone().map(|name| name.chars().count().min(NAME_CHARACTERS)).max().unwrap_or(0);
    (
        Scale::named(names.rev().map(|name| label(name, NAME_CHARACTERS))),
        20 + longest as u32 * CHARACTER,
    )
}

impl Bars {
    pub(super) fn height(&self) -> u32 {
        84 + 23 * self.rows.len() as u32
    }

    pub(super) fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let (legend, plot) = area.split_vertically(26);
        let (rows, names_width) = row_scale(self.rows.iter().map(|row| &row.name));
        let mut left = 4;
        for (name, colour) in self.legend.iter().zip(PALETTE) {
            legend.draw(&Rectangle::new([(left, 2), (left + 14, 16)], colour.filled()))?;
            legend.draw_text(name, &font(12), (left + 19, 3))?;
            left += 40 + (name.len() as u32 * CHARACTER) as i32;
        }
        let totals: Vec<_> = self.rows.iter().map(|row| row.parts.iter().sum()).collect();
        let mut chart = ChartBuilder::on(&plot)
            .x_label_area_size(48)
            .y_label_area_size(names_width)
            .build_cartesian_2d(Scale::linear(&totals, 1.4, self.x.1), rows)?;
        (chart.configure_mesh())
            .disable_y_mesh()
            .x_desc(&self.x.0)
            .label_style(font(12))
            .axis_desc_style(font(13))
            .bold_line_style(RGBColor(228, 228, 228))
            .light_line_style(TRANSPARENT)
            .draw()?;
        for (row, y) in self.rows.iter().rev().zip((0..).map(f64::from)) {
            let mut end = 0.0;
            for (part, colour) in row.parts.iter().zip(PALETTE).filter(|it| *it.0 > 0.0) {
                chart.draw_series([Rectangle::new(
                    [(end, y - 0.36), (end + part, y + 0.36)],
                    colour.filled(),
                )])?;
                end += part;
            }
            chart.draw_series([
                EmptyElement::at((end, y)) + Text::new(row.note.clone(), (6, -6), font(12))
            ])?;
        }
        Ok(())
    }
}

impl Heat {
    pub(super) fn height(&self) -> u32 {
        60 + 34 * self.rows.len() as u32
    }

    pub(super) fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let (rows, names_width) = row_scale(self.rows.iter().map(|row| &row.0));
        let room = (area.dim_in_pixel().0 - names_width) as usize
            / self.columns.len().max(1)
            / CHARACTER as usize;
        let columns = Scale::named(self.columns.iter().map(|name| label(name, room.max(3))));
        let mut chart = ChartBuilder::on(area)
            .x_label_area_size(48)
            .y_label_area_size(names_width)
            .build_cartesian_2d(columns, rows)?;
        chart
            .configure_mesh()
            .disable_mesh()
            .x_desc(label(&self.x, 70))
            .label_style(font(12))
            .axis_desc_style(font(13))
            .draw()?;
        for ((_, cells), y) in self.rows.iter().rev().zip((0..).map(f64::from)) {
            for (cell, x) in cells.iter().zip((0..).map(f64::from)) {
                // Any failure at all must stand out from none, so the shades start well above white.
                let fill = match cell.share {
                    None => RGBColor(215, 215, 215).to_rgba(),
                    Some(0.0) => PALETTE[5].mix(0.25),
                    Some(share) => PALETTE[1].mix(0.25 + 0.65 * share),
                };
                chart.draw_series([Rectangle::new(
                    [(x - 0.48, y - 0.46), (x + 0.48, y + 0.46)],
                    fill.filled(),
                )])?;
                let style = font(12).pos(Pos::new(HPos::Center, VPos::Center));
                chart.draw_series([Text::new(cell.text.clone(), (x, y), style)])?;
            }
        }
        Ok(())
    }
}
