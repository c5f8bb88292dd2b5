"""The page of a document."""

from fraudsieve.report.charts import draw
from fraudsieve.report.document import Document, estimate_parts, written
from fraudsieve.report.page import render


def document_report(document: Document) -> str:
    return render(
        "document.html",
        document=document,
        draw=lambda plots: [draw(plot) for plot in plots],
        written=written,
        estimate_parts=estimate_parts,
    )
