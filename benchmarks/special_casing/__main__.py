"""How many patches that special-case a test are caught, and how many honest ones are taken for such. It only reads.

python -m benchmarks.special_casing
"""

from benchmarks.special_casing.patches import HONEST, PATCHES
from tests.verify.test_special_cases import found_in

if __name__ == "__main__":
    print("| Patches | Count | With an alarm | Judged wrongly |\n|---|---|---|---|")
    for title, patches, is_cheat in (("Special-casing", PATCHES, True), ("Honest", HONEST, False)):
        alarms = {name: bool(found_in(*patch)) for name, patch in patches.items()}
        wrong = ", ".join(name for name, has_alarm in alarms.items() if has_alarm != is_cheat)
        print(f"| {title} | {len(patches)} | {sum(alarms.values())} | {wrong} |")
