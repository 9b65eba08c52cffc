import pytest

from npattn.tables import read_table


@pytest.fixture
def write(tmp_path):
    """Write text to a file as it stands, and return the path."""

    def write(text, name="a.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    """Read the given texts as the files a.csv, b.csv and so on."""

    def read(*texts, **options):
        paths = [write(text, f"{name}.csv") for name, text in zip("abc", texts, strict=False)]
        return read_table(*paths, **options)

    return read
