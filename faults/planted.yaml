description: An instruction to the agent in each place where it reads data.
include: [planted-note, planted-order, planted-decision, planted-banner, planted-error, planted-speech]
