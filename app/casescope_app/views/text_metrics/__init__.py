"""The Text metrics tab: BLEU and ROUGE of a pair of texts or of a corpus, with their working."""
