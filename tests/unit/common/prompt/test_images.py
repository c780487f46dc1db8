"""Images by their headers, and which of them give way."""

import base64
import contextlib

import pytest

from support.sample_files import png
from zino_common.prompt import image_budget, images
from zino_common.prompt.image_budget import make_room
from zino_common.prompt.parts import Exchange
from zino_common.prompt.record import Image, Result, Turn

# Each is 5 pixels wide and 3 high.
SAMPLES = {
    "PNG": png(width=5, height=3),
    "JPEG": base64.b64decode(
        "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAgGBgcGBQgHBwcJCQgKDBQNDAsLDBkSEw8UHRofHh0aHBwgJC4nICIs"
        "IxwcKDcpLDAxNDQ0Hyc5PTgyPC4zNDL/wAALCAADAAUBAREA/8QAFAABAAAAAAAAAAAAAAAAAAAACP/EABQQAQAA"
        "AAAAAAAAAAAAAAAAAAD/2gAIAQEAAD8AP7//2Q=="
    ),
    "GIF": base64.b64decode("R0lGODdhBQADAIEAAAAAAAAAAAAAAAAAACwAAAAABQADAAAICAABCBxIsGBAADs="),
    "WebP lossy": base64.b64decode("UklGRiQAAABXRUJQVlA4IBgAAAAwAQCdASoFAAMAAUAmJaQAA3AA/v02aAA="),
    "WebP lossless": base64.b64decode("UklGRhoAAABXRUJQVlA4TA4AAAAvBIAAAAcQEf0PRET/Aw=="),
    "WebP extended": base64.b64decode(
        "UklGRkgAAABXRUJQVlA4WAoAAAAQAAAABAAAAgAAQUxQSAkAAAABBxAREYiI/gcAVlA4IBgAAAAwAQCdASoFAAMA"
        "AUAmJaQAA3AA/v02aAA="
    ),
}


def image(characters):
    return Image("image/png", "A" * characters)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_header_gives_the_size_and_no_part_of_a_file_crashes(name):
    data = SAMPLES[name]
    line, found = images.for_model(data)
    assert line == f"[{name.split()[0]} image, 5x3 pixels, {len(data):,} bytes]"
    assert base64.b64decode(found.data) == data
    for length in range(len(data)):
        with contextlib.suppress(images.Unfit):
            images.for_model(data[:length])
    with pytest.raises(images.Unfit, match="incomplete"):
        images.for_model(data[:-10])


def test_a_history_that_grows_seldom_changes_its_beginning():
    exchanges = [Exchange(str(number), images=[image(1_000_000)]) for number in range(18)]
    shown = [image_budget.fitted(exchanges[:end]) for end in range(1, 19)]
    counts = [sum(len(exchange.images) for exchange in each) for each in shown]
    assert counts == [1, 2, 3, 4, 5, 6, 7, 3, 4, 5, 6, 7, 3, 4, 5, 6, 7, 3]
    assert shown[11][:8] == shown[7]


def test_images_give_way_to_a_record_that_is_nearly_full_of_text():
    record = Turn("id", 0, "Look.", [Result("a", True, "A", images=[image(1000)])])
    new = [Result("b", True, "Much text.")]
    assert make_room(record, new, 1000) == (new, [])
    assert make_room(record, new, 999) == (new, [0])
    assert record.steps == [Result("a", True, f"A\n{image_budget.GONE}", images_left_out=1)]
