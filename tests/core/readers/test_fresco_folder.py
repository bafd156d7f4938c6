import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from casescope.errors import InputError
from casescope.readers.fresco_folder import is_data_folder, read_labels, read_vocabulary
from casescope.readers.options import ReadOptions
from casescope.readers.read import read_cohort, read_input

WORDS = ("<pad>", "is", "left", "breast", "<unk>")
TABLE = """group,X,site,split,report_date
7,"[2, 3]",C50,train,2021-05-01
8,[],NA,test,01/02/2021
7,[4],C50,test,
7,[3],C50,train,2020-01-01
"""


def numbered(values):
    return json.dumps(dict(enumerate(values)))


@pytest.fixture
def csv_folder(tmp_path):
    def make(table=TABLE, vocabulary="id2word_fold0.json"):
        (tmp_path / "data_fold0.csv").write_text(table)
        (tmp_path / "id2labels_fold0.json").write_text('{"site": {"1": "C50", "0": "C34"}}')
        if vocabulary:
            (tmp_path / vocabulary).write_text(numbered(WORDS))
        return tmp_path

    return make


@pytest.fixture
def bardi_folder(tmp_path):
    def make(name="bardi_processed_data.parquet", **changes):
        folder = tmp_path / "data"
        folder.mkdir(exist_ok=True)
        columns = {
            "registryId": ["R"] * 4,
            "patientId": [1, 11, 1, 1],
            "tumorId": [11, 1, 2, 11],
            "X": [[2, 3], [None], None, [4]],
            "behavior": [0, 1, 1, 0],
            "split": ["test"] * 4,
        }
        pq.write_table(pa.table({k: v for k, v in (columns | changes).items() if v}), folder / name)
        (folder / "id_to_label.json").write_text('{"behavior": {"0": "3", "1": "0"}}')
        (folder / "id_to_token.json").write_text(numbered(WORDS))
        return folder

    return make


def test_cases_form_within_each_split_in_file_order(csv_folder, texts, notes):
    folder = csv_folder()
    imported = read_input(folder / "data_fold0.csv")
    assert texts(imported) == {"7 (train)": ["left breast", "breast"], "8": [""], "7 (test)": ["<unk>"]}
    assert [case.labels for case in imported.cohort] == [{"site": "C50"}, {}, {"site": "C50"}]
    assert notes(imported) == [(3, "empty")]
    first = imported.cohort.cases[0].reports[0]
    assert (first.tokens.ids.tolist(), first.tokens.text_is_decoded, first.date) == (
        [2, 3],
        True,
        "2021-05-01",
    )
    assert first.tokens.vocabulary == read_vocabulary(folder).fingerprint
    assert read_labels(folder) == {"site": ("C34", "C50")}


def test_kept_text_is_shown_and_column_choices_are_declined(csv_folder, texts):
    imported = read_input(
        csv_folder('X,text\n"[2, 3]",Left breast.\n[2],Left\n'), ReadOptions(order_by="date")
    )
    assert texts(imported) == {"1": ["Left breast."], "2": ["Left"]}
    assert not imported.cohort.cases[0].reports[0].tokens.text_is_decoded
    assert "do not apply" in imported.cohort.notices[-1]


@pytest.mark.parametrize(
    ("file", "ids", "text", "unknown_id"),
    [
        ("id2word.json", [1, 2, 3], "left breast <unk>", 3),
        ("id2word_fold0.json", [1, 0, 2], "left is breast", 3),
        ("id2word.json", [2, 4], "left <unk>", 4),
        ("id2word_fold0.json", [2, 3, 0, 0], "left breast <pad> <pad>", 4),
    ],
)
def test_the_off_by_one_of_data_setup_is_undone_for_display_only(csv_folder, file, ids, text, unknown_id):
    folder = csv_folder(f'group,X\n1,"{ids}"\n', file)
    [report] = read_cohort(folder).cases[0].reports
    vocabulary = read_vocabulary(folder)
    assert (report.text, report.tokens.ids.tolist()) == (text, ids)
    assert (len(vocabulary.words), vocabulary.unknown_id) == (5, unknown_id)
    assert report.tokens.vocabulary == vocabulary.fingerprint


