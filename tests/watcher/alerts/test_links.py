import pytest

from watcher.alerts.alert import Alert, with_link


@pytest.mark.parametrize(
    ("about", "fragment"),
    [
        ({"pane": "%3"}, "#pane=%253"),
        ({"pane": "%3", "job_id": "3fa9c21e", "dialog_id": "5b1e"}, "#pane=%253"),
        ({"pane": "%3", "job_id": "3fa9c21e"}, "#job=3fa9c21e"),
        ({"pane": "%3", "task_id": "7be0"}, "#task=7be0"),
        ({"pane": "%3", "job_id": "3fa9c21e", "task_id": "7be0"}, "#task=7be0"),
        ({}, ""),
    ],
)
def test_an_alert_links_to_where_it_is_answered(about, fragment):
    alert = Alert(event="blocked", title="", next="", host="box", timestamp="", **about)
    assert with_link(alert, "https://box.example.net/agents/").link == f"https://box.example.net/agents/{fragment}"
    assert with_link(alert, None).link is None
