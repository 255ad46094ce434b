//! A plotters backend that writes one page of PDF, with text that can be selected and the font embedded.

use std::collections::BTreeMap;
use std::convert::Infallible;

use ab_glyph::{Font, FontRef, GlyphId};
use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Name, Pdf, Rect, Ref, Str};
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontStyle,
};
use subsetter::GlyphRemapper;

use super::theme::{LINE_HEIGHT, font_file};

/// The control points of a quarter circle are this many radii from its ends.
const QUARTER_CIRCLE: f32 = 0.5523;

/// The height of a capital, in ems.
const CAPITAL: f32 = 0.73;

const IDENTITY: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

type Painted = Result<(), DrawingErrorKind<Infallible>>;

/// A font, and the part of it that the page uses.
struct UsedFont {
    name: Name<'static>,
    file: &'static [u8],
    font: FontRef<'static>,
    numbers: GlyphRemapper,
    letters: BTreeMap<u16, char>,
}

impl UsedFont {
    fn new(name: &'static [u8], bold: bool) -> Self {
        let (file, numbers) = (font_file(bold), GlyphRemapper::new());
        let font = FontRef::try_from_slice(file).expect("a built-in font");
        Self { name: Name(name), file, font, numbers, letters: BTreeMap::new() }
    }

    /// A glyph's width, in ems.
    fn advance(&self, glyph: GlyphId) -> f32 {
        self.font.h_advance_unscaled(glyph) / self.font.units_per_em().unwrap_or(1.0)
    }

    /// Writes the font as five objects, the first of which is `first`.
    fn embed(&self, pdf: &mut Pdf, first: i32) {
        let [font, glyphs, descriptor, file, unicode] = std::array::from_fn(|it| Ref::new(first + it as i32));
        pdf.type0_font(font)
            .base_font(self.name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(glyphs)
            .to_unicode(unicode);
        pdf.cid_font(glyphs)
            .subtype(CidFontType::Type2)
            .base_font(self.name)
            .system_info(IDENTITY)
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, self.numbers.remapped_gids().map(|glyph| 1000.0 * self.advance(GlyphId(glyph))));
        pdf.font_descriptor(descriptor)
            .name(self.name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(-1100.0, -500.0, 2000.0, 1250.0))
            .italic_angle(0.0)
            .ascent(928.0)
            .descent(-236.0)
            .cap_height(1000.0 * CAPITAL)
            .stem_v(90.0)
            .font_file2(file);
        let subset = subsetter::subset(self.file, 0, &self.numbers).expect("a built-in font");
        pdf.stream(file, &subset).pair(Name(b"Length1"), subset.len() as i32);
        let mut letters = UnicodeCmap::new(Name(b"Letters"), IDENTITY);
        self.letters.iter().for_each(|(&number, &letter)| letters.pair(number, letter));
        pdf.cmap(unicode, &letters.finish());
    }
}

pub(super) struct PdfPage {
    pixels: (u32, u32),
    /// The page's size, in points.
    page: Rect,
    content: Content,
    /// Regular, then bold.
    fonts: [UsedFont; 2],
}

/// A colour over white. Pale dots need no transparency then, which some publishers refuse.
fn opaque(colour: BackendColor) -> [f32; 3] {
    <[u8; 3]>::from(colour.rgb).map(|part| 1.0 - colour.alpha as f32 * (1.0 - f32::from(part) / 255.0))
}

impl PdfPage {
    pub fn new(pixels: (u32, u32), (width, height): (f32, f32)) -> Self {
        let mut content = Content::new();
        content.transform([width / pixels.0 as f32, 0.0, 0.0, -height / pixels.1 as f32, 0.0, height]);
        let fonts = [UsedFont::new(b"CHARTR+DejaVuSans", false), UsedFont::new(b"CHARTB+DejaVuSans-Bold", true)];
        Self { pixels, page: Rect::new(0.0, 0.0, width, height), content, fonts }
    }

    pub fn finish(self) -> Vec<u8> {
        let (mut pdf, [catalog, pages, page, content]) = (Pdf::new(), [1, 2, 3, 4].map(Ref::new));
        let fonts = || self.fonts.iter().filter(|font| !font.letters.is_empty()).zip([5, 10]);
        pdf.catalog(catalog).pages(pages);
        pdf.pages(pages).kids([page]).count(1);
        pdf.page(page)
            .parent(pages)
            .media_box(self.page)
            .contents(content)
            .resources()
            .fonts()
            .pairs(fonts().map(|(font, first)| (font.name, Ref::new(first))));
        fonts().for_each(|(font, first)| font.embed(&mut pdf, first));
        pdf.stream(content, &self.content.finish());
        pdf.finish()
    }

