"""The studies behind docs/validation.md. Each returns tables, and the notebooks use them too."""
