"""Every figure in the docs. Each public module is one benchmark, with `main(size) -> figures`."""
