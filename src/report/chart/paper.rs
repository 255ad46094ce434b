//! The size of a chart, and whether it carries its own title.

use std::str::FromStr;

/// An SVG's pixels in an inch.
const PIXELS_PER_INCH: f64 = 96.0;

/// A chart's width, and perhaps its height, in an SVG's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaperSize {
    pub(super) width: f64,
    /// By default, what the chart's rows and panels need.
    pub(super) height: Option<f64>,
}

impl Default for PaperSize {
    fn default() -> Self {
        Self { width: 760.0, height: None }
    }
}

impl FromStr for PaperSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let usage =
            || "expected a width, or WIDTHxHEIGHT, in in, cm, mm, pt or px, such as 3.3x2.2in or 8.4cm".to_owned();
        let mut text = text.to_lowercase().replace('×', "x").replace("px", "u");
        text.retain(|letter| !letter.is_whitespace());
        let units = [("in", 1.0), ("cm", 2.54), ("mm", 25.4), ("pt", 72.0), ("u", PIXELS_PER_INCH)];
        let unit_of = |text: &str| units.into_iter().find(|(name, _)| text.ends_with(name));
        let length = |part: &str| {
            let (name, per_inch) = unit_of(part).or(unit_of(&text)).ok_or_else(usage)?;
            let inches = part.strip_suffix(name).unwrap_or(part).parse::<f64>().map_err(|_| usage())? / per_inch;
            let fits = (1.0..=40.0).contains(&inches);
            fits.then_some(inches * PIXELS_PER_INCH).ok_or_else(|| "each side must be from 1 to 40 inches".to_owned())
        };
        let (width, height) =
            text.split_once('x').map_or((text.as_str(), None), |(width, height)| (width, Some(height)));
        Ok(Self { width: length(width)?, height: height.map(length).transpose()? })
    }
}

/// How a chart is set on the page.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct Paper {
    /// The width, or WIDTHxHEIGHT, such as 3.3x2.2in or 8.4cm [default: 760px, and the height that each chart needs]
    #[arg(long, value_name = "SIZE")]
    pub size: Option<PaperSize>,
    /// Leave out the title and the note under it, for a figure that gets a caption
    #[arg(long)]
    pub no_titles: bool,
}

impl Paper {
    /// What tells a file on this paper from one on the usual: its size in points, and whether it has titles.
    pub(in crate::report) fn suffix(self) -> String {
        let sides = self.size.into_iter().flat_map(|size| [Some(size.width), size.height]).flatten();
        let sides: Vec<_> = sides.map(|pixels| format!("{:.0}", pixels * super::POINTS_PER_PIXEL)).collect();
        let size = if sides.is_empty() { String::new() } else { format!("-{}pt", sides.join("x")) };
        size + if self.no_titles { "-untitled" } else { "" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_type_them() {
        for text in ["4x2in", "4in x 2in", "4IN×144pt", "384x192px", "384pxx2in"] {
            assert_eq!(text.parse(), Ok(PaperSize { width: 384.0, height: Some(192.0) }), "{text}");
        }
        assert_eq!("2.54cm".parse(), Ok(PaperSize { width: 96.0, height: None }));
        for text in ["", "4x2", "4xin", "0in", "NaNin", "900in", "1x2x3in"] {
            assert!(text.parse::<PaperSize>().is_err(), "{text}");
        }
    }
}
