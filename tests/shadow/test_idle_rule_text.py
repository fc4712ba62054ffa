"""With no label, only the idle rule's mistakes are known, so they are no share of the attempts with a known fate."""

from shadow.journal import Journal
from shadow.stats import summarise
from tests.shadow.stories import Story, attempts_in
from watcher.cli.shadow_text import print_stats


def test_its_mistakes_are_a_share_of_all_the_attempts_that_it_would_have_completed(tmp_path, capsys):
    journal = Journal(tmp_path)
    for number in range(34):
        story = Story(journal, f"{number:08x}").work().rest()
        if number < 8:
            story.work()
    print_stats(summarise(attempts_in(journal)))
    assert "wrong in at least 8 of 34 attempts; the log cannot tell for 26" in capsys.readouterr().out
