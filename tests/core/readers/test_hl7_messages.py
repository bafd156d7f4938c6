import base64
from contextlib import closing
from dataclasses import replace

import pytest

from casescope.cases import Origin
from casescope.errors import InputError
from casescope.readers.read import read_input
from casescope.workspace.batches import add_batch, take_back
from casescope.workspace.review import Review

HEADER = r"MSH|^~\&|LAB||||20210101||ORU^R01|1|P|2.5.1"
PATIENT = "PID|1||123456789^^^^SS~0042^^^^MR||Doe^Jo||19500101"


def order(number, date="20210314", status="F"):
    return f"OBR|1||{number}|11529-5^Surgical pathology^LN|||{date}{'|' * 18}{status}"


def result(text, code="", kind="TX", status="F", part=""):
    return f"OBX|1|{kind}|{code}|{part}|{text}||||||{status}"


def message(*segments, patient=PATIENT, end="\r"):
    return end.join([HEADER, patient, *segments, ""])


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n", "<CR>\n", "<CR>"])
def test_each_order_is_a_report_of_the_medical_record(read, end):
    content = message(order("S2"), result("later"), order("S1", "202101020900"), result("earlier"), end=end)
    [case] = read(content, "results.txt").cohort
    assert (case.id, case.patient) == ("0042", "0042")
    assert [(r.id, r.date, r.title, r.text, r.row) for r in case.reports] == [
        ("S1", "2021-01-02", "Surgical pathology", "earlier", 1),
        ("S2", "2021-03-14", "Surgical pathology", "later", 0),
    ]


def test_batches_and_network_framing(read, texts):
    first, second = message(order("S1"), result("a")), message(order("S2"), result("b"))
    batch = f"FHS|^~\\&|\rBHS|^~\\&|\r{first}{second}BTS|2\rFTS|1\r"
    assert texts(read(batch)) == texts(read(f"\x0b{first}\x1c\r\x0b{second}\x1c\r")) == {"0042": ["a", "b"]}


def test_escapes_and_bare_delimiters(read, texts):
    text = r"a\.br\b\X0D\\X0A\c~H&E 10^3 \F\\S\\T\\R\\E\ \H\bold\N\ caf\XE9\ C:\dir" + "\nraw line"
    assert texts(read(message(order("S1"), result(text)))) == {
        "0042": ["a\nb\nc\nH&E 10^3 |^&~\\ bold café C:\\dir\nraw line"]
    }


def test_sections_are_gathered_by_code(read, texts, notes):
    imported = read(
        message(
            order("S1"),
            "NTE|1||On the order.",
            result("Carcinoma.", "22637-3^Path report.final diagnosis^LN"),
            "NTE|1||On the carcinoma.",
            result("Lump.", "22636-5"),
            result("Node clear.", "22637-3^Path report.final diagnosis^LN"),
            result("Wrong patient.", status="W"),
            "NTE|1||On the wrong patient.",
            "OBX|1|CWE|1^Laterality^L||7771000^Left^SCT",
            "OBX|1|NM|2^Size^L||21|mm",
            "OBX|1|SN|3^ER^L||>^90|%",
            result("^application^pdf^Base64^AAAA", kind="ED"),
        )
    )
    assert texts(imported)["0042"] == [
        "Clinical history:\nLump.\n\nFinal diagnosis:\nCarcinoma.\nOn the carcinoma.\nNode clear.\n\n"
        "Comments:\nOn the order.\n\nLaterality: Left\nSize: 21 mm\nER: >90 %"
    ]
    assert notes(imported) == [(1, "doubtful")]


def test_status_specimen_date_and_other_messages(read, notes):
    imported = read(
        message(order("S1", "", "C"), "SPM|1" + "|" * 16 + "20200506", result("a"))
        + message(order("S2", status="X"), result("b"))
        + message().replace("ORU^R01", "ADT^A01")
        + message()
    )
    [report] = imported.cohort.cases[0].reports
    assert (report.date, report.title) == ("2020-05-06", "Surgical pathology (corrected)")
    assert notes(imported) == [(2, "skipped"), (3, "skipped"), (4, "skipped")]


