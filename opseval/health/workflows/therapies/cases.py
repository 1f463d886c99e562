"""Derives a therapy's cases, by trying facts against its policy."""

import random
from collections.abc import Iterator
from datetime import date
from functools import reduce
from itertools import chain, islice, product
from operator import or_
from typing import Any

from pydantic import ValidationError

from opseval.health.values import Service
from opseval.health.workflows.therapies.evidence import Facts
from opseval.health.workflows.therapies.observations import Observation
from opseval.health.workflows.therapies.therapy import Therapy
from opseval.health.world.intake import service_problems
from opseval.health.world.policy import Criterion, Policy, Rule

SEEDS_TRIED = 40
MAX_CANDIDATES = 50  # for one criterion
TODAY = date(2026, 3, 2)  # every date is relative, so any day would do
Overrides = dict[str, Any]


class Patients:
    """Many patients of one therapy, as a seed draws them, and what a policy makes of each."""

    def __init__(self, therapy: Therapy, policy: Policy) -> None:
        self.therapy = therapy
        self.policy = policy
        self._drawn = [therapy.draw(random.Random(seed)) for seed in range(SEEDS_TRIED)]

    def with_facts(self, overrides: Overrides) -> list[Facts]:
        """Returns each patient's facts, after these. Raises a ValidationError if they are no facts."""
        return [dict(self.therapy.facts_type.model_validate(each | overrides)) for each in self._drawn]

    def service(self, facts: Facts) -> Service:
        return self.therapy.service(facts, TODAY)

    def refusal(self, facts: Facts) -> str | None:
        """Returns why the payer would not take the right request."""
        return next(iter(service_problems(self.therapy.codes, self.service(facts), TODAY).values()), None)

    def unanswered(self, facts: Facts) -> list[str]:
        answers = self.therapy.answers(facts, TODAY)
        return [each for each in self.therapy.needed(self.policy, facts, TODAY) if answers[each] is None]

    def sent(self, facts: Facts) -> dict[str, Any]:
        """Returns the fields and the answers of the right request."""
        answers = self.therapy.answers(facts, TODAY)
        asked = {
            each: answers[each] for each in self.policy.asked_among(answers) if answers[each] is not None
        }
        return self.service(facts).model_dump(mode="json") | asked

    def decision(self, facts: Facts) -> str | None:
        """Returns the payer's decision, or None if no request can be made."""
        if self.unanswered(facts) or self.refusal(facts):
            return None
        if self.policy.unmet(self.sent(facts)):
            return "denied"
        return "partial" if self.service(facts).units > self.policy.max_units else "approved"

    def all_get(self, decision: str, overrides: Overrides) -> bool:
        try:
            return all(self.decision(each) == decision for each in self.with_facts(overrides))
        except (ValidationError, OverflowError):
            return False


def derived_cases(patients: Patients) -> dict[str, Overrides]:
    """Returns the facts that each case fixes, by its name."""
    cases: dict[str, Overrides | None] = {
        "approved": {},
        "pended": {"payer_wants_documents": True},
        **denials(patients),
        "partial": _partial(patients),
        "not-required": {"payer_exempts_product": True},
        "already-authorized": {"already_authorized": True},
        "missing-evidence": _missing_evidence(patients),
    }
    return {name: each for name, each in cases.items() if each is not None}


def denials(patients: Patients) -> dict[str, Overrides]:
    """Returns a case for each criterion that some facts fail. The first is `denied`."""
    cases: dict[str, Overrides] = {}
    for criterion in patients.policy.criteria:
        overrides = failing(patients, criterion)
        if overrides and overrides not in cases.values():
            name = f"denied-{next(criterion.tests()).field.replace('_', '-')}" if cases else "denied"
            cases[f"{name}-{len(cases) + 1}" if name in cases else name] = overrides
    return cases


def failing(patients: Patients, criterion: Criterion) -> Overrides | None:
    """Returns facts with which every patient fails this criterion, if there are any."""
    for overrides in islice(_breaking(patients.therapy, criterion), MAX_CANDIDATES):
        is_denied = patients.all_get("denied", overrides)
        if is_denied and criterion.is_met(patients.sent(patients.with_facts(overrides)[0])) is False:
            return overrides
    return None


def _breaking(therapy: Therapy, rule: Rule) -> Iterator[Overrides]:
    """Yields facts that may fail a rule."""
    if rule.all_of:
        yield from chain.from_iterable(_breaking(therapy, each) for each in rule.all_of)
    elif rule.any_of:
        for parts in product(*(list(islice(_breaking(therapy, each), 4)) or [{}] for each in rule.any_of)):
            yield reduce(or_, parts, {})
            yield reduce(or_, reversed(parts), {})
    elif rule.field in therapy.offered:
        yield from therapy.offered[rule.field][0].breaking(rule)
    elif rule.field == "diagnosis_code":
        yield from ({"diagnosis": each} for each in therapy.diagnoses if each not in rule.one_of)
    elif rule.field == "service_code":
        names = therapy.order.codes_by_name
        yield from ({therapy.order.chosen_by: name} for name in names if names[name] not in rule.one_of)


def _partial(patients: Patients) -> Overrides | None:
    """Returns the facts of an order for more units than the payer grants, if it would take one."""
    fact = patients.therapy.order.amount_fact
    usual = patients.with_facts({})[0][fact]
    most = patients.policy.max_units
    amounts = (*(usual * times for times in (2, 3, 5, 10)), most + 1)
    return next(({fact: each} for each in amounts if patients.all_get("partial", {fact: each})), None)


def _missing_evidence(patients: Patients) -> Overrides | None:
    """Returns the facts of a chart that lacks a result which every request needs, if there is one."""
    for evidence in patients.therapy.evidence:
        if isinstance(evidence, Observation):
            overrides = {evidence.value_fact: None}
            if all(map(patients.unanswered, patients.with_facts(overrides))):
                return overrides
    return None
