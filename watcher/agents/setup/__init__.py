"""What `panewatch setup AGENT` adds to an agent's own configuration, and how it is taken back.

An agent with something to set up has a module here, named after it, with `additions(context) -> list[Addition]`.
"""
