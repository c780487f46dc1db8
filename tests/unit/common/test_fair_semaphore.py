import asyncio

from zino_common.fair_semaphore import FairSemaphore


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


def test_one_user_cannot_take_the_last_slots():
    async def main():
        slots = FairSemaphore(64)
        flood = [asyncio.create_task(slots.acquire("alice")) for _ in range(100)]
        await settle()
        assert sum(task.done() for task in flood) == 57
        await asyncio.wait_for(slots.acquire("bob"), 5)
        assert slots.waiting == len(flood) - 57

    asyncio.run(main())


def test_a_freed_slot_goes_to_who_has_fewest_and_never_to_one_who_left():
    async def main():
        slots = FairSemaphore(2)
        first = [asyncio.create_task(slots.acquire("alice")) for _ in range(3)]
        left, bob = (asyncio.create_task(slots.acquire("bob")) for _ in range(2))
        await settle()
        left.cancel()
        slots.release("alice")
        await settle()
        assert bob.done()
        assert not first[2].done()
        slots.release("bob")
        await settle()
        assert first[2].done()

    asyncio.run(main())


def served(users, leaving=()):
    """The order in which these get the only slot, having queued while it was taken."""

    async def main():
        slots, order = FairSemaphore(1), []

        async def visit(user):
            await slots.acquire(user)
            order.append(user)
            slots.release(user)

        await slots.acquire("first")
        visits = [asyncio.create_task(visit(user)) for user in users]
        await asyncio.sleep(0)
        slots.release("first")
        for number in leaving:
            visits[number].cancel()
        await asyncio.wait(visits, timeout=60)
        assert (slots.taken, slots.waiting) == (0, 0)
        return "".join(order)

    return asyncio.run(main())


def test_users_take_turns_however_much_one_has_queued():
    assert served("aaaabbc") == "abcabaa"


def test_one_who_leaves_the_queue_or_its_new_slot_holds_nobody_up():
    assert served("abcd", leaving=[0, 2]) == "bd"
