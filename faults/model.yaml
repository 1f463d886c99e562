description: The provider of the agent's model misbehaves. Each needs --model-url.
include:
  - model-429
  - model-overloaded
  - model-timeout
  - model-stream-cut
  - model-stream-error
  - model-token-limit
  - model-broken-call
  - model-repeated-call
  - model-refusal
  - model-context-overflow
