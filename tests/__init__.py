"""Without this file, the package named `tests` that pokitdok installs would be imported instead."""
