import base64
import json
from contextlib import closing

import pytest

from casescope.errors import InputError
from casescope.readers.formats import json_records
from casescope.readers.read import read_input
from casescope.workspace.batches import add_batch
from casescope.workspace.review import Review


def report(name="r1", subject="Patient/p1", **fields):
    resource = {"resourceType": "DiagnosticReport", "id": name, "status": "final"}
    return resource | {"subject": {"reference": subject}} | fields


def bundle(*resources):
    entries = [{"fullUrl": f"urn:uuid:u-{each.get('id')}", "resource": each} for each in resources]
    return json.dumps({"resourceType": "Bundle", "link": [{"url": "x"}], "entry": entries}, indent=1)


def form(kind, data):
    return {"contentType": kind, "data": base64.b64encode(data).decode()}


SIZE = {"resourceType": "Observation", "id": "o1", "code": {"text": "Size"}}
SIZE |= {"valueQuantity": {"value": 2.5, "unit": "cm"}}


@pytest.mark.parametrize("streamed", [False, True])
def test_every_way_to_name_a_subject_gives_one_case(read, texts, monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr(json_records, "_STREAMED_BYTES", 0)
    subjects = ("Patient/p1", "urn:uuid:u-p1", "https://example.org/Patient/p1/_history/2")
    reports = [report(f"r{n}", subject, conclusion=f"c{n}") for n, subject in enumerate(subjects)]
    elsewhere = report("r9", "https://example.net/Patient/p1", conclusion="other")
    content = bundle(*reports, elsewhere, {"resourceType": "Patient", "id": "p1"})
    assert texts(read(content)) == {"p1": ["c0", "c1", "c2"], "p1 (2)": ["other"]}


def test_one_form_is_read_with_the_results_and_the_conclusion(read, texts):
    forms = [
        form("text/html", b"<p>Breast</p>"),
        form("text/plain; charset=iso-8859-2", "Pierś: rak.".encode("l2")),
    ]
    whole = report(presentedForm=forms, conclusion="rak.", result=[{"reference": "urn:uuid:u-o1"}])
    assert texts(read(bundle(whole, SIZE))) == {"p1": ["Pierś: rak.\n\nSize: 2.5 cm"]}


def test_a_bulk_export_is_read_as_a_folder_and_a_missing_part_is_said(tmp_path, texts, notes):
    (tmp_path / "DiagnosticReport.ndjson").write_text(
        json.dumps(report(result=[{"reference": "Observation/o1"}]))
    )
    (tmp_path / "Observation.ndjson").write_text(json.dumps(SIZE))
    assert texts(read_input(tmp_path)) == {"p1": ["Size: 2.5 cm"]}
    assert notes(read_input(tmp_path / "DiagnosticReport.ndjson")) == [(1, "doubtful"), (1, "empty")]


def test_the_latest_state_of_a_resource_stands(read, texts):
    states = [("2021-01-03", "final", "new"), ("2021-01-01", "final", "old")]
    lines = [report(status=s, conclusion=c, meta={"lastUpdated": f"{day}T00:00:00Z"}) for day, s, c in states]
    lines += [report("r2", conclusion="stray"), report("r2", status="entered-in-error")]
    assert texts(read("\n".join(map(json.dumps, lines)))) == {"p1": ["new"]}


@pytest.mark.parametrize(
    ("content", "cause"), [(bundle(SIZE), "holds no reports"), (bundle(report(code=[1], result=3)), "FHIR")]
)
def test_what_is_no_report_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def patient(name, number):
    return {"resourceType": "Patient", "id": name, "identifier": [{"system": "urn:h", "value": number}]}


def test_bundles_that_use_the_same_ids_keep_their_own_patients_and_results(tmp_path, texts):
    for number in "12":
        size = SIZE | {"valueQuantity": {"value": number, "unit": "cm"}}
        own = report(result=[{"reference": "Observation/o1"}])
        (tmp_path / f"{number}.json").write_text(bundle(own, patient("p1", number), size))
    assert texts(read_input(tmp_path)) == {"p1": ["Size: 1 cm"], "p1 (2)": ["Size: 2 cm"]}


def test_a_patient_with_a_new_uuid_in_each_bundle_is_one_case(read, texts):
    bundles = [bundle(report(n, f"urn:uuid:u-{n}", conclusion=n), patient(n, "0042")) for n in "ab"]
    content = f"[{','.join(bundles)}]".replace("uuid:u-", "uuid:")
    assert texts(read(content)) == {"0042": ["a", "b"]}


@pytest.mark.parametrize(
    "entry",
    [
        {"resource": {"resourceType": "DiagnosticReport", "id": "r1", "status": "entered-in-error"}},
        {"request": {"method": "DELETE", "url": "DiagnosticReport/r1"}},
    ],
)
def test_a_retraction_needs_no_subject(read, texts, tmp_path, entry):
    first = bundle(report(conclusion="stray", identifier=[{"value": "S1"}]), report("r2", conclusion="b"))
    later = json.dumps({"resourceType": "Bundle", "entry": [entry]})
    assert texts(read(f"[{first},{later}]")) == {"p1": ["b"]}
    with closing(Review.create(tmp_path / "w.casescope", read(first))) as review:
        (path := tmp_path / "2.json").write_text(later)
        add_batch(review, read_input(path, to_add=True))
        assert add_batch(review, read(first)).batch is None
        assert [each.text for each in review.cases[0].reports] == ["b"]


def test_a_history_lists_the_newest_first(read, texts):
    states = [report(conclusion=n, issued="2021-01-01T10:00:00Z", meta={"versionId": n}) for n in "21"]
    assert texts(read(bundle(*states))) == {"p1": ["2"]}


def test_a_form_that_only_points_to_another_gives_way_and_a_range_is_read(read, texts):
    forms = [form("text/plain", b"See attached."), form("text/html", b"<p>Breast: ductal carcinoma.</p>")]
    depth = {"resourceType": "Observation", "id": "o1", "code": {"text": "Depth"}}
    depth["valueRange"] = {"low": {"value": 2}, "high": {"value": 4, "unit": "mm"}}
    content = bundle(report(presentedForm=forms, result=[{"reference": "Observation/o1"}]), depth)
    assert texts(read(content)) == {"p1": ["Breast: ductal carcinoma.\n\nDepth: 2 to 4 mm"]}


def test_a_merge_of_patients_is_applied(read):
    old = patient("p1", "1") | {"link": [{"other": {"reference": "Patient/p2"}, "type": "replaced-by"}]}
    assert [case.id for case in read(bundle(report(conclusion="a"), old)).cases] == ["p2"]


def test_the_laboratorys_number_names_a_report(read):
    numbers = [{"type": {"coding": [{"code": kind}]}, "value": kind[0]} for kind in ("PLAC", "FILL")]
    assert read(bundle(report(conclusion="a", identifier=numbers))).cohort.cases[0].reports[0].id == "F"
