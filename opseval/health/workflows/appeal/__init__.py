"""Appealing a denied prior authorization, where the chart answers its reason."""
