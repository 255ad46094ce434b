//! The one look of every chart. The colours are safe for colour-blind readers (Okabe and Ito's, then Tol's), and each
//! series has a marker of its own for print in grey.

use std::sync::Once;

use plotters::style::{FontDesc, FontFamily, FontStyle, RGBColor, TextStyle, register_font};

pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xec);
pub(super) const FRAME: RGBColor = RGBColor(0x9a, 0xa2, 0xab);
const DARK: RGBColor = RGBColor(0x1c, 0x21, 0x28);
const FAINT: RGBColor = RGBColor(0x59, 0x63, 0x6e);

const COLOURS: [u32; 9] = [0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x332288, 0x882255, 0x999933];

/// For the parts of a whole. They are paler than any variant's colour, so that none is taken for a variant.
const FILLS: [u32; 7] = [0x77aadd, 0xee8866, 0xeedd88, 0x44bb99, 0xffaabb, 0xcccccc, 0xbbcc33];

/// plotters sizes a font by the height of its line, which it takes to be this many ems.
pub(super) const LINE_HEIGHT: f64 = 1.24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MarkerShape {
    Circle,
    Square,
    Triangle,
    Diamond,
    Wedge,
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::report) struct Pen {
    pub(super) colour: RGBColor,
    pub(super) shape: MarkerShape,
    pub(super) hollow: bool,
}

fn rgb(code: u32) -> RGBColor {
    let [_, red, green, blue] = code.to_be_bytes();
    RGBColor(red, green, blue)
}

impl Pen {
    pub const BASELINE: Self = Self { colour: FAINT, shape: MarkerShape::Diamond, hollow: false };
    /// For what is not singled out.
    pub const MUTED: Self = Self { colour: RGBColor(0xb4, 0xba, 0xc1), shape: MarkerShape::Circle, hollow: false };

    /// The pen of series `index`. No two of the first ninety are alike.
    pub fn of(index: usize) -> Self {
        Self { colour: rgb(COLOURS[index % COLOURS.len()]), shape: MarkerShape::Circle, hollow: false }.turned(index)
    }

    /// The pen of one of the `count` points of a sweep: a lighter shade, and another marker.
    pub fn for_point(self, point: usize, count: usize) -> Self {
        let lighter = |part: u8| part + (f64::from(255 - part) * 0.45 * point as f64 / count as f64) as u8;
        let RGBColor(red, green, blue) = self.colour;
        Self { colour: RGBColor(lighter(red), lighter(green), lighter(blue)), ..self.turned(point) }
    }

    /// The pen of part `index` of a stacked bar.
    pub fn fill(index: usize) -> Self {
        Self { colour: rgb(FILLS[index % FILLS.len()]), shape: MarkerShape::Square, hollow: false }
    }

    /// The marker `steps` further on: five solid ones, then the same five hollow.
    fn turned(self, steps: usize) -> Self {
        use MarkerShape::{Circle, Diamond, Square, Triangle, Wedge};
        let marker = (self.shape as usize + 5 * usize::from(self.hollow) + steps) % 10;
        Self { shape: [Circle, Square, Triangle, Diamond, Wedge][marker % 5], hollow: marker >= 5, ..self }
    }
}

/// The built-in font, so that no machine needs one.
pub(super) fn font_file(bold: bool) -> &'static [u8] {
    if bold { dejavu::sans::bold() } else { dejavu::sans::regular() }
}

/// What a piece of text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TextRole {
    Title,
    Note,
    Heading,
    Label,
}

impl TextRole {
    /// The height of a line, in an SVG's pixels.
    pub fn height(self) -> u32 {
        if self == Self::Title { 20 } else { 15 }
    }

    pub fn style(self, zoom: f64) -> TextStyle<'static> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            for (style, bold) in [(FontStyle::Normal, false), (FontStyle::Bold, true)] {
                assert!(
                    register_font(FontFamily::SansSerif.as_str(), style, font_file(bold)).is_ok(),
                    "a built-in font"
                );
            }
        });
        let size = if self == Self::Title { 14.0 } else { 11.0 };
        let weight = if matches!(self, Self::Title | Self::Heading) { FontStyle::Bold } else { FontStyle::Normal };
        let font = FontDesc::new(FontFamily::SansSerif, size * LINE_HEIGHT * zoom, weight);
        font.color(if self == Self::Note { &FAINT } else { &DARK })
    }

    /// The width of `text`, in an SVG's pixels. A viewer draws a wide letter that the font lacks a whole em wide.
    pub fn width(self, text: &str) -> u32 {
        let wide = text.chars().filter(|&letter| unicode_width::UnicodeWidthChar::width(letter) == Some(2)).count();
        self.style(1.0).font.box_size(text).map_or(0, |(width, _)| width) + 5 * wide as u32
    }
}
