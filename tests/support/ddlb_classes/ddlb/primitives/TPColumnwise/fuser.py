import a_missing_nvfuser  # noqa: F401
