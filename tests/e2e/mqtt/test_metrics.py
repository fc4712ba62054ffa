import re
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

from tests.support.bed import make_bed, until


def scrape(port):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/metrics")
    families = text_string_to_metric_families(connection.getresponse().read().decode())
    connection.close()
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_metrics_count_ticks_panes_holds_and_unsent_notifications(bed, broker):
    puppet, _ = bed.puppet(), bed.puppet()
    broker.stop()
    bed.watch("--metrics", "0", "--broker", broker.url)
    port = int(re.search(r"http://127.0.0.1:(\d+)/metrics", bed.watcher_log.read_text())[1])
    puppet.dispatch()
    expected = {
        ("panewatch_panes", "working"): 1,
        ("panewatch_panes", "idle"): 1,
        ("panewatch_panes", "blocked"): 0,
        ("panewatch_holds", "fresh_idle", "working"): 1,
        ("panewatch_unsent_notifications",): 1,
        ("panewatch_broker_connected",): 0,
    }
    until(lambda: expected.items() <= scrape(port).items(), lambda: scrape(port))
    assert scrape(port)["panewatch_tick_seconds_sum",] > 0

    broker.start()
    expected = {("panewatch_unsent_notifications",): 0, ("panewatch_broker_connected",): 1}
    until(lambda: expected.items() <= scrape(port).items(), lambda: scrape(port))
    with make_bed() as second:
        assert "another address" in second.run("watch", "--metrics", port, code=1).stderr
