"""Measures opseval beside its peers. docs/reference/performance.md has the method."""
