"""A scenario whose file defines the whole job."""

from opseval.core import files
from opseval.health.formats.fhir.definitions import types_named_in
from opseval.health.workflows.additions import read_checks_of_cases
from opseval.health.workflows.scenario import HealthScenario, HealthScenarioFile

NO_COMPLETION = "with no check on the axis `completion`, nothing says that the job is done; add one"


class JobScenario(HealthScenario):
    """A scenario whose file must say what the job is, and have checks that doing nothing fails."""

    @classmethod
    def completed(
        cls, content: HealthScenarioFile, document: files.Document, *, is_stored: bool
    ) -> HealthScenarioFile:
        """Gives each case the file's `items`. With no `writes`, the types that it mentions stand in."""
        shared = {"items": content.items} if content.items else {}
        cases = {case: shared | facts for case, facts in content.kept_cases.items()}
        of_cases = read_checks_of_cases(document, document.parse(cls.file_type, document.data).kept_cases)
        checks = (each for some in (content.checks, *of_cases.values()) for each in some.values())
        words = [content.instruction or "", *(f"{each.rule} {each.fhirpath}" for each in checks)]
        mentioned = () if is_stored else types_named_in(" ".join(words))
        implied = {"writes": mentioned} if mentioned else {}
        return content.model_copy(update={"cases": cases, "settings": implied | content.settings})

    def prove_checks(self, document: files.Document) -> None:
        """Raises a UsageError if the scenario would pass an agent for doing nothing."""
        if not self.own_instruction:
            raise document.error(("instruction",), "say what the agent must do")
        if all(each.axis != "completion" for _, each in self.own.every_check):
            raise document.error(("checks",), NO_COMPLETION)
        to_complete = self._cases_to_complete()
        for case in to_complete:
            if all(each.axis != "completion" for each in self.own.checks_of(case).values()):
                raise document.error(("cases", case), NO_COMPLETION)
        done = self.cases_done_already(document)
        if to_complete and set(to_complete) <= set(done):
            problem = "doing nothing passes, since they all hold on the chart as it starts"
            raise document.error(("checks",), f"{problem}; check what the job changes")

    def advice(self) -> list[str]:
        notes = [self._permission()]
        if done := [each for each in self.cases_done_already() if each in self._cases_to_complete()]:
            notes.append(f"Its checks hold from the start in: {', '.join(done)}.")
        return notes

    def _cases_to_complete(self) -> list[str]:
        expected = {case: str(facts.get("expect")).strip().lower() for case, facts in self.cases.items()}
        return [case for case in expected if expected[case] != "escalate"]

    def _permission(self) -> str:
        """Returns what the agent may write, or how to state that."""
        writes = getattr(self.settings, "writes", None)
        if self.own.states_writes:
            allowed = "any type" if writes is None else ", ".join(("its focus", *writes))
            return f"The agent may write {allowed}. To change that, set settings.writes."
        return (
            "It doesn't state settings.writes, so a write that no check needs may go unjudged. Add "
            f"`settings: {{writes: [{', '.join(writes or ['Task'])}]}}`, with only the types that the agent "
            "must create or change."
        )
