"""Searches all that a ZINO has stored."""


def holders(zino, text):
    """The names of the files whose bytes or path hold it, in any case."""
    found, wanted = [], text.lower()
    for path in zino.state.rglob("*"):
        try:
            data = path.read_bytes() if path.is_file() else b""
        except FileNotFoundError:
            continue
        if wanted.encode() in data.lower() or wanted in str(path.relative_to(zino.state)).lower():
            found.append(path.name)
    return sorted(found)
