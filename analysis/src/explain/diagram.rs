//! A story as a sequence diagram: a lane for each actor, and a row for each event.

use rankle_sim_core::{Actor, RecordKind, Time};

use super::Story;
use super::story::Event;
use crate::markup::escape;

const MARGIN: usize = 16;
const GAP_COLUMN: usize = 76;
const LINE: usize = 17;
/// The width of the column of words, in characters and in pixels.
const WORDS: (usize, usize) = (76, 560);
const CHARACTER: usize = 7;

// From Okabe and Ito's palette, which colour-blind readers can tell apart.
const RACE: &str = "#d55e00";
const DEVIATION: &str = "#0072b2";
const INK: &str = "#222";
const FAINT: &str = "#777";

struct Canvas {
    lanes: Vec<Actor>,
    lane_width: usize,
    /// What lies behind, and what in front.
    back: String,
    front: String,
    y: usize,
}

impl Story {
    /// The story as an SVG sequence diagram. Rows are in time order, and not to scale.
    pub fn diagram(&self) -> String {
        let mut canvas = Canvas::new(&self.events);
        let title = format!("{}: {}", self.finding.kind, self.finding.message);
        canvas.paragraph(&title, "font-weight='bold'");
        let lanes_top = canvas.lane_heads();
        let rows: Vec<_> = self.events.iter().map(|event| canvas.row(event)).collect();
        canvas.lifelines(lanes_top);
        let mut drawn = std::collections::BTreeSet::new();
        for (event, &y) in self.events.iter().zip(&rows) {
            if let Some(before) = event.after.filter(|&it| self.events[it].actor != event.actor)
                && drawn.insert((before, event.actor))
            {
                canvas.arrow((self.events[before].actor, rows[before]), (event.actor, y));
            }
        }
        let racing = self
            .events
            .iter()
            .zip(&rows)
            .filter(|(it, _)| it.races || it.kind == RecordKind::Finding);
        canvas.race(&racing.map(|(_, &y)| y).collect::<Vec<_>>());
        canvas.y += LINE;
        canvas.paragraph(&format!("Opened by {}", self.opening()), "");
        canvas.paragraph(&format!("Guarantee: {}", self.finding.guarantee()), "");
        canvas.paragraph(
            "Time runs down, not to scale. An arrow is a cause, and a letter is one MPI call.",
            &format!("fill='{FAINT}'"),
        );
        canvas.finish(&title)
    }
}

impl Canvas {
    fn new(events: &[Event]) -> Self {
        let mut lanes: Vec<_> = events.iter().map(|event| event.actor).collect();
        // Each NIC or daemon stands beside the rank of the same number.
        lanes.sort_by_key(|actor| (actor.index, !actor.role.ends_with("rank"), actor.role));
        lanes.dedup();
        let longest = lanes.iter().map(|actor| actor.to_string().len()).max().unwrap_or(0);
        let lane_width = (longest * CHARACTER + 28).max(84);
        Self { lanes, lane_width, back: String::new(), front: String::new(), y: MARGIN }
    }

    fn words_x(&self) -> usize {
        MARGIN + GAP_COLUMN + self.lanes.len() * self.lane_width
    }

    fn width(&self) -> usize {
        self.words_x() + WORDS.1 + MARGIN
    }

    fn x(&self, actor: Actor) -> usize {
        let lane = self.lanes.iter().position(|&it| it == actor).expect("every actor has a lane");
        MARGIN + GAP_COLUMN + lane * self.lane_width + self.lane_width / 2
    }

    fn text(&mut self, x: usize, y: usize, style: &str, text: &str) {
        self.front += &format!("<text x='{x}' y='{}' {style}>{}</text>\n", y + 4, escape(text));
    }

    fn lines(&mut self, x: usize, characters: usize, style: &str, text: &str) {
        for line in textwrap::wrap(text, characters) {
            self.y += LINE;
            self.text(x, self.y, style, &line);
        }
    }

