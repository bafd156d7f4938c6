"""ROUGE, BLEU, perplexity and classification scores. Nothing here imports torch."""
