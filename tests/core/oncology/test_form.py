import random

import pytest

from casescope.errors import InputError
from casescope.model_info import Task
from casescope.oncology.codes import CodeBook
from casescope.oncology.form import DateField, Form
from tests.core.workspace.samples import TASKS

FORM = Form(TASKS, CodeBook())


@pytest.mark.parametrize(
    ("task", "typed", "labels"),
    [
        ("site", "outer upper", "C50 C50.4"),
        ("subsite", " c504 ", "C50 C50.4"),
        ("site", "C61", "C61 C61.9"),
        ("site", "oesophagus", "C15 C15.9"),
        ("site", "brain frontal", "C71 C71.1"),
        ("histology", "8500/2", "8500 2"),
        ("behavior", "M-85003", "8500 3"),
        ("histology", "8140/6", "8140 3"),
        ("histology", "9440", "9440"),
        ("histology", "situ lobular", "8520 2"),
        ("histology", "invasive ductal", "8500 3"),
        ("histology", "ductal carcinoma in situ", "8500 2"),
        ("histology", "urothelial", "8120 3"),
        ("histology", "adenocarcinoma", "8140 3"),
        ("laterality", "Bilateral", "bilateral"),
        ("stage", "ii", "II"),
        ("diagnosis_date", "202403", "2024-03"),
        ("site", "-", " "),
    ],
)
def test_an_entry_is_a_code_or_words_of_a_name_with_no_list_loaded(task, typed, labels):
    assert " ".join(FORM.field(task).resolve(typed).values.values()) == labels


@pytest.mark.parametrize("task", ["site", "histology"])
def test_a_name_is_found_in_any_order(task):
    field, chance = FORM.field(task), random.Random(0)
    for entry in chance.sample(field.entries, 40):
        words = entry.name.split()
        assert entry in field.matching(" ".join(chance.sample(words, len(words))))[:3]


@pytest.mark.parametrize(
    ("task", "typed"),
    [
        *(("histology", typed) for typed in ("1234", "8500/7", "9999", "")),
        ("site", "C99"),
        ("laterality", "2"),
        *(("diagnosis_date", typed) for typed in ("2024-02-30", "2099", "3/4/2024")),
        ("colour", "red"),
    ],
)
def test_what_is_no_entry_is_refused(task, typed):
    with pytest.raises(InputError):
        FORM.field(task).resolve(typed)


def test_entries_follow_the_models_spelling_and_omit_its_abstention():
    tasks = (
        Task("subsite", ("C509",)),
        Task("laterality", ("1", "abs"), abstains=True),
        Task("histology", ("8140/3",)),
    )
    form = Form(tasks, CodeBook())
    assert form.field("subsite").resolve("c34.1").values == {"site": "C34", "subsite": "C341"}
    assert form.field("histology").resolve("8500").values == {"histology": "8500/3", "behavior": "3"}
    assert [entry.code for entry in form.field("laterality").entries] == list("0123459")
    assert form.field("laterality").resolve("left").code == "2"


def test_a_site_that_is_not_icd_o_keeps_its_own_labels():
    field = Form([Task("site", ("north", "south"))], CodeBook()).field("site")
    assert [entry.code for entry in field.entries] == ["north", "south"]


def test_the_side_and_the_cancer_type_follow_the_site():
    breast = {"site": "C50", "laterality": "left", "cancer_type": "BRCA"}
    colon = FORM.corrected({}, breast, {"site": "C18"})
    assert colon == {"site": "C18", "laterality": "", "cancer_type": ""}
    assert FORM.corrected(colon, breast | colon, {"site": "C64"}) == {"site": "C64", "cancer_type": ""}
    assert FORM.corrected({}, breast, {"subsite": "C50.4"}) == {"subsite": "C50.4"}


@pytest.mark.parametrize(
    ("task", "label"),
    [
        ("pathologic_t", "Ta"),
        ("pathologic_t", "T3a"),
        ("pathologic_n", "N1mi"),
        ("pathologic_m", "M1"),
        ("stage", "IIA"),
        ("grade", "GG5"),
    ],
)
def test_a_reviewer_can_enter_what_the_model_has_no_class_for(task, label):
    assert FORM.field(task).resolve(label.lower()).values == {task: label}


@pytest.mark.parametrize(("day_first", "date"), [(True, "2024-04-03"), (False, "2024-03-04")])
def test_a_date_is_read_as_the_locale_writes_it(day_first, date):
    assert DateField((), day_first).resolve("3/4/2024").values == {"diagnosis_date": date}