    /// Fills or strokes the path that `trace` makes.
    fn paint(&mut self, style: &impl BackendStyle, fill: bool, trace: impl FnOnce(&mut Content)) -> Painted {
        let ([red, green, blue], content) = (opaque(style.color()), &mut self.content);
        if style.color().alpha > 0.0 && fill {
            trace(content.set_fill_rgb(red, green, blue));
            content.fill_nonzero();
        } else if style.color().alpha > 0.0 {
            trace(content.set_stroke_rgb(red, green, blue).set_line_width(style.stroke_width() as f32));
            content.stroke();
        }
        Ok(())
    }

    fn polyline(
        &mut self,
        points: impl IntoIterator<Item = BackendCoord>,
        style: &impl BackendStyle,
        fill: bool,
    ) -> Painted {
        let mut points = points.into_iter().map(|(x, y)| (x as f32, y as f32));
        let Some((x, y)) = points.next() else { return Ok(()) };
        self.paint(style, fill, |content| {
            _ = points.fold(content.move_to(x, y), |content, (x, y)| content.line_to(x, y))
        })
    }
}

impl DrawingBackend for &mut PdfPage {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        self.pixels
    }

    fn ensure_prepared(&mut self) -> Painted {
        Ok(())
    }

    fn present(&mut self) -> Painted {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Painted {
        self.draw_rect((x, y), (x + 1, y + 1), &colour, true)
    }

    fn draw_line<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S) -> Painted {
        self.polyline([from, to], style, false)
    }

    fn draw_rect<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S, fill: bool) -> Painted {
        self.polyline([from, (to.0, from.1), to, (from.0, to.1), from], style, fill)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, path: I, style: &S) -> Painted {
        self.polyline(path, style, false)
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Painted {
        self.polyline(corners, style, true)
    }

    fn draw_circle<S: BackendStyle>(&mut self, centre: BackendCoord, radius: u32, style: &S, fill: bool) -> Painted {
        let (x, y, radius, bend) = (centre.0 as f32, centre.1 as f32, radius as f32, QUARTER_CIRCLE);
        self.paint(style, fill, |content| {
            content.move_to(x + radius, y);
            for (dx, dy) in [(radius, 0.0), (0.0, radius), (-radius, 0.0), (0.0, -radius)] {
                content.cubic_to(
                    x + dx - bend * dy,
                    y + dy + bend * dx,
                    x - dy + bend * dx,
                    y + dx + bend * dy,
                    x - dy,
                    y + dx,
                );
            }
        })
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, (x, y): BackendCoord) -> Painted {
        let font = &mut self.fonts[usize::from(matches!(style.style(), FontStyle::Bold))];
        let (mut encoded, mut width, size) = (Vec::new(), 0.0, (style.size() / LINE_HEIGHT) as f32);
        for letter in text.chars() {
            let glyph = font.font.glyph_id(letter);
            let number = font.numbers.remap(glyph.0);
            font.letters.insert(number, letter);
            encoded.extend(number.to_be_bytes());
            width += size * font.advance(glyph);
        }
        let along = -width
            * match style.anchor().h_pos {
                HPos::Left => 0.0,
                HPos::Center => 0.5,
                HPos::Right => 1.0,
            };
        let down = size
            * match style.anchor().v_pos {
                VPos::Top => CAPITAL,
                VPos::Center => CAPITAL / 2.0,
                VPos::Bottom => CAPITAL - 1.0,
            };
        let (cos, sin) = style.transform().transform(1, 0);
        let (cos, sin, [red, green, blue]) = (cos as f32, sin as f32, opaque(style.color()));
        let start = (x as f32 + along * cos - down * sin, y as f32 + along * sin + down * cos);
        if !text.is_empty() {
            self.content.set_fill_rgb(red, green, blue).begin_text().set_font(font.name, size);
            self.content.set_text_matrix([cos, sin, sin, -cos, start.0, start.1]).show(Str(&encoded)).end_text();
        }
        Ok(())
    }
}
