import asyncio

from zino_exc import sandbox


def test_a_job_that_times_out_while_its_sandbox_is_built_still_ends():
    async def attempt():
        for step in range(40):
            job = sandbox.Job(["sleep", "100"], step / 4000, 100)
            outcome = await asyncio.wait_for(sandbox.run(job), 30)
            assert outcome.exit_status != 0

    asyncio.run(attempt())
