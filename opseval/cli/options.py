"""The options that verbs share. Each means the same on every verb, and has an OPSEVAL_ variable."""

from typing import Annotated, Any, Literal

import typer


def option(name: str, text: str, metavar: str | None = None, **more: Any) -> Any:
    variable = f"OPSEVAL_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", help=text, metavar=metavar, envvar=variable, show_envvar=False, **more)


ScenarioName = Annotated[str, typer.Argument(metavar="NAME", help="A scenario's name, or a YAML file.")]
Agent = Annotated[
    str | None,
    option("agent", "A command, py:module:function, or a built-in agent. [default: reference]", "AGENT"),
]
Faults = Annotated[
    list[str] | None, option("faults", "One set of faults, or 'none'. Repeat it for more sets.", "A,B")
]
Case = Annotated[str | None, option("case", "Which of the scenario's cases.", "A,B")]
Systems = Annotated[str | None, option("systems", "Offer only these of the scenario's channels.", "A,B")]
Trials = Annotated[int, option("trials", "Seeds for each case and fault set.", "N", min=1)]
Seed = Annotated[int, option("seed", "The first seed.", "N")]
Now = Annotated[str | None, option("now", "The world's time at the start. [default: the real time]", "TIME")]
Wire = Annotated[
    Literal["socket", "memory"], option("wire", "Only built-in agents can use memory.", case_sensitive=False)
]
Proxy = Annotated[str, option("proxy", "A profile's name, or a YAML file.", "PROFILE")]
Pace = Annotated[
    Literal["fast", "real"] | None,
    option("pace", "Whether delays last their full time. [default: the profile's]", case_sensitive=False),
]
Concurrency = Annotated[
    int | None, option("concurrency", "Trials at once. [default: 1, or 16 for a built-in agent]", "N", min=1)
]
TimeLimit = Annotated[float | None, option("time-limit", "For each trial.", "SECONDS", min=0.001, max=10**7)]
Json = Annotated[bool, option("json", "Print JSON.")]
