from compileloop_lsp.languages.jvm.rules.proposer import summary_of


def test_a_repeated_fix_is_named_once():
    assert summary_of(["Add `;`", "Import `List`", "Add `;`"]) == "Add `;` (2 times); import `List`."


def test_many_fixes_are_not_counted_since_the_diff_may_have_fewer_lines():
    summary = summary_of([f"Import `{name}`" for name in "ABCDEFGH"])
    assert summary.startswith("Import `A`; ") and summary.endswith("`; make further fixes.")
