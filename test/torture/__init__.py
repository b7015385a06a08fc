"""The fault campaign behind "make torture"; see docs/torture.md."""
