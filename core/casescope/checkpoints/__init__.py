"""Files to models and back: ours, and FrESCO's."""
