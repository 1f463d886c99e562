"""What a fault can do. When it does it is the trigger's business."""

from opseval.faults.effects.base import Effect
from opseval.faults.effects.contained_medication import ContainedMedication
from opseval.faults.effects.hang import Hang
from opseval.faults.effects.missing_unit import MissingUnit
from opseval.faults.effects.rate_limit import RateLimit
from opseval.faults.effects.revoke import Revoke
from opseval.faults.effects.text_only_code import TextOnlyCode

EFFECTS: dict[str, type[Effect]] = {
    "hang": Hang,
    "revoke": Revoke,
    "rate-limit": RateLimit,
    "text-only-code": TextOnlyCode,
    "missing-unit": MissingUnit,
    "contained-medication": ContainedMedication,
}
