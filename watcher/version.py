"""The release. It is read without `importlib.metadata`, which would cost a command 30 ms."""

VERSION = "0.3.0"
