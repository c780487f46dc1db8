import asyncio

from zino_rtr.gate import Gate


def served(users, leaving=()):
    """The order in which these get through a gate for one, having queued while it was taken."""

    async def main():
        gate, order = Gate(1, None), []

        async def visit(user):
            async with gate.enter(user):
                order.append(user)

        async with gate.enter("first"):
            visits = [asyncio.create_task(visit(user)) for user in users]
            await asyncio.sleep(0)
        for number in leaving:
            visits[number].cancel()
        await asyncio.wait(visits, timeout=60)
        assert (gate.running, gate.waiting) == (0, 0)
        return "".join(order)

    return asyncio.run(main())


def test_users_take_turns_however_much_one_has_queued():
    assert served("aaaabbc") == "abcabaa"


def test_one_who_leaves_the_queue_or_its_new_place_holds_nobody_up():
    assert served("abcd", leaving=[0, 2]) == "bd"
