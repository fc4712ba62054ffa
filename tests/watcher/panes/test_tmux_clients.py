"""What the tmux backend knows of attached people, and does for them."""

import pytest

from tests.support.bed import until
from tests.support.person import Person
from watcher.panes.backend import NoSuchPane


def test_with_nobody_attached_nothing_is_viewed_and_a_message_is_no_error(bed):
    assert bed.backend.viewed() == set()
    bed.backend.announce("hello")


def test_each_person_views_their_own_active_pane(bed):
    bed.shell()
    other = bed.tmux("new-session", "-d", "-P", "-F", "#{pane_id}")
    Person(bed), Person(bed, other)
    assert bed.backend.viewed() == {"%0", other}


def test_a_terminal_that_lost_focus_views_nothing(bed):
    bed.tmux("set", "-s", "focus-events", "on")
    person = Person(bed)
    person.press("\x1b[O")
    until(lambda: bed.backend.viewed() == set())
    person.press("\x1b[I")
    until(lambda: bed.backend.viewed() == {"%0"})


@pytest.mark.parametrize(
    "text",
    ["#(touch RAN) #{pane_id} #H", "100% %H %3 %%", "#[fg=red]x ##[y ###[z", "-d ends in;", 'it\'s "é" $HOME \\;'],
)
def test_a_message_reaches_everyone_as_plain_text(bed, text):
    text = text.replace("RAN", str(bed.folder / "ran"))
    people = Person(bed), Person(bed, bed.tmux("new-session", "-d", "-P", "-F", "#{pane_id}"))
    bed.backend.announce(text)
    for person in people:
        person.sees(text)
    assert not (bed.folder / "ran").exists()


def test_a_message_neither_freezes_the_pane_nor_takes_a_key(bed):
    person = Person(bed)
    bed.backend.announce("look here")
    person.sees("look here")
    person.press("echo $((6*7))x\r")
    person.sees("42x")


def test_focus_moves_the_last_person_to_type_across_sessions_and_out_of_a_zoom(bed):
    elsewhere = bed.tmux("new-session", "-d", "-P", "-F", "#{pane_id}")
    bed.tmux("new-session", "-d", "-s", "far")
    target = bed.tmux("new-window", "-d", "-t", "far:", "-P", "-F", "#{pane_id}")
    bed.tmux("resize-pane", "-Z", "-t", bed.tmux("split-window", "-t", target, "-P", "-F", "#{pane_id}"))
    asker, bystander = Person(bed), Person(bed, elsewhere)
    asker.press("typed")
    until(lambda: "typed" in bed.screen("%0"))
    bed.backend.focus(target)
    assert (asker.pane, bystander.pane) == (target, elsewhere)


def test_focus_with_nobody_attached_chooses_what_the_next_attach_shows(bed):
    pane = bed.shell()
    bed.backend.focus(pane)
    assert bed.tmux("display", "-p", "#{pane_id}") == pane


def test_focus_on_a_pane_that_is_gone_says_so(bed):
    with pytest.raises(NoSuchPane):
        bed.backend.focus("%99")
