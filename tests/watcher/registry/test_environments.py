from watcher.registry import environments
from watcher.registry.root import Root


def test_the_secrets_that_a_killed_command_half_wrote_go_with_the_environment(tmp_path):
    root = Root(tmp_path)
    environments.keep(root, "7a9d0c19", {"KEY": "secret"})
    (root.environments / ".7a9d0c19.json.c0b37eda.part").write_text('{"environ": {"KEY": "secret"')
    environments.remove(root, "7a9d0c19")
    assert not list(root.environments.iterdir())
