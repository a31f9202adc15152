"""Tables, encoding, the trained network, and all that is written once against it."""
