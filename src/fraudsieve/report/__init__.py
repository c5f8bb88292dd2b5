"""Self-contained HTML pages: `page` renders templates, `charts` draws `plots`, and the model's
report and any `document` are the pages."""

from fraudsieve.report.document_page import document_report
from fraudsieve.report.model_page import model_report

__all__ = ["document_report", "model_report"]
