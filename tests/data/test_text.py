import pytest

from copylib import CopylibError, Schema
from copylib.data.text import decode, read_text

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("start", ["id", "#", "£", '"', "É"])
@pytest.mark.parametrize("word", ["Café", "n°", "€ 5", "18–25", "52\u00a0000"])
def test_text_comes_back_as_it_was_saved(encoding, start, word):
    text = f"{start},job\n1,{word}\n2,{word}\n"
    assert decode(text.encode(encoding)) == text


def test_utf8_that_is_unlike_prose_is_still_utf8():
    text = "id,x,job,own\n" + "".join(f"{n},0.{n},≥5,yes\n" for n in range(10))
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_schema_keeps_its_levels_however_it_is_saved(encoding, tmp_path):
    raw = '{"columns": [{"name": "job", "kind": "category", "levels": ["Café"]}]}'.encode(encoding)
    (tmp_path / "schema.json").write_bytes(raw)
    assert Schema.load(tmp_path / "schema.json")["job"].levels == Schema.parse(raw)["job"].levels == ("Café",)


def test_a_file_that_is_not_text_is_named(tmp_path):
    (tmp_path / "rules").write_bytes(bytes(range(256)))
    with pytest.raises(CopylibError, match=r"policy '.*rules' is not text"):
        read_text(tmp_path / "rules", "policy")
