import asyncio
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

import squadlab as sl
from squadlab.engine import plans
from squadlab.engine.schedule import Dispatcher, Schedule
from tests.squads import task


@st.composite
def random_plans(draw):
    tasks = []
    for number in range(draw(st.integers(1, 20))):
        after = draw(st.sets(st.sampled_from([t.id for t in tasks]), max_size=3)) if tasks else ()
        agent, priority = draw(st.sampled_from("AB")), draw(st.integers(0, 2))
        tasks.append(
            sl.Task(id=f"t{number}", text="x", agent=agent, after=sorted(after), priority=priority)
        )
    return draw(st.permutations(tasks))


async def settle():
    for _ in range(5):
        await asyncio.sleep(0)


@settings(max_examples=200)
@given(random_plans(), st.integers(1, 6), st.none() | st.integers(1, 3), st.data())
def test_any_plan_in_any_order_of_endings_is_dispatched_eagerly_within_its_limits(
    tasks, limit, copies, data
):
    by_id = {one.id: one for one in tasks}
    running, started, done, failed, skipped = {}, [], set(), set(), []

    async def work(one):
        assert set(one.after) <= done
        started.append(one.id)
        running[one.id] = asyncio.get_running_loop().create_future()
        return await running[one.id]

    def assert_nothing_waits_for_no_reason():
        busy = Counter(by_id[name].agent for name in running)
        assert len(running) <= limit
        assert busy["A"] <= (copies or limit)
        for one in tasks:
            if one.id not in started and set(one.after) <= done:
                assert len(running) == limit or (one.agent == "A" and busy["A"] == copies)

    async def main():
        schedule = Schedule(tasks, {"A": copies})
        run = Dispatcher(lambda: limit).run(schedule, work, lambda name, _: skipped.append(name))
        dispatching = asyncio.create_task(run)
        await settle()
        while running:
            assert_nothing_waits_for_no_reason()
            name = data.draw(st.sampled_from(sorted(running)))
            succeeds = data.draw(st.integers(0, 4)) > 0
            (done if succeeds else failed).add(name)
            running.pop(name).set_result(succeeds)
            await settle()
        await dispatching

    def needs_a_failure(name):
        return any(other in failed or needs_a_failure(other) for other in by_id[name].after)

    asyncio.run(main())
    assert sorted(skipped) == sorted(filter(needs_a_failure, by_id))
    assert sorted(started + skipped) == sorted(by_id)


def test_priority_goes_first_and_then_the_longest_chain():
    urgent = task("urgent").replace(priority=1)
    schedule = Schedule([task("short"), task("long"), task("tail", "long"), urgent], {})

    assert [schedule.take().id for _ in range(3)] == ["urgent", "long", "short"]


@given(st.integers(2, 6), st.data())
def test_any_task_of_a_cycle_can_be_put_first(size, data):
    ring = [task(f"t{number}", f"t{(number + 1) % size}") for number in range(size)]
    cycle = plans.find_cycle(ring)
    first = data.draw(st.sampled_from(cycle))

    assert Schedule(plans.with_first(ring, cycle, first), {}).take().id == first


def test_a_very_long_chain_needs_no_recursion():
    chain = [task("t0"), *(task(f"t{n}", f"t{n - 1}") for n in range(1, 5000))]
    schedule = Schedule(chain, {})

    assert len(schedule.end(schedule.take(), succeeded=False)) == 4999
