"""The Attention tab: what each head attends to, in one case and over the cohort."""
