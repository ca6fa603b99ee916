"""Measures how often one reply of a model repairs a small defect, in the `code` and in the `diff` format.

    python -m benchmarks.reply_formats --model qwen2.5-coder:7b

Each defect is a Maven project of one class and one test. The defects are model-written and model-labelled.
"""

import argparse
import asyncio
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from compileloop_lsp import repair_async

POM = Path(__file__).parents[1] / "tests" / "projects" / "library" / "pom.xml"
FORMATS = ("code", "diff")


@dataclass(frozen=True)
class Defect:
    name: str
    type: str
    members: list[str]
    checks: list[str]

    def plant(self, root: Path) -> None:
        source = [f"public class {self.type} {{", *(f"    {line}" for line in self.members), "}"]
        test = [
            "import static org.junit.jupiter.api.Assertions.*;",
            "import org.junit.jupiter.api.Test;",
            f"class {self.type}Test {{",
            "    @Test",
            "    void works() {",
            *(f"        {check}" for check in self.checks),
            "    }",
            "}",
        ]
        for path, lines in ((f"main/java/{self.type}", source), (f"test/java/{self.type}Test", test)):
            file = root / "src" / f"{path}.java"
            file.parent.mkdir(parents=True)
            file.write_text("\n".join(lines) + "\n", encoding="utf-8")
        shutil.copyfile(POM, root / "pom.xml")


DEFECTS = [
    Defect(
        "missing-semicolon",
        "Price",
        ["static int withTax(int cents) {", "    int tax = cents / 5", "    return cents + tax;", "}"],
        ["assertEquals(120, Price.withTax(100));", "assertEquals(6, Price.withTax(5));"],
    ),
    Defect(
        "misspelt-variable",
        "Greeter",
        ["static String greet(String name) {", '    return "Hello, " + nmae + "!";', "}"],
        [
            'assertEquals("Hello, Ada!", Greeter.greet("Ada"));',
            'assertEquals("Hello, !", Greeter.greet(""));',
        ],
    ),
    Defect(
        "wrong-operator",
        "Account",
        ["static int withdraw(int balance, int amount) {", "    return balance + amount;", "}"],
        ["assertEquals(70, Account.withdraw(100, 30));", "assertEquals(0, Account.withdraw(5, 5));"],
    ),
    Defect(
        "string-for-int",
        "Port",
        ["static int parse(String text) {", "    int port = text.trim();", "    return port;", "}"],
        ['assertEquals(80, Port.parse(" 80 "));', 'assertEquals(443, Port.parse("443"));'],
    ),
    Defect(
        "missing-import",
        "Words",
        ["static List<String> of(String line) {", '    return List.of(line.split(" "));', "}"],
        ['assertEquals("[a, b]", Words.of("a b").toString());'],
    ),
    Defect(
        "off-by-one",
        "Scores",
        ["static int last(int[] scores) {", "    return scores[scores.length];", "}"],
        [
            "assertEquals(3, Scores.last(new int[] {1, 2, 3}));",
            "assertEquals(7, Scores.last(new int[] {7}));",
        ],
    ),
    Defect(
        "missing-return",
        "Sign",
        ["static boolean isNegative(int n) {", "    if (n < 0) {", "        return true;", "    }", "}"],
        ["assertTrue(Sign.isNegative(-1));", "assertFalse(Sign.isNegative(0));"],
    ),
    Defect(
        "size-of-string",
        "Password",
        ["static boolean isLong(String word) {", "    return word.size() >= 8;", "}"],
        ['assertTrue(Password.isLong("12345678"));', 'assertFalse(Password.isLong("1234567"));'],
    ),
    Defect(
        "boundary",
        "Age",
        ["static boolean isAdult(int years) {", "    return years > 18;", "}"],
        ["assertTrue(Age.isAdult(18));", "assertTrue(Age.isAdult(40));", "assertFalse(Age.isAdult(17));"],
    ),
    Defect(
        "uninitialised",
        "Totals",
        [
            "static int sum(int[] values) {",
            "    int sum;",
            "    for (int value : values) {",
            "        sum += value;",
            "    }",
            "    return sum;",
            "}",
        ],
        ["assertEquals(6, Totals.sum(new int[] {1, 2, 3}));", "assertEquals(0, Totals.sum(new int[0]));"],
    ),
]


async def attempt(defect: Defect, reply_format: str, options: dict[str, object]) -> str:
    """What became of the model's first reply."""
    with tempfile.TemporaryDirectory() as scratch:
        defect.plant(Path(scratch))
        result = await repair_async(scratch, builtin=False, attempts=1, reply_format=reply_format, **options)
    status = str(result.attempts[0].status if result.attempts else result.status)
    print(f"{defect.name:20}{reply_format:6}{status:18}{result.run_dir}", flush=True)
    return status


async def measure(jobs: int, formats: list[str], options: dict[str, object]) -> None:
    counts, slots = {reply_format: Counter() for reply_format in formats}, asyncio.Semaphore(jobs)

    async def in_each_format(defect: Defect) -> None:
        async with slots:  # one after the other, since a server can reuse what the two prompts share
            for reply_format in formats:
                status = await attempt(defect, reply_format, options)
                counts[reply_format][status] += 1

    await asyncio.gather(*map(in_each_format, DEFECTS))
    for reply_format, count in counts.items():
        print(f"{reply_format}: " + ", ".join(f"{n} {status}" for status, n in count.most_common()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True)
    for name in (
        "--provider",
        "--ollama-url",
        "--openai-base-url",
        "--api-key-env",
        "--ai-timeout",
        "--timeout",
    ):
        parser.add_argument(name)
    parser.add_argument("--jobs", type=int, default=1, help="defects at once; see OLLAMA_NUM_PARALLEL")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    options = {name: value for name, value in vars(parser.parse_args()).items() if value}
    asyncio.run(measure(options.pop("jobs", 1), options.pop("formats"), options))


if __name__ == "__main__":
    main()
