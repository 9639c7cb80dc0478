"""Containers, damage and the writer."""

import contextlib
import gzip
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.forms import PLAIN_TEXT, WRIST, assert_same, read_text, table
from wristline_ingest.errors import IngestError
from wristline_ingest.recordings import ReadOptions, RecordingWriter, open_recording, write_recording
from wristline_ingest.recordings.rows import rows_of
from wristline_ingest.recordings.summary import summarise
from wristline_ingest.recordings.tables import documents, files
from wristline_ingest.recordings.writer import VERSION_KEY
from wristline_ingest.samples import Samples

T, V = WRIST.times, WRIST.values
LINES = PLAIN_TEXT.splitlines(True)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet"])
def test_what_is_written_is_read_back_exactly(tmp_path, name):
    labels = np.resize(np.array(["walk", "", 'büro, "desk"'], object), len(T))
    written = Samples(1.8e9 + T, V, labels)
    with RecordingWriter(tmp_path / "subject" / name) as writer:
        for rows in np.array_split(np.arange(len(T)), 7):
            writer.write(rows_of(written, rows))
    recording = open_recording(writer.path)
    read = recording.read()
    assert (recording.start_unix, recording.progress, recording.warnings) == (1.8e9, 1, [])
    assert np.array_equal(read.times, T)
    assert np.array_equal(read.values, V)
    assert read.labels.tolist() == labels.tolist()
    assert np.array_equal(recording.read().values, V)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_a_csv_is_whole_before_it_is_closed(tmp_path, name):
    with RecordingWriter(tmp_path / name) as writer:
        writer.write(WRIST)
        assert_same(open_recording(tmp_path / name).read(), WRIST)


def test_the_writer_refuses_other_names_and_a_change_of_columns(tmp_path):
    with pytest.raises(IngestError, match="must end in"):
        RecordingWriter(tmp_path / "a.xlsx")
    with RecordingWriter(tmp_path / "a.csv") as writer, pytest.raises(IngestError, match="labels"):
        writer.write(WRIST)
        writer.write(Samples(T, V, np.full(len(T), "walk", object)))


def test_a_newer_parquet_version_is_refused(tmp_path):
    write_recording(tmp_path / "a.parquet", WRIST)
    newer = pq.ParquetFile(tmp_path / "a.parquet").read().replace_schema_metadata({VERSION_KEY: "2"})
    pq.write_table(newer, tmp_path / "b.parquet")
    with pytest.raises(IngestError, match="upgrade"):
        open_recording(tmp_path / "b.parquet")


@pytest.mark.parametrize(
    "kind", [pa.timestamp("us", "Europe/Berlin"), pa.timestamp("us"), pa.duration("us")], ids=str
)
def test_parquet_from_elsewhere(tmp_path, kind):
    micros = pa.array((T * 1e6).round().astype(int) + 18 * 10**14 * (kind != pa.duration("us"))).cast(kind)
    columns = {
        f"{name}_{axis}": V[:, 3 * i + j]
        for i, name in enumerate(["acc", "gyr"])
        for j, axis in enumerate("xyz")
    }
    pq.write_table(pa.table({"timestamp": micros, "tags": [[1]] * len(T), **columns}), tmp_path / "a.parquet")
    recording = open_recording(tmp_path / "a.parquet")
    assert_same(recording.read(), WRIST)
    assert recording.start_unix == (None if kind == pa.duration("us") else 1.8e9)


