"""Text that is too long to be shown whole."""


def to_line(text: str, size: int) -> str:
    """One line of at most `size` characters."""
    line = " ".join(text[: 4 * size].split())
    return line if len(line) <= size else f"{line[: size - 3]}..."


def counted(text: str, size: int, separator: str) -> str:
    """Its first `size` characters, and how many more there are."""
    more = len(text) - size
    return f"{text[:size]}{separator}[{more:,} more characters]" if more > 0 else text
