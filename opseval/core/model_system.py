"""What is known of the system `model` before a run has named its provider."""

from abc import ABC

from opseval.core.operations import COMMON_OPERATIONS, MODEL, MODEL_CALL, MODEL_OTHER
from opseval.core.system import System
from opseval.core.values import Call


class ModelCall(Call):
    """A request to the model's provider. Its subject is a digest of all its parts."""

    parts: tuple[tuple[str, str], ...]  # each message and each setting: its place, and its digest


class AnyModelSystem(System, ABC):
    """The provider of the agent's model. No scenario offers it: a run adds it to each trial."""

    name = MODEL
    operations = {name: COMMON_OPERATIONS[name] for name in (MODEL_CALL, MODEL_OTHER)}  # noqa: RUF012
