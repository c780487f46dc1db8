"""Shows the characters that have no shape, or that could hide or reorder others."""

# Printable to Python, yet blank: fillers, and the selectors in which text can be smuggled.
_BLANK = frozenset(
    chr(code)
    for first, last in (
        *((0x034F, 0x034F), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F)),
        *((0x2800, 0x2800), (0x3164, 0x3164), (0xFE00, 0xFE0F), (0xFFA0, 0xFFA0)),
        (0xE0100, 0xE01EF),
    )
    for code in range(first, last + 1)
)


def escaped(text: str, kept: str = "\n\t") -> str:
    """For what the user judges by. Each such character, unless `kept`, is written as an escape."""
    unseen = (c for c in set(text).difference(kept) if c in _BLANK or not c.isprintable())
    return text.translate({ord(character): ascii(character)[1:-1] for character in unseen})
