//! Draws a chart with plotters, on any of its backends.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::sheet::{ABOVE_PANEL, BELOW_PANEL, KEY, MARGIN, Sheet, fitted, fitted_alike};
use super::theme::{FRAME, GRID, MarkerShape, Pen, TextRole};
use super::{Chart, ChartAxis, ChartMark, Panel, Xy};

/// Between a label and what it labels.
const GAP: u32 = 6;

type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;
type Pixel = (i32, i32);

/// Draws `chart` with `zoom` of the backend's pixels for each of the sheet's.
pub(super) fn chart<B: DrawingBackend>(backend: B, chart: &Chart, sheet: &Sheet, zoom: f64) -> Drawn<B> {
    let canvas = Canvas { root: backend.into_drawing_area(), zoom };
    canvas.root.fill(&WHITE)?;
    for caption in &sheet.captions {
        let (x, y) = (canvas.zoomed(caption.at.0), canvas.zoomed(caption.at.1));
        canvas.text(&caption.text, caption.role, HPos::Left, (x, y))?;
        caption.key.map_or(Ok(()), |pen| canvas.marker((x - canvas.zoomed(KEY * 2 / 3), y), pen, 4, 1.0))?;
    }
    let rows = chart.panels.chunks(sheet.columns);
    let areas = canvas.root.margin(canvas.zoomed(sheet.top), 0, canvas.zoomed(MARGIN), 0).split_evenly((rows.len(), 1));
    rows.zip(areas).try_for_each(|(panels, area)| canvas.row(panels, sheet, &area))?;
    canvas.root.present()
}

struct Canvas<B: DrawingBackend> {
    root: DrawingArea<B, Shift>,
    zoom: f64,
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> u32 {
    texts.map(|text| TextRole::Label.width(text)).max().unwrap_or(0)
}

/// `axis` with the ticks that an upright axis has room for, each label in at most `width`.
fn upright(axis: &ChartAxis, height: u32, width: u32) -> ChartAxis {
    let (values, labels): (Vec<_>, Vec<_>) = axis.ticks(height as usize / 36).into_iter().unzip();
    axis.clone().with_ticks(values.into_iter().zip(fitted_alike(labels.iter(), width)).collect())
}

/// `axis` with the ticks that a level axis has room for. Of labels that would touch, the later goes.
fn level(axis: &ChartAxis, width: u32) -> ChartAxis {
    let mut ticks = axis.ticks(width as usize / 52);
    let (room, mut free) = ((width / ticks.len().max(1) as u32).max(64), -f64::from(2 * MARGIN));
    ticks.retain_mut(|(value, label)| {
        *label = fitted(label, TextRole::Label, room);
        let (centre, half) = (axis.fraction(*value) * f64::from(width), f64::from(TextRole::Label.width(label)) / 2.0);
        let fits = centre - half >= free && centre + half <= f64::from(width + 2 * MARGIN);
        free = if fits { centre + half + 3.0 } else { free };
        fits
    });
    axis.clone().with_ticks(ticks)
}

impl<B: DrawingBackend> Canvas<B> {
    fn zoomed(&self, length: u32) -> i32 {
        (f64::from(length) * self.zoom).round() as i32
    }

    fn stroke(&self, colour: RGBColor, width: u32) -> ShapeStyle {
        colour.stroke_width(self.zoomed(width).max(1) as u32)
    }

    /// Panels side by side. If they have rows of names, they share the first one's.
    fn row(&self, panels: &[Panel], sheet: &Sheet, area: &DrawingArea<B, Shift>) -> Drawn<B> {
        let above = if panels.iter().any(|panel| !panel.title.is_empty()) { ABOVE_PANEL } else { MARGIN };
        let height = ((f64::from(area.dim_in_pixel().1) / self.zoom) as u32).saturating_sub(above + BELOW_PANEL);
        let ys: Vec<_> =
            panels.iter().map(|panel| upright(&panel.y, height, (sheet.size.0 * 2 / 5).min(250))).collect();
        let title = if panels[0].y.label().is_empty() { 0 } else { TextRole::Label.height() + GAP };
        let labels = widest(ys.iter().flat_map(ChartAxis::labels)) + GAP + title;
        let gutter = |column: usize| if column == 0 || panels[0].y.names() == 0 { labels } else { 0 };
        let right = |column: usize| {
            let asides = panels.get(column).into_iter().flat_map(|panel| &panel.asides).map(|(_, text)| text);
            widest(asides) + 2 * MARGIN
        };
        let around: u32 = (0..sheet.columns).map(|column| gutter(column) + right(column)).sum();
        let (width, mut rest) =
            ((sheet.size.0.saturating_sub(MARGIN + around) / sheet.columns as u32).max(20), area.clone());
        for (column, (panel, y)) in panels.iter().zip(ys).enumerate() {
            let (own, others) = rest.split_horizontally(self.zoomed(gutter(column) + width + right(column)));
            rest = others;
            let x = level(&panel.x, width);
            let mut plot = ChartBuilder::on(&own)
                .margin_top(self.zoomed(above))
                .margin_right(self.zoomed(right(column)))
                .margin_bottom(self.zoomed(4))
                .x_label_area_size(self.zoomed(BELOW_PANEL - 4))
                .y_label_area_size(self.zoomed(gutter(column)))
                .build_cartesian_2d(x.clone(), y.clone())?;
            plot.configure_mesh()
                .light_line_style(TRANSPARENT)
                .bold_line_style(self.stroke(GRID, 1))
                .axis_style(self.stroke(FRAME, 1))
                .set_all_tick_mark_size(self.zoomed(3))
                .label_style(TextRole::Label.style(self.zoom))
                .x_label_formatter(&|&value| x.label_at(value))
                .y_label_formatter(&|&value| y.label_at(value))
                .x_desc(fitted(x.label(), TextRole::Label, width + 4 * MARGIN))
                .y_desc(fitted(y.label(), TextRole::Label, height + 2 * above))
                .draw()?;
            self.content(panel, width, &|point| plot.backend_coord(point))?;
        }
        Ok(())
    }

