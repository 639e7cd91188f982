"""Settings as users write them, slips included."""

import pytest

from lorehouse.agents import files
from lorehouse.settings import load_settings


@pytest.mark.parametrize(
    "written", ["a.example,b.example", " a.example, b.example ", '["a.example", "b.example"]']
)
def test_a_variable_gives_a_list_with_commas(monkeypatch, written):
    monkeypatch.setenv("LOREHOUSE_SERVER__ALLOWED_HOSTS", written)
    assert load_settings().server.allowed_hosts == ["a.example", "b.example"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_as_windows_saves_it(home, encoding):
    (home / "config.toml").write_text("# Zoë’s\n[server]\nport = 1", encoding)
    assert load_settings().server.port == files.configuration()["server"]["port"] == 1


def test_a_variable_leaves_the_rest_of_its_section_as_the_file_has_it(home, monkeypatch):
    (home / "config.toml").write_text('[server]\nport = 1\nallowed_hosts = "a.example"')
    monkeypatch.setenv("LOREHOUSE_SERVER__PORT", "2")
    server = load_settings().server
    assert (server.port, server.allowed_hosts) == (2, ["a.example"])


@pytest.mark.parametrize(
    ("config", "variables", "cause"),
    [
        ("port = 1", {}, "port: is not a setting (did you mean port under [server]?)"),
        ("[server]\nport = 1\ndb = '/x'", {}, "(did you mean db, above the first section?)"),
        ("[telemetri]\nmetrics = true", {}, "(did you mean [telemetry]?)"),
        ("[llm]\nprovider = 'openai'", {}, "llm: the provider openai needs a model"),
        ("db = 'team.db'", {}, "db: give a full path"),
        ("db = 7", {}, "db: Input should be a valid string"),
        ("", {"LOREHOUSE_LLM": "openai"}, "llm: is a section"),
        ("", {"LOREHOUSE_SERVER__PROT": "1"}, "server.prot: is not a setting"),
    ],
)
def test_a_bad_setting_is_one_line_that_says_how_to_mend_it(
    cli, home, tmp_path, monkeypatch, config, variables, cause
):
    monkeypatch.chdir(tmp_path)
    (home / "config.toml").write_text(config)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    status, _, error = cli("list")
    assert (status, error.count("\n")) == (1, 1)
    assert cause in error


@pytest.mark.parametrize("name", ["LOREHOUSE_DB", "lorehouse_db"])
def test_the_files_token_goes_to_no_other_store(home, name):
    (home / "config.toml").write_text('db = "https://own.example"\ntoken = "for-own"')
    assert load_settings({name: "https://other.example"}).token is None
    assert load_settings({name: "https://own.example"}).token.get_secret_value() == "for-own"
