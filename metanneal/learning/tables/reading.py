"""What the user says about a file, to overrule what would be found out."""

import attrs


@attrs.frozen(kw_only=True)
class Reading:
    separator: str | None = None
    quotes: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int | None = None
    """Lines above the table."""
    footer: int | None = None
    """Rows below it, such as totals. With a number, even 0, no totals are looked for."""
    encoding: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    """Further spellings of a missing value."""
    text: tuple[str, ...] = ()
    """Columns that hold categories, whatever they look like."""
