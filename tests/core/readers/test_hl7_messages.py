import pytest

from casescope.readers.read import read_input

HEADER = r"MSH|^~\&|LAB||||20210101||ORU^R01|1|P|2.5.1"
PATIENT = "PID|1||123456789^^^^SS~0042^^^^MR||Doe^Jo||19500101"


def order(number, date="20210314", status="F"):
    return f"OBR|1||{number}|11529-5^Surgical pathology^LN|||{date}{'|' * 18}{status}"


def result(text, code="22637-3", kind="TX", status="F"):
    return f"OBX|1|{kind}|{code}^caption^LN||{text}||||||{status}"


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
            result("Carcinoma."),
            result("Lump.", "22636-5"),
            result("Node clear."),
            result("Wrong patient.", status="W"),
            "NTE|1||A remark.",
            "OBX|1|CWE|1^Laterality^L||7771000^Left^SCT",
            "OBX|1|NM|2^Size^L||21|mm",
            "OBX|1|SN|3^ER^L||>^90|%",
            result("^application^pdf^Base64^AAAA", kind="ED"),
        )
    )
    assert texts(imported)["0042"] == [
        "Lump.\n\nCarcinoma.\nNode clear.\n\nA remark.\n\nLaterality: Left\nSize: 21 mm\nER: >90 %"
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
    assert "same report as message 2" in imported.rows[0].reason
