"""The strip at the foot of the Case tab, where a reviewer signs a case off."""

from casescope_app.views.sign_off.bar import SignOffBar

__all__ = ["SignOffBar"]
