"""Self-contained HTML pages: `page` renders templates, `charts` draws, the rest are the pages."""

from fraudsieve.report.model_page import model_report

__all__ = ["model_report"]
