"""A graph as text, or as a Mermaid flowchart."""

from .plan import Layout


def text(layout: Layout) -> str:
    lines = [layout.name]
    for name in layout.nodes:
        ends = (("entry", layout.entries), ("finish", layout.finishes))
        lines.append(f"  {name}" + "".join(f" ({end})" for end, names in ends if name in names))
        for label, target in layout.arrows(name):
            lines.append(f"    -> {target or '(end)'}" + ("" if label is None else f" if {label}"))
    return "\n".join(lines)


def mermaid(layout: Layout) -> str:
    ids = {name: f"n{index}" for index, name in enumerate(layout.nodes)}
    lines = []
    for name, short in ids.items():
        is_end = name in layout.entries or name in layout.finishes
        lines.append(f"{short}([{_quoted(name)}])" if is_end else f"{short}[{_quoted(name)}]")
    for name, short in ids.items():
        for label, target in layout.arrows(name):
            arrow = "-->" if label is None else f"-.->|{_quoted(label)}|"
            lines.append(f"{short} {arrow} {ids[target] if target else 'stop((end))'}")
    return "\n    ".join(["flowchart TD", *lines])


def _quoted(label: str) -> str:
    safe = "".join(c if c.isalnum() or c in " _-.," else f"#{ord(c)};" for c in label)
    return f'"{safe or " "}"'
