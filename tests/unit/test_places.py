import asyncio

from zino_common.fair_semaphore import Places
from zino_rtr.gate import Gate


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


def test_one_user_cannot_take_the_last_places():
    async def main():
        places = Places(64)
        flood = [asyncio.create_task(places.acquire("alice")) for _ in range(100)]
        await settle()
        assert sum(task.done() for task in flood) == 57
        await asyncio.wait_for(places.acquire("bob"), 5)

    asyncio.run(main())


def test_a_freed_place_goes_to_who_has_fewest_and_never_to_one_who_left():
    async def main():
        places = Places(2)
        first = [asyncio.create_task(places.acquire("alice")) for _ in range(3)]
        left, bob = (asyncio.create_task(places.acquire("bob")) for _ in range(2))
        await settle()
        left.cancel()
        places.release("alice")
        await settle()
        assert bob.done()
        assert not first[2].done()
        places.release("bob")
        await settle()
        assert first[2].done()

    asyncio.run(main())


def test_a_models_gate_keeps_room_for_a_second_user():
    async def main():
        gate = Gate(64, None)

        async def hold():
            async with gate.enter("alice"):
                await asyncio.Event().wait()

        flood = [asyncio.create_task(hold()) for _ in range(100)]
        await settle()
        async with asyncio.timeout(5), gate.enter("bob"):
            assert gate.waiting == len(flood) - 57

    asyncio.run(main())
