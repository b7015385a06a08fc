"""The fault campaign behind "make torture"; see docs/contributing/torture.md."""
