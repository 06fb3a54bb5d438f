"""One short file per method, reading like its formula."""
