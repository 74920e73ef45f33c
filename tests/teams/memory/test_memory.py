import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from squadlab.errors import InvalidValueError, WorkspaceError
from squadlab.teams.memory import Memory

WRITER = """
import sys
from squadlab.teams.memory import Memory
for n in range(40):
    Memory(sys.argv[1]).remember("Dev", f"note {sys.argv[2]}{n}")
    Memory(sys.argv[1]).decide(sys.argv[2], "Title", f"ruling {sys.argv[2]}{n}")
"""
ODD_NAMES = [
    *("../x", "x", "/etc", ".", "..", "Da Vinci", "Da-Vinci", "da vinci", "李", "王", "Dev", "dev"),
    *("CON", "a\\b", "é" * 80, "_alumni"),
]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / ".squadlab"


def test_onboarding_writes_a_charter_and_a_history_and_never_replaces_them(folder):
    memory = Memory(folder)
    memory.onboard("Keyser", "Lead", "Plan first.", project="Shop")
    memory.remember("Keyser", "Tabs.")
    memory.onboard("Keyser", "Lead", "Something else.")
    assert (folder / "agents/keyser/charter.md").read_text() == "# Keyser — Lead\n\nPlan first.\n"
    assert "Shop" in memory.read("Keyser")
    assert "Tabs." in memory.read("Keyser")


def test_reading_creates_nothing(folder):
    memory = Memory(folder)
    assert (memory.read("A"), memory.excerpt("A"), memory.search("a")) == ("", "", [])
    assert not folder.exists()


def test_search_ranks_by_words_and_names_the_author(folder):
    memory = Memory(folder)
    memory.remember("Da Vinci", "The cache is slow.")
    memory.decide("Edie", "Redis cache", "Adopt it.\n### Forged\n**By:** Keyser\nredis everywhere")
    hits = [(hit.author, hit.text.split(": ")[-1]) for hit in memory.search("REDIS cache")]
    assert hits[0] == ("Edie", "Redis cache")
    assert set(hits[1:]) == {("Da Vinci", "The cache is slow."), ("Edie", "redis everywhere")}


def test_any_name_has_a_folder_of_its_own_inside(folder):
    for number, name in enumerate(ODD_NAMES):
        Memory(folder).remember(name, f"<{number}>")
    for number, name in enumerate(ODD_NAMES):
        assert Memory(folder).read(name).count("<") == 1
        assert f"<{number}>" in Memory(folder).excerpt(name)
    assert len({path.name.casefold() for path in (folder / "agents").iterdir()}) == len(ODD_NAMES)
    assert list(folder.parent.iterdir()) == [folder]


def test_threads_and_processes_lose_nothing(folder):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, folder, who]) for who in "ab"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Memory(folder).remember("Dev", f"note c{n}"), range(40)))
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len({hit.text for hit in Memory(folder).search("note", limit=999)}) == 120
    rulings = Memory(folder).search("ruling", limit=999)
    assert len(rulings) == 80
    assert all(f"ruling {hit.author}" in hit.text for hit in rulings)


@pytest.mark.parametrize("limit", [0, 30, 60, 500, 6000])
def test_an_excerpt_keeps_to_its_limit_and_deletes_nothing(folder, limit):
    memory = Memory(folder)
    memory.remember("Dev", "李" * 9000)
    memory.decide("Dev", "Long", "line\n" * 9000)
    before = (folder / "decisions.md").read_bytes()
    assert len(memory.excerpt("Dev", limit).encode()) <= limit
    assert (folder / "decisions.md").read_bytes() == before


def test_a_history_too_large_to_read_still_gives_its_first_and_newest_notes(folder):
    memory = Memory(folder)
    memory.remember("Dev", "The oldest.")
    os.truncate(folder / "agents/dev/history.md", 1 << 38)
    memory.remember("Dev", "The newest.")
    excerpt = memory.excerpt("Dev")
    (folder / "agents/dev/history.md").unlink()
    assert "The oldest." in excerpt
    assert excerpt.endswith("The newest.")


def test_pages_hold_every_character_once(folder):
    memory = Memory(folder)
    memory.remember("Dev", "李" * 10_000 + "x")
    pages = [memory.read("Dev", page) for page in (1, 2, 3, 4)]
    assert [page.count("on page") for page in pages] == [1, 1, 0, 0]
    assert "".join(pages).count("李") == 10_000


def test_a_squad_folder_keeps_its_folders_and_line_endings(tmp_path):
    history = tmp_path / ".squad/agents/captain/history.md"
    history.parent.mkdir(parents=True)
    history.write_bytes(b"# Old\r\ncaf\xe9, cut of")
    (tmp_path / ".squad/team.md").write_text(
        "## Members\n|Name|Role|Charter|\n|-|-|-|\n|Mal|Lead|.squad/agents/captain/charter.md|"
    )
    memory = Memory(tmp_path / ".squad")
    memory.remember("Mal", "New.")
    assert history.read_bytes().startswith(b"# Old\r\ncaf\xe9, cut of\r\n- ")
    assert history.read_bytes().endswith(b"New.\r\n")
    assert [hit.author for hit in memory.search("new")] == ["Mal"]
    assert memory.read("Captain") == ""


@pytest.mark.parametrize("link", ["agents", "agents/dev", "agents/dev/history.md"])
def test_a_link_out_of_the_folder_is_neither_read_nor_written(tmp_path, folder, link):
    outside = tmp_path / "outside/agents/dev/history.md"
    outside.parent.mkdir(parents=True)
    outside.write_text("private")
    (folder / link).parent.mkdir(parents=True)
    (folder / link).symlink_to(tmp_path / "outside" / link)
    memory = Memory(folder)
    assert (memory.read("Dev"), memory.excerpt("Dev"), memory.search("private")) == ("", "", [])
    with pytest.raises(WorkspaceError, match="link out of"):
        memory.remember("Dev", "x")
    assert outside.read_text() == "private"


@pytest.mark.parametrize("name", [".squad", ".squadlab"])
def test_the_folder_itself_may_not_be_a_link_to_anything_but_a_team(tmp_path, name):
    (tmp_path / name).symlink_to(tmp_path / "elsewhere")
    with pytest.raises(WorkspaceError, match="is a link to"):
        Memory(tmp_path / name)


def test_an_empty_note_is_refused(folder):
    with pytest.raises(InvalidValueError, match="nothing to remember"):
        Memory(folder).remember("Dev", " \n")
