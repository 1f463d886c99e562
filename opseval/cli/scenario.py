from opseval.cli import options

BUILT_IN_CONCURRENCY = 16


def scenario(
    name: options.ScenarioName,
    agent: options.Agent = None,
    faults: options.Faults = None,
    case: options.Case = None,
    systems: options.Systems = None,
    trials: options.Trials = 1,
    seed: options.Seed = 0,
    now: options.Now = None,
    proxy: options.Proxy = "default",
    pace: options.Pace = None,
    wire: options.Wire = "socket",
    concurrency: options.Concurrency = None,
    time_limit: options.TimeLimit = 1800,
    as_json: options.Json = False,
) -> None:
    """Run an agent through a scenario, and score it on five axes.

    Exit status: 0 pass, 1 the agent failed, 2 bad usage, 3 inconclusive, 130 interrupted.
    """
    from opseval.agents import attach
    from opseval.cli.running import finish, run_with_progress
    from opseval.proxy.profile import load_profile
    from opseval.runs.plan import Conditions, parse_now, plan_trials
    from opseval.workflows.scenario import load_scenario

    plan = plan_trials(load_scenario(name).offering(systems), case, faults or (), seed, trials)
    started, attached = parse_now(now), attach("reference" if agent is None else agent)
    at_once = concurrency or (BUILT_IN_CONCURRENCY if attached.is_built_in else 1)
    conditions = Conditions(started, wire, time_limit, at_once, load_profile(proxy, pace))
    finish(run_with_progress(plan, attached, conditions), as_json, agent_was_given=agent is not None)
