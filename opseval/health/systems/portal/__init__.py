"""A payer portal: pages for a browser, and the same operations as a JSON API."""
