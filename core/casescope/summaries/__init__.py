"""One-line summaries of reports: drafting them, scoring them, and training the summarizer."""
