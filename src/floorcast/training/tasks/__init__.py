"""One module for each thing that can be trained. Each defines `Task`."""
