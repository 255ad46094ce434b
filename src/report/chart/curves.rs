//! Line charts of any data.

use super::{Chart, ChartAxis, ChartMark, Panel, Pen, Scale, Xy};

/// A curve with more points has no markers.
const MARKED_UP_TO: usize = 24;

/// Of more scattered points, each is only a dot.
const SCATTERED_UP_TO: usize = 100;

/// The most series that a legend names.
const NAMED: usize = 16;

/// A named series of points.
#[derive(Clone, Debug, Default)]
pub struct Curve {
    name: String,
    points: Vec<Xy>,
    /// Each is an x, then the ends of an interval in y.
    intervals: Vec<(f64, (f64, f64))>,
    scattered: bool,
    /// The pen of each point. By default all have the pen of the curve's position.
    pens: Vec<Pen>,
}

impl Curve {
    /// Points joined in the order given.
    pub fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name: name.into(), points: points.into_iter().collect(), ..Self::default() }
    }

    /// Points that are not joined.
    pub fn scattered(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { scattered: true, ..Self::new(name, points) }
    }

    /// Adds upright bars, each given as its x and its two ends.
    pub fn with_intervals(self, intervals: impl IntoIterator<Item = (f64, (f64, f64))>) -> Self {
        Self { intervals: intervals.into_iter().collect(), ..self }
    }

    /// Gives each point its own pen. The line takes the first.
    pub(in crate::report) fn with_pens(self, pens: impl IntoIterator<Item = Pen>) -> Self {
        Self { pens: pens.into_iter().collect(), ..self }
    }

    fn pen(&self, position: usize, point: usize) -> Pen {
        self.pens.get(point).or(self.pens.first()).copied().unwrap_or(Pen::of(position))
    }

    pub(in crate::report) fn xs(&self) -> impl Iterator<Item = f64> {
        self.points.iter().map(|point| point.0)
    }

    fn ys(&self) -> impl Iterator<Item = f64> {
        let heights = || self.points.iter().map(|point| point.1);
        let (least, most) = (heights().fold(f64::INFINITY, f64::min), heights().fold(0.0, f64::max));
        // An interval over two or three units can be vast. It runs off the panel, and does not flatten the curve.
        let ends =
            self.intervals.iter().flat_map(move |&(_, (low, high))| [low.max(least / 2.0), high.min(most * 2.0)]);
        heights().chain(ends)
    }
}

/// Curves on the axis `x`, and on whatever range of `y` they need.
pub(in crate::report) fn curve_panel(x: ChartAxis, y: Scale, curves: &[Curve]) -> Panel {
    let mut panel = Panel::new("", x, y.over(curves.iter().flat_map(Curve::ys)));
    for (index, curve) in curves.iter().enumerate() {
        let pen = curve.pen(index, 0);
        let shown = |&(x, y): &Xy| panel.x.shows(x) && panel.y.shows(y);
        let points: Vec<_> = curve.points.iter().copied().filter(shown).collect();
        panel.marks.extend(curve.intervals.iter().map(|&(x, (low, high))| ChartMark::Rule([(x, low), (x, high)], pen)));
        if !curve.scattered {
            panel.line(&points, pen);
        }
        if points.len() <= if curve.scattered { SCATTERED_UP_TO } else { MARKED_UP_TO } {
            let marked: Vec<_> = curve.points.iter().enumerate().filter(|(_, point)| points.contains(point)).collect();
            panel
                .marks
                .extend(marked.into_iter().map(|(number, &point)| ChartMark::Marker(point, curve.pen(index, number))));
        } else if curve.scattered {
            panel.cloud(points.into_iter(), 96, pen);
        }
    }
    panel
}

/// Names the curves. Of many, it names some at even steps.
pub(in crate::report) fn legend_of(curves: &[Curve]) -> Vec<(String, Pen)> {
    let named = curves.len().min(NAMED);
    let picks = (0..named).map(|step| step * (curves.len() - 1) / (named - 1).max(1));
    let entries = picks.map(|index| (curves[index].name.clone(), curves[index].pen(index, 0)));
    entries.filter(|(name, _)| !name.is_empty()).collect()
}

impl Chart {
    /// A line chart. Points that a scale cannot show are left out.
    pub fn lines(title: impl Into<String>, x: Scale, y: Scale, curves: &[Curve]) -> Self {
        let panel = curve_panel(x.over(curves.iter().flat_map(Curve::xs)), y, curves);
        Self::new(title, vec![panel], 1).with_legend(legend_of(curves))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_points_make_a_small_file_that_keeps_a_spike() {
        let points = || (0..200_000).map(|i| (f64::from(i), if i == 77_777 { 9.0 } else { f64::from(i % 7) }));
        let curves = [Curve::new("line", points()), Curve::scattered("dots", points())];
        let chart = Chart::lines("title", Scale::linear("x"), Scale::linear("y"), &curves);
        assert!(matches!(&chart.panels[0].marks[0], ChartMark::Line(kept, _) if kept.contains(&(77_777.0, 9.0))));
        assert!(chart.svg().len() < 150_000, "{}", chart.svg().len());
    }
}
