"""The web console for analysts.

It runs in a process of its own, so that no page holds the interpreter that decides. The service
mounts `routes`, which pass each request to `process`; there `site` checks it and calls a page.
"""
