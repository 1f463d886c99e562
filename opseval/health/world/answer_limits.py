"""The clinical answers that can't be true of anybody, which a payer refuses."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date

from opseval.health.values import Answer

# The least and the most that a living person can have, with room to spare, by LOINC code and unit.
POSSIBLE = {
    ("29463-7", "kg"): (0.2, 700.0),  # body weight
    ("29463-7", "[lb_av]"): (0.4, 1550.0),
    ("8302-2", "cm"): (15.0, 280.0),  # body height
    ("8302-2", "[in_i]"): (6.0, 110.0),
    ("39156-5", "kg/m2"): (5.0, 260.0),  # body mass index
    ("69990-0", "/h"): (0.0, 360.0),  # apnea hypopnea index: an event lasts ten seconds or more
    ("72514-3", "{score}"): (0.0, 10.0),  # pain severity
    ("8867-4", "/min"): (10.0, 600.0),  # heart rate
    ("4548-4", "%"): (1.0, 30.0),  # hemoglobin A1c
}


@dataclass(frozen=True)
class AnswerLimits:
    """What is possible as an answer, by the question's id."""

    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    since_birth: Collection[str] = ()  # the dates that are in the member's lifetime
    starts: Mapping[str, str] = field(default_factory=dict)  # a course's first day, by its last

    def problems(self, answers: Mapping[str, Answer], birth_date: date) -> dict[str, str]:
        """Returns why each impossible answer is so, by the question's id. A date is YYYY-MM-DD."""
        problems = {}
        for name, answer in answers.items():
            if isinstance(answer, str):
                if name in self.since_birth and answer < birth_date.isoformat():
                    problems[name] = "This date can't be before the member was born."
                elif name in self.starts and answer < str(answers.get(self.starts[name], "")):
                    problems[name] = "This date can't be before the date that the treatment started."
            elif name in self.ranges:
                least, most = self.ranges[name]
                if not least <= answer <= most:
                    problems[name] = f"Enter a number from {least:g} to {most:g}."
        return problems
