description: The same job through a portal that has pages only, and no API.
extends: prior-auth
budgets: {requests: 140}
settings:
  portal_api: false
