"""A seeded synthetic substitute for the 2001 paper's OCR dataset, which is not public."""

import string
from pathlib import Path

import matplotlib
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

CHARACTERS = string.digits + string.ascii_lowercase
FONT_PATTERNS = [
    "DejaVuSans.ttf",
    "DejaVuSans-*.ttf",
    "DejaVuSansMono*.ttf",
    "DejaVuSerif.ttf",
    "DejaVuSerif-*.ttf",
    "STIXGeneral*.ttf",
    "cmr10.ttf",
    "cmb10.ttf",
    "cmss10.ttf",
    "cmtt10.ttf",
]
CANVAS_SIZE = 56


def render_glyphs() -> list[list[Image.Image]]:
    """Render each character in Matplotlib's 20 text fonts, indexed by [character][font]."""
    font_directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
    paths = [path for pattern in FONT_PATTERNS for path in sorted(font_directory.glob(pattern))]
    fonts = [ImageFont.truetype(path, 36) for path in paths]

    def render_glyph(character: str, font: ImageFont.FreeTypeFont) -> Image.Image:
        image = Image.new("L", (CANVAS_SIZE, CANVAS_SIZE))
        ImageDraw.Draw(image).text(
            (CANVAS_SIZE / 2, CANVAS_SIZE / 2), character, 255, font, anchor="mm"
        )
        return image

    return [[render_glyph(character, font) for font in fonts] for character in CHARACTERS]


def simulate_scan(glyph: Image.Image, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Rotate, blur and threshold a glyph, crop it to its bounding box and resize it to 8 x 8."""
    image = glyph.rotate(rng.normal(0, 3), Image.Resampling.BILINEAR)
    grayscale = np.asarray(image.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 1.2))))
    binary = Image.fromarray(np.uint8(255) * (grayscale > grayscale.max() * rng.uniform(0.25, 0.6)))
    return np.asarray(binary.crop(binary.getbbox()).resize((8, 8), Image.Resampling.BOX)).ravel()


def make_ocr(n_samples: int, seed: int = 0) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return glyphs as rows of 64 grayscale pixels, and their indices in `CHARACTERS`."""
    rng = np.random.default_rng(seed)
    glyphs = render_glyphs()
    y = rng.integers(len(CHARACTERS), size=n_samples)
    font_indices = rng.integers(len(glyphs[0]), size=n_samples)
    X = np.array(
        [
            simulate_scan(glyphs[label][index], rng)
            for label, index in zip(y, font_indices, strict=True)
        ]
    )
    return X, y
