from watcher.loop.runtime.server_polls import WatchedServer


def test_one_slow_answer_makes_no_later_tick_wait_longer_but_a_slow_server_gets_its_time():
    server = WatchedServer()
    least = server.patience_seconds
    for seconds in (0.01, 4, 0.01, 4):
        server.answered_in(seconds)
        assert server.patience_seconds == least
    server.answered_in(2)
    assert server.patience_seconds > 4
