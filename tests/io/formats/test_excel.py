from pathlib import Path

import pytest
import xlsxwriter

from gpusos import read
from tests.io.files import documents, save
from tests.io.samples import PAPERS, samples


def test_the_table_is_found_and_ids_keep_their_spelling():
    with xlsxwriter.Workbook("a.xlsx") as book:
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


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.ods"])
def test_every_kind_of_workbook_gives_the_same_cells(name):
    content = samples().get(name) or Path(__file__).with_name("papers.xls").read_bytes()  # PAPERS, written by xlwt
    expected = [{column: str(value) for column, value in paper.items()} for paper in PAPERS]
    assert read(save(name, content)).columns.to_pylist() == expected


@pytest.mark.parametrize("names", [["Papers", "Far"], ["Far", "Papers"]])
def test_a_far_cell_on_another_sheet_does_no_harm(names):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheets = {name: book.add_worksheet(name) for name in names}
        sheets["Papers"].write_column("A1", ["id", "a"])
        sheets["Papers"].write_column("B1", ["text", "'=x"])
        sheets["Far"].write("A1", "x")
        sheets["Far"].write("XFD1048576", "x")
    assert documents(read("a.xlsx")) == [("a", "'=x")]


def test_a_far_cell_beside_the_table_is_named():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("Papers").write_column("A1", ["text", "one"])
        book.worksheets()[0].write("XFD1048576", "x")
    with pytest.raises(ValueError, match="sheet 'Papers' has a cell far outside"):
        read("a.xlsx")
