"""FrESCO's checkpoints, of version 0.2.4 and of 0.2.7."""
