"""Reading a page in tests."""

from collections import Counter
from html.parser import HTMLParser

MARKUP = '_<script>"$x^$" & {{ 詐欺 }} احتيال</script>'


class Page(HTMLParser):
    """A page's tags, attributes and text, as a browser would read them."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes += attributes

    def handle_data(self, text):
        self.text += text

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]
