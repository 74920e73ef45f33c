"""Cases that ask for one number, and scripted models that know some of them."""

import re

import squadlab as sl
from squadlab.testing import ScriptedModel, call
from tests.squads import squad, write

SQUAD = squad(max_rounds=1)


def cases(count, **fields):
    """Case n wants n in answer.txt."""
    return [
        sl.Case(id=f"c{n}", objective=f"Write number {n}.", scorer=is_right, **fields)
        for n in range(count)
    ]


def is_right(run):
    result = run.recommended
    return bool(result) and f"+{run.objective.split()[-1].rstrip('.')}\n" in result.diff


def number_of(turn):
    return int(re.search(r"Write number (\d+)", turn.messages[0]["content"])[1])


def playing(build):
    """A script in which the lead hands off and reports, and `build` makes the one change."""

    def script(turn):
        if turn.agent == "Lead":
            opening = len(turn.messages) == 1 and "Done." not in turn.prompt
            return call("hand_off", agent="Dev", text="Do it.") if opening else "Done."
        return "Done." if turn.step else build(turn)

    return script


def by_skill(turn):
    """`strong` knows every number, and any other model the even ones."""
    number = number_of(turn)
    known = turn.model == "strong" or number % 2 == 0
    return write(f"{number if known else 'wrong'}\n", "answer.txt")


def server(build=by_skill, **options):
    return ScriptedModel(playing(build), **options)


def models(scripted):
    named = {"weak": (0.1, 0.2), "strong": (10, 20)}
    return {n: scripted.model.replace(id=f"compatible/{n}", price=p) for n, p in named.items()}


def compare(*arguments, **options):
    return sl.compare(SQUAD, *arguments, show=False, **options)


def outcomes(study):
    return study.trials[["routing", "case", "repeat", "solved"]].to_numpy().tolist()
