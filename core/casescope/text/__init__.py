"""Text to word ids, keeping the characters that each word came from."""
