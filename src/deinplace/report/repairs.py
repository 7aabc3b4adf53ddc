"""Says what a repair does, and what its runs showed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from deinplace.records.cures import Evidence, Measured, Promise, Remedy
from deinplace.report.wording import count, listed, passes

_NOUNS: dict[Measured, tuple[str, str]] = {
    "loss": ("loss", "losses"),
    "gradient": ("set of gradients", "sets of gradients"),
    "update": ("update", "updates"),
}


def outcome(remedies: Sequence[Remedy], evidence: Evidence, backward_passes: int, faults_left: int) -> list[str]:
    return [*choice_lines(remedies), cure_line(remedies, backward_passes, faults_left), evidence_line(evidence)]


def cure_line(remedies: Sequence[Remedy], backward_passes: int, faults_left: int) -> str:
    summaries = dict.fromkeys(remedy.summary for remedy in remedies)
    left = f"{count(faults_left, 'fault')} left" if faults_left else "no fault"
    cured = count(sum(remedy.faults for remedy in remedies), "fault")
    ran = f"The script then ran {passes(backward_passes)}, with {left}."
    return f"Cured {cured}: the patch {'; it '.join(summaries)}. {ran}"


def evidence_line(evidence: Evidence) -> str:
    if not evidence.agreed:
        kept = "" if evidence.promise is Promise.NEW_TRAINING else " These edits change no value by their form."
        return f"Evidence: none from the run, which left nothing to compare or did not repeat on one seed.{kept}"
    if evidence.promise is Promise.NEW_TRAINING:
        return "Evidence: on one seed, the first loss equals that of the traced original, and the same weights learn."
    numbers = {kind: number for kind, number in evidence.agreed.items() if kind in _NOUNS}
    parts = [f"{numbers[kind]} {nouns[numbers[kind] != 1]}" for kind, nouns in _NOUNS.items() if kind in numbers]
    parts += ["the modules' state"] if len(numbers) < len(evidence.agreed) else []
    return f"Evidence: on one seed, the same as in the traced original: {listed(parts)}."


def choice_lines(remedies: Sequence[Remedy]) -> Iterator[str]:
    choices = dict.fromkeys(remedy.choice for remedy in remedies if remedy.choice)
    return (f"This cure is a choice. {choice}" for choice in choices)
