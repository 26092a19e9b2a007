//! SVG to PNG, with no system library.

use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg::{self, Font, FontData, FontKey, FontResolver, FontdbResolver, fontdb},
};
use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock, Mutex},
};

/// Pixels for each unit of the SVG: enough for a projector or a dense screen.
pub(crate) const SCALE: f32 = 2.0;
/// A figure that would have more pixels than this is drawn at a smaller scale.
const MOST_PIXELS: f32 = 64e6;

/// The embedded fonts, and behind them the system's, for the scripts that DejaVu lacks.
static FONTS: LazyLock<FontdbResolver> = LazyLock::new(|| {
    FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        for font in [dejavu::sans::regular(), dejavu::sans::bold(), dejavu::sans_mono::regular()] {
            fonts.load_font_source(fontdb::Source::Binary(Arc::new(font)));
        }
        fonts.set_serif_family("DejaVu Sans");
        fonts.set_sans_serif_family("DejaVu Sans");
        fonts.set_monospace_family("DejaVu Sans Mono");

        // The first font with a glyph draws it, so the plain sans-serif ones go first.
        let mut system = fontdb::Database::new();
        system.load_system_fonts();
        let mut faces: Vec<_> = system.faces().cloned().collect();
        faces.sort_by_key(|face| {
            let name = face.post_script_name.clone();
            let is_plain = name.contains("Sans") && !name.contains("Mono");
            (face.weight != fontdb::Weight::NORMAL, !is_plain, !name.contains("CJKsc"), name)
        });
        for face in faces {
            fonts.push_face_info(face);
        }
        fonts
    })
});

/// A figure with its text set, from which pixels or a page of a PDF can be made.
pub(crate) struct Typeset {
    pub(super) tree: usvg::Tree,
    /// The characters that no font has. Each is drawn as a box.
    pub missing: BTreeSet<char>,
}

impl Typeset {
    pub fn new(svg: &str) -> Result<Self, String> {
        let fonts = Watched::default();
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)
            .map_err(|error| error.to_string())?;
        let missing = fonts.missing.lock().map(|missing| missing.clone()).unwrap_or_default();
        Ok(Self { tree, missing })
    }

    pub fn png(&self, scale: f32) -> Result<Vec<u8>, String> {
        let (width, height) = (self.tree.size().width(), self.tree.size().height());
        let scale = scale.min((MOST_PIXELS / (width * height)).sqrt());
        let mut pixels = Pixmap::new((width * scale).ceil() as u32, (height * scale).ceil() as u32)
            .ok_or("it has no area")?;
        resvg::render(&self.tree, Transform::from_scale(scale, scale), &mut pixels.as_mut());
        pixels.encode_png().map_err(|error| error.to_string())
    }
}

/// [`FONTS`], with a note of each character that they lack.
#[derive(Default)]
struct Watched {
    missing: Mutex<BTreeSet<char>>,
}

impl FontResolver for Watched {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        FONTS.select_font(font)
    }

    fn select_fallback(&self, char: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        let found = FONTS.select_fallback(char, font, used);
        if let (None, Ok(mut missing)) = (found, self.missing.lock()) {
            missing.insert(char);
        }
        found
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        FONTS.load(key)
    }
}