def test_a_social_security_number_links_messages_but_is_never_shown(read, texts):
    patients = ["123456789^^^^SS", "123456789^^^^SS~0042^^^^MR", "555443333^^^^SS", "555443333^^^^SS"]
    patients += ["999999999^^^^SS", "999999999^^^^SS", "77^^^^LR", "0042^^^WEST^MR"]
    imported = read(
        "".join(
            message(order(f"S{n}"), result(str(n)), patient=f"PID|1||{ids}") for n, ids in enumerate(patients)
        )
    )
    assert texts(imported) == {
        "0042": ["0", "1"],
        "patient 1": ["2", "3"],
        "S4": ["4"],
        "S5": ["5"],
        "77": ["6"],
        "WEST-0042": ["7"],
    }


def test_one_record_number_for_two_birth_dates_is_doubted(read, notes):
    other = message(order("S2"), result("b"), patient=PATIENT.replace("1950", "1980"))
    assert notes(read(message(order("S1"), result("a")) + other)) == [(2, "doubtful")]


def test_a_folder_of_messages(tmp_path, texts):
    (tmp_path / "1.hl7").write_text(message(order("S2"), result("later")))
    (tmp_path / "2.txt").write_text(message(order("S1", "2020"), result("earlier")))
    assert texts(read_input(tmp_path)) == {"0042": ["earlier", "later"]}


def test_naaccrs_samples(shared):
    folder = shared / "formats" / "hl7v2"
    [case] = read_input(folder / "fake-naaccr-hl7.txt").cohort
    assert (case.id, len(case.reports)) == ("00466144", 2)
    assert "kappa B^cell" in case.reports[0].text
    imported = read_input(folder / "hl7_samples_from_official_documentation.txt")
    [case] = imported.cohort
    assert [report.date for report in case.reports] == [
        "2004-07-20",
        "2004-07-20",
        "2005-05-02",
        "2007-07-25",
    ]
    assert "left breast biopsy\napical axillary tissue" in case.reports[-1].text
    assert not any("<CR>" in report.text or "\\" in report.text for report in case.reports)
    assert (imported.rows[0].number, imported.rows[0].kind) == (3, "repeated")


DIAGNOSIS, GROSS = "22637-3^Diagnosis", "22634-0^Gross"
FIRST = message(
    order("S1"),
    result("Two jars.", GROSS),
    result("A: left, benign.", DIAGNOSIS, part="1"),
    result("B: right, benign.", DIAGNOSIS, part="2"),
)
FIRST_TEXT = "Gross:\nTwo jars.\n\nDiagnosis:\nA: left, benign.\nB: right, benign."
LATER = {
    "the whole again": (
        message(order("S1", status="C"), result("One jar.", GROSS), result("Cancer.", DIAGNOSIS, status="C")),
        ["Gross:\nOne jar.\n\nDiagnosis:\nCancer."],
    ),
    "one part": (
        message(order("S1", status="C"), result("B: right, cancer.", DIAGNOSIS, status="C", part="2")),
        ["Gross:\nTwo jars.\n\nDiagnosis:\nA: left, benign.\nB: right, cancer."],
    ),
    "a deleted result": (
        message(order("S1", status="C"), result("", GROSS, status="D")),
        ["Diagnosis:\nA: left, benign.\nB: right, benign."],
    ),
    "the first part deleted": (
        message(order("S1", status="C"), result("", DIAGNOSIS, status="D", part="1")),
        ["Gross:\nTwo jars.\n\nDiagnosis:\nB: right, benign."],
    ),
    "a section without its sub-ids": (
        message(order("S1", status="C"), result("Cancer.", "22637-3", status="C")),
        ["Gross:\nTwo jars.\n\nFinal diagnosis:\nCancer."],
    ),
    "one part changed and one confirmed": (
        message(order("S1"), result("One.", GROSS, status="C"), result("", DIAGNOSIS, status="U", part="1")),
        [FIRST_TEXT.replace("Two jars.", "One.")],
    ),
    "a short correction of no known part": (
        message(order("S1", status="C"), result("Left.", "9^Side", status="C")),
        [FIRST_TEXT, "Side: Left."],
    ),
    "an amended result": (
        message(order("S1", status="A"), result("One.", GROSS, status="A")),
        [FIRST_TEXT.replace("Two jars.", "One.")],
    ),
    "cancelled by its ORC": (message("ORC|CA", order("S1", status=""), order("S2"), result("b")), ["b"]),
    "its panel cancelled": (
        message(order("S1", status="X").replace("11529-5", "60567-5"), order("S2"), result("b")),
        ["b"],
    ),
    "only an addendum": (
        message(order("S1", status="C"), result("ER positive.", "35265-8")),
        [f"{FIRST_TEXT}\n\nAddendum:\nER positive."],
    ),
    "final again, with an addendum": (
        FIRST + result("ER positive.", "35265-8") + "\r",
        [f"{FIRST_TEXT}\n\nAddendum:\nER positive."],
    ),
    "a late preliminary": (message(order("S1", status="P"), result("Pending.", status="P")), [FIRST_TEXT]),
    "another final": (message(order("S1"), result("Other.")), [FIRST_TEXT, "Other."]),
    "another test cancelled": (message(order("S1", status="X").replace("11529-5", "22049-1")), [FIRST_TEXT]),
    "cancelled": (message(order("S1", status="X")) + message(order("S2"), result("b")), ["b"]),
    "wrong patient": (message(order("S1"), result("", status="W"), order("S2"), result("b")), ["b"]),
}


