"""From an event to a decision, and to its record in the ledger."""
