import pytest

from sarjax import InputError
from sarjax.ownership import LEDGER_NAME, Ledger, write_text, writing


def test_its_own_file_is_replaced_and_removed(tmp_path):
    for text in ("first", "second"):
        write_text(tmp_path / "a.csv", text, "table")
    assert (tmp_path / "a.csv").read_text() == "second"
    Ledger(tmp_path, "table").remove(["a.csv"])
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("case", ["foreign", "edited", "another kind"])
def test_any_other_file_stays(tmp_path, case):
    path = tmp_path / "a.csv"
    if case != "foreign":
        write_text(path, "mine" if case == "another kind" else "ours", "run" if "kind" in case else "table")
    path.write_text("mine")
    with pytest.raises(InputError, match="will not be overwritten"):
        write_text(path, "new", "table")
    Ledger(tmp_path, "table").remove(["a.csv"])
    assert path.read_text() == "mine"


def test_a_link_to_nowhere_is_not_replaced(tmp_path):
    (tmp_path / "a.csv").symlink_to("unmounted/a.csv")
    with pytest.raises(InputError):
        write_text(tmp_path / "a.csv", "new", "table")


def test_a_failed_write_and_a_torn_ledger_lose_nothing(tmp_path):
    write_text(tmp_path / "a.csv", "first", "table")
    with pytest.raises(OSError), writing(tmp_path / "a.csv", "table"):
        raise OSError
    with (tmp_path / LEDGER_NAME).open("a") as ledger:
        ledger.write('\n["table", "b.c')
    assert (tmp_path / "a.csv").read_text() == "first"
    for text in ("second", "third"):
        write_text(tmp_path / "a.csv", text, "table")
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", LEDGER_NAME}
