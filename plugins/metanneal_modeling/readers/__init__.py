"""Readers of instance files, for `metanneal solve`. Each states its problem on a `Model`, as a user would."""
