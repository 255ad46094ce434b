//! The one look of every chart. The colours are Okabe and Ito's, which colour-blind readers can
//! tell apart, and each has a marker of its own for print in grey.

use plotters::style::RGBColor;

/// A chart's width, in an SVG's pixels.
pub(super) const WIDTH: i32 = 760;

/// How many series can have a colour of their own.
pub(in crate::report) const DISTINCT: usize = COLOURS.len();

pub(super) const GRID: RGBColor = RGBColor(0xe6, 0xe9, 0xec);
pub(super) const FRAME: RGBColor = RGBColor(0x9a, 0xa2, 0xab);
const DARK: RGBColor = RGBColor(0x1c, 0x21, 0x28);
const FAINT: RGBColor = RGBColor(0x59, 0x63, 0x6e);

const COLOURS: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x00, 0x00, 0x00),
];

/// The ends of the ramp that many series share. It runs from dark to light, so it needs no hue.
const RAMP: [[f64; 3]; 2] = [[8.0, 40.0, 110.0], [240.0, 180.0, 40.0]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Circle,
    Square,
    Triangle,
    Diamond,
    Wedge,
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::report) struct Ink {
    pub(super) colour: RGBColor,
    pub(super) shape: Shape,
}

impl Ink {
    pub const BASELINE: Self = Self { colour: FAINT, shape: Shape::Diamond };
    /// For what is not singled out.
    pub const MUTED: Self = Self { colour: RGBColor(0xb4, 0xba, 0xc1), shape: Shape::Circle };
    pub const LOWER: Self = Self { colour: COLOURS[0], shape: Shape::Circle };
    pub const HIGHER: Self = Self { colour: COLOURS[1], shape: Shape::Square };

    /// The ink of series `index` out of `count`.
    pub fn of(index: usize, count: usize) -> Self {
        let shape = [Shape::Circle, Shape::Square, Shape::Triangle, Shape::Diamond, Shape::Wedge][index % 5];
        if count <= DISTINCT {
            return Self { colour: COLOURS[index], shape };
        }
        let along = index as f64 / (count - 1) as f64;
        let [red, green, blue] = [0, 1, 2].map(|it| (RAMP[0][it] + along * (RAMP[1][it] - RAMP[0][it])) as u8);
        Self { colour: RGBColor(red, green, blue), shape }
    }

    /// The same colour with a round marker.
    pub fn round(self) -> Self {
        Self { shape: Shape::Circle, ..self }
    }

    /// The ink of a bar, whose legend entry is a square.
    pub fn solid(self) -> Self {
        Self { shape: Shape::Square, ..self }
    }
}

/// What a piece of text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    Title,
    Note,
    Heading,
    Label,
}

impl Role {
    /// The height of a line.
    pub fn height(self) -> i32 {
        if self == Self::Title { 20 } else { 15 }
    }

    pub fn colour(self) -> RGBColor {
        if self == Self::Note { FAINT } else { DARK }
    }

    /// The font's size, in an SVG's pixels.
    pub fn size(self) -> f32 {
        if self == Self::Title { 14.0 } else { 11.0 }
    }

    pub fn is_bold(self) -> bool {
        matches!(self, Self::Title | Self::Heading)
    }
}