@pytest.mark.parametrize("later", LATER)
def test_a_later_message_changes_a_report_alike_in_one_file_and_in_the_next_batch(read, tmp_path, later):
    content, expected = LATER[later]
    assert [each.text for each in read(FIRST + content).cohort.cases[0].reports] == expected
    with closing(Review.create(tmp_path / "w.casescope", read(FIRST, "1.hl7"))) as review:
        (path := tmp_path / "2.hl7").write_text(content)
        added = add_batch(review, read_input(path, to_add=True))
        for again in ("2.hl7", "1.hl7"):
            assert add_batch(review, read_input(tmp_path / again, to_add=True)).batch is None
        assert [each.text for case in review.cases.values() for each in case.reports] == expected
        assert any(event.old == FIRST_TEXT for event in review.history()) == (FIRST_TEXT not in expected)
        if added.batch:
            take_back(review)
        assert [each.text for case in review.cases.values() for each in case.reports] == [FIRST_TEXT]
        review.database.check_whole()


def test_the_time_of_issue_counts_and_not_the_order_of_arrival(read, texts):
    sent = [("20210103", "C", "newest"), ("20210101", "P", "pending"), ("20210102", "C", "newer")]
    content = "".join(
        message(order("S1", status=status), result(text)).replace("20210101", day)
        for day, status, text in sent
    )
    assert texts(read(content)) == {"0042": ["newest"]}


def test_a_decided_case_whose_report_is_retracted_stays_to_be_looked_at(read, tmp_path):
    with closing(Review.create(tmp_path / "w.casescope", read(FIRST))) as review:
        review.flag(0)
        (path := tmp_path / "2.hl7").write_text(message(order("S1", status="X")))
        with pytest.raises(InputError, match=r"holds no reports .*retracts"):
            read_input(path)
        added = add_batch(review, read_input(path, to_add=True))
        assert added.headline() == "Batch 2 adds 0 reports; retracts 1 earlier report"
        assert [(each.text, each.title) for each in review.cases[0].reports] == [("", "retracted")]


@pytest.mark.parametrize(
    ("first", "second", "cases"),
    [
        (("EAST", "7^^^^MR||Doe^Jo"), ("WEST", "7^^^^MR||Roe^Al"), 2),
        (("EAST", "7||Doe^Jo"), ("WEST", "7||Roe^Al"), 2),
        (("EAST", "7^^^^MR||Doe^Jo"), ("WEST", "7^^^^MR||Doe^Jo"), 1),
        (("EAST", "7^^^^MR||Doe^Jo"), ("EAST", "7^^^^MR||Roe^Jo"), 2),
        (("EAST", "7^^^^MR||Doe^Jo||19600101"), ("EAST", "7^^^^MR||Roe^Jo||19600101"), 1),
        (("EAST", "7^^^H^MR"), ("WEST", "7^^^H&1.2&ISO^MR"), 1),
        (("EAST", "7^^^H&1.1&ISO^MR"), ("EAST", "7^^^H&1.2&ISO^MR"), 2),
        (("EAST", "000000^^^H^MR"), ("EAST", "000000^^^H^MR"), 2),
    ],
)
def test_a_number_names_a_patient_within_its_facility(read, tmp_path, first, second, cases):
    one, other = (
        message(order(f"S{n}"), result(f"text {n}"), patient=f"PID|1||{pid}").replace("LAB|", f"LAB|{sender}")
        for n, (sender, pid) in enumerate((first, second))
    )
    assert len(read(one + other).cohort) == cases
    with closing(Review.create(tmp_path / "w.casescope", read(one))) as review:
        add_batch(review, read(other))
        assert (len(review.cases), add_batch(review, read(one + other)).batch) == (cases, None)


