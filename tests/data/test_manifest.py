import csv
import io
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sarjax import InputError
from sarjax.data.manifest import read_manifest, write_records
from sarjax.data.records import Record

HEADER = "path,class,azimuth_deg,depression_deg\n"
CLEAN = HEADER + "a/1.png,Lkw ü,12.5,15\nb/2.png,坦克,-30,17.25\n"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
names = st.text(st.characters(categories=["Lu", "Ll", "Nd", "P", "Sm"], max_codepoint=0x24F), min_size=1)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("manifest").resolve() / "manifest.csv"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("12.5", "12,5").replace("17.25", "17,25"),
        CLEAN.replace("12.5", '"12,5"'),
        CLEAN.replace("12.5", "12.5 °").replace("-30", "−30°"),
        CLEAN.replace("12.5", "１２．５").replace("17.25", "17.25,"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "My chips, 2024\n\n" + CLEAN,
        CLEAN.replace(HEADER, "File name,CLASS,Azimuth (°),Depression [deg]\n"),
        "label,Azimuth_Deg,note,depression_deg,class,path\n"
        "0,12.5,,15,Lkw ü,a/1.png\n1,-30,x,17.25,坦克,b/2.png",
    ],
)
def test_spreadsheet_forms_read_alike(put, tmp_path, text):
    assert read_manifest(put("m.csv", text)) == [
        Record(str(tmp_path / "a/1.png"), "Lkw ü", 12.5, 15),
        Record(str(tmp_path / "b/2.png"), "坦克", -30, 17.25),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("12.5", "12,5"), "line 2: 5 cells under 4 headings"),
        (CLEAN.replace("12.5,15", "12,5,"), "line 2: 5 cells under 4 headings"),
        (CLEAN.replace("-30", "338.224.854"), "line 3: azimuth_deg is '338.224.854'"),
        (CLEAN.replace("-30", "338224854"), "line 3: .*decimal mark"),
        (CLEAN.replace("-30", "inf"), "line 3: azimuth_deg is 'inf'"),
        (CLEAN.replace("-30", "12. Mai"), "line 3: .*not a number"),
        (CLEAN.replace("坦克", ""), "line 3: class is empty"),
        (CLEAN.replace("17.25", "1725"), "line 3: depression_deg"),
        (CLEAN.replace("Lkw", '"Lkw'), "line 3: unexpected end"),
        (CLEAN.replace("azimuth_deg", "azimuth_rad"), "no column headed azimuth_deg"),
        (CLEAN.replace("depression_deg", "Azimuth"), "two columns are headed azimuth_deg"),
        (CLEAN.replace("depression_deg", "split"), "line 2: split is '15'"),
        (CLEAN.encode("utf-16")[:-1], "truncated"),
        pytest.param(HEADER + "a.png,b,1,\n" * 1_000_000, "limit of 500,000 rows", id="a million rows"),
        (HEADER, "no rows"),
    ],
)
def test_what_is_ambiguous_is_named(put, text, message):
    with pytest.raises(InputError, match=message):
        read_manifest(put("m.csv", text))


@seeded
@given(st.lists(st.tuples(names, st.floats(-720, 720), st.floats(0, 90), names), min_size=1, max_size=4))
def test_written_records_read_back_and_stay_text(scratch, rows):
    records = [Record(f"{scratch.parent}/={i}.png", *row, "test") for i, row in enumerate(rows)]
    write_records(scratch, records)
    assert read_manifest(scratch) == records
    for row in csv.DictReader(io.StringIO(scratch.read_text("utf-8"))):
        assert not any(row[column].startswith(tuple("=+-@")) for column in ("path", "class", "serial"))


@seeded
@given(st.text(',;\t"\r\n\0 .-0123e°a', max_size=30), st.integers(0, len(CLEAN)))
def test_damage_gives_usable_records_or_one_line(scratch, damage, position):
    scratch.write_bytes((CLEAN[:position] + damage + CLEAN[position:]).encode())
    try:
        records = read_manifest(scratch)
    except InputError as error:
        assert str(error).startswith(str(scratch)) and "\n" not in str(error)
    else:
        assert all(record.class_name and not math.isinf(record.azimuth_deg) for record in records)


def test_only_paths_below_the_manifest_are_relative(tmp_path):
    paths = [f"{tmp_path}/out/a.zip!x/1.tif", f"{tmp_path}/outside/2.png"]
    write_records(tmp_path / "out/m.csv", [Record(path, "a", 5.0) for path in paths])
    assert (tmp_path / "out/m.csv").read_text().splitlines() == [
        "path,class,azimuth_deg,depression_deg,serial",
        "a.zip!x/1.tif,a,5,,",
        f"{paths[1]},a,5,,",
    ]
    assert [record.path for record in read_manifest(tmp_path / "out/m.csv")] == paths


def test_views_need_no_paths(put):
    (record,) = read_manifest(put("m.csv", "class,azimuth_deg\ntank,5"), required=("class", "azimuth_deg"))
    assert record[:3] == ("", "tank", 5)


@pytest.mark.parametrize(("encoding", "newline"), [("cp1252", "\r\n"), ("mac-roman", "\r"), ("utf-8", "\n")])
@pytest.mark.parametrize("name", ["Géant", "ÉÈÊ", "naïve°"])
def test_excels_encodings(put, encoding, newline, name):
    text = newline.join(["path;class;azimuth (°)", f"a.png;{name};12,5°"])
    assert read_manifest(put("m.csv", text.encode(encoding)))[0][1:3] == (name, 12.5)


def test_a_serial_column_is_read_and_other_columns_are_named(put, caplog):
    (record,) = read_manifest(
        put("m.csv", "filename,target_type,azimuth,serial_num,fold\na.png,BMP2,5,c21,3")
    )
    assert record.serial == "c21"
    assert "not used: 'fold'" in caplog.text and "serial_num" not in caplog.text


def test_a_negative_depression_is_the_same_angle(put):
    assert read_manifest(put("m.csv", HEADER + "a.png,b,5,-17"))[0].depression_deg == 17


def test_the_source_of_an_azimuth_is_read_in_any_case_and_checked(tmp_path):
    path = tmp_path / "manifest.csv"
    path.write_text(
        "path,class,azimuth_deg,Azimuth source\na.png,x,1,Estimated\nb.png,x,2,\nc.png,x,,unsure\n"
    )
    assert [row.azimuth_source for row in read_manifest(path)] == ["estimated", "", ""]
    path.write_text("path,class,azimuth_deg,azimuth_source\na.png,x,1,guess\n")
    with pytest.raises(InputError, match="line 2: azimuth_source"):
        read_manifest(path)
