"""Learning from a reviewer's sign-offs, or from other labelled cases, starting from a trained model."""
