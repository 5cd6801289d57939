"""The worthiest lines that fit a budget, in the log's order, with every cut marked."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from delivery.evidence.lines import Line

_LEAST_WORTH = 0.01
# A gap this small costs about as much to show as to mark.
_SMALL_GAP = 48
_SHORTENED = 600
_LAST_TRIES = 40


def whole(lines: Sequence[Line], budget: int) -> str | None:
    """All the lines, if they fit."""
    if any(line.after_cut for line in lines) or sum(len(line.text) + 1 for line in lines) > budget:
        return None
    text = "".join(line.text + "\n" for line in lines)
    return text if len(text.encode()) <= budget else None


def select(lines: Sequence[Line], values: Sequence[float], budget: int) -> str:
    page = _Page(lines, budget)
    order = _candidates(lines, values, budget)
    places = _places(lines, values, order)

    def best(count: int) -> list[int]:
        # A repeated line stands where it is first worth showing, which keeps the first passage whole.
        least = values[order[count - 1]]
        return [next(place for place in places[index] if values[place] >= least) for index in order[:count]]

    count = bisect_left(range(1, len(order) + 1), True, key=lambda count: not page.fits(best(count)))
    chosen = best(count) if count else []
    for index in order[count + 1 : count + _LAST_TRIES]:
        if page.fits([*chosen, index]):
            chosen.append(index)
    if chosen:
        return page.render(chosen)
    # No room for a line and its marks: the start of the best line says more than marks would.
    return lines[order[0]].text[:budget].encode()[:budget].decode(errors="ignore") if order else ""


def _candidates(lines: Sequence[Line], values: Sequence[float], budget: int) -> list[int]:
    """Positions by falling worth, each text once, and no more than could ever fit."""
    best: dict[str, int] = {}
    size = 0
    for index in sorted(range(len(lines)), key=values.__getitem__, reverse=True):
        if values[index] < _LEAST_WORTH or size > 2 * budget:
            break
        if best.setdefault(lines[index].text.strip(), index) == index:
            size += min(len(lines[index].text) + 1, _SHORTENED // 4)
    return list(best.values())


def _places(lines: Sequence[Line], values: Sequence[float], order: Sequence[int]) -> dict[int, list[int]]:
    """For each candidate, the positions of its text that are worth more than all before them."""
    by_text: dict[str, list[int]] = {lines[index].text.strip(): [] for index in order}
    for index, line in enumerate(lines):
        found = by_text.get(line.text.strip())
        if found is not None and (not found or values[index] > values[found[-1]]):
            found.append(index)
    return {index: by_text[lines[index].text.strip()] for index in order}


class _Page:
    def __init__(self, lines: Sequence[Line], budget: int) -> None:
        self.lines = lines
        self.budget = budget

    def fits(self, chosen: Sequence[int]) -> bool:
        return len(self.render(chosen).encode()) <= self.budget

    def render(self, chosen: Sequence[int]) -> str:
        shown = {self.lines[index].text.strip() for index in chosen}
        parts: list[str] = []
        done = 0
        for index in sorted(chosen):
            parts += self._gap(done, index, shown)
            parts.append(_shortened(self.lines[index].text, self.budget))
            done = index + 1
        parts += self._gap(done, len(self.lines), shown)
        return "".join(part + "\n" for part in parts)

    def _gap(self, start: int, end: int, shown: set[str]) -> Iterator[str]:
        """What stands for the lines from `start` up to `end`. Numbers are those of the whole log."""
        lines = self.lines
        unread = end < len(lines) and lines[end].after_cut
        if not unread and end - start <= 8:
            gap = lines[start:end]
            if sum(len(line.text) + 1 for line in gap) <= _SMALL_GAP and not any(x.after_cut for x in gap):
                yield from (line.text for line in gap)
                return
        first = lines[start - 1].number + 1 if start else 1
        last = lines[end].number - 1 if end < len(lines) else lines[-1].number
        repeats = not unread and all(
            lines[index].text.strip() in shown and not lines[index].after_cut for index in range(start, end)
        )
        span = f"line {first}" if first == last else f"lines {first}-{last}"
        yield f"[{span}: repeats]" if repeats else f"[{span} cut]"


def _shortened(text: str, budget: int) -> str:
    """A line that would take over a third of the budget keeps its two ends."""
    limit = max(budget // 3, 120)
    if len(text) <= limit and len(text.encode()) <= limit:
        return text
    keep = min(limit - 30, _SHORTENED) // 3
    head = text[: 2 * keep].encode()[: 2 * keep].decode(errors="ignore")
    tail = text[-keep:].encode()[-keep:].decode(errors="ignore")
    return f"{head} [part of the line cut] {tail}"
