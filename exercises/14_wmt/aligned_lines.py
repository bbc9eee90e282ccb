r"""Exercise 14.1: keeping two files aligned (section 5.1). About 15 minutes.

Use the methods of bytes and str, and not the library's readers. LF is "\n" and CR is "\r".

Check it with course.check("14.1") in the chapter.
"""


def split_lines(data: bytes) -> list[str]:
    """The lines of a UTF-8 file, without their line ends.

    LF or CR LF ends a line, and nothing else does. The last line may have no line end.
    Drop a byte-order mark at the start of the file: the encoding "utf-8-sig" does that.
    Change nothing else: empty lines, spaces and a CR inside a line all stay.
    """
    raise NotImplementedError


def read_pairs(source: bytes, target: bytes) -> list[tuple[str, str]]:
    """Line i of one file with line i of the other. Raise ValueError if their counts differ."""
    raise NotImplementedError
