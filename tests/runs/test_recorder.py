from compileloop_lsp.core.outcome import Note, Repair, RepairStatus, Solution, Step
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.runs.recorder import RepairRecorder
from tests.support.reports import report_of


def test_a_note_that_several_steps_share_is_recorded_once(tmp_path):
    base, note = Snapshot.of({"A.java": "wrong\n"}), "This changes a public method."
    solution = Solution(
        base, Patch.from_texts(base, {"A.java": "right\n"}), (Step("rules", "Fix", (note,)),) * 2
    )
    recorder = RepairRecorder(tmp_path)
    recorder.add(Note(note))
    repair = Repair(RepairStatus.VERIFIED_CANDIDATE, "Verified.", solution=solution, report=report_of(base))
    assert recorder.finish(repair).notes == [note]