def test_a_message_continues_in_another(read, texts, notes):
    start = message(order("S1"), "OBX|1|TX|||adenocar", "ADD", "DSC|k1")
    rest = f"{HEADER}||k1\rADD|cinoma||||||F\r{result('Margins clear.')}\r"
    other = message(order("S2"), result("b"))
    assert texts(read(start + other + rest)) == {"0042": ["b", "adenocarcinoma\nMargins clear."]}
    assert notes(read(start)) == [(1, "doubtful")]


def test_each_message_has_its_own_character_set(read, texts):
    content = b"".join(
        message(order(text), result(text)).replace("2.5.1", f"2.5.1||||||{name}").encode(encoding)
        for text, name, encoding in [("płuco", "8859/2", "iso8859-2"), ("лёгкое", "8859/5", "iso8859-5")]
    )
    assert (texts(imported := read(content)), imported.notices) == ({"0042": ["płuco", "лёгкое"]}, ())


def test_documents_are_replaced_added_to_and_cancelled(read, texts):
    def document(event, number, text, parent=""):
        txa = f"TXA|1|SP|TX|20210314||||||||{number}|{parent}||||LA"
        return message(txa, *([result(text)] if text else [])).replace("ORU^R01", f"MDM^{event}")

    steps = [("T01", "D1", ""), ("T02", "D1", "wrong"), ("T10", "D2", "right", "D1"), ("T02", "D3", "stray")]
    steps += [("T06", "D4", "addendum", "D2"), ("T11", "D3", "")]
    assert texts(read("".join(document(*step) for step in steps))) == {"0042": ["right", "addendum"]}


def test_an_attachment_may_come_in_pieces_or_repeat_the_text(read, texts):
    data = base64.b64encode(rb"{\rtf1 Left lung:\par small cell carcinoma.}").decode()
    pieces = [result(f"^AP^RTF^Base64^{piece}", kind="ED") for piece in (data[:21], data[21:])]
    assert texts(read(message(order("S1"), *pieces))) == {"0042": ["Left lung:\nsmall cell carcinoma."]}
    plain = result("Left lung: small cell carcinoma.", part="1")
    assert texts(read(message(order("S1"), plain, *pieces))) == {"0042": ["Left lung: small cell carcinoma."]}


def test_a_correction_with_no_results_leaves_the_text(read, texts):
    assert texts(read(FIRST + message(order("S1", status="C")))) == {"0042": [FIRST_TEXT]}


def test_a_deletion_with_nothing_to_delete_is_no_report(read, texts, notes, tmp_path):
    deletion = message(order("S9", status="C"), result("", GROSS, status="D"))
    assert (texts(both := read(FIRST + deletion)), notes(both)) == ({"0042": [FIRST_TEXT]}, [(2, "skipped")])
    with closing(Review.create(tmp_path / "w.casescope", read(FIRST))) as review:
        assert add_batch(review, both).batch is None


@pytest.mark.parametrize("status", "CX")
def test_a_report_changed_under_another_patient_is_pointed_out(read, notes, tmp_path, status):
    later = message(order("S1", status=status), result("Cancer."), patient="PID|1||0077^^^^MR")
    assert (1, "doubtful") in notes(read(FIRST + later))
    with closing(Review.create(tmp_path / "w.casescope", read(FIRST))) as review:
        (path := tmp_path / "2.hl7").write_text(later)
        add_batch(review, read_input(path, to_add=True))
        assert [(each.case, each.kind, each.report) for each in review.questions()] == [(0, "misfiled", "S1")]


def test_a_retraction_dated_only_by_its_day_follows_that_days_report(read, texts):
    first = message(order("S1"), result("a"), order("S2"), result("b")).replace("20210101", "202101010900")
    cancel = message(f"OBR|1||S1{'|' * 19}20210101|||X").replace("||||20210101||", "||||202101011500||")
    assert texts(read(first + cancel)) == {"0042": ["b"]}


