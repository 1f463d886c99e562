"""The health plug-in: a chart, payers and their channels, and the jobs that use them."""
