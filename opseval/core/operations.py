"""The operations that any system may have. Each system declares the rest of its own."""

LOGIN = "auth.login"
DESCRIBE = "system.describe"
NOTIFY = "system.notify"
COMMON_OPERATIONS = {
    LOGIN: "Get a token, or log in or out.",
    DESCRIBE: "Read what a system says of itself, such as its capabilities.",
    NOTIFY: "A system's own message to the agent, such as a webhook.",
}

UPSTREAM = "upstream"  # the name of a user's own server, which stands for every system
