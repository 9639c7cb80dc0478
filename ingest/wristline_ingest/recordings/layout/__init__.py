"""What the columns of a table mean, and which of them make up one wrist."""
