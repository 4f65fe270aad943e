"""HTTP: messages as plain values, and the loop and connections that carry them."""
