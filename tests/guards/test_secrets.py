import pytest

from squadlab.testing import call
from squadlab.values.masking import HIDDEN, masked, secret_values
from squadlab.workspace.secrets import keys_in
from tests.guards.test_confinement import command
from tests.squads import APPROVE, REVIEWER, make_project, play, squad, task, use_tools, write

IN_FILE, IN_URL, IN_VARIABLE = "f1le-s3cret-value", "url-pa55word", "v4riable-s3cret"
TOKEN, OTHER = "ghp_" + "aB3" * 12, "ghp_" + "zY9" * 12
ENV = f'export SHOP_KEY="{IN_FILE}"\nDB=postgres://me:{IN_URL}@db/x\nDB_PASSWORD=postgres\n'
SETTINGS = f'key = "{TOKEN}"\nsize = 1\nkey = "{OTHER}"\n'


def test_no_key_reaches_a_prompt_the_journal_memory_or_the_report(tmp_path, home, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", IN_VARIABLE)
    keys = (IN_FILE, IN_URL, IN_VARIABLE, TOKEN)
    project = make_project(tmp_path / "p", {".env": ENV, "log.txt": f"postgres {' '.join(keys)}\n"})
    script = {
        "Dev": [
            call("read_file", path=".env"),
            call("read_file", path="log.txt"),
            call("search", pattern="postgres"),
            command("cat log.txt; echo more >> log.txt"),
            call("write_memory", text=" ".join(keys[:3])),
            "Done.",
        ],
        "Reviewer": [APPROVE],
        "Lead": ["Reported."],
    }
    team = squad(REVIEWER, dev={"memory": True})
    run, requests = play(script, team, project, plan=[task("work")], check="cat log.txt")

    results = [turn for turn in requests if turn.agent == "Dev"][-1].results
    assert "left out" in results[0]
    assert results[1] == f"postgres {' '.join([HIDDEN] * 4)}\n"
    run.to_html(page := tmp_path / "report.html")
    stored = [file.read_text() for file in (home / "runs").rglob("*") if file.is_file()]
    everything = "".join([*stored, *(str(turn.messages) for turn in requests), page.read_text()])
    assert [key for key in keys if key in everything] == []


def test_a_file_that_gains_a_key_is_not_committed_and_both_are_told(project):
    (project / ".env").write_text(ENV)
    copy = command("cp inputs/* copy.txt; cat .env >> calc.py; echo 1 > fine.txt")
    run, results = use_tools(project, copy, inputs={"env": project / ".env"})

    assert list(run.files) == ["fine.txt"]
    assert "calc.py (holds one of the user's keys), copy.txt" in results[0]
    assert "copy.txt" in " ".join(run.cautions)


def test_files_that_are_not_kept_are_named_once_to_the_agent_and_to_the_user(tmp_path):
    project = make_project(tmp_path / "p", {".gitignore": "out/\n"})
    making = "mkdir out; touch out/a my.key; truncate -s 51M big; python -m compileall -q ."
    run, results = use_tools(project, command(making), command("true"))

    lost = "big (over 50 MB), my.key (secret), out/ (ignored)"
    assert results == [f"[Exit code 0]\n[Not kept in the result: {lost}]", "[Exit code 0]"]
    assert f"Made in task work, but not kept: {lost}" in run.cautions


def test_rewriting_a_file_keeps_the_values_behind_its_masks(tmp_path):
    project = make_project(tmp_path / "p", {"s.py": SETTINGS})
    seen = masked(SETTINGS)
    run, results = use_tools(
        project,
        write(seen.replace("1", "2"), "s.py"),
        call("edit_file", path="s.py", old=f'{HIDDEN}"\nsize = 2', new=f'{HIDDEN}"\nsize = 3'),
        write(seen.replace("key =", "token ="), "s.py"),
        write(f'key = "{HIDDEN}"\n', "s.py"),
        write(seen, "copy.py"),
    )

    assert run.files["s.py"].read_text() == SETTINGS.replace("size = 1", "size = 3")
    assert all("stands for a real value" in result for result in results[2:4])
    assert "holds a mask" in results[4]


@pytest.mark.parametrize(
    "text",
    [
        '<div class="sk-toggleable__label-arrow" id="sk-container-identifier-1">',
        "task-force-on-risk-and-disk-usage-2024 npm_config_fetch_retry_maxtimeout_in_seconds",
        "password = settings.database_password_2; commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_text_is_not_garbled(text):
    assert masked(text) == text


def test_a_private_key_is_masked_also_where_a_diff_removes_it():
    body = "MIIE" * 16
    diff = f"------BEGIN PRIVATE KEY-----\n-{body}\n-{body}\n------END PRIVATE KEY-----\n"
    assert masked(diff) == diff.replace(body, HIDDEN)


@pytest.mark.parametrize("piece", ["sk-", "eyJ-", "PRIVATE KEY-----"])
def test_output_that_repeats_the_start_of_a_key_does_not_hang_the_mask(piece):
    assert masked(f"{piece * 100_000} {TOKEN}").endswith(f" {HIDDEN}")


def test_words_paths_and_placeholders_are_not_keys():
    values = ("postgres", "/run/keys/a1b2c3", "your-api-key-here", "12345678", "true", "${OTHER_1}")
    assert secret_values(("API_KEY", value) for value in values) == set()


@pytest.mark.parametrize("line", ["A_KEY={} # note", '{{"a": {{"token": "{}"}}}}', "secret: '{}'"])
@pytest.mark.parametrize(("mark", "ending"), [("", ""), ("\ufeff", "\r\n")])
def test_keys_are_found_in_each_kind_of_secret_file(tmp_path, line, mark, ending):
    (tmp_path / "f").write_bytes(f"{mark}{line.format(IN_FILE)}{ending}".encode())
    assert keys_in([tmp_path / "f", tmp_path / "gone", tmp_path]) == {IN_FILE}


def test_stored_data_is_private_in_a_home_that_others_can_enter(project, home):
    for folder in (home, home / "runs", home / "projects"):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    use_tools(project, command("echo 1 > a"))
    assert [path.name for path in home.iterdir() if path.stat().st_mode & 0o077] == []
