"""Finds where a trial parts from the baseline's trial of the same case, faults and seed."""

from collections.abc import Sequence
from itertools import takewhile

from opseval.core.events import Sent
from opseval.reports.page.steps import Step
from opseval.reports.timeline import describe


def parting(before: Sequence[Step], after: Sequence[Step]) -> tuple[int, int]:
    """Returns the index in each trial of the first step at which they differ.

    Ids differ in every trial, so requests are compared by their kind and their outcome. If those all agree,
    the difference is in what was sent, and so in the first step that proves a finding.
    """
    requests = [
        [index for index, each in enumerate(side) if isinstance(each.first, Sent)] for side in (before, after)
    ]
    if not any(requests):  # as in two transcripts
        agreeing = takewhile(
            lambda pair: describe(pair[0].first) == describe(pair[1].first), zip(before, after, strict=False)
        )
        shared = len(list(agreeing))
        return shared, shared
    pairs = list(zip(*requests, strict=False))
    for one, other in pairs:
        if _outline(before[one]) != _outline(after[other]):
            return one, other
    if len(requests[0]) == len(requests[1]):
        for one, other in pairs:
            if before[one].is_marked != after[other].is_marked:
                return one, other
    one, other = pairs[-1] if pairs else (-1, -1)
    return one + 1, other + 1


def _outline(step: Step) -> object:
    assert isinstance(step.first, Sent)
    types = [each.resource_type for each in step.first.calls]
    return step.lane, step.label, types, step.first.item, step.answer, step.commits
