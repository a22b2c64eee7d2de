//! Curves with error bars.

use plotters::prelude::*;

use super::scale::Scale;
use super::{Area, CHARACTER, Dimension, Drawn, PALETTE, font, label};

const LEGEND_CHARACTERS: usize = 34;

pub(crate) struct Lines {
    pub(crate) x: (String, Dimension),
    pub(crate) y: (String, Dimension),
    pub(crate) series: Vec<Series>,
    /// Labelled places on the x axis.
    pub(crate) marks: Vec<(f64, String)>,
}

pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) kind: CurveKind,
    pub(crate) data: Vec<Datum>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CurveKind {
    Simulated,
    /// The same, with the local slope written on it if both axes are logarithmic.
    Scaling,
    Measured,
    /// A line alone, over an x that was not swept.
    Curve,
}

#[derive(Clone, Copy)]
pub(crate) struct Datum {
    pub(crate) x: f64,
    /// The low end of its bar, its value and the high end. A point that has none is crossed out.
    pub(crate) y: Option<[f64; 3]>,
    /// Whether it is crossed out all the same.
    pub(crate) is_suspect: bool,
}

impl Datum {
    pub(crate) fn at(x: f64, y: f64) -> Self {
        Self { x, y: Some([y; 3]), is_suspect: false }
    }
}

impl Lines {
    pub(super) fn draw<B: DrawingBackend>(&self, area: &Area<B>) -> Drawn<B> {
        let data = || self.series.iter().flat_map(|series| &series.data);
        let xs: Vec<_> = data().map(|it| it.x).collect();
        let is_swept = self.series.iter().any(|series| series.kind != CurveKind::Curve);
        let x = if is_swept { Scale::swept(&xs, self.x.1) } else { Scale::fitting(&xs, self.x.1) };
        let y = Scale::fitting(&data().flat_map(|it| it.y).flatten().collect::<Vec<_>>(), self.y.1);
        let longest =
            self.series.iter().map(|it| it.name.chars().count().min(LEGEND_CHARACTERS)).max();
        let legend_width = 56 + longest.unwrap_or(0) as u32 * CHARACTER;
        let (plot, legend) = area.split_horizontally(area.dim_in_pixel().0 - legend_width);
        let mut chart = ChartBuilder::on(&plot)
            .x_label_area_size(48)
            .y_label_area_size(88)
            .build_cartesian_2d(x.clone(), y.clone())?;
        (chart.configure_mesh())
            .x_desc(label(&self.x.0, 70))
            .y_desc(label(&self.y.0, 50))
            .label_style(font(12))
            .axis_desc_style(font(13))
            .bold_line_style(RGBColor(228, 228, 228))
            .light_line_style(TRANSPARENT)
            .draw()?;
        for ((at, text), row) in self.marks.iter().zip(0..) {
            chart.draw_series([PathElement::new([(*at, y.low()), (*at, f64::MAX)], PALETTE[6])])?;
            let words = Text::new(label(text, 44), (5, 4 + 15 * row), font(11));
            chart.draw_series([EmptyElement::at((*at, f64::MAX)) + words])?;
        }
        for (nth, series) in self.series.iter().enumerate() {
            let colour = PALETTE[nth % PALETTE.len()];
            let shown = series
                .data
                .iter()
                .filter_map(|it| Some((it.x, it.y?)))
                .filter(|it| y.can_show(it.1[1]));
            let points: Vec<_> = shown.clone().map(|(x, y)| (x, y[1])).collect();
            if series.kind != CurveKind::Measured {
                chart.draw_series([PathElement::new(points.clone(), colour.stroke_width(2))])?;
            }
            let spread = shown.filter(|(_, [low, _, high])| low < high);
            chart.draw_series(spread.map(|(x, [low, value, high])| {
                ErrorBar::new_vertical(x, low, value, high, colour, 7)
            }))?;
            for point in &points {
                let (left, top) = chart.backend_coord(point);
                let (x0, y0) = plot.get_base_pixel();
                marker(&plot, series.kind, nth, (left - x0, top - y0))?;
            }
            let suspects = series.data.iter().filter(|it| it.is_suspect || it.y.is_none());
            chart.draw_series(suspects.map(|it| {
                Cross::new((it.x, it.y.map_or(y.low(), |y| y[1])), 7, colour.stroke_width(2))
            }))?;
            if series.kind == CurveKind::Scaling && x.is_logarithmic && y.is_logarithmic {
                // Series take turns, so that the labels of curves that lie together do not collide.
                let segments = points.windows(2).rev().skip(nth % 3).step_by(3);
                chart.draw_series(
                    segments
                        .map(|ends| slope(ends[0], ends[1], colour))
                        .map(|(at, words)| EmptyElement::at(at) + words),
                )?;
            }
            let row = 12 + 22 * nth as i32;
            if series.kind != CurveKind::Measured {
                legend.draw(&PathElement::new([(14, row), (42, row)], colour.stroke_width(2)))?;
            }
            marker(&legend, series.kind, nth, (28, row))?;
            legend.draw_text(&label(&series.name, LEGEND_CHARACTERS), &font(12), (48, row - 6))?;
        }
        Ok(())
    }
}

fn slope(
    (x0, y0): (f64, f64),
    (x1, y1): (f64, f64),
    colour: RGBColor,
) -> ((f64, f64), Text<'static, (i32, i32), String>) {
    let words = format!("{:.2}", libm::log(y1 / y0) / libm::log(x1 / x0));
    (
        ((x0 * x1).sqrt(), (y0 * y1).sqrt()),
        Text::new(words, (-26, -18), TextStyle { color: colour.to_backend_color(), ..font(11) }),
    )
}

/// Shapes differ as well as colours, for a print in black and white.
fn marker<B: DrawingBackend>(
    area: &Area<B>,
    kind: CurveKind,
    nth: usize,
    (x, y): (i32, i32),
) -> Drawn<B> {
    let colour = PALETTE[nth % PALETTE.len()];
    match (kind, nth % 3) {
        (CurveKind::Curve, _) => Ok(()),
        (CurveKind::Measured, _) => area.draw(&Circle::new((x, y), 5, colour.stroke_width(2))),
        (_, 0) => area.draw(&Circle::new((x, y), 3, colour.filled())),
        (_, 1) => area.draw(&Rectangle::new([(x - 3, y - 3), (x + 3, y + 3)], colour.filled())),
        _ => area.draw(&TriangleMarker::new((x, y), 5, colour.filled())),
    }
}
