"""One module for each kind of evidence branch. Each defines `Branch`."""
