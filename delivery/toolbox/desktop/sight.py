"""Pictures of the screen, and the words in them."""

import io
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image, ImageGrab, ImageOps

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop import needs

Box = Sequence[int]  # left, top, width, height

_LARGEST_PNG = 3 << 20  # some models' APIs refuse 5 MB of base64
_SCALE = 2  # Tesseract misses text at a screen's size
_OCR_SECONDS = 90


@dataclass(frozen=True)
class Word:
    text: str
    box: Box
    confidence: int


def holds(box: Box, x: int, y: int) -> bool:
    return 0 <= x - box[0] < box[2] and 0 <= y - box[1] < box[3]


def grab(size: tuple[int, int], box: Box | None) -> tuple[Image.Image, Box]:
    """The picture, with one pixel for each of the pointer's, and the part of the screen that it shows."""
    image = ImageGrab.grab(xdisplay=os.environ["DISPLAY"] if sys.platform == "linux" else None).convert("RGB")
    if image.size != size:
        image = image.resize(size)
    if not box:
        return image, (0, 0, *size)
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[0] + box[2], size[0]), min(box[1] + box[3], size[1])
    if right <= left or bottom <= top:
        raise DeliveryError("That window is off the screen.")
    return image.crop((left, top, right, bottom)), (left, top, right - left, bottom - top)


def encoded(image: Image.Image) -> tuple[bytes, str]:
    image.save(file := io.BytesIO(), "png", compress_level=1)
    if file.tell() <= _LARGEST_PNG:
        return file.getvalue(), "png"
    image.save(file := io.BytesIO(), "jpeg", quality=85)
    return file.getvalue(), "jpeg"


def lines(image: Image.Image, shown: Box, *, as_page: bool = False) -> list[list[Word]]:
    """The words, by the line, with their places on the screen.

    Read as scattered text, a label can merge with its field's outline; read as a page, others are lost.
    """
    for lack in needs.program(os.environ, "tesseract", "OCR"):
        raise DeliveryError(lack.cause, lack.fix)
    import pytesseract

    os.environ.setdefault("OMP_THREAD_LIMIT", "1")  # its threads only wait for each other
    large = ImageOps.grayscale(image).resize((image.width * _SCALE, image.height * _SCALE))
    large.format = "PPM"  # what it is handed over in; the usual PNG takes long to write
    languages = "+".join(
        sorted(set(pytesseract.get_languages()) - {"osd"}, key=lambda name: name != "eng")[:3]
    )
    # Sauvola's threshold is local: one for the whole screen loses the text of a window on a dark desktop.
    options = f"--psm {6 if as_page else 11} -c thresholding_method=2"
    table = pytesseract.image_to_data(large, languages, options, timeout=_OCR_SECONDS)
    found: dict[Any, list[Word]] = {}
    for row in table.splitlines()[1:]:
        *line, _, left, top, width, height, confidence, text = row.split("\t")
        if text.strip():
            x, y, w, h = (int(each) // _SCALE for each in (left, top, width, height))
            word = Word(text, (shown[0] + x, shown[1] + y, w, h), round(float(confidence)))
            found.setdefault(tuple(line), []).append(word)
    return list(found.values())
