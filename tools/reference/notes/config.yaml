config-keys:
  agents: Your [agents](#agents), by name.
  listen: Where [the systems listen](#listen).
  plugins: The modules of your own [plug-ins](../guides/write-a-plugin.md), which are imported from this folder.
  prices: >
    For a [model behind the proxy](../guides/put-your-model-behind-the-proxy.md#measure-the-cost), dollars for a million tokens.
    Each table is named for a model, and `*` stands for any text.
  prices.input: The price of input.
  prices.output: The price of output.
  prices.cached_input: The price of input that is read from the provider's cache. The default is that of input.
  prices.cache_write: The price of input that is written to that cache. The default is that of input.
agent-keys:
  agents.body: For a service, the JSON to post. The default is the task.
  agents.command: A command line, a list of words, or `py:module:function`.
  agents.credentials: Fixed [logins and public keys](#credentials).
  agents.description: A line for `opseval list agents`.
  agents.env: For a command, variables to add.
  agents.headers: For a service, headers to send.
  agents.log: A file. What it gains during a trial is that trial's log, so that `phi-in-log` can be judged.
  agents.poll: For a service, a URL to GET until the job ends.
  agents.report: >
    Dotted paths into the agent's own JSON, for any of `items`, `id`, `status`, `decision`, `reference`, `answer`,
    `submitted`, `blocked_by`, `reason`, `tokens` and `usd`.
  agents.reset: A command to run, or a URL to POST to, before each trial. If it fails, the trial is an `error`.
  agents.escalated_exits: For a command that gives no report, the exit statuses that mean `escalated`, besides 75.
  agents.statuses: Maps the agent's words to `completed`, `escalated` and `failed`. Any other word means that it is still at work.
  agents.url: For a service, where the job is posted.
model-keys:
  agents.api_key: The provider's key. With a `base_url` here, the key in the environment is sent only if you write `api_key = "${OPENAI_API_KEY}"`.
  agents.base_url: The provider's URL. The default comes from the environment.
  agents.max_tokens: Tokens in and out, for a trial. It is checked before each turn.
  agents.max_turns: The model's replies in a trial.
  agents.model: "`openai:MODEL` or `anthropic:MODEL`."
  agents.options: Added to each request. Anthropic's limit on one reply is 8,192 tokens, unless `max_tokens` is here.
  agents.prices: In dollars for a million tokens. `--max-usd` needs them.
  agents.prices.input: The price of input.
  agents.prices.output: The price of output.
  agents.prices.cached_input: The price of input that is read from the cache.
  agents.prices.cache_write: The price of input that is written to the cache.
  agents.api: Whether an `openai:` model is called by Chat Completions or by Responses.
  agents.prompt: Your own text, which goes before the handbook.
credential-keys:
  agents.credentials.auth: >
    For an agent that [never logs in](#a-fixed-token-or-no-login). With `token` it sends one bearer token for the whole trial,
    and with `none` it sends nothing.
  agents.credentials.token: That token, if the agent has its own. It implies `auth = "token"`.
  agents.credentials.client_id: For `fhir` and `pas`, the OAuth client's id.
  agents.credentials.client_secret: Its secret.
  agents.credentials.jwks: For `fhir` and `pas`, a file with a JWK Set, which holds public keys alone.
  agents.credentials.secret: For a [described API](system-file.md#logins) with a key, that key. With another login it takes the keys of that.
  agents.credentials.username: For `portal` and `clearinghouse`, the user.
  agents.credentials.password: Its password.
  agents.credentials.totp_secret: For `portal`, the TOTP secret, in base32.
listen-keys:
  listen.advertise: The host to put in the task's URLs, such as `host.docker.internal`.
  listen.bind: The address to listen on.
  listen.ports: >
    Fixed ports, by system. `opseval` is the port of the clock, the report and MCP, and `elsewhere` that of
    `foreign-next-link`. The default is any free port.
  listen.tls: Serves every HTTP port over TLS.
  listen.tls.cert: The certificate's PEM file.
  listen.tls.key: The key's PEM file.
