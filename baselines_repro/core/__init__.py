"""The implementation behind both public interfaces. Internal: anything here may change in any release."""
