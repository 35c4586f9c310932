"""Results for people to read: a summary, figures and a page."""
