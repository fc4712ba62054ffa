"""What `panewatch setup AGENT` adds to an agent's own configuration, and how it is taken back.

An agent with something to set up has a `setup.py` in its folder, with `additions(target) -> list[Addition]`, and
`lead_additions(target)` if it can lead other agents.
"""
