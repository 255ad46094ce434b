//! Measures text, and paints it into a PNG's pixels. The font is built in, so no machine needs one.
//!
//! plotters' own bitmap text drops each letter's side bearing and outlines it anew at every use.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, GlyphId, PxScaleFont, ScaleFont};
use plotters::style::text_anchor::HPos;
use rustc_hash::FxHashMap;
use unicode_width::UnicodeWidthChar;

use super::layout::Text;
use super::theme::Role;

/// A letter can start at this many places within a pixel.
const PHASES: i32 = 4;

/// How far below the middle of a line its letters stand, in ems.
const DROP: f32 = 0.33;

static FONTS: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold()].map(|it| FontRef::try_from_slice(it).expect("a built-in font"))
});

fn font(role: Role, zoom: u32) -> PxScaleFont<&'static FontRef<'static>> {
    let font = &FONTS[usize::from(role.is_bold())];
    let height_in_ems = font.height_unscaled() / font.units_per_em().unwrap_or(1.0);
    font.as_scaled(role.size() * zoom as f32 * height_in_ems)
}

/// Each letter's glyph and advance. A viewer draws a wide letter that the font lacks a whole em wide.
fn glyphs(text: &str, role: Role, zoom: u32) -> impl Iterator<Item = (GlyphId, f32)> {
    let font = font(role, zoom);
    text.chars().map(move |letter| {
        let glyph = font.glyph_id(letter);
        (glyph, if letter.width() == Some(2) { role.size() * zoom as f32 } else { font.h_advance(glyph) })
    })
}

/// The width of `text` in an SVG's pixels.
pub(super) fn width(text: &str, role: Role) -> i32 {
    glyphs(text, role, 1).map(|(_, advance)| advance).sum::<f32>().ceil() as i32
}

/// The pixels that a glyph covers, from its origin, and how much of each.
fn coverage(role: Role, zoom: u32, glyph: GlyphId, phase: i32) -> Vec<(i32, i32, f32)> {
    let (font, mut covered) = (font(role, zoom), Vec::new());
    let placed = glyph.with_scale_and_position(font.scale(), (phase as f32 / PHASES as f32, 0.0));
    if let Some(outline) = font.outline_glyph(placed) {
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, share| covered.push((corner.x as i32 + x as i32, corner.y as i32 + y as i32, share)));
    }
    covered.retain(|&(_, _, share)| share > 0.01);
    covered
}

/// Paints `texts` over RGB `pixels`, whose rows are `row` pixels long.
pub(super) fn paint(texts: &[Text], zoom: u32, pixels: &mut [u8], row: i32) {
    let mut known = FxHashMap::default();
    for &Text { ref text, at, align, role, turned } in texts {
        let length: f32 = glyphs(text, role, zoom).map(|(_, advance)| advance).sum();
        let mut pen = match align {
            HPos::Left => 0.0,
            HPos::Center => -length / 2.0,
            HPos::Right => -length,
        };
        let (colour, drop) = (role.colour(), (role.size() * zoom as f32 * DROP) as i32);
        for (glyph, advance) in glyphs(text, role, zoom) {
            let fine = (pen * PHASES as f32).round() as i32;
            let (start, phase) = (fine.div_euclid(PHASES), fine.rem_euclid(PHASES));
            let covered = known.entry((role, glyph, phase)).or_insert_with(|| coverage(role, zoom, glyph, phase));
            for &(along, down, share) in &*covered {
                let (dx, dy) = if turned { (down + drop, -start - along) } else { (start + along, down + drop) };
                let (x, y) = (at.0 * zoom as i32 + dx, at.1 * zoom as i32 + dy);
                let first = ((0..row).contains(&x) && y >= 0).then(|| 3 * (y * row + x) as usize);
                let Some(pixel) = first.and_then(|first| pixels.get_mut(first..first + 3)) else { continue };
                for (old, new) in pixel.iter_mut().zip([colour.0, colour.1, colour.2]) {
                    *old = (f32::from(*old) + share.min(1.0) * (f32::from(new) - f32::from(*old))) as u8;
                }
            }
            pen += advance;
        }
    }
}
