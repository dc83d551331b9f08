import numpy as np
import pytest

from shdr.tools.data import DataError
from shdr.tools.data.files import read_array, save

TABLE = [[1.5, -2, 3], [4, 0.25, 6000]]
CLEAN = "1.5,-2,3\n4,0.25,6000\n"


@pytest.fixture
def read(tmp_path):
    def read(content, dtype="float32", name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_array(tmp_path / name, np.dtype(dtype), read.notices.append).tolist()

    read.notices = []
    return read


SPELLINGS = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Latin-1 header": ("größe,b,c\n" + CLEAN).encode("latin-1"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": "1,5;-2;3\n4;0,25;6000\n",
    "decimal commas and tabs": "1,5\t-2\t3\n4\t0,25\t6000\n",
    "decimal commas and spaces": "1,5 -2 3\n4 0,25 6000\n",
    "quoted decimal commas": '"1,5",-2,3\n4,"0,25",6000\n',
    "thousands with a point": "1,5;-2;3\n4;0,25;6.000\n",
    "thousands with a comma": '1.5,-2,3\n4,0.25,"6,000"\n',
    "thousands with a space": "1,5;-2;3\n4;0,25;6\u00a0000\n",
    "aligned columns": "  1.5    -2     3\n    4  0.25  6e3\n",
    "spaces after commas": CLEAN.replace(",", ", "),
    "header": "x,y,z\n" + CLEAN,
    "titles": "Results; run 3, 2024\n\nx,y,z\n" + CLEAN,
    "comments": "# x y z\n" + CLEAN + "# end\n",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n1.5,-2,3\n,,\n\n4,0.25,6000\n,,\n",
    "empty columns": ",1.5,-2,3,\n,4,0.25,6000,\n",
    "an index column": ",x,y,z\n0,1.5,-2,3\n1,4,0.25,6000\n",
    "pandas' numbered columns": ",0,1,2\n0,1.5,-2,3\n1,4,0.25,6000\n",
    "R's row names": '"x" "y" "z"\n"1" 1.5 -2 3\n"2" 4 0.25 6000\n',
    "a printed list": "[[1.5, -2, 3],\n [4, 0.25, 6000]]",
    "a true minus sign": CLEAN.replace("-", "\u2212"),
    "suffixes": "1.5f,-2,3u\n0x4,.25,6E+3\n",
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == TABLE


@pytest.mark.parametrize("content", ["height\n1,5\n2,25\n", "1,5\n2,25\n3\n", "1,5\n2,25\n0,0625\n"])
def test_one_column_with_decimal_commas(read, content):
    assert read(content)[:2] == [1.5, 2.25]
    assert "decimal commas" in read.notices[0]


def test_pairs_of_integers_stay_pairs_and_the_doubt_is_named(read):
    assert read("1,5\n2,25\n", "int32") == read("a,b\n1,5\n2,25\n") == [[1, 5], [2, 25]]
    assert not any("decimal" in notice for notice in read.notices)
    assert read("1,5\n2,25\n") == [[1, 5], [2, 25]]
    assert "decimal comma" in read.notices[-1]


@pytest.mark.parametrize(
    ("row", "last", "values"),
    [
        ("1.5,2", "3,4", [3, 4]),
        ("1 2", "3.5 4", [3.5, 4]),
        ("1", "16777217", 16777216),
        ("1,5", "2,25", 2.25),
        ("1,5;2", "3;4", [3, 4]),
    ],
)
def test_a_long_table_reads_like_a_short_one(read, row, last, values):
    header = "x\n" if row == "1,5" else "x,y\n"
    short, long = (read(header + f"{row}\n" * count + last) for count in (1, 300))
    assert long == short[:1] * 300 + [values]
    assert read.notices[: len(read.notices) // 2] == read.notices[len(read.notices) // 2 :]
    with pytest.raises(DataError, match="line 302"):
        read(header + f"{row}\n" * 300 + last + "e999")


def test_a_point_that_may_mark_thousands_is_named(read):
    assert (read("1;2.125\n3;4.5\n"), read.notices) == ([[1, 2.125], [3, 4.5]], [])
    assert read("1;2.125\n") == [1, 2.125]
    assert "thousands" in read.notices[0]


BODY = np.dtype([("at", "float32", 2), ("mass", "float32")])


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n1,2,9\n",
        "mass,at.x,at.y\n9,1,2\n",
        "At_Y,Mass (kg),At_X\n2,9,1\n",
        "mass [kg];at[0];at[1]\n9;1;2\n",
        "mass_kg,at0,at1\n9,1,2\n",
        "mass,at x,at y\nkg,m,m\n9,1,2\n",
        "# mass at.x at.y\n9 1 2\n",
        "id,at.x,at.y,mass\n7,1,2,9\n",
        "mass,at.x,at.y\n" + "9,1,2\n" * 300,
        "mass,at.x,at.y\n" + "1,1,1\n" * 300 + "9,1,2\n",
    ],
    ids=range(10),
)
def test_columns_go_by_the_members_that_a_header_names(read, content):
    at, mass = read(content, BODY)[-1]
    assert (at.tolist(), mass) == ([1, 2], 9)


def test_a_header_that_names_only_some_members_must_have_them_in_order(read):
    with pytest.raises(DataError, match="the shader's order, at, mass"):
        read("MASS,u,v\n9,1,2\n", BODY)


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f"])
def test_one_column_with_spaces_between_thousands(read, space):
    assert read("1 234,5\n12\n".replace(" ", space)) == [1234.5, 12]


def test_pairs_that_may_be_thousands_stay_pairs_and_the_doubt_is_named(read):
    assert read("1 234\n2 345\n") == [[1, 234], [2, 345]]
    assert "thousands" in read.notices[0]


def test_plain_text_may_wrap_its_lines(read):
    assert read("1 2 3\n4 5\n", name="data.TXT") == [1, 2, 3, 4, 5]


def test_large_integers_keep_every_digit(read):
    assert read(f"{2**64 - 1}\n1\n", "uint64") == [2**64 - 1, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2,3\n4,x,6\n", "line 2, column 2: 'x' is not a number"),
        ("1,x,3\n4,5,6\n", "line 1, column 2: 'x' is not a number"),
        ("1,2,3\n4,,6\n", "line 2, column 2: a value is missing"),
        ("NA\n1\n2\n", "line 1, column 1: 'NA' is not a number"),
        ("1\n#N/A\n2\n", "line 2, column 1: '#N/A' is not a number"),
        ('1\n""\n2\n', "line 2, column 1: a value is missing"),
        ("x,y,z\n1,2,\n4,5,\n", "the column 'z' has no values"),
        ("1,2,3\n4,5\n", "line 2 has 2 values, but line 1 has 3"),
        ("1,234\t5\n", "may mark decimals or thousands"),
        ("1,5;2.5\n", "decimal mark"),
        ("value\nabout 1.5\n2.5\n", "line 2, column 1"),
        ("", "it is empty"),
        ("ann,1\nbob,2\n", "'bob' on line 2"),
        (b"\1\0\0\0\2\0\0\0", "not text"),
        ("1e39\n", "does not fit in float32"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
def test_floats_come_back_exactly_from_text(tmp_path, name):
    values = np.float32([[0.1, 1e-40, np.inf], [np.nan, 1 / 3, -3.4e38]])
    save(tmp_path / name, {"a": values})
    np.testing.assert_array_equal(read_array(tmp_path / name, values.dtype, print), values, strict=True)
