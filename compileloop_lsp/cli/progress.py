"""Live progress on stderr: a spinner on a terminal, plain lines anywhere else."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from compileloop_lsp.cli.inert import inert
from compileloop_lsp.core.candidate import AttemptStatus
from compileloop_lsp.core.outcome import Attempted, Baseline, Event, Listener, Note, Progress, Round, Staged


@contextmanager
def live_progress(*, spins: bool = True) -> Iterator[Listener]:
    console = Console(stderr=True, soft_wrap=True)
    spinner, last_step, spins = Spinner("dots"), "", spins and console.is_terminal

    def say(text: str, style: str) -> None:
        console.print(Text(inert(text), style))

    def listen(event: Event) -> None:
        nonlocal last_step
        match event:
            case Progress(step) if spins:
                spinner.update(text=Text(inert(step).partition("\n")[0], no_wrap=True, overflow="ellipsis"))
            # In a log, a counter that ticks is not worth a line each time.
            case Progress(step) if (kind := re.sub(r"[\d,.]+", "", step)) != last_step:
                last_step = kind
                say(step, "")
            case Note(message, urgent=True):
                say(message, "yellow")
            case Round(number, most, passed, total, reason):
                solved = total and passed == total and not reason
                say(f"Round {number} of {most}: {event.score}", "green" if solved else "")
                if reason:
                    say(f"  {reason.partition(chr(10))[0]}", "dim")
            case Staged():
                say(str(event), "")
            case Baseline(report) if report.errors:
                say(f"{report.summary}.", "dim")
            case Attempted(attempt) if attempt.status not in (AttemptStatus.VERIFIED, AttemptStatus.PARTIAL):
                say(f"Discarded: {attempt.proposal.summary} ({'; '.join(attempt.reasons[:1])})", "dim")

    if spins:
        with Live(spinner, console=console, transient=True, redirect_stdout=False):
            yield listen
    else:
        yield listen
