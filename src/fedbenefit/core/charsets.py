"""Text files as editors and spreadsheets save them."""

import codecs

from fedbenefit.core.errors import UserError

_REMEDY = "Save it as UTF-8, or give a table's encoding (--encoding, `table.encoding`)."


def decode(data: bytes, name: str, encoding: str | None = None) -> tuple[str, str]:
    """Turn a file's bytes into text.

    Parameters
    ----------
    data : bytes
        The file's content.
    name : str
        The file's name, for errors.
    encoding : str, optional
        In place of UTF-8 and Windows-1252. A byte order mark overrules it.

    Returns
    -------
    text : str
    encoding : str
        The encoding that it was read in, such as "utf-8" or "cp1252".
    """
    from bs4.dammit import UnicodeDammit

    try:
        allowed = [codecs.lookup(encoding).name] if encoding else ["utf-8", "cp1252"]
    except LookupError:
        raise UserError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
    if not data:
        return "", allowed[0]
    found = UnicodeDammit(data, user_encodings=allowed)
    text, used = found.unicode_markup or "", found.original_encoding or ""
    if used not in (*allowed, found.detector.sniffed_encoding):
        raise UserError(f"{name} is not {' or '.join(allowed)} text. {_REMEDY}")
    # Rows pasted together from two files would spell one client in two ways.
    if used == "cp1252" and not encoding and not data.decode("utf-8", "ignore").isascii():
        raise UserError(f"{name} is only partly UTF-8. {_REMEDY}")
    text = text.replace("\ufeff", "").rstrip("\0\x1a")
    if "\0" in text:
        raise UserError(
            f"{name} has NUL bytes: it is no text file, or it is utf-16-le without a byte order "
            f"mark. {_REMEDY}"
        )
    return text, used
