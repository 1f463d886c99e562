"""What every health workflow shares."""

from collections.abc import Mapping, Sequence
from functools import cache
from types import ModuleType

from opseval.core.built_in import AgentFunction
from opseval.core.registry import Registry, registry
from opseval.health.reference.agent import ReferenceAgent
from opseval.health.reference.job import ItemFunction
from opseval.health.reference.mutants import COMMON_MUTANTS, mutants_in
from opseval.health.reference.mutants.naive import NaiveClient
from opseval.health.reference.parts import Parts
from opseval.health.scoring.keys import HealthKey
from opseval.health.systems.base import HealthSystem
from opseval.health.systems.described.system import DescribedSystem
from opseval.health.workflows.scenario import HealthScenario
from opseval.health.world.options import SystemSettings
from opseval.health.world.world import HealthWorld
from opseval.workflows.workflow import Workflow


class HealthWorkflow(Workflow):
    """A job in a health world, which the reference agent does with `do_item`."""

    needs: tuple[str, ...] = ("fhir",)
    world_type = HealthWorld
    settings_type: type[SystemSettings] = SystemSettings
    key_type = HealthKey
    scenario_type: type[HealthScenario] = HealthScenario
    handbook_template = "health/workflows/handbook.md"

    do_item: ItemFunction | None = None  # none, if the reference can't know the job
    mutant_modules: Sequence[ModuleType] = ()  # with the mutants of its steps
    naive_parts: tuple[type, ...] = ()  # the mistakes that `naive` makes in its steps

    def agents(self) -> Mapping[str, AgentFunction]:
        return _agents(self, registry())


@cache
def _agents(workflow: HealthWorkflow, plugins: Registry) -> dict[str, ReferenceAgent]:
    """Returns the reference, `naive` and every mutant. One whose part the job never uses is the reference."""
    do_item = workflow.do_item
    if do_item is None:
        return {}
    systems = [each for each in plugins.systems.values() if issubclass(each, HealthSystem)]
    systems.append(DescribedSystem)
    workflows = [each for each in plugins.workflows.values() if isinstance(each, HealthWorkflow)]
    modules = [*COMMON_MUTANTS]
    modules += (module for each in systems for module in each.mutant_modules)
    modules += (module for each in workflows for module in each.mutant_modules)
    channel_types = {each.name: each.reference_type for each in systems if each.reference_type}
    chart_parts = {each.name: each.chart_parts for each in systems if each.chart_parts}
    variants = {
        "reference": ("Careful: it passes every case under every fault.", Parts()),
        "naive": (
            "Right when nothing goes wrong, and wrong in the usual ways when something does.",
            Parts(NaiveClient, *workflow.naive_parts),
        ),
    }
    for name, mutant in mutants_in(modules).items():
        variants[f"mutant:{name}"] = (mutant.__doc__ or "", Parts(mutant))
    return {
        name: ReferenceAgent(description, parts, do_item, channel_types, chart_parts)
        for name, (description, parts) in variants.items()
    }
