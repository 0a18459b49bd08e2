"""One module for each corpus that `floorcast prepare` reads.

A module has `Options`, whose fields become the command's options, and
`prepare(source, options, existing) -> Corpus`, where `existing` is the store's present content.
"""
