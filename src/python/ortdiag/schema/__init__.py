"""One module for each kind of JSON that ortdiag writes. Its `Document` is the whole."""
