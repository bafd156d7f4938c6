"""Why a model answered as it did: which report, which words, and what if."""
