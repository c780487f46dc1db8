"""How many images a prompt holds, and which give way.

They are small in tokens but large in bytes. The oldest go, until half of the room is free, since
each change to what a model was shown costs the server its cache.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .images import MAX_BYTES
from .parts import Exchange
from .record import MAX_IMAGE_CHARACTERS, Image, Interjection, Result, Step, Turn

MAX_IMAGES = 20
"""In a request with more, Anthropic refuses any that is over 2000 pixels wide or high."""

GONE = "[Its images are no longer shown.]"


@dataclass(frozen=True)
class ImageBudget:
    characters: int = MAX_IMAGE_CHARACTERS
    count: int = MAX_IMAGES

    def holds(self, images: list[Image]) -> bool:
        return not images or (len(images) <= self.count and size(images) <= self.characters)

    def after(self, images: list[Image]) -> "ImageBudget":
        return ImageBudget(self.characters - size(images), self.count - len(images))

    def to_drop(self, older: list[list[Image]], newest: list[Image]) -> int:
        """How many of the older groups, from the first, give way to the newest."""
        kept = [image for group in older for image in group] + newest
        if self.holds(kept):
            return 0
        half = ImageBudget(self.characters // 2, self.count // 2)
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
            cut += ImageBudget().to_drop(groups[cut:place], group)
    return [*map(_bare, exchanges[:cut]), *exchanges[cut:]]


def _bare(exchange: Exchange) -> Exchange:
    message = f"{exchange.message}\n{GONE}" if exchange.images else exchange.message
    return replace(exchange, message=message, steps=without_images(exchange.steps, GONE), images=[])


def refitted(exchanges: list[Exchange], steps: list[Step], shown: int) -> list[Exchange]:
    """Once a turn's record has gained or lost images. The last exchange has its first `shown`."""
    *earlier, last = exchanges
    kept = {step.call_id for step in steps if isinstance(step, Result) and step.images}
    own = [
        keeping(step, [], GONE) if isinstance(step, Result) and step.call_id not in kept else step
        for step in last.steps
    ]
    if kept:
        earlier = fitted([*earlier, replace(last, steps=own + steps[shown:])])[:-1]
    return [*earlier, replace(last, steps=own)]


def make_room(record: Turn, new: list[Step], free_bytes: int) -> tuple[list[Step], list[int]]:
    """The new steps as they can be added, and the numbers of those that lost images for them.

    `free_bytes` is what the record could take if its results had no images.
    """
    steps = record.steps
    if not (in_results(new) or in_results(steps)):
        return new, []
    room = ImageBudget().after(record.images)
    room = ImageBudget(min(room.characters, free_bytes), room.count)
    seen = len(steps)
    if all(isinstance(step, Result | Interjection) for step in new):
        while seen and isinstance(steps[seen - 1], Result | Interjection):
            seen -= 1
    # What the model has yet to see is not pushed out by a later result of the same reply.
    unseen, admitted = in_results(steps[seen:]), list[Step]()
    if not room.holds(unseen):
        seen, unseen = len(steps), []
    for step in new:
        if isinstance(step, Result):
            step = _admitted(step, room, unseen)
            unseen += step.images
        admitted.append(step)
    older = [(n, s) for n, s in enumerate(steps[:seen]) if isinstance(s, Result) and s.images]
    dropped = older[: room.to_drop([result.images for _, result in older], unseen)]
    for number, result in dropped:
        steps[number] = keeping(result, [], GONE)
    return admitted, [number for number, _ in dropped]


def _admitted(result: Result, room: ImageBudget, unseen: list[Image]) -> Result:
    kept: list[Image] = []
    why = ""
    for image in result.images:
        if room.count <= 0:
            why = "the message's own images leave no room"
        elif len(image.data) > (longest := min(room.characters, MAX_BYTES * 4 // 3)):
            why = f"there is room for {max(longest, 0) * 3 // 4:,} bytes; make a smaller copy"
        elif not room.holds([*unseen, *kept, image]):
            why = "too many came at once; ask for the rest again, a few at a time"
        else:
            kept.append(image)
    lost = len(result.images) - len(kept)
    which = f"{lost} of its images {'is' if lost == 1 else 'are'}" if kept else "Its images are"
    return keeping(result, kept, f"[{which} not shown: {why}.]")
