"""What a report states, with the words that state it. A wrong fact is worse than none."""
