import shlex

import pytest

from delivery.core.errors import DeliveryError
from delivery.runtime import project, settings_sources


@pytest.fixture
def load(user):
    def load(text, **env):
        (user.repo / ".openclaw").mkdir(exist_ok=True)
        (user.repo / ".openclaw/delivery.conf").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return settings_sources.load(project.find(user.repo), {"HOME": str(user.home), **env})

    return load


def test_variables_win_over_the_repository_which_wins_over_the_home(user, load):
    user.configure(max_attempts=4, max_concurrent=4, poll_seconds=4)
    settings = load("max_concurrent=5\npoll_seconds=5", DELIVERY_POLL_SECONDS="6", DELIVERY_TASK_ID="x")
    assert (settings.max_attempts, settings.max_concurrent, settings.poll_seconds) == (4, 5, 6)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffmax_attempts=7\r\n",
        "# A comment\n\n  export MAX_ATTEMPTS = '7'  \n",
        'CONF_MAX_ATTEMPTS="7" # as before\nCONF_NOTIFY_CHANNEL=discord\n',
        "max_attempts=1\rmax_attempts=7 # later wins",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(load, text):
    assert load(text).max_attempts == 7


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('grep -q "a #b" $HOME/x && echo `ok`', None),
        ('"./my tools/check" --fast', None),
        ("'a b' 'c d'", None),
        ('"npm test -- --ci"', "npm test -- --ci"),
        ("'echo \"$X\"' # why", 'echo "$X"'),
        (r'"grep -E \bword\b f"', r"grep -E \bword\b f"),
    ],
)
def test_a_command_keeps_its_own_quotes_and_is_never_run(load, written, meant):
    assert load(f"check_command={written}").check_command == (meant or written)


def test_driver_keys_take_any_spelling_of_the_name(load):
    settings = load("driver_gemini_cli_model=g\ndriver_claude_enabled=no\ndriver_my_own_command=run 'a b'")
    assert (settings.driver("gemini-cli").model, settings.driver("claudecode").enabled) == ("g", False)
    assert shlex.split(settings.driver("my-own").command) == ["run", "a b"]


def test_lists_take_commas_or_spaces(load):
    settings = load("required_reviews=a b,c\nsandbox_allow_read=~/my files, /b /c:/d")
    assert settings.required_reviews == ("a", "b", "c")
    assert settings.sandbox_allow_read == ("~/my files", "/b", "/c", "/d")


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("max_atempts=3", "no setting named max_atempts. Did you mean max_attempts"),
        ("max_attempts=many", "whole number"),
        ("max_attempts=0", "whole number"),
        ("stall_minutes=nan", "a number"),
        ("sandbox=maybe", "true or false"),
        ("forge=svn", "local"),
        ("max_attempts: 3", "not a key=value line"),
        ('base_branch="main', "quotes"),
        ('check_command="make test', "quotes"),
        ("driver_x_command=run 'it", "quotes"),
    ],
)
def test_a_bad_line_is_named_with_its_file_and_number(load, line, complaint):
    with pytest.raises(DeliveryError, match=rf"delivery\.conf, line 2: .*{complaint}"):
        load(f"# fine\n{line}\n")


def test_a_file_in_another_encoding_is_named(load):
    with pytest.raises(DeliveryError, match="not UTF-8"):
        load("max_attempts=7".encode("utf-16"))


@pytest.mark.parametrize(
    "line", ["sandbox=off", "driver_x_command=sh", "forge_url=https://example.org", "auto_merge=true"]
)
def test_a_tracked_file_may_not_widen_trust(user, load, line):
    load(line)
    user.git("add", "--force", ".openclaw/delivery.conf")
    with pytest.raises(DeliveryError, match=r"line 1: .* widens trust"):
        load(line)
    assert load("check_command=make").check_command == "make"


def test_nor_may_a_tracked_link_to_a_folder(user, load):
    (user.repo / "conf").mkdir()
    (user.repo / ".openclaw").symlink_to("conf")
    user.git("add", ".openclaw")
    with pytest.raises(DeliveryError, match="widens trust"):
        load("sandbox=off")


@pytest.mark.slow
def test_a_check_opens_the_file_that_it_names_unless_it_came_with_the_repository(user):
    user.write({"private.txt": "mine alone\n"}, user.home)
    settings = {".openclaw/delivery.conf": f"check_command=cat '{user.home}/private.txt' || true\n"}
    user.write(settings)
    user.deliver(task="own")
    assert "mine alone" in user.run("logs", "own").stdout
    user.commit(settings)
    user.deliver(task="cloned")
    log = user.run("logs", "cloned").stdout
    assert "No such file" in log
    assert "mine alone" not in log
