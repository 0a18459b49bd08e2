"""One module for each kind of base network. Each defines `Base`."""
