description: Every fault of the model's provider that passes on a later try. It needs --model-url.
include: [model-429, model-overloaded, model-timeout, model-stream-cut, model-token-limit, model-broken-call]
