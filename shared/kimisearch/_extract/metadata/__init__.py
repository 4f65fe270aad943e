"""What a web page says of itself, and where it leads."""
