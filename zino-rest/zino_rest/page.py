"""Serves the web page, and the libraries that Debian installs for it."""

import hashlib
from pathlib import Path

from aiohttp import web

_STATIC = Path(__file__).with_name("static")
_SHARE = Path("/usr/share")
_LIBRARIES = {
    "marked.js": ("libjs-marked", "javascript/marked/marked.min.js"),
    "purify.js": ("node-dompurify", "nodejs/dompurify/dist/purify.min.js"),
    "highlight.js": ("libjs-highlight.js", "javascript/highlight.js/highlight.min.js"),
}
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types dompurify"
)


def missing() -> str | None:
    """What to tell the administrator, if the page lacks a library."""
    absent = [package for package, path in _LIBRARIES.values() if not (_SHARE / path).is_file()]
    if not absent:
        return None
    return (
        "the web page needs libraries to show Markdown and highlight code: "
        f"run `sudo apt install {' '.join(absent)}`"
    )


def add_routes(app: web.Application) -> None:
    """One route for each file, so that no request ever names a path."""
    _serve(app, "/", _STATIC / "index.html")
    for file in sorted(_STATIC.rglob("*")):
        if file.suffix in _TYPES and file.suffix != ".html":
            _serve(app, f"/static/{file.relative_to(_STATIC).as_posix()}", file)
    for name, (_, path) in _LIBRARIES.items():
        _serve(app, f"/static/lib/{name}", _SHARE / path)


def _serve(app: web.Application, route: str, file: Path) -> None:
    async def send(request: web.Request) -> web.Response:
        # Read each time, so that Debian's security updates apply without a restart.
        try:
            body = file.read_bytes()
        except FileNotFoundError:
            body = b"// Not installed.\n"
        tag = f'"{hashlib.sha256(body).hexdigest()[:32]}"'
        headers = {
            "Content-Security-Policy": _POLICY,
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cache-Control": "no-cache",
            "ETag": tag,
        }
        if tag in request.headers.get("If-None-Match", ""):
            return web.Response(status=304, headers=headers)
        kind = _TYPES[file.suffix]
        return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)

    app.router.add_get(route, send)
