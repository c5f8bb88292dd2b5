"""What one request may hold, and how many may wait."""

EVENT_BYTES = 64 * 1024
BATCH_BYTES = 4 * 1024 * 1024
BATCH_ITEMS = 1000
QUEUED_ITEMS = 4000
"""Beyond this an answer would come too late for a payment, so the caller is told at once."""
