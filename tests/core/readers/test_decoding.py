import subprocess
import sys

import pytest

from casescope.errors import InputError
from casescope.readers.decoding import decode, read_text

WESTERN = "The patient’s “lump” – 20 µm, café-au-lait.\r\nDr. Müller, 37 °C"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *((WESTERN, name) for name in ("utf-32-le", "utf-32-be", "cp1252")),
        ("One naïve word in a long report of invasive carcinoma.", "latin-1"),
        ("café", "cp1252"),
        ("Sí, lesión en el pulmón; ressecção não realizada", "cp1252"),
        ("Größe des Tumors: mäßig, für Prüfung", "cp1252"),
        *(
            (f"Left breast, core biopsy: invasive ductal carcinoma. {each}", "cp1252")
            for each in ("Margin ½ mm.", "¼ of it", "The patient’s", "Søren Åberg", "Señor Peña", "2 mm²")
        ),
        ("Инвазивная протоковая карцинома левой молочной железы, края резекции чистые.", "cp1251"),
        (
            "左乳房の生検では浸潤性乳管癌が認められます。切除断端は陰性でした。リンパ節に転移はありません。",
            "cp932",
        ),
        (
            "左侧乳腺穿刺活检显示为浸润性导管癌，我们在这个标本中没有发现淋巴结的转移，切缘是阴性的。",
            "gb18030",
        ),
        ("", "utf-8"),
    ],
)
def test_usual_encodings_are_recognised(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_a_rare_code_page_can_be_named_and_any_guess_is_said(read, texts):
    content = "Größe des Tumors: mäßig".encode("cp850")
    assert texts(read(content, "a.txt", encoding="cp850")) == {"a": ["Größe des Tumors: mäßig"]}
    for guessed in (content, WESTERN.encode() + b"\xe9 more"):
        assert "not Unicode and was read as" in read(guessed, "a.txt").notices[0]


@pytest.mark.parametrize("data", [bytes(range(256)) * 4, b"\0\1\2\3" * 9])
def test_binary_is_refused(read, data):
    with pytest.raises(InputError, match=r"a\.bin is .*not a text file"):
        read(data, "a.bin")


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_named(name):
    with pytest.raises(InputError, match="not a known text encoding"):
        decode(b"a", "a.txt", name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.txt: No such file"):
        read_text(tmp_path / "gone.txt")


def test_importing_is_light():
    code = "import sys, casescope.readers.decoding; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
