"""What an agent needs in any framework: which words to keep, and when a turn opens and closes."""
