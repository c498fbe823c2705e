import pytest

from gpusos import read
from tests.io.files import documents, save


def test_the_table_is_found_and_ids_keep_their_spelling():
    with pytest.importorskip("xlsxwriter").Workbook("a.xlsx") as book:
        book.add_worksheet("About").write_row(0, 0, ["Searched in May"])
        sheet = book.add_worksheet("Papers")
        for number, row in enumerate([["My review"], [], ["ID", " ABSTRACT "], [7, 'a,\n"b"'], [], ["007", "c"]]):
            sheet.write_row(number, 0, row)
    papers = read("a.xlsx")
    assert documents(papers) == [("7", 'a,\n"b"'), ("007", "c")]
    assert "a.xlsx: read sheet 'Papers'; left out 1 sheet: 'About'" in papers.notes


def test_a_damaged_workbook():
    with pytest.raises(ValueError, match="not a spreadsheet"):
        read(save("a.xlsx", b"PK\x03\x04 cut"))
