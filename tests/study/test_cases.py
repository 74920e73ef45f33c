import json

import pandas as pd
import pytest

import squadlab as sl
from squadlab.study.cases import read_cases
from squadlab.study.scoring import gives_answer

ROWS = [{"id": "007", "objective": "Add 2, and 3;\nthen say é", "expected": "5"}]
PLAIN = 'id,objective,expected\n007,"Add 2, and 3;\nthen say é",5\n'


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        'ID; Objective ;EXPECTED;Notes\n007;"Add 2, and 3;\nthen say é";5;easy\n',
        'id\tobjective\texpected\n007\t"Add 2, and 3;\nthen say é"\t5\n',
        PLAIN.replace("expected", "expected,score,checked,judged,case").replace(",5", ",5,1,y,n,b"),
        PLAIN.replace("id", "Case").replace("expected", "expected,expect").replace(",5", ",5,easy"),
        f"My cases, March\n\n{PLAIN},,\n\n",
    ],
)
def test_a_csv_file_as_people_save_it_gives_the_same_cases(tmp_path, text):
    (tmp_path / "cases.csv").write_bytes(text.encode())
    assert read_cases(tmp_path / "cases.csv") == [sl.Case(**ROWS[0])]


def test_excel_json_lines_and_frames_give_the_same_cases(tmp_path):
    frame = pd.DataFrame(ROWS).assign(expected=5)
    frame.to_excel(tmp_path / "cases.xlsx", startrow=2, index=False)
    (tmp_path / "cases.jsonl").write_text(f"\n{json.dumps(ROWS[0])}\n")
    for given in (frame, frame.set_index("id"), tmp_path / "cases.xlsx", tmp_path / "cases.jsonl"):
        assert read_cases(given) == [sl.Case(**ROWS[0])]


def test_paths_count_from_the_cases_file(project):
    file = project.parent / "cases.csv"
    file.write_text("objective,project,hidden check,Hidden-Files\nFix,project,true,calc.py\n")
    [case] = read_cases(file)
    assert (case.project, case.hidden_files) == (project, {"calc.py": project / "calc.py"})


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"objective,check\nFix,pytest\n", "row 2: it has no scorer"),
        (b"goal,expected\nFix,1\n", "no header with the columns: objective"),
        (b"objective,expcted\nFix,1\n", "Is it 'expected'"),
        (b"objective,expected,chek\nFix,1,\nFix,1,pytest\n", "row 3: .* Is it 'check'"),
        (b"objective,expected,checks\nFix,1,pytest\n", "Is it 'check'"),
        (b"objective,expected\nAdd 2, 3,5\n", "row 2 has 3 cells"),
        (b"objective,expected\n,5\n", "row 2: objective"),
        (b"id,objective,expected\na,x,1\na,y,2\n", "Two cases have the id 'a'"),
        (b"objective,expected\n", "no cases"),
        (b"objective,expected\ncaf\xe9,1\n", "CSV UTF-8"),
        (b"objective,hidden_check,hidden_files\nx,y,gone.py\n", "no file at"),
        (b"objective,hidden_check,hidden_files\nx,y,../up.py\n", "not a path inside"),
    ],
)
def test_a_faulty_file_names_the_cause(tmp_path, content, said):
    (tmp_path / "cases.csv").write_bytes(content)
    with pytest.raises(sl.SquadlabError, match=said):
        read_cases(tmp_path / "cases.csv")


def test_outcomes_with_decimal_commas_are_read_unless_ambiguous(tmp_path):
    file = tmp_path / "outcomes.csv"
    file.write_text("Routing;Case;Solved;Cost\na;1;TRUE;0,125\na;2;no;$2\n")
    assert sl.Study.from_frame(file).trials["cost"].tolist() == [0.125, 2]
    file.write_text("routing;case;solved;cost\na;1;TRUE;1,250\n")
    with pytest.raises(sl.SquadlabError, match="row 2: cost is '1,250'"):
        sl.Study.from_frame(file)


@pytest.mark.parametrize(
    ("report", "expected", "right"),
    [
        ("The total is **$1,200.50**.", "1200.5", True),
        ("It is NEW YORK.", "New York", True),
        ("There are 142 rows.", "42", False),
        ("It is 42.5.", "42", False),
        ("It is -42.", "42", False),
        ("Not 42, as I first thought.\n**Answer**: 41", "42", False),
    ],
)
def test_an_expected_answer_is_matched_by_whole_words_and_numbers(report, expected, right):
    assert gives_answer(report, expected) is right
