"""The broker: notifications out, requests in, and the summaries that make many machines one fleet."""
