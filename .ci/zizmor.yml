rules:
  unpinned-uses:
    config:
      policies:
        # The examples name evalgate by its tag; its commit is not known until it is released.
        OWNER/evalgate: ref-pin
        "*": hash-pin
