"""The Cohort tab: how well the model codes the open cases."""
