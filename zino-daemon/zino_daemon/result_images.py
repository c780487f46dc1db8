"""Which of its results' images a turn's record keeps. They give way to everything else."""

from zino_common.prompt import images
from zino_common.prompt.image_room import GONE, Room, in_results, keeping
from zino_common.prompt.record import Image, Interjection, Result, Step, Turn

_LONGEST = images.MAX_BYTES * 4 // 3


def make_room(record: Turn, new: list[Step], free_bytes: int) -> tuple[list[Step], list[int]]:
    """The new steps as they can be added, and the numbers of those that lost images for them.

    `free_bytes` is what the record could take if its results had no images.
    """
    steps = record.steps
    if not (in_results(new) or in_results(steps)):
        return new, []
    room = Room().after(record.images)
    room = Room(min(room.characters, free_bytes), room.count)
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


def _admitted(result: Result, room: Room, unseen: list[Image]) -> Result:
    kept: list[Image] = []
    why = ""
    for image in result.images:
        if room.count <= 0:
            why = "the message's own images leave no room"
        elif len(image.data) > (longest := min(room.characters, _LONGEST)):
            why = f"there is room for {max(longest, 0) * 3 // 4:,} bytes; make a smaller copy"
        elif not room.holds([*unseen, *kept, image]):
            why = "too many came at once; ask for the rest again, a few at a time"
        else:
            kept.append(image)
    lost = len(result.images) - len(kept)
    which = f"{lost} of its images {'is' if lost == 1 else 'are'}" if kept else "Its images are"
    return keeping(result, kept, f"[{which} not shown: {why}.]")
