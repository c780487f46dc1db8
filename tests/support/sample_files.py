"""Small PDF files, PNG files of any size, and the images that a request holds."""

import base64
import io
import json
import random
import re
import struct
import zlib


def png(seed=0, size=0, width=2, height=1):
    """Black, and padded to about `size` bytes with a private chunk."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    padding = chunk(b"paDd", random.Random(seed).randbytes(size + 100))
    pixels = chunk(b"IDAT", zlib.compress(bytes((width + 1) * height)))
    return b"\x89PNG\r\n\x1a\n" + head + padding + pixels + chunk(b"IEND", b"")


def encoded(data):
    return base64.b64encode(data).decode()


def pngs_in(value):
    """In order, wherever and in whichever format they are."""
    found = re.findall(r'[",](iVBORw0KGgo[^"]*)"', json.dumps(value))
    return list(map(base64.b64decode, found))


def pdf(*pages):
    """One line of text on each page. An empty one has only a drawing, as a scan has."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for text in pages:
        drawn = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET" if text else "72 72 99 99 re f"
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            " /Resources << /Font << /F1 3 0 R >> >> >>",
            f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    count = len(objects) + 1
    trailer = f"trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {count}\n{table}{trailer}".encode("cp1252")


def encrypted(data, password):
    from pypdf import PdfReader, PdfWriter

    writer, locked = PdfWriter(), io.BytesIO()
    writer.append_pages_from_reader(PdfReader(io.BytesIO(data)))
    writer.encrypt(password, "the owner's")
    writer.write(locked)
    return locked.getvalue()
