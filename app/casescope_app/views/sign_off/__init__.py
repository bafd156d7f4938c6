"""The strip at the foot of the Case tab, where a reviewer signs a case off."""