def test_without_a_vocabulary_the_ids_are_shown(csv_folder):
    folder = csv_folder(vocabulary=None)
    report = read_cohort(folder).cases[0].reports[0]
    assert (report.text, report.tokens.vocabulary, read_vocabulary(folder)) == ("2 3", "", None)


def test_an_ordinary_folder_is_no_data_folder(tmp_path):
    assert (is_data_folder(tmp_path), read_labels(tmp_path)) == (False, None)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("group,text\n1,a\n", "no column X"),
        ("group,X\n", "no reports"),
        ("group,X\n1,[1],extra\n", "row 2 has 3 cells"),
        ("group,X\n1,[1\n", "X in row 2"),
        ("group,X\n1,[1.5]\n", "X in row 2"),
        ("group,X\n1,[5]\n", "outside its vocabulary"),
        ("group,X\n1,[-1]\n", "outside its vocabulary"),
    ],
)
def test_bad_data_is_refused(csv_folder, table, cause):
    with pytest.raises(InputError, match=cause):
        read_cohort(csv_folder(table))


@pytest.mark.parametrize(("content", "cause"), [("{", "damaged"), ('{"site": {"1": "C50"}}', "0, 1, 2")])
def test_a_bad_label_file_is_refused(tmp_path, content, cause):
    (tmp_path / "id_to_label.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path)


def test_bardi_keys_that_fresco_would_merge_stay_apart(bardi_folder, texts):
    imported = read_input(bardi_folder())
    assert texts(imported) == {"R-1-11": ["left breast", "<unk>"], "R-11-1": [""], "R12": [""]}
    first = imported.cohort.cases[0]
    assert (first.patient, first.tumour, first.split, first.labels) == ("1", "11", "test", {"behavior": "3"})
    assert any("each tumour is a case" in notice for notice in imported.cohort.notices)


def test_grouping_follows_the_option_then_the_settings_beside_the_folder(bardi_folder):
    folder = bardi_folder()
    (folder.parent / "clc_args.json").write_text('{"data_kwargs": {"split_by_tumorid": false}}')
    assert [case.id for case in read_cohort(folder)] == ["R1", "R11"]
    assert len(read_cohort(folder, ReadOptions(by_tumour=True))) == 3


def test_bardi_data_may_be_several_files_with_raw_text(bardi_folder):
    for name in ("part1.parquet", "part2.parquet"):
        folder = bardi_folder(name, CPUNormalizer_input__a=["A"] * 4, CPUNormalizer_input__b=[name] * 4)
    reports = read_cohort(folder).cases[0].reports
    assert [(r.row, r.text) for r in reports[1:3]] == [(3, "A\n\npart1.parquet"), (4, "A\n\npart2.parquet")]
    with pytest.raises(InputError, match="different columns"):
        read_cohort(bardi_folder("part3.parquet"))


def test_label_ids_are_never_passed_off_as_labels(bardi_folder):
    with pytest.raises(InputError, match="behavior holds ids"):
        read_cohort(folder := bardi_folder(behavior=[0, 1, 2, 3]))
    (folder / "id_to_label.json").unlink()
    assert read_cohort(folder, ReadOptions(labels=("behavior",))).cases[0].labels == {}


@pytest.mark.parametrize(
    "name",
    [
        "v024-hisan-stock",
        "v024-cnn",
        "v024-hisan-idzero",
        "main-hisan",
        "main-cnn-boe-ntask",
        "main-hisan-dac-dp",
    ],
)
def test_cases_are_frescos_own(shared, name):
    expected = np.load(shared / "fresco" / name / "expected.npz")
    cases = [case for case in read_cohort(shared / "fresco" / name / "data") if case.split == "test"]
    for number, key in enumerate(expected["case_ids"]):
        case, tokens = cases[number], expected[f"case{number:02d}/tokens"]
        assert case.id in (key, f"{key} (test)")
        assert [report.row for report in case.reports] == expected[f"case{number:02d}/rows"].tolist()
        for report, row in zip(case.reports, tokens, strict=True):
            assert np.pad(report.tokens.ids, (0, len(row)))[: len(row)].tolist() == row.tolist()
        sites = expected["labels/site"][expected[f"case{number:02d}/true/site"]]
        assert [report.labels["site"] for report in case.reports] == sites.tolist()
