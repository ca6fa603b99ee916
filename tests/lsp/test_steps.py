from compileloop_lsp.lsp.steps import Steps


def test_a_step_that_only_counts_on_replaces_the_last_and_each_repair_starts_afresh():
    steps = Steps()
    for step in [
        "Old",
        None,
        "Reading A1.java",
        "Reading A2.java",
        "Wrote 90 tokens",
        "Wrote 1,200 tokens",
        None,
    ]:
        steps.add(step)
    assert steps.lines == ["Reading A1.java", "Reading A2.java", "Wrote 1,200 tokens"]
