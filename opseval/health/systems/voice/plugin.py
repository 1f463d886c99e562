"""Registers the voice line, with its effect, its faults, its scenario and its scoreboard."""

from pathlib import Path

from opseval.health.systems.voice.effects import VoiceTrouble
from opseval.health.systems.voice.system import VoiceSystem
from opseval.plugin import Plugin

PLUGIN = Plugin(
    systems=(VoiceSystem,),
    effects={"voice-trouble": VoiceTrouble},
    folder=Path(__file__).parent,
    yields_names=True,
)
