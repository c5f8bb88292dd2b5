"""Looking after a ledger: audit, export, monitoring and retraining."""
