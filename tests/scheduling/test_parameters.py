import datetime as dt
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squadlab.scheduling.notebooks import Notebook
from squadlab.scheduling.parameters import encoded
from tests.scheduling.kit import notebook

LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters())
    | st.dates()
    | st.datetimes().map(lambda time: time.replace(fold=0))
    | st.timedeltas()
    | st.decimals(allow_nan=False)
    | st.just(Path("a b/c"))
    | st.just(dt.datetime(2027, 10, 31, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin")))
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


@given(VALUES)
def test_any_value_arrives_as_it_was_given_on_one_line(value):
    source = encoded({"x": value}, {"x": None})["x"].source
    assert repr(eval(source, {})) == repr(value)
    assert source.isprintable()


@pytest.mark.parametrize(
    ("default", "text", "value"),
    [
        ('x = "a=b"', "007", "007"),
        ("x = ''", "1.10", "1.10"),
        ("x = ''", "false", "false"),
        ("%config A.b = 1\nx = True", "False", False),
        ("x = -1", "007", 7),
        ("x = 0.5", "2", 2.0),
        ("x = Decimal('1')", "1.10", Decimal("1.10")),
        ("x = date.today() - timedelta(1)", "2027-01-31", dt.date(2027, 1, 31)),
        ("x = datetime.date(2020, 1, 1)", "2027-01-31", dt.date(2027, 1, 31)),
        ("x = dt.datetime.now()", "2027-01-31T07:00", dt.datetime(2027, 1, 31, 7)),
        ("x = date.today().isoformat()", "2027-01-31", "2027-01-31"),
        ("x: float | None = None", "3", 3.0),
        ("x: Optional[str] = None", "3", "3"),
        ("x = None", "3", 3),
        ("x = None", "1.10", "1.10"),
        ("y, x = 1, ['a']", "['b', 2]", ["b", 2]),
        ("x = {}", '{"a": true}', {"a": True}),
    ],
)
def test_typed_text_takes_the_type_of_the_default(tmp_path, default, text, value):
    found = Notebook(notebook(tmp_path / "a.ipynb", defaults=default)).from_text({"x": text})
    assert repr(found["x"]) == repr(value)


@pytest.mark.parametrize(
    ("default", "text"),
    [("1", "1.5"), ("True", "maybe"), ("date.today()", "01/02/2027"), ("[]", "a"), ("1.0", "1,5")],
)
def test_text_that_is_not_of_that_type_is_refused(tmp_path, default, text):
    with pytest.raises(ValueError, match="The parameter x takes"):
        Notebook(notebook(tmp_path / "a.ipynb", defaults=f"x = {default}")).from_text({"x": text})