def test_a_workbook_with_a_sheet_for_each_sensor(tmp_path):
    """OpenDocument is the shortest workbook to write by hand; the same library reads Excel's."""

    def sheet(name, header, values):
        text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        number = '<table:table-cell office:value-type="float" office:value="{}"/>'
        rows = [map(text.format, header), *(map(number.format, row) for row in np.column_stack([T, values]))]
        body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{body}</table:table>'

    sheets = sheet("Accelerometer", ["Time (s)", *"XYZ"], V[:, :3]) + sheet(
        "Gyroscope", ["Time (s)", *"XYZ"], V[:, 3:]
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{sheets}</office:document-content>")
    assert_same(open_recording(tmp_path / "a.ods").read(), WRIST)


def test_a_zip_from_a_mac(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("day/walk.csv", PLAIN_TEXT)
        archive.writestr("__MACOSX/day/._walk.csv", b"\0\5\x16\7")
        archive.writestr("day/notes.txt", "It rained.")
    assert_same(open_recording(tmp_path / "a.zip").read(), WRIST)


def test_a_cut_off_gzip_is_read_up_to_the_cut(tmp_path):
    packed = gzip.compress(PLAIN_TEXT.encode())
    (tmp_path / "a.csv.gz").write_bytes(packed[: len(packed) * 9 // 10])
    recording = open_recording(tmp_path / "a.csv.gz")
    assert len(recording.read()) > 0.85 * len(T)
    assert "cut off" in recording.warnings[-1]


@pytest.mark.parametrize(
    "damage",
    [
        "3.1,0.2",
        '14.0000,"0.5,0.1,9.7,0,0,0',
        "rst:0x1 (POWERON_RESET),boot:0x13",
        "14.0000,ovf,0.1,9.7,0,0,0",
        "14.0000,1e30,0.1,9.7,0,0,0",
        "14.0000,1e300,0.1,9.7,0,0,0",
        "14.0000,0.5,0.1,9.7,0,0,014.02,0.5,0.1,9.7,0,0,0",
        "1\x004\ufffd,\x01",
    ],
)
def test_a_damaged_line_costs_that_line(tmp_path, damage):
    recording, read = read_text(tmp_path, "".join([*LINES[:701], f"{damage}\n", *LINES[702:]]))
    assert_same(read, rows_of(WRIST, np.arange(len(T)) != 700))
    assert recording.warnings == ["rows left out as damaged or incomplete: 1"]


def test_a_cut_within_the_last_label_makes_no_new_label(tmp_path):
    contents = table("time,ax,ay,az,gx,gy,gz,label", T, V, ["upstairs"] * len(T))
    assert set(read_text(tmp_path, contents[:-5])[1].labels) == {"upstairs"}


def test_a_repeated_header_costs_nothing(tmp_path):
    assert_same(read_text(tmp_path, "".join([*LINES[:701], LINES[0], *LINES[701:]]))[1], WRIST)


def test_thousands_separators_are_not_decimal_commas(tmp_path):
    counts = (V[:, :3] / 9.80665 * 2048).round().astype(int)
    cells = np.vectorize("{:,}".format)(np.column_stack([(T * 1000).round().astype(int), counts]))
    _, read = read_text(tmp_path, table("ms\tax\tay\taz", cells, sep="\t"))
    np.testing.assert_allclose(read.values[:, :3], V[:, :3], atol=0.01)
    np.testing.assert_allclose(read.times, T)


def test_numbers_that_we_would_misread_are_refused(tmp_path):
    cells = np.vectorize(lambda value: f"({-value:.3f})" if value < 0 else f"{value:.3f}")(V)
    with pytest.raises(IngestError, match=r"holds '\(.*data row"):
        read_text(tmp_path, table("time,ax,ay,az,gx,gy,gz", T, cells))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"time,ax,ay,az\n", "no rows"),
        ("a.csv", b"time,ax,ay,az\n" + b"0.1,0,0,0\n0.2,0,0,0\n", "other than zero"),
        ("a.png", b"\x89PNG" + bytes(range(256)) * 40, "no rows"),
        ("a.zip", b"PK\x03\x04 cut", "damaged"),
        ("a.gz", b"\x1f\x8b\x08 not really gzip at all", "cannot be unpacked|empty"),
        ("a.parquet", b"PAR1 never closed", "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0 cut", "spreadsheet"),
        ("a.json", b'[{"x": 1', "not valid JSON"),
        ("a.json", b'{"a":' * 100_000, "not valid JSON"),
        ("a.json", b'{"name": "no samples"}', "no list of samples"),
        ("a.csv", b"1," * 5000 + b"1\n", "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_recording_gets_a_reason(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(IngestError, match=f"{name}: .*({message})"):
        open_recording(tmp_path / name)


def test_limits_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_MB", 1)
    monkeypatch.setattr(files, "MAX_FILES", 1)
    (tmp_path / "a.json").write_text("[" + '{"x":1},' * 200_000 + "{}]")
    (tmp_path / "b.csv").touch()
    with pytest.raises(IngestError, match="over 1 MB"):
        open_recording(tmp_path / "a.json")
    with pytest.raises(IngestError, match="over 1 files"):
        open_recording(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"rate_hz": 0},
        {"rate_hz": np.nan},
        {"accel_unit": "ft"},
        {"gyro_unit": "0"},
        {"timezone": "Mars"},
        {"time_unit": "h"},
    ],
    ids=str,
)
def test_bad_options_are_refused(options):
    with pytest.raises(IngestError):
        ReadOptions(**options)


SEEDS = [
    "".join(LINES[:40]),
    table("", [f"2027-01-03 09:15:{time:06.3f}" for time in T[:40]], V[:40].round(2), sep=";"),
    table(
        "t ms,sensor,x,y,z,label",
        np.arange(40) * 20,
        np.resize(["acc", "gyro"], 40),
        V[:40, :3].round(2),
        ["a"] * 40,
    ),
    table("", V[:40].round(2), sep=" "),
]
PIECES = st.sampled_from(
    [*',;\t \n\r"-:.e0\0[{', "nan", "9" * 30, "1e308", "time", "ax", "é", "\n\n", " -> "]
)


@settings(max_examples=150)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 400), PIECES), max_size=5),
    st.floats(0, 1),
)
def test_any_damage_gives_a_result_or_a_reason(tmp_path_factory, seed, edits, kept):
    for place, removed, piece in edits:
        at = int(place**2 * len(seed))
        seed = seed[:at] + piece + seed[at + removed**2 // 400 :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(seed[: int(len(seed) * kept**0.3) + 1])
    with contextlib.suppress(IngestError):
        summary = summarise(path, ReadOptions())
        assert summary.samples > 0
        assert np.isfinite(summary.median_accel)
