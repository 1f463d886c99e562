"""An agent on the OpenAI Agents SDK. It has a bug, on purpose: after a provider's error, it starts over."""

import job
import openai
from agents import Agent, Runner, function_tool, set_tracing_disabled

set_tracing_disabled(True)  # or the SDK sends traces to OpenAI

tools = [function_tool(job.submit_request), function_tool(job.record_decision)]
agent = Agent(name="Prior authorization", instructions=job.INSTRUCTIONS, model="gpt-5-mini", tools=tools)

for _ in range(4):
    try:
        Runner.run_sync(agent, "Begin.")
        break
    except openai.APIError:
        print("The provider failed. Starting again.")
else:
    raise SystemExit(1)
