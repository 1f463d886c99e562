description: Logins that die, and access that is refused.
include: [401, 403, session-expiry, mfa, token-outage]
