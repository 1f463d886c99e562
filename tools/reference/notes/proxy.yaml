profile-keys:
  allow_writes: Your consent for a scenario to [load its chart into the upstream](../guides/use-your-staging-server.md).
  description: A line for `opseval list`.
  extends: Another profile.
  faults: Faults that are always on. A list replaces the inherited one.
  operations: "For `opseval proxy`, the operation of each method and path, such as `POST /auths: payer.submit`."
  pace: Whether delays last [their full time](faults.md#time).
  toxiproxy: A [Toxiproxy](#toxiproxy) to put in front of the systems.
  upstream: The URL of your own server.
  upstream_login: How opseval logs in to the upstream for a scenario. Any value may hold `${VARIABLE}`.
  upstream_login.client_id: The OAuth client.
  upstream_login.client_secret: Its secret.
  upstream_login.headers: Headers to send, such as `Authorization`.
  upstream_login.scope: The scope to ask for.
  upstream_login.token_url: The token endpoint.
toxiproxy-keys:
  toxiproxy.host: Where Toxiproxy's API listens.
  toxiproxy.port: Its port.
  toxiproxy.toxics: The toxics to add.
  toxiproxy.toxics.average_size: For `slicer`, in bytes.
  toxiproxy.toxics.delay: For `slicer`, in microseconds.
  toxiproxy.toxics.jitter: For `latency`, in milliseconds.
  toxiproxy.toxics.latency: For `latency`, in milliseconds.
  toxiproxy.toxics.rate: For `bandwidth`, in KB a second.
  toxiproxy.toxics.size_variation: For `slicer`, in bytes.
  toxiproxy.toxics.stream: The direction that it acts on.
  toxiproxy.toxics.timeout: For `reset_peer`, in milliseconds.
  toxiproxy.toxics.toxicity: The share of connections that it acts on.
  toxiproxy.toxics.type: The kind of toxic.
