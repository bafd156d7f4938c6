"""The tab that demonstrates the summarizer."""
