"""Large bodies and stalled uploads, against both servers."""
