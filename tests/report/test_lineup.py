import squadlab as sl
from squadlab.testing import fail
from tests.squads import play, squad


def test_a_squad_shows_as_a_table_in_which_text_stays_text():
    ladder = sl.Escalate(["fast", sl.Model("ollama/qwen3")])
    shown = squad(sl.Agent(name="Q", role="qa", job="<b>tests</b>", model=ladder))._repr_html_()
    assert ">fast → ollama/qwen3</td>" in shown
    assert ">&lt;b&gt;tests&lt;/b&gt;</td>" in shown


def test_a_failed_run_shows_why():
    run, _ = play(lambda turn: fail(401))
    assert run.error in repr(run)
