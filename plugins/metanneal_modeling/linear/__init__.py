"""A model as a mixed-integer linear program, where it has such a form."""
