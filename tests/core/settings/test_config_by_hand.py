"""The fetcher's options as people type them into config.toml, and what `doctor` makes of them."""

import pytest

from tests.support import command


def doctor(home, lines):
    (home / "config.toml").write_text(f'fetcher = "local"\n{lines}\n', encoding="utf-8")
    return command("doctor")


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ('allow_hosts = ["b.internal a.internal", ""]', "a.internal, b.internal"),
        ('allow_hosts = ["[::1]:8080", "a.internal"]', "[::1]:8080, a.internal"),
        ('allow_hosts = ["https://Wiki.internal/"]', "wiki.internal"),
        ("allow_hosts = []", "none"),
        ('user_agent = " “Bot/1.0” "', "Bot/1.0"),
    ],
)
def test_doctor_shows_the_value_that_the_fetcher_will_use(home, line, shown):
    assert f"{line.split()[0]:<16}{shown}  (from" in doctor(home, line).stdout


@pytest.mark.parametrize("line", ['allow_hosts = ["*.internal"]', 'user_agent = "Büro/1.0"'])
def test_doctor_fails_on_a_value_that_the_client_would_refuse(home, line):
    done = doctor(home, line)
    assert (done.exit_code, f"It came from {line.split()[0]} in" in done.stderr) == (1, True)


@pytest.mark.parametrize("line", ['fetcher = "none"', 'allow_hosts = ["a.internal"]', 'user_agent = "Bot"'])
def test_an_option_below_the_headers_is_not_taken_for_one(home, line):
    done = doctor(home, f"[headers]\n{line}")
    assert f"toml: headers.{line.split()[0]} is an option and not a header" in done.stderr
