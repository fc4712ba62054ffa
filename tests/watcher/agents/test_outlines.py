"""A command parses only the profiles of the agents that it meets."""

import pytest

from watcher.agents import builtin
from watcher.agents.catalog import Catalog, load_profiles, outlines
from watcher.agents.discovery import matching_profile
from watcher.errors import BadInput


def test_each_outline_says_what_its_whole_profile_says(tmp_path):
    profiles = load_profiles(tmp_path)
    brief = [(each.name, each.process, each.records.session_env) for each in outlines(profiles)]
    assert brief == [(each.name, each.process, each.records.session_env) for each in profiles.values()]


def test_finding_an_agent_reads_no_other_agents_rules(tmp_path):
    other = tmp_path / "other.toml"
    other.write_text("format = 1\n[process]\nprograms = ['other']\n[screen]\nthis is not TOML")
    catalog = Catalog({"other": other} | builtin.profile_paths())
    assert matching_profile(catalog, ["/bin/claude"]).screen.rules
    with pytest.raises(BadInput):
        matching_profile(catalog, ["/bin/other"])