    /// A panel's marks, and the text that belongs to them.
    fn content(&self, panel: &Panel, width: u32, place: &dyn Fn(&Xy) -> Pixel) -> Drawn<B> {
        let path = |points: &[Xy], pen: &Pen, width| {
            let mut points: Vec<_> = points.iter().map(place).collect();
            points.dedup();
            self.root.draw(&PathElement::new(points, self.stroke(pen.colour, width)))
        };
        panel.marks.iter().try_for_each(|mark| match mark {
            ChartMark::Line(points, pen) => path(points, pen, 2),
            ChartMark::Rule(ends, pen) => path(ends, pen, 1),
            ChartMark::Marker(at, pen) => self.marker(place(at), *pen, 4, 1.0),
            ChartMark::Dot(at, pen, opacity) => self.marker(place(at), *pen, 2, *opacity),
            ChartMark::Bar(corners, pen) => {
                self.root.draw(&Rectangle::new(corners.each_ref().map(place), pen.colour.filled()))
            }
        })?;
        let ((west, east), (_, north)) = (panel.x.ends(), panel.y.ends());
        let ((left, top), right) = (place(&(west, north)), place(&(east, north)).0);
        let title = fitted(&panel.title, TextRole::Heading, width + MARGIN);
        self.text(&title, TextRole::Heading, HPos::Left, (left, top - self.zoomed(10)))?;
        for (row, text) in &panel.asides {
            self.text(text, TextRole::Note, HPos::Left, (right + self.zoomed(GAP), place(&(east, *row)).1))?;
        }
        // Each tag goes above its point, unless an earlier one is in the way.
        let mut taken: Vec<(Pixel, i32)> = Vec::new();
        for (point, text) in &panel.tags {
            let text = fitted(text, TextRole::Note, width / 2);
            let ((x, y), half) = (place(point), self.zoomed(TextRole::Note.width(&text) / 2 + 2));
            let at = (x.min(right - half).max(left + half), y - self.zoomed(12));
            if taken
                .iter()
                .all(|(other, its)| (other.0 - at.0).abs() > its + half || (other.1 - at.1).abs() > self.zoomed(11))
            {
                taken.push((at, half));
                self.text(&text, TextRole::Note, HPos::Center, at)?;
            }
        }
        Ok(())
    }

    fn text(&self, text: &str, role: TextRole, align: HPos, at: Pixel) -> Drawn<B> {
        let style = role.style(self.zoom).pos(Pos::new(align, VPos::Center));
        if text.is_empty() { Ok(()) } else { self.root.draw_text(text, &style, at) }
    }

    fn marker(&self, at: Pixel, pen: Pen, radius: u32, opacity: f64) -> Drawn<B> {
        let radius = self.zoomed(radius).max(2);
        self.shape(at, pen.shape, radius, pen.colour.mix(opacity).filled())?;
        if pen.hollow { self.shape(at, pen.shape, radius / 2, WHITE.filled()) } else { Ok(()) }
    }

    fn shape(&self, (x, y): Pixel, shape: MarkerShape, radius: i32, style: ShapeStyle) -> Drawn<B> {
        let (side, tip) = (radius * 7 / 8, radius * 5 / 4);
        let corners = match shape {
            MarkerShape::Circle => return self.root.draw(&Circle::new((x, y), radius, style)),
            MarkerShape::Square => vec![(-side, -side), (side, -side), (side, side), (-side, side)],
            MarkerShape::Triangle => vec![(0, -tip), (tip, side), (-tip, side)],
            MarkerShape::Wedge => vec![(0, tip), (tip, -side), (-tip, -side)],
            MarkerShape::Diamond => vec![(0, -tip), (tip, 0), (0, tip), (-tip, 0)],
        };
        self.root.draw(&Polygon::new(corners.into_iter().map(|(dx, dy)| (x + dx, y + dy)).collect::<Vec<_>>(), style))
    }
}
