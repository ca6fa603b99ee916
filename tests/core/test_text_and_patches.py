import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compileloop_lsp.core.buffers import overlay
from compileloop_lsp.core.diff import git_diff
from compileloop_lsp.core.encoding import decode
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.patch import Edit, FileChange, Patch, apply_edits
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.core.text import Lines, Span, printable, split_lines

PIECES = [
    "a",
    "bc",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "\f",
    "\x85",
    "\u2028",
    "é",
    "\U0001f600",
    ";",
    "--",
    "++ ",
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
units = st.sampled_from(["utf-8", "utf-16", "utf-32"])


def test_only_cr_and_lf_end_a_line():
    assert split_lines("a\fb\u2028c\r\nd\re\n\x85") == ["a\fb\u2028c\r\n", "d\r", "e\n", "\x85"]


@pytest.mark.parametrize(("unit", "column"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_columns_count_the_negotiated_units(unit, column):
    assert Lines("x\r\n\té\U0001f600y").position(6, unit) == (1, column)


def test_positions_past_an_end_are_clamped():
    lines = Lines("ab\r\ncd")
    assert [lines.offset(0, 99), lines.offset(1, 99), lines.offset(5, 0)] == [2, 6, 6]


@given(texts, units)
def test_every_offset_survives_a_round_trip(text, unit):
    lines = Lines(text)
    for offset in range(len(text) + 1):
        if text[offset - 1 : offset + 1] != "\r\n":
            assert lines.offset(*lines.position(offset, unit), unit) == offset


@given(
    st.binary(max_size=30),
    st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe"]),
    st.sampled_from(["utf-8", "cp1252", "utf-16", "shift_jis"]),
)
def test_any_bytes_decode_without_loss(data, bom, declared):
    text, encoding = decode(bom + data, declared)
    assert encoding.encode(text) == bom + data


@given(texts, texts)
def test_minimal_edits_give_the_new_text_and_never_split_crlf(before, after):
    change = FileChange("f", before, after)
    assert apply_edits(before, change.edits) == after
    for edit, span in zip(change.edits, change.changed_spans, strict=True):
        assert after[span.start : span.end] == edit.text
        assert all(before[end - 1 : end + 1] != "\r\n" for end in (edit.span.start, edit.span.end) if end)


def test_a_span_follows_edits_around_and_inside_it():
    change = FileChange("f", "one\ntwo three\n", "zero\none\ntwo seventeen\n")
    moved = [change.follow(span) for span in (Span(0, 3), Span(4, 7), Span(8, 13))]
    assert [change.after[span.start : span.end] for span in moved] == ["one", "two", "seventeen"]


def test_a_patch_applies_wholly_or_not_at_all():
    patch = Patch.from_texts(Snapshot.of({"a": "1", "b": "2"}), {"a": "one", "b": "two"})
    with pytest.raises(PatchError, match="b changed"):
        patch.apply(Snapshot.of({"a": "1", "b": "edited"}))


def test_overlapping_edits_are_refused():
    with pytest.raises(PatchError, match="overlap"):
        apply_edits("abcdef", [Edit("f", Span(0, 3), ""), Edit("f", Span(2, 4), "")])


def test_text_that_the_files_encoding_cannot_hold_is_refused():
    snapshot = Snapshot({"f": File.of(b"caf\xe9")})
    with pytest.raises(PatchError, match="latin-1"):
        Patch.from_texts(snapshot, {"f": "\U0001f600"}).apply(snapshot)


def test_a_buffer_that_only_shows_its_file_differently_is_no_edit():
    disk = Snapshot({"mixed": File.of(b"a\r\nb\n"), "latin": File.of(b"caf\xe9\n")})
    assert overlay(disk, {"mixed": "a\nb\n", "latin": "caf\ufffd\n"}).id == disk.id
    assert overlay(disk, {"latin": "café!\n"}).files["latin"].read() == b"caf\xe9!\n"


def test_control_characters_are_spelt_out():
    assert printable("\x1b[2Jok\r\n\tx\r\u202e") == "\\x1b[2Jok\n\tx\\r\\u202e"


@pytest.fixture(scope="module")
def subfolder_of_a_repository(tmp_path_factory):
    top = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "-q"], cwd=top, check=True)
    subprocess.run(["git", "config", "core.autocrlf", "false"], cwd=top, check=True)
    (top / "sub dir").mkdir()
    return top / "sub dir"


@settings(max_examples=60)
@given(
    st.none() | texts,
    texts.filter(bool),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["A.java", "sp ace é.java"]),
)
def test_git_applies_the_diff_to_the_exact_bytes(subfolder_of_a_repository, before, after, codec, name):
    file = subfolder_of_a_repository / name
    file.unlink(missing_ok=True)
    if before is not None:
        file.write_bytes(before.encode(codec))
    snapshot = Snapshot({} if before is None else {name: File.of(file.read_bytes())})
    if patch := Patch.from_texts(snapshot, {name: after}):
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"],
            input=git_diff(patch, snapshot),
            cwd=file.parent,
            check=True,
        )
    assert file.read_bytes() == after.encode("utf-8" if before is None else codec)