    fn paragraph(&mut self, text: &str, style: &str) {
        self.lines(MARGIN, (self.width() - 2 * MARGIN) / (CHARACTER + 1), style, text);
    }

    fn lane_heads(&mut self) -> usize {
        self.y += 2 * LINE;
        for actor in self.lanes.clone() {
            let (x, width) = (self.x(actor), self.lane_width - 12);
            let (left, top) = (x - width / 2, self.y - 12);
            self.back += &format!(
                "<rect x='{left}' y='{top}' width='{width}' height='24' rx='4' fill='#eee' stroke='{FAINT}'/>\n"
            );
            self.text(x, self.y, "text-anchor='middle'", &actor.to_string());
        }
        self.y += 12;
        self.y
    }

    fn lifelines(&mut self, top: usize) {
        self.y += LINE;
        for &actor in &self.lanes {
            self.back +=
                &format!("<path d='M{} {top}V{}' stroke='{FAINT}'/>\n", self.x(actor), self.y);
        }
    }

    /// Returns the height of its dot.
    fn row(&mut self, event: &Event) -> usize {
        self.y += 11;
        let (x, y, words_x) = (self.x(event.actor), self.y + LINE, self.words_x());
        let colour = match event.kind {
            RecordKind::Decision => DEVIATION,
            RecordKind::Finding => RACE,
            _ if event.races => RACE,
            _ => INK,
        };
        if event.gap > Time::ZERO {
            let style = format!("text-anchor='end' fill='{FAINT}'");
            self.text(MARGIN + GAP_COLUMN - 8, y, &style, &format!("+{}", event.gap.rounded()));
        }
        self.back +=
            &format!("<path d='M{x} {y}H{}' stroke='#ccc' stroke-dasharray='1 3'/>\n", words_x - 6);
        self.front += &format!("<circle cx='{x}' cy='{y}' r='9' fill='{colour}'/>\n");
        let sign = event.call.filter(|_| event.mark() == ' ').unwrap_or(event.mark());
        self.text(
            x,
            y,
            "text-anchor='middle' fill='white' font-size='11' font-weight='bold'",
            &sign.to_string(),
        );
        self.lines(
            words_x,
            WORDS.0,
            &format!("fill='{colour}'"),
            &format!("{} {}", event.actor, event.text),
        );
        y
    }

    fn arrow(&mut self, (from, y1): (Actor, usize), (to, y2): (Actor, usize)) {
        let (x1, x2) = (self.x(from), self.x(to));
        self.back +=
            &format!("<path d='M{x1} {y1}L{x2} {y2}' stroke='{INK}' marker-end='url(#head)'/>\n");
    }

    /// Shades the rows from the first of the racing accesses and the finding to the last.
    fn race(&mut self, rows: &[usize]) {
        let [first, .., last] = *rows else { return };
        let (top, width) = (first - 14, self.width() - MARGIN);
        let band = format!(
            "<rect x='{}' y='{top}' width='{width}' height='{}' rx='6' fill='{RACE}' fill-opacity='0.08' stroke='{RACE}' stroke-dasharray='4 3'/>\n",
            MARGIN / 2,
            last + 14 - top
        );
        self.back.insert_str(0, &band);
        self.text(
            width,
            first,
            &format!("text-anchor='end' fill='{RACE}' font-weight='bold'"),
            "the race",
        );
    }

    fn finish(self, title: &str) -> String {
        let (width, height) = (self.width(), self.y + LINE + MARGIN);
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
             font-family='sans-serif' font-size='13' fill='{INK}' role='img'>\n<title>{}</title>\n\
             <marker id='head' viewBox='0 0 10 8' refX='20' refY='4' markerWidth='10' markerHeight='8' orient='auto'>\
             <path d='M0 0L10 4L0 8z'/></marker>\n<rect width='100%' height='100%' fill='white'/>\n{}{}</svg>\n",
            escape(title),
            self.back,
            self.front
        )
    }
}
