"""A team's own payer API, which a file in `systems/` describes by example."""
