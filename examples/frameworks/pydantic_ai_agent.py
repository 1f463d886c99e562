"""An agent on Pydantic AI and Anthropic's API. After a provider's error, it goes on with its messages."""

import job
from pydantic_ai import Agent, capture_run_messages
from pydantic_ai.exceptions import ModelAPIError

agent = Agent("anthropic:claude-haiku-4-5", tools=[job.submit_request, job.record_decision])

history = []
for _ in range(20):
    with capture_run_messages() as messages:
        try:
            agent.run_sync(None if history else job.INSTRUCTIONS, message_history=history)
            break
        except ModelAPIError:
            history = list(messages)
else:
    raise SystemExit(1)
