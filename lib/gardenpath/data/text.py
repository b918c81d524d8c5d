"""Reading a user's text file."""

from pathlib import Path

from gardenpath.runs.errors import InputError


def read_text(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{path.name} is not UTF-8 text. Save it again with that encoding; in Excel, choose "
            'Save As and then "CSV UTF-8" or "Excel Workbook (.xlsx)".'
        )
    return text
