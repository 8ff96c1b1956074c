"""File formats as records: JSON, JSON Lines, CSV, TSV, xlsx and Parquet."""
