import subprocess

import pytest

from policy.actions import Action


@pytest.mark.parametrize("text", ["assert 'a' == 'b'", "it's $HOME", "it's `id`", 'it\'s "x"', "it's \\", "it's!", "x"])
def test_a_shell_reads_the_text_of_a_command_as_it_was(text):
    script = f'panewatch() {{ printf %s "$3"; }}; {Action("say", "3fa9", text=text).command}'
    assert subprocess.check_output(["sh", "-c", script], text=True) == text


def test_apostrophes_stay_readable():
    assert Action("say", "3fa9", text="'a' != 'b'").command.startswith("panewatch say 3fa9 '")
    assert Action("say", "3fa9", text="'a' == 'b'").command == '''panewatch say 3fa9 "'a' == 'b'"'''
