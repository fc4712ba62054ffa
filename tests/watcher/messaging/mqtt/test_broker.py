import pytest
from hypothesis import given
from hypothesis import strategies as st

from watcher.config.mqtt import Mqtt
from watcher.errors import BadInput
from watcher.messaging.mqtt import topics
from watcher.messaging.mqtt.broker import find_broker
from watcher.registry.root import Root
from watcher.text import printable


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mqtt://localhost", "mqtt://localhost:1883"),
        (" MQTTS://me@LocalHost/ ", "mqtts://localhost:8883"),
        ("mqtt://me:s3cret@[::1]:7", "mqtt://[::1]:7"),
    ],
)
def test_a_broker_is_shown_without_its_login(tmp_path, url, shown):
    broker = find_broker(Root(tmp_path), Mqtt(broker=url))
    assert str(broker) == shown and "s3cret" not in repr(broker)


@pytest.mark.parametrize(
    "settings",
    [
        *(Mqtt(broker=url) for url in ("me:s3cret@h", "ws://me:s3cret@h", "mqtt://me:s3cret", "mqtt://me:1/s3cret@h")),
        *(Mqtt(broker=f"mqtt://me:s3cret@{place}") for place in ("", "h:0", "h:65536", "[::1", "a..b", "h\0")),
        Mqtt(broker="mqtt://:s3cret@h"),
        Mqtt(broker="mqtt://me@h", password_file="s3cret"),
        Mqtt(broker="mqtt://me@h", password_file="s3cret\0"),
        Mqtt(broker="mqtts://me:s3cret@h", ca_file="missing.pem"),
    ],
)
def test_a_bad_setting_is_refused_without_repeating_the_password(tmp_path, settings):
    with pytest.raises(BadInput) as raised:
        find_broker(Root(tmp_path), settings)
    assert "s3cret" not in str(raised.value)


def test_a_login_goes_only_to_the_broker_that_it_was_set_for(tmp_path):
    def login(flag):
        broker = find_broker(Root(tmp_path), Mqtt(broker="mqtts://me:p%40ss@localhost"), flag)
        return broker.username, broker.password

    assert login(None) == login("mqtts://localhost:8883") == ("me", b"p@ss")
    assert login("mqtt://localhost:8883") == login("mqtts://localhost:1") == (None, None)


@given(st.text(min_size=1, max_size=40).map(printable))
def test_any_hosts_name_is_one_plain_level_of_a_topic(name):
    topic = topics.events(name, "3fa9c21e")
    assert topics.parts(topic) == (name, "3fa9c21e")
    assert topic.count("/") == 4 and not {"+", "#"} & set(topic)
