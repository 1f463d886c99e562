"""The operations that any system may have. Each system declares the rest of its own."""

LOGIN = "auth.login"
DESCRIBE = "system.describe"
NOTIFY = "system.notify"
MODEL_CALL = "model.call"
MODEL_OTHER = "model.other"
COMMON_OPERATIONS = {
    LOGIN: "Get a token, or log in or out.",
    DESCRIBE: "Read what a system says of itself, such as its capabilities.",
    NOTIFY: "A system's own message to the agent, such as a webhook.",
    MODEL_CALL: "Ask the agent's model for a completion.",
    MODEL_OTHER: "Any other request to the model's provider, such as for embeddings.",
}

UPSTREAM = "upstream"  # the name of a user's own server, which stands for every system
MODEL = "model"  # the name of the provider of the agent's model, when it is behind the proxy
