//! Draws a laid-out chart with plotters, on any of its backends.

use plotters::coord::{CoordTranslate, Shift};
use plotters::prelude::*;
use plotters::style::text_anchor::{Pos, VPos};

use super::layout::{Frame, Layout, Text};
use super::theme::{FRAME, GRID, Ink, Shape};
use super::{Axis, Chart, Mark, Panel, Point};

/// plotters sizes a font by the height of its line, which it takes to be this many ems.
const LINE_HEIGHT: f64 = 1.24;

type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// Draws all but the text.
pub(super) fn shapes<B: DrawingBackend>(
    root: &DrawingArea<B, Shift>,
    chart: &Chart,
    layout: &Layout,
    zoom: u32,
) -> Drawn<B> {
    let canvas = Canvas { root, zoom };
    root.fill(&WHITE)?;
    chart.panels.iter().zip(&layout.frames).try_for_each(|(panel, frame)| canvas.panel(panel, frame))?;
    layout.keys.iter().try_for_each(|&(at, ink)| canvas.marker(canvas.zoomed(at), ink, 5, 1.0))
}

pub(super) fn text<B: DrawingBackend>(root: &DrawingArea<B, Shift>, text: &Text) -> Drawn<B> {
    let weight = if text.role.is_bold() { FontStyle::Bold } else { FontStyle::Normal };
    let font = FontDesc::new(FontFamily::SansSerif, f64::from(text.role.size()) * LINE_HEIGHT, weight);
    let font = font.transform(if text.turned { FontTransform::Rotate270 } else { FontTransform::None });
    root.draw_text(&text.text, &font.color(&text.role.colour()).pos(Pos::new(text.align, VPos::Center)), text.at)
}

struct Canvas<'a, B: DrawingBackend> {
    root: &'a DrawingArea<B, Shift>,
    zoom: u32,
}

impl<B: DrawingBackend> Canvas<'_, B> {
    fn zoomed(&self, (x, y): (i32, i32)) -> (i32, i32) {
        (x * self.zoom as i32, y * self.zoom as i32)
    }

    fn panel(&self, panel: &Panel, frame: &Frame) -> Drawn<B> {
        let ((left, top), (width, height)) = (self.zoomed(frame.corner), self.zoomed(frame.size));
        let pixels = (left..left + width, top + height..top);
        let axes = Cartesian2d::<Axis, Axis>::new(panel.x.clone(), panel.y.clone(), pixels);
        let place = |point: &Point| axes.translate(point);
        let ((west, east), (south, north)) = (panel.x.ends(), panel.y.ends());
        let verticals = frame.grid.0.iter().map(|&x| [(x, south), (x, north)]);
        for line in verticals.chain(frame.grid.1.iter().map(|&y| [(west, y), (east, y)])) {
            self.path(line.iter().map(place).collect(), GRID, 1)?;
        }
        self.path([(west, south), (east, south)].iter().map(place).collect(), FRAME, 1)?;
        panel.marks.iter().try_for_each(|mark| match mark {
            Mark::Line(points, ink) => self.path(points.iter().map(place).collect(), ink.colour, 2),
            Mark::Rule(ends, ink) => self.path(ends.iter().map(place).collect(), ink.colour, 1),
            Mark::Marker(at, ink) => self.marker(place(at), *ink, 4, 1.0),
            Mark::Dot(at, ink, opacity) => self.marker(place(at), *ink, 2, *opacity),
            Mark::Bar(corners, ink) => {
                self.root.draw(&Rectangle::new(corners.each_ref().map(place), ink.colour.filled()))
            }
        })
    }

    fn path(&self, mut points: Vec<(i32, i32)>, colour: RGBColor, width: u32) -> Drawn<B> {
        points.dedup();
        self.root.draw(&PathElement::new(points, colour.stroke_width(width * self.zoom)))
    }

    fn marker(&self, (x, y): (i32, i32), ink: Ink, radius: i32, opacity: f64) -> Drawn<B> {
        let style = ink.colour.mix(opacity).filled();
        let radius = radius * self.zoom as i32;
        let (side, tip) = (radius * 7 / 8, radius * 5 / 4);
        let corners = match ink.shape {
            Shape::Circle => return self.root.draw(&Circle::new((x, y), radius, style)),
            Shape::Square => vec![(-side, -side), (side, -side), (side, side), (-side, side)],
            Shape::Triangle => vec![(0, -tip), (tip, side), (-tip, side)],
            Shape::Wedge => vec![(0, tip), (tip, -side), (-tip, -side)],
            Shape::Diamond => vec![(0, -tip), (tip, 0), (0, tip), (-tip, 0)],
        };
        self.root.draw(&Polygon::new(corners.into_iter().map(|(dx, dy)| (x + dx, y + dy)).collect::<Vec<_>>(), style))
    }
}
