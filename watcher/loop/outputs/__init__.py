"""What the watcher tells the outside: alerts, the status line, MQTT, metrics and the page."""
