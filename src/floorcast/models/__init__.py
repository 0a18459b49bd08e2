"""Networks: bases, evidence branches, fusion and perceivers."""
