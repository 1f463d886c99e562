description: No quirks, at pace fast.
pace: fast
