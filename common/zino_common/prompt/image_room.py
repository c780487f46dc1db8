"""How many images a prompt holds, and which give way.

They are small in tokens but large in bytes. The oldest go, until half of the room is free, since
each change to what a model was shown costs the server its cache.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .parts import Exchange
from .record import MAX_IMAGE_CHARACTERS, Image, Result, Step

MAX_IMAGES = 20
"""In a request with more, Anthropic refuses any that is over 2000 pixels wide or high."""

GONE = "[Its images are no longer shown.]"


@dataclass(frozen=True)
class Room:
    characters: int = MAX_IMAGE_CHARACTERS
    count: int = MAX_IMAGES

    def holds(self, images: list[Image]) -> bool:
        return not images or (len(images) <= self.count and size(images) <= self.characters)

    def after(self, images: list[Image]) -> "Room":
        return Room(self.characters - size(images), self.count - len(images))

    def to_drop(self, older: list[list[Image]], newest: list[Image]) -> int:
        """How many of the older groups, from the first, give way to the newest."""
        kept = [image for group in older for image in group] + newest
        if self.holds(kept):
            return 0
        half = Room(self.characters // 2, self.count // 2)
        for count, group in enumerate(older):
            if half.holds(kept):
                return count
            del kept[: len(group)]
        return len(older)


def size(images: list[Image]) -> int:
    return sum(len(image.data) for image in images)


def in_results(steps: Iterable[Step]) -> list[Image]:
    return [image for step in steps if isinstance(step, Result) for image in step.images]


def keeping(result: Result, kept: list[Image], note: str = "") -> Result:
    """With only these of its images. If that is fewer, the note tells the model."""
    if not (lost := len(result.images) - len(kept)):
        return result
    text = "\n".join(filter(None, [result.text, note]))
    return replace(result, text=text, images=kept, images_left_out=result.images_left_out + lost)


def without_images(steps: Iterable[Step], note: str = "") -> list[Step]:
    return [keeping(step, [], note) if isinstance(step, Result) else step for step in steps]


def fitted(exchanges: list[Exchange]) -> list[Exchange]:
    """The last keeps its images. They are taken in order, so a longer list mostly begins alike."""
    groups = [exchange.images + in_results(exchange.steps) for exchange in exchanges]
    cut = 0
    for place, group in enumerate(groups):
        if group:
            cut += Room().to_drop(groups[cut:place], group)
    return [*map(_bare, exchanges[:cut]), *exchanges[cut:]]


def _bare(exchange: Exchange) -> Exchange:
    message = f"{exchange.message}\n{GONE}" if exchange.images else exchange.message
    return replace(exchange, message=message, steps=without_images(exchange.steps, GONE), images=[])
