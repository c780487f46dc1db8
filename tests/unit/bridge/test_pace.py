from zino_bridge.pace import Pace


def test_a_burst_passes_and_the_rest_wait_their_turn_in_their_own_chat():
    pace = Pace(seconds=4, burst=2)
    assert [pace.delay("a", now=0) for _ in range(4)] == [0, 0, 4, 8]
    assert pace.delay("b", now=0) == 0
    assert [pace.delay("a", now=100) for _ in range(3)] == [0, 0, 4]
