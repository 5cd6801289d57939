"""A message as it arrives: in batches, masked, and less any end that may yet turn out to be a secret."""

import math
import re
from collections.abc import Collection

from delivery.evidence.masking import mask
from delivery.evidence.terminal import plain

_BATCH_SECONDS = 0.15
_SHORT, _LONG = 200, 20_000  # characters
_MOST_STEPS_BACK = 10
_GAP = r"[\s\u3001\u3002\uff0c]"  # Chinese and Japanese have only commas and full stops
# After one of these a secret may have spaces in it, and so is known for one only at the end of its line.
_ANNOUNCING = r"(?i)pass|secret|token|key|auth|cookie"
_KEY_BLOCK = "-----BEGIN"


class Pieces:
    def __init__(self, secrets: Collection[str]) -> None:
        self._secrets = secrets
        self._heard = self._shown = ""
        self._shown_at = -math.inf

    def add(self, piece: str, now: float) -> str:
        """What there is to show now, which is often nothing."""
        self._heard += piece
        if not piece or now < self._shown_at + _BATCH_SECONDS * max(1, len(self._heard) / _LONG):
            return ""
        if len(self._heard) > _SHORT:  # a look reads it all, so even fruitless ones get rarer as it grows
            self._shown_at = now
        safe = mask(self._settled(plain(self._heard)), self._secrets)
        if safe == self._shown or not safe.startswith(self._shown):
            return ""
        new, self._shown, self._shown_at = safe.removeprefix(self._shown), safe, now
        return new

    def _settled(self, text: str, steps_back: int = 0) -> str:
        """The start of the text that is masked in the same way whatever follows."""
        if steps_back > _MOST_STEPS_BACK:
            return ""  # it repeats a secret's first word; the whole message will show it
        words = re.match(f"(?s).*{_GAP}", text.partition(_KEY_BLOCK)[0])
        text = words[0] if words else ""
        line = text.rfind("\n") + 1
        if (name := re.search(_ANNOUNCING, text[line:])) and re.search("[:=\"']", text[line + name.end() :]):
            return self._settled(text[: line + name.start()], steps_back + 1)
        for secret in self._secrets:
            for gap in re.finditer(_GAP, secret):
                if text.endswith(begun := secret[: gap.end()]):
                    return self._settled(text.removesuffix(begun), steps_back + 1)
        return text
