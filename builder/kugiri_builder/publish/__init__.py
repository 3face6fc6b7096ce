"""Check a finished artifact, and pack it as a wheel or an archive."""
