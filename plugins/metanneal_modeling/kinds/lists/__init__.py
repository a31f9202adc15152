"""Items divided among ordered lists, such as customers among routes."""