def test_an_account_number_is_not_a_record_number(read, texts, notes):
    other = message(order("S2"), result("b"), patient=f"PID{'|' * 18}0042")
    imported = read(message(order("S1"), result("a")) + other)
    assert (texts(imported), notes(imported)) == ({"0042": ["a"], "account-0042": ["b"]}, [(2, "doubtful")])


@pytest.mark.parametrize("between", ["", "\x1c\x0b"])
def test_messages_with_no_line_end_between_them(read, texts, between):
    other = message(order("S2"), result("b"), patient="PID|1||7")
    assert texts(read(message(order("S1")) + "OBX|1|TX|||a" + between + other)) == {"0042": ["a"], "7": ["b"]}


def test_answers_keep_all_their_words(read, texts):
    answers = ["CWE|1^H&E stain||5^Other^^^^^^^clear & foamy", "ST|2^Size||2.5|cm", "NR|3^Depth||2^4|mm"]
    assert texts(read(message(order("S1"), *(f"OBX|1|{each}" for each in answers)))) == {
        "0042": ["H&E stain: Other (clear & foamy)\nSize: 2.5 cm\nDepth: 2-4 mm"]
    }


def test_a_fragment_may_name_its_patient_again(read, texts, notes):
    rest = f"{HEADER}||k1\r{PATIENT}\r{result('b')}\r"
    assert texts(read(message(order("S1"), result("a"), "DSC|k1") + rest)) == {"0042": ["a\nb"]}
    assert notes(read(message(result("lost"), order("S1"), result("a")))) == [(1, "doubtful")]


def test_messages_in_a_folder_may_have_any_name(tmp_path, texts):
    (tmp_path / "1.dat").write_text(message(order("S1"), result("a")), encoding="utf-16")
    (tmp_path / "2").write_text(message(order("S2"), result("b")))
    assert texts(read_input(tmp_path)) == {"0042": ["a", "b"]}


def test_a_preliminary_report_that_was_stored_with_no_version_gives_way(read, tmp_path):
    stored = read(message(order("S1", status="P"), result("Pending.")))
    [case] = stored.cases
    reports = tuple(replace(each, origin=Origin(has_id=True)) for each in case.reports)
    stored = replace(stored, cases=[replace(case, reports=reports)])
    with closing(Review.create(tmp_path / "w.casescope", stored)) as review:
        add_batch(review, read(FIRST))
        assert [each.text for each in review.cases[0].reports] == [FIRST_TEXT]


@pytest.mark.parametrize("junk", ["\0", "?", "> ", '"', "12: ", "2021-01-01 10:00:00 "])
def test_junk_before_a_segments_name_loses_nothing(read, texts, notes, junk):
    segments = [order("S1"), result("a"), result("b"), "NTE|1||c", "PID|2||7", order("S2"), "OBX|1|TX|||d"]
    imported = read(message(*(junk + each for each in segments), junk + result("e")))
    assert (texts(imported), notes(imported)) == ({"0042": ["a\nb\nc"], "7": ["d\ne"]}, [])


def test_a_line_that_is_no_segment_is_listed_unless_it_continues_a_text(read, texts, notes):
    assert notes(read(message(order("S1"), result("a"), "OB X|2|TX|||lost"))) == [(1, "doubtful")]
    imported = read(message(order("S1"), result("a\n2.5\nhistory of PID")))
    assert (texts(imported), notes(imported)) == ({"0042": ["a\n2.5\nhistory of PID"]}, [])


@pytest.mark.parametrize(("event", "cases"), [("A40", {"0042": 2}), ("A41", {"0042": 1, "0077": 1})])
def test_a_merge_of_patients_is_applied_but_not_one_of_accounts(read, event, cases):
    other = message(order("S2"), result("Cancer."), patient="PID|1||0077^^^^MR")
    imported = read(FIRST + other + message("MRG|0077^^^^MR").replace("ORU^R01", f"ADT^{event}"))
    assert {case.id: len(case.reports) for case in imported.cases} == cases


def test_messages_in_an_interfaces_log(read, texts, tmp_path):
    wrong = message(order("S2"), result("b"), result("wrong", "9", status="W"), patient="PID|1||7")
    log = "".join(f"10:00:01 INFO received\n{each}" for each in (wrong, message(order("S1"), result("a"))))
    assert texts(read(log, "feed.txt")) == texts(read_input(tmp_path)) == {"7": ["b"], "0042": ["a"]}
