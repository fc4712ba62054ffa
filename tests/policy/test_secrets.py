import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policy.secrets import redact, secrets_in

VALUE = "made-up-9f8e7d6c5b4a39281706"
SECRET_NAMES = "DEPLOY_TOKEN api_key OPENAI_APIKEY DB_PASS PGPASSWORD MYSQL_PWD npm_config__authToken GH_PAT SENTRY_DSN"
PLAIN_NAMES = "PWD OLDPWD PATH GIT_AUTHOR_NAME XAUTHORITY KEYBOARD GIT_ASKPASS PROXY_BYPASS XDG_SESSION_TYPE"


def hidden(text, **environ):
    return redact(text, secrets_in(environ))


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_a_secret_is_replaced_by_its_name(name):
    assert hidden(f"<{VALUE}{VALUE}>", **{name: VALUE}) == f"<${name}${name}>"


def test_other_variables_short_values_and_the_paths_of_key_files_stay():
    environ = dict.fromkeys(PLAIN_NAMES.split(), VALUE) | {"TOKEN": "1234567", "SSH_AUTH_SOCK": "/run/agent.sock"}
    assert secrets_in(environ | {"HOME_PAGE": "https://example.invalid:8080/a"}) == {}


def test_a_url_with_a_password_is_hidden_whole_and_its_password_alone_but_not_its_host():
    url = "postgres://shop:p%40ss-w0rd@database.example.invalid/shop"
    text = f"{url} refused p@ss-w0rd at database.example.invalid"
    assert hidden(text, DATABASE=url) == "$DATABASE refused $DATABASE at database.example.invalid"


def test_a_secret_that_is_shortened_wrapped_or_escaped_is_hidden_too():
    assert hidden(f"'{VALUE[:12]}...{VALUE[-13:]}'", TOKEN=VALUE) == "'$TOKEN...$TOKEN'"
    assert hidden(f"{VALUE[:14]}\n{VALUE[14:]}", TOKEN=VALUE) == "$TOKEN\n$TOKEN"
    assert hidden(json.dumps('pa"ss\\wörd'), TOKEN='pa"ss\\wörd') == '"$TOKEN"'
    assert hidden("second-line-of-it", KEY="first-line-of-it\nsecond-line-of-it") == "$KEY"


@given(st.lists(st.text("ab", min_size=8, max_size=20), min_size=1, max_size=3), st.text("ab "), st.text("ab "))
def test_no_secret_is_left_however_they_overlap(values, before, after):
    left = hidden(before + "".join(values) + after, **{f"KEY_{n}": value for n, value in enumerate(values)})
    assert not any(value in left for value in values)
