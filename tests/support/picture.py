"""The screen of a running Textual app, as text or as a PNG. Pictures need the DejaVu Sans Mono fonts."""

from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont
from rich.cells import cell_len, split_graphemes
from rich.style import Style

FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 20, 12, 24, 12


def screen_text(app):
    return "\n".join(strip.text.rstrip() for strip in app.screen._compositor.render_strips())


def save_picture(app, path):
    picture(app).save(path, optimize=True)


def picture(app):
    theme = app.theme_variables
    size = (app.size.width * CELL_WIDTH + 2 * MARGIN, app.size.height * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, theme["background"])
    draw = ImageDraw.Draw(image)
    glyphs = []  # drawn after every background, since some overhang their cell
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for text, style, _ in strip:
            style = style or Style()
            ink, paper = _rgb(style.color, theme["foreground"]), _rgb(style.bgcolor, theme["background"])
            if style.dim:
                ink = tuple((a + b) // 2 for a, b in zip(ink, paper, strict=True))
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            if not (width := cell_len(text) * CELL_WIDTH):
                continue
            draw.rectangle((x, y, x + width - 1, y + CELL_HEIGHT - 1), paper)
            for drawn, height in ((style.underline, CELL_HEIGHT - 2), (style.strike, CELL_HEIGHT // 2)):
                if drawn:
                    draw.line((x, y + height, x + width - 1, y + height), ink)
            for start, end, cells in split_graphemes(text)[0]:
                sign = text[start:end]
                glyphs.append(((x, y), sign, ink, _font(bool(style.bold), bool(style.italic), sign)))
                x += cells * CELL_WIDTH
    for place, character, ink, font in glyphs:
        if character != " ":
            draw.text(place, character, ink, font)
    return image


def _rgb(colour, default):
    return tuple(colour.get_truecolor()) if colour and not colour.is_default else ImageColor.getrgb(default)


@cache
def _font(bold, italic, character):
    lettered = character < "\u2190"  # arrows, frames and signs have only the regular shape
    variant = ("Bold" * bold + "Oblique" * italic) * lettered
    return _face(f"DejaVuSansMono{'-' if variant else ''}{variant}.ttf")


@cache
def _face(name):
    return ImageFont.truetype(name, FONT_SIZE)
