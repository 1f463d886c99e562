system-keys:
  description: A line for `opseval list`.
  errors: The shape of each [error](#replies-and-errors), by its status or as `default`.
  errors.body: Its body.
  errors.headers: Its headers.
  errors.status: Another status to send it with.
  extends: Another system's file.
  login: "`none`, `basic`, or the keys of a [login](#logins)."
  login.basic: HTTP Basic authentication.
  login.client_id: A fixed client id or username. It may hold `${VARIABLE}`.
  login.header: The header that has the key.
  login.oauth: The path of the token endpoint.
  login.prefix: What stands before the key in that header.
  login.query: The query parameter that has the key.
  login.secret: A fixed key, password or client secret. It may hold `${VARIABLE}`.
  login.token_seconds: How long a token lasts.
  routes: Each route, by its method and path.
  upstream: The URL of [your own server](#with-an-upstream). It may hold `${VARIABLE}`.
  webhook: The message that [announces a decision](#keys-jobs-pages-and-webhooks).
  webhook.body: Its body.
  webhook.headers: Its headers.
  webhook.url: Where it goes, whatever URL the agent gives. It may hold `${VARIABLE}`.
  webhook.words: Words of its own.
  words: The API's [word](#patterns) for each value of a name.
route-keys:
  routes.first_page: The number of a list's first page.
  routes.operation: What the route [does](#operations).
  routes.page_size: How many results a page has, unless the request gives a `limit`.
  routes.replies: The replies for [some outcomes](#replies-and-errors).
  routes.replies.body: Its body.
  routes.replies.headers: Its headers.
  routes.replies.status: Its status. By default it is the usual reply's.
  routes.reply: The usual reply.
  routes.reply.body: JSON, or a text.
  routes.reply.headers: Its headers.
  routes.reply.status: Its status. By default it is 200.
  routes.request: What a request must have.
  routes.request.body: JSON, a text, or one file as `"{content}"`.
  routes.request.form: The fields of a URL-encoded form.
  routes.request.headers: Its headers. Those of the login, and `Content-Type`, need not be given.
  routes.request.multipart: The parts of a multipart form.
  routes.request.query: Its parameters.
  routes.words: Words of the route's own.
